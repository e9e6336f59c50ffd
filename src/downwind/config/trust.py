"""The settings for a pull request that edits them: the base's, with only what cannot weaken the review.

A setting that is not named here comes from the base, so a new one is safe until someone decides otherwise.
"""

from pathlib import Path

from msgspec.structs import replace

from downwind.config.settings import CodeSettings, Config, ModelSettings, WaiverSettings
from downwind.report import SEVERITIES, FailOn

_FAIL_ON: tuple[FailOn, ...] = (*SEVERITIES, "never")


def stricter(base: Config, head: Config, root: Path) -> Config:
    """`root` is the repository. The head may point at nothing outside it."""
    project = head.review.project and _inside(head.folder / head.review.project, root)
    review = replace(
        base.review,
        # The request that first adds the settings has to be able to say where the project is.
        project=base.review.project or project,
        exclude=_both(base.review.exclude, head.review.exclude),
    )
    models = {key: _model(base.models.get(key), head.models.get(key)) for key in (*base.models, *head.models)}
    return replace(
        base,
        fail_on=min(base.fail_on, head.fail_on, key=_FAIL_ON.index),
        severity=replace(base.severity, proposed=head.severity),
        lineage=replace(base.lineage, max_hops=max(base.lineage.max_hops, head.lineage.max_hops)),
        review=review,
        code=_code(base, head, root),
        models=models,
        waivers=_waivers(base, head),
    )


def new_patterns(base: Config, head: Config) -> list[WaiverSettings]:
    """The waivers with a `*` that the head adds or alters. They could cover anything, so they do not count yet."""
    standing = {(waiver.finding, waiver.check, waiver.expires) for waiver in base.waivers}
    return [w for w in head.waivers if "*" in w.finding and (w.finding, w.check, w.expires) not in standing]


def _waivers(base: Config, head: Config) -> tuple[WaiverSettings, ...]:
    """A pattern that the head alters holds as the base has it."""
    refused = new_patterns(base, head)
    altered = {waiver.finding for waiver in refused}
    return (*(w for w in head.waivers if w not in refused), *(w for w in base.waivers if w.finding in altered))


def _code(base: Config, head: Config, root: Path) -> CodeSettings:
    exclude = _both(base.code.exclude, head.code.exclude)
    if base.code.paths is None:
        return CodeSettings(exclude=exclude)
    added = [root] if head.code.paths is None else [head.folder / path for path in head.code.paths]
    inside = tuple(path for folder in added if (path := _inside(folder, root)))
    return CodeSettings(paths=_either(base.code.paths, inside), exclude=exclude)


def _model(base: ModelSettings | None, head: ModelSettings | None) -> ModelSettings:
    base, head = base or ModelSettings(), head or ModelSettings()
    is_new = any(new and not old for old, new in zip(base.tables, head.tables, strict=True))
    return replace(
        base,
        training_tables=_either(base.training_tables, head.training_tables),
        serving_tables=_either(base.serving_tables, head.serving_tables),
        output_tables=_either(base.output_tables, head.output_tables),
        keeps_inferred=is_new or None,
        columns=_either(base.columns, head.columns) if base.columns else (),
        deployed=head.deployed or base.deployed,
        ignore=base.ignore and head.ignore,
    )


def _inside(path: Path, root: Path) -> str | None:
    return str(path.resolve()) if path.resolve().is_relative_to(root) else None


def _either(one: tuple[str, ...], other: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*one, *other]))


def _both(one: tuple[str, ...], other: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(each for each in one if each in other)
