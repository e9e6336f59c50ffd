"""A diagnosis for the terminal."""

from collections.abc import Iterator
from itertools import groupby

from downwind.config import CONFIG_NAME
from downwind.doctor.coverage import Coverage, LinkedSource
from downwind.doctor.diagnosis import Diagnosis
from downwind.render.brief import gap_lines
from downwind.render.content.safety import one_line, printable
from downwind.support.words import count, listing

ROLES = {"training": "trained on", "serving": "serves from", None: "reads"}
_SHOWN = 8
_UNSPELLED = "tables whose names it builds from variables"
_JOBS_SHOWN = 20  # a screenful


def as_text(diagnosis: Diagnosis) -> str:
    return "".join(f"{printable(line)}\n" for line in _lines(diagnosis))


def _lines(diagnosis: Diagnosis) -> Iterator[str]:
    yield "Connections"
    for connection in diagnosis.connections:
        yield f"  {'ok' if connection.ok else 'FAILED':<7}{connection.name}: {one_line(connection.detail)}"
        if connection.hint:
            yield f"         {connection.hint}"
    if diagnosis.models:
        yield "\nModels"
    for model in diagnosis.models:
        yield from _model(model)
    if diagnosis.jobs:
        yield "\nJobs that read tables and belong to no model"
        for job in diagnosis.jobs[:_JOBS_SHOWN]:
            yield f"  {one_line(f'{job.path}:{job.line} reads {listing(job.reads, 3) or _UNSPELLED}')}"
        if left_out := diagnosis.jobs[_JOBS_SHOWN:]:
            yield f"  and {len(left_out):,} more, which `--format json` lists"
        yield f'  If one trains a model inside a package, add [models.NAME] with code = "PATH" to {CONFIG_NAME}.'
    if diagnosis.unread:
        yield "\nNot read"
        yield from (f"  {line}" for line in gap_lines(diagnosis.unread))
    if diagnosis.gaps or diagnosis.notes:
        yield "\nDeclarations"
    yield from (f"  {one_line(f'{gap.subject}: {gap.reason} {gap.hint}')}" for gap in diagnosis.gaps)
    yield from (f"  {one_line(note)}" for note in diagnosis.notes)
    if declarations := dict.fromkeys(model.declaration for model in diagnosis.models if model.declaration):
        yield f"\nTo link the rest, paste this into {CONFIG_NAME} and fill in the capitals:"
        yield from (f"\n{declaration}" for declaration in declarations)
    if diagnosis.proposals:
        yield f"\nFor a verdict from `review --measure`, add this to {CONFIG_NAME}:"
        yield from (f"\n{lines}" for lines in diagnosis.proposals)
    yield f"\n{verdict(diagnosis)}"


def _model(model: Coverage) -> Iterator[str]:
    mark = ", ignored" if model.ignored else "" if model.linked else ", NOT LINKED"
    yield f"  {one_line(f'{model.name} ({use_of(model)}){mark}')}"
    if model.code:
        yield _row("code", listing(model.code))
    if model.scored_at:
        yield _row("scored at", listing(model.scored_at))
    if model.owners:
        yield _row("owners", listing(model.owners))
    rows: dict[str, list[str]] = {}  # a registry and the code may both know a link
    for (role, evidence, confidence, _), same in groupby(model.sources, key=_reason):
        beneath = rows.setdefault(_row(ROLES[role], listing(map(source_of, same), _SHOWN)), [])
        if evidence:
            beneath.append(_row("", f"{evidence} (confidence {confidence})" if confidence else evidence))
    for row, beneath in rows.items():
        yield from (row, *beneath)
    if model.outputs:
        yield _row("predicts to", listing(model.outputs))
    if model.label:
        yield _row("label", listing(model.label, _SHOWN, "or"))
    yield from (_row("not found", problem) for problem in model.problems)


def use_of(model: Coverage) -> str:
    live = f"deployed: {listing(model.deployments)}"
    return {True: live, False: "not deployed", None: "not known to be deployed"}[model.deployed]


def _reason(source: LinkedSource) -> tuple[str | None, str | None, float | None, str]:
    """Features that were linked for the same reason share a row. A table has its own, for its columns."""
    return source.role, source.evidence, source.confidence, source.urn if is_table(source) else ""


def source_of(source: LinkedSource) -> str:
    if not is_table(source):
        return source.name
    if source.columns is None and source.excluded:
        return f"{source.name}: any column but {listing(source.excluded, _SHOWN)}"
    return f"{source.name}: {'any column' if source.columns is None else listing(source.columns, _SHOWN) or 'its rows'}"


def is_table(source: LinkedSource) -> bool:
    return source.urn.startswith("urn:li:dataset:")


def _row(heading: str, text: str) -> str:
    return f"    {heading:<13}{one_line(text)}"


def verdict(diagnosis: Diagnosis) -> str:
    wanted = [model for model in diagnosis.models if not model.ignored]
    said = [f"{sum(model.linked for model in wanted):,} of {count(len(wanted), 'model')} linked."]
    if failures := sum(not connection.ok for connection in diagnosis.connections):
        said = [f"{count(failures, 'connection')} failed.", *(said if wanted else ())]
    elif not diagnosis.models:
        said = [f"No models are known. Run `downwind catalog load --mlflow URI`, or declare them in {CONFIG_NAME}."]
    if diagnosis.unlinked:
        said.append(f"No check can reach {count(len(diagnosis.unlinked), 'deployed model')}.")
    if diagnosis.unread:
        said.append(f"{count(len(diagnosis.unread), 'file')} could not be read.")
    if diagnosis.gaps:
        said.append(f"{count(len(diagnosis.gaps), 'declaration')} to correct.")
    return " ".join(said)
