"""A dbt metric's figures before and after its latest change, which may be in the models beneath it."""

from msgspec.structs import replace

from downwind.checks.drift.checkout import DbtCheckout
from downwind.checks.drift.definitions import time_of
from downwind.checks.drift.descriptions import Described, chosen
from downwind.checks.drift.reconcile.figures import PERIODS_SHOWN
from downwind.checks.drift.reconcile.options import Request
from downwind.checks.drift.sources import DefinitionSources
from downwind.errors import InputError, WarehouseError
from downwind.measure.tables.change import MeasuredChange
from downwind.measure.tables.metrics import figures_of
from downwind.project import Revisions
from downwind.project.warehouses import open_warehouses
from downwind.report import Gap
from downwind.report.drift import Reconciliation
from downwind.report.measure import Figures
from downwind.sql.compare.analysis import analyse
from downwind.sql.parse.platforms import platform_of


def reconcile_metric(sources: DefinitionSources, name: str, request: Request) -> Reconciliation:
    checkout = sources.dbt
    metrics = [each for each in chosen(checkout.subjects if checkout else (), [name]) if each.is_metric]
    if not (isinstance(checkout, DbtCheckout) and metrics):
        raise InputError(f"{name} has no figures here.", "Name a glossary term, or a metric of a dbt project in git.")
    if request.old_formula or request.new_formula or request.table or request.time_column:
        raise InputError(f"{name} is a metric, which states its own formulas, table and time.", "Drop those options.")
    metric = metrics[0]
    # Old figures still need explaining once a change is accepted.
    for judged in (checkout, checkout.without_acceptances()):
        if edit := next((edit for edit in judged.judge([metric.urn]).edits if edit.sql.state == "changed"), None):
            break
    else:
        raise InputError(f"Neither {metric.name} nor its SQL has changed in that time.", "Look further with --since.")
    old, new = edit.restated or edit.sql.sides
    changed_at = time_of(edit.cause.time) if edit.cause else None
    result = Reconciliation(urn=metric.urn, name=metric.name, changed_at=changed_at, old_formula=old, new_formula=new)
    try:
        return replace(result, figures=_figures(metric, judged.revisions(judged.start_of(metric)), sources, request))
    except (InputError, WarehouseError) as error:
        return replace(result, gaps=(Gap("figures", error.message, error.hint),))


def _figures(
    metric: Described, revisions: Revisions, sources: DefinitionSources, request: Request
) -> tuple[Figures, ...]:
    base, head, config = revisions.base, revisions.head, sources.run.config
    analysis, table = analyse(base, head, revisions.edited), head.table(metric.table)
    model = next(filter(None, map(head.node, sorted(table.reads if table else ()))), None)
    with open_warehouses(config, request.warehouses) as warehouses:
        warehouse = warehouses.find(
            head.platform or platform_of(head.dialect), ".".join(model.relation.parts if model else ())
        )
        change = MeasuredChange(
            revisions, analysis, warehouse, config.measure, sources.run.now, True, period=request.period
        )
        if not (found := figures_of(metric.table, change, PERIODS_SHOWN)):
            raise InputError(f"{metric.name} has no figure for any past period.", "Check that its models are built.")
    return found
