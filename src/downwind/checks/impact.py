"""What would a change to this table or column reach?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from downwind.catalog import CatalogSource
from downwind.config import ConfigSource, load_config
from downwind.errors import InputError
from downwind.lineage import Asset, Graph, Position
from downwind.lineage.names import ambiguous
from downwind.pipeline import Cause, Check, Covered, Note, Observation, Reach, Run, open_run, run_check
from downwind.pipeline.wording import models_known, models_with
from downwind.report import Report
from downwind.support.runtime import tuned
from downwind.support.urns import field_of, is_urn
from downwind.support.words import did_you_mean, listing


@tuned
def impact(
    table: str, column: str | None = None, *, catalog: CatalogSource = None, config: ConfigSource = None
) -> Report:
    """Everything downstream of a table, or of one of its columns.

    `table` is a URN of any type, a dotted name, or the tail of one such as `raw.customers`.
    """
    if not column and (field := field_of(table)):
        table, column = field
    with open_run(catalog, load_config(config), datetime.now(UTC), None if is_urn(table) else table) as run:
        return run_check(ImpactCheck(table, column), run)


@dataclass
class ImpactCheck(Check):
    name = "impact"

    table: str
    column: str | None

    def examine(self, run: Run) -> Iterator[Observation]:
        known, project = run.graph.names.tables([self.table])[self.table], run.graph.project
        match known or (project.written_out(self.table) if project else []):
            case []:
                raise run.graph.names.unknown(self.table)
            case [asset]:
                column = _known_column(run.graph, asset, self.column) if self.column else None
                subject = f"{asset.name}.{column}" if column else asset.name
                yield Cause(
                    rule="impact",
                    scope=asset.urn,
                    identity=[column or ""],
                    subject=subject,
                    title=f"What a change to {subject} would reach",
                    starts=[Position(asset, column)],
                )
                yield Covered(models_known(run.graph))
            case candidates:
                yield ambiguous(self.table, candidates)

    def describe(self, cause: Cause, reach: Reach, run: Run) -> Cause | Note:
        if not reach.impacts:
            return Note(f"The {'catalog' if run.catalog else 'project'} shows nothing downstream of {cause.subject}.")
        advice = []
        if trained := models_with(reach.impacts, "trained"):
            advice.append(f"Plan to retrain {trained} if you change it.")
        if serving := models_with(reach.impacts, "inference"):
            advice.append(f"Watch the predictions of {serving}; retraining would not help.")
        return replace(cause, advice=advice)


def _known_column(graph: Graph, asset: Asset, written: str) -> str:
    """Lineage can name columns that the schema lacks, and with no schema any name may be right."""
    column = asset.column(written.strip('"`'))
    traced = {name for link in graph.downstream([asset])[asset] for name in link.columns or ()}
    known = sorted(asset.columns.keys() | traced)
    if asset.columns and column not in known and not any(name.startswith(f"{column}.") for name in known):
        hint = did_you_mean(written, known) or f"Its columns are {listing(known, 20)}."
        raise InputError(f"{asset.name} has no column {written}.", hint)
    return column
