"""From a term's name to its reconciliation: the change, the formulas, the table."""

from datetime import date

from msgspec.structs import replace

from downwind.catalog import Catalog
from downwind.checks.drift.carriers import find_carriers
from downwind.checks.drift.definitions import (
    Definition,
    read_accepted,
    read_timelines,
    time_of,
)
from downwind.checks.drift.judgement import Judgement, judge
from downwind.checks.drift.kinds import TERM
from downwind.checks.drift.reconcile.aggregates import bound_to, columns_of, read_aggregate
from downwind.checks.drift.reconcile.documents import documents_before
from downwind.checks.drift.reconcile.figures import figures, time_column
from downwind.checks.drift.reconcile.metrics import reconcile_metric
from downwind.checks.drift.reconcile.options import Request
from downwind.checks.drift.reconcile.sample import sample_of
from downwind.checks.drift.sources import DefinitionSources
from downwind.checks.warehouse_table import full_name, locate
from downwind.config import Config
from downwind.errors import CatalogError, InputError, WarehouseError
from downwind.lineage import Asset, Graph
from downwind.meaning import stated_formulas
from downwind.project.warehouses import open_warehouses
from downwind.report import Gap
from downwind.report.drift import Reconciliation
from downwind.support.words import listing
from downwind.warehouse import Warehouses
from downwind.warehouse.probes import ProbedTable


def reconcile(sources: DefinitionSources, name: str, request: Request) -> Reconciliation:
    """Figures and documents are found apart, so that a gap in one does not hide the other."""
    catalog, config, now = sources.catalog, sources.run.config, sources.run.now
    terms = sources.in_catalog([name], one_each=True)
    if not (catalog and terms):
        return reconcile_metric(sources, name, request)
    (term,) = terms
    edit = _latest_change(catalog, config, term, sources.look_back.since)
    old, new = stated_formulas(edit.baseline.content["definition"], edit.present.content["definition"])
    result = Reconciliation(
        urn=term.urn,
        name=term.name,
        changed_at=time_of(edit.cause.time),
        old_formula=request.old_formula or old,
        new_formula=request.new_formula or new,
    )
    gaps = []
    try:
        result = _with_figures(result, catalog, config, term, request, now.date())
    except (InputError, WarehouseError) as error:
        gaps.append(Gap("figures", error.message, error.hint))
    try:
        result = replace(result, documents=documents_before(catalog, term, edit.cause.time))
    except CatalogError as error:
        gaps.append(Gap("documents", error.message, "DataHub keeps documents from version 1.4."))
    return replace(result, gaps=tuple(gaps))


def _latest_change(catalog: Catalog, config: Config, term: Definition, since: int | None) -> Judgement:
    """Old figures still need explaining once a change is accepted, so then the whole history is judged."""
    if term.type != TERM:
        raise InputError(f"{term.name} is a {term.kind.noun}, which has no figures.", "Name a glossary term.")
    edits = [
        edit
        for accepted in (read_accepted(catalog, [term.urn]), {})
        if (edit := judge(term.kind, read_timelines(catalog, [term], accepted, since)[term.urn], config.drift))
    ]
    if not edits:
        raise InputError(f"The catalog has no earlier definition of {term.name}.", "There is nothing to reconcile.")
    return min(edits, key=lambda edit: edit.verdict.label != "BREAKING")


def _with_figures(
    result: Reconciliation, catalog: Catalog, config: Config, term: Definition, request: Request, today: date
) -> Reconciliation:
    if not result.old_formula or not result.new_formula:
        missing = [age for age, stated in (("old", result.old_formula), ("new", result.new_formula)) if not stated]
        raise InputError(
            f"No aggregate formula is stated in the {' or the '.join(missing)} definition.",
            f"Give it with {listing(f'--{age}-formula' for age in missing)}, as in 'SUM(price - tax)'.",
        )
    old, new = read_aggregate(result.old_formula), read_aggregate(result.new_formula)
    graph = Graph(catalog, config)
    with open_warehouses(config, request.warehouses) as warehouses:
        if request.table:
            asset = _named_table(graph, request.table)
        else:
            carriers = graph.assets.live(find_carriers(catalog, graph, [term])[term.urn].places)
            asset = _likeliest_table(carriers, columns_of(old) | columns_of(new), warehouses)
        name, relation = full_name(asset), ProbedTable(*locate(asset, warehouses))
        sample = sample_of(relation, asset, request.time_column)
        old, new = bound_to(old, name, sample), bound_to(new, name, sample)
        by = time_column(name, sample, request.time_column)
        found = figures(relation, old, new, by, request.period, today)
    if not found:
        raise InputError(f"{name} has no rows with a past time in {by[0]}.", "Name another column with --time-column.")
    return replace(result, table=name, time_column=by[0], figures=found)


def _named_table(graph: Graph, written: str) -> Asset:
    found = graph.names.tables([written])[written]
    if not found:
        raise graph.names.unknown(written)
    return _only(found, f"{written} names several tables.")


def _likeliest_table(carriers: list[Asset], columns: set[str], warehouses: Warehouses) -> Asset:
    tables = [asset for asset in carriers if asset.type == "dataset"]
    fitting = [table for table in tables if not table.columns or columns <= {name.lower() for name in table.columns}]
    if not fitting:
        raise InputError(f"No table that carries the term has {listing(sorted(columns))}.", "Name one with --table.")
    reachable = [table for table in fitting if _has_warehouse(table, warehouses)]
    return _only(reachable or fitting, "Several tables carry the term.")


def _has_warehouse(table: Asset, warehouses: Warehouses) -> bool:
    try:
        locate(table, warehouses)
    except WarehouseError:
        return False
    return True


def _only(tables: list[Asset], problem: str) -> Asset:
    if len(tables) > 1:
        names = [full_name(table) for table in tables]
        choices = names if len(set(names)) == len(names) else [table.urn for table in tables]
        raise InputError(problem, f"Choose with --table: {listing(choices, 8, 'or')}.")
    return tables[0]
