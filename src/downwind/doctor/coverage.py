"""How each model is linked, and for one that is not, the settings that would link it."""

import json
from collections.abc import Iterator, Sequence

from msgspec import Struct, field

from downwind.lineage import Asset, Graph, Link
from downwind.lineage.links import ANY_COLUMN
from downwind.lineage.ml import Model
from downwind.lineage.ml.column_sets import tables_with
from downwind.pipeline.reach import owners_of
from downwind.project.nodes import without_guesses
from downwind.support.urns import name_of, parts_of

_PLACEHOLDER = "DATABASE.SCHEMA.TABLE"


class LinkedSource(Struct, frozen=True, kw_only=True):
    """A table or feature that a model reads. `columns` is None when it is linked by table only.

    `lines` give the place in the code that names each column.
    """

    urn: str
    name: str
    role: str | None
    columns: tuple[str, ...] | None
    evidence: str | None
    confidence: float | None
    excluded: tuple[str, ...] = ()
    lines: dict[str, str] = field(default_factory=dict)


class Coverage(Struct, frozen=True, kw_only=True):
    """`declaration` is TOML. Versions of one model that are all unlinked share it.

    `code` is where it is fitted, and `owners` include those of that code. If it `needs_links`, having none is a gap.
    """

    urn: str
    name: str
    deployed: bool | None
    deployments: tuple[str, ...]
    linked: bool
    ignored: bool
    sources: tuple[LinkedSource, ...]
    label: tuple[str, ...]
    problems: tuple[str, ...]
    declaration: str | None
    code: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    scored_at: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    needs_links: bool = False


def coverage(graph: Graph) -> list[Coverage]:
    """Deployed models first."""
    models = sorted(graph.models, key=lambda model: (not model.deployed, model.asset.name, model.asset.urn))
    unlinked = [model for model in models if _needs_declaring(model)]
    alike = tables_with({frozenset(model.signature) for model in unlinked}, graph.assets, graph.names)
    settled = {model.group for model in models if not _needs_declaring(model)}
    by_key: dict[str, list[Model]] = {}
    for model in unlinked:
        key = model.group if model.group and model.group not in settled else model.asset.name
        by_key.setdefault(key, []).append(model)
    declarations: dict[Asset, str] = {}
    for key, versions in by_key.items():
        first = versions[0]
        lines = _declaration(key, versions, first.candidates or alike[frozenset(first.signature)])
        declarations |= dict.fromkeys((version.asset for version in versions), "\n".join(lines))
    outputs = graph.downstream([model.asset for model in models])
    return [
        Coverage(
            urn=model.asset.urn,
            name=model.asset.name,
            deployed=model.deployed,
            deployments=tuple(model.deployments),
            linked=model.linked,
            ignored=model.ignored,
            sources=tuple(map(_source, model.links)),
            label=tuple(model.label),
            problems=tuple(model.problems),
            declaration=declarations.get(model.asset),
            code=tuple(str(site) for code in model.code for site in (code.site, *code.elsewhere)),
            scored_at=tuple(str(site) for code in model.code for site in code.scored_at),
            owners=owners_of(graph, [model.asset, *model.owned_through]),
            needs_links=model.needs_links,
            outputs=tuple(
                without_guesses(name_of(link.downstream.urn))
                for link in outputs[model.asset]
                if link.downstream.type == "dataset"
            ),
        )
        for model in models
    ]


def _needs_declaring(model: Model) -> bool:
    """Also a live one that is only known to be served, as no check can tell what it was trained on."""
    only_served = model.needs_links and all(link.role == "serving" for link in model.links)
    return not (model.ignored or model.reads_no_table) and (
        bool(model.unnamed) or not model.linked or bool(only_served)
    )


def _source(link: Link) -> LinkedSource:
    asset = link.upstream
    name = without_guesses(name_of(asset.urn)) if asset.type == "dataset" else asset.name
    columns = sorted(column for column in link.columns or () if column in asset.columns or not asset.columns)
    return LinkedSource(
        urn=asset.urn,
        name=f"{parts_of(asset.urn)[0]}.{name}" if asset.type == "mlFeature" else name,
        role=link.role,
        columns=None if link.columns is None or ANY_COLUMN in link.columns else tuple(columns),
        evidence=link.evidence,
        confidence=link.confidence,
        excluded=tuple(sorted(link.excluded)),
        lines=dict(sorted(link.required.items())),
    )


def _declaration(key: str, versions: Sequence[Model], candidates: Sequence[Asset]) -> Iterator[str]:
    """A signature is left out: it is used without being declared, and each version has its own."""
    names = [name_of(table.urn) for table in candidates]
    choices = [name if names.count(name) == 1 else table.urn for name, table in zip(names, candidates, strict=True)]
    yield f"[models.{key if key.isascii() and key.isidentifier() else _toml(key)}]"
    if len(choices) == 1:
        yield f"training_tables = {_toml(choices)}  # the one table with the columns of its signature; check it"
    else:
        yield f"training_tables = {_toml([_PLACEHOLDER])}" + (f"  # one of {_toml(choices[:10])}" if choices else "")
    yield f"# serving_tables = {_toml([_PLACEHOLDER])}"
    if not all(version.signature for version in versions):
        yield '# columns = ["COLUMN"]'
    yield '# label = "COLUMN"'
    if not any(version.deployed for version in versions):
        yield "# deployed = true"
    yield "# Or, if it reads none of these tables: ignore = true"


def _toml(value: str | list[str]) -> str:
    """JSON's strings and arrays are TOML's too."""
    return json.dumps(value, ensure_ascii=False)
