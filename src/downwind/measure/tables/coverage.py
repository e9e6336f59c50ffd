"""Asks the warehouse whether today's rows take the ways through a model's SQL on which an edit would show."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from sqlglot import exp

from downwind.measure.tables.compose import Composed, cte_named
from downwind.measure.tables.guards import GuardedWarehouse

_AFTER_THE_ROWS = ("distinct", "group", "having", "qualify", "order", "limit", "offset")


class _Choice(NamedTuple):
    """A CASE or an IF. Each branch has its condition and its result; the last condition is None for an ELSE."""

    node: exp.Expr
    branches: list[tuple[exp.Expr | None, exp.Expr]]


class Coverage:
    """Each question is asked once. One that the warehouse fails raises DownwindError."""

    def __init__(self, warehouse: GuardedWarehouse) -> None:
        self._warehouse = warehouse
        self._answers: dict[str, set[object]] = {}

    def has_untaken_branch(self, models: tuple[Composed, Composed], columns: Collection[str]) -> bool:
        """Only the branches count that one side lacks, or whose result uses one of these columns."""
        choices = [list(_choices(model.ctes[-1])) for model in models]
        shared = set.intersection(*({branch for choice in side for branch in choice.branches} for side in choices))

        def counts(branch: tuple[exp.Expr | None, exp.Expr]) -> bool:
            return branch not in shared or any(c.name.lower() in columns for c in branch[1].find_all(exp.Column))

        for model, side in zip(models, choices, strict=True):
            for choice in side:
                wanted = {at for at, branch in enumerate(choice.branches) if counts(branch)}
                if wanted and not wanted <= self._taken(model, choice):
                    return True
        return False

    def unmatched_joins(self, model: Composed) -> Iterator[str]:
        for select in model.ctes[-1].find_all(exp.Select):
            for at, join in enumerate(joins := select.args.get("joins") or []):
                if join.args.get("on") or join.args.get("using"):
                    inner = exp.Join(this=join.this.copy(), **_copied(join, "on", "using", "method", "match_condition"))
                    rows = exp.Select(expressions=[exp.Literal.number(1).as_("found")], **_copied(select, "from_"))
                    rows.set("joins", [*(each.copy() for each in joins[:at]), inner])
                    if not self._values(model, select, rows.limit(1)):
                        yield join.this.alias_or_name or "a subquery"

    def _taken(self, model: Composed, choice: _Choice) -> set[object]:
        select = choice.node.find_ancestor(exp.Select)
        if select is None:
            return set()
        number = exp.case()
        for at, (condition, _) in enumerate(choice.branches):
            number = number.when(condition.copy(), str(at)) if condition else number.else_(str(at))
        rows = select.copy()
        rows.set("with_", None)
        rows.set("limit", None)
        is_in_aggregate = choice.node.find_ancestor(exp.AggFunc, exp.Select) is not select
        if is_in_aggregate or not number.find(exp.AggFunc, exp.Window):
            for clause in _AFTER_THE_ROWS:
                rows.set(clause, None)
            rows.set("expressions", [])
        if isinstance(choice.node.find_ancestor(exp.Where, exp.Select), exp.Where):
            rows.set("where", None)
        rows.append("expressions", number.as_("found"))
        return self._values(model, select, rows)

    def _values(self, model: Composed, within: exp.Select, rows: exp.Select) -> set[object]:
        """The distinct values of `found` in `rows`, which may use the CTEs that `within` can."""
        query = exp.select("found").distinct().from_(rows.subquery("probe"))
        if ctes := _ctes_in_scope(within):
            is_recursive = any(clause.recursive for clause in model.ctes[-1].find_all(exp.With))
            query.set("with_", exp.With(expressions=ctes, recursive=is_recursive))
        query = Composed((*model.ctes[:-1], cte_named(model.name, query))).select("*")
        if (key := query.sql()) not in self._answers:
            self._answers[key] = {value for (value,) in self._warehouse.run(query).rows}
        return self._answers[key]


def _choices(tree: exp.Expr) -> Iterator[_Choice]:
    for node in tree.find_all(exp.Case, exp.If):
        if isinstance(node, exp.If) and node.arg_key == "ifs":
            continue
        whens, subject = (node.args["ifs"], node.this) if isinstance(node, exp.Case) else ([node], None)
        branches = [(subject.eq(when.this) if subject else when.this, when.args["true"]) for when in whens]
        otherwise = node.args.get("default") or node.args.get("false")
        yield _Choice(node, [*branches, *([(None, otherwise)] if otherwise else [])])


def _ctes_in_scope(select: exp.Select) -> list[exp.Expr]:
    """Outermost first. The composer gave each a name of its own."""
    found: list[exp.Expr] = []
    inside: list[exp.Expr] = []
    node: exp.Expr | None = select
    while node:
        inside.append(node)
        own = node.ctes if isinstance(node, exp.Query) else []
        end = next((at for at, cte in enumerate(own) if any(cte is each for each in inside)), len(own))
        found[:0] = (cte.copy() for cte in own[:end])
        node = node.parent
    return found


def _copied(node: exp.Expr, *parts: str) -> dict[str, object]:
    return {part: value for part, value in node.copy().args.items() if part in parts}
