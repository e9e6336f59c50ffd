"""What would a change to this table or column reach?"""

from collections.abc import Iterator
from datetime import date

from downwind.catalog import CatalogSource, open_catalog
from downwind.config import ConfigSource, load_config
from downwind.errors import InputError
from downwind.lineage import Asset, Graph, Position
from downwind.lineage.ml import unlinked_gaps
from downwind.lineage.names import ambiguous
from downwind.mlcode.configured import configured_code
from downwind.pipeline.reach import owners_of, reach
from downwind.pipeline.runner import finding, finish
from downwind.pipeline.wording import models_with
from downwind.report import Impact, Report
from downwind.support.urns import field_of
from downwind.support.words import did_you_mean, listing


def impact(
    table: str, column: str | None = None, *, catalog: CatalogSource = None, config: ConfigSource = None
) -> Report:
    """Everything downstream of a table, or of one of its columns.

    `table` is a URN of any type, a dotted name, or the tail of one such as `raw.customers`.
    """
    if not column and (field := field_of(table)):
        table, column = field
    settings = load_config(config)
    with open_catalog(catalog, settings) as opened:
        graph = Graph(opened, settings, configured_code(settings))
        match graph.names.tables([table])[table]:
            case []:
                raise graph.names.unknown(table)
            case [asset]:
                report = _impact_of(graph, Position(asset, _known_column(graph, asset, column) if column else None))
            case candidates:
                report = Report(check="impact", gaps=(ambiguous(table, candidates),))
    return finish(report, settings, date.min)


def _impact_of(graph: Graph, start: Position) -> Report:
    asset, column = start
    subject = f"{asset.name}.{column}" if column else asset.name
    impacts, gaps, _ = reach(graph, [start])
    notes = tuple(graph.notes)
    gaps += tuple(unlinked_gaps(graph.models))
    if not impacts:
        return Report(check="impact", gaps=gaps, notes=(f"The catalog shows nothing downstream of {subject}.", *notes))
    found = finding(
        rule="impact",
        identity=[column or ""],
        scope=asset.urn,
        subject=subject,
        title=f"What a change to {subject} would reach",
        impacts=impacts,
        datasets=[asset.urn] if asset.type == "dataset" else [],
        advice=_advice(impacts),
        owners=owners_of(graph, [asset]),
    )
    return Report(check="impact", findings=(found,), gaps=gaps, notes=notes)


def _known_column(graph: Graph, asset: Asset, written: str) -> str:
    """Lineage can name columns that the schema lacks, and with no schema any name may be right."""
    column = asset.column(written.strip('"`'))
    traced = {name for link in graph.downstream([asset])[asset] for name in link.columns or ()}
    known = sorted(asset.columns.keys() | traced)
    if asset.columns and column not in known and not any(name.startswith(f"{column}.") for name in known):
        hint = did_you_mean(written, known) or f"Its columns are {listing(known, 20)}."
        raise InputError(f"{asset.name} has no column {written}.", hint)
    return column


def _advice(impacts: tuple[Impact, ...]) -> Iterator[str]:
    if trained := models_with(impacts, "trained"):
        yield f"Plan to retrain {trained} if you change it."
    if serving := models_with(impacts, "inference"):
        yield f"Watch the predictions of {serving}; retraining would not help."
