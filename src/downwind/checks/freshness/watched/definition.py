"""What a table's SQL says about its rows: which upstream rows it takes, and which columns it only copies."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from sqlglot import exp

from downwind.lineage import Asset
from downwind.project.templates.unknown import WORD
from downwind.sql.assumptions import Assumptions, assumptions
from downwind.sql.clock import pinned, reads_clock
from downwind.sql.parse.parser import UnreadableSqlError, parse
from downwind.sql.parse.platforms import dialect_of
from downwind.support.nested import text

_TIME_FUNCTIONS = {"now", "today", "getdate", "date", "datetime", "julianday", "strftime"}
_NOT_OF_ONE_ROW = (exp.Query, exp.AggFunc, exp.Window, exp.Rand, exp.Star, exp.Placeholder, exp.Parameter, exp.Explode)
_PLAIN_CLAUSES = {"expressions", "from_", "where", "joins", "with_", "order", "windows"}
_MOST_BRANCHES = 50  # each may cost a scan
_LARGEST_VALUE = 500  # nodes; each layer of aliases can double an expression


@dataclass(frozen=True)
class Branch:
    """The rows that a query takes from the table in one FROM: those that pass `conditions`.

    `values` gives each output in that table's columns, or None if more goes into it; with `star`, the table's other
    columns pass as they are. It `loses` rows if a grouping, a join or an unread condition may drop some that pass,
    and `adds` if a join may repeat them.
    """

    table: str
    conditions: tuple[exp.Expr, ...] = ()
    values: Mapping[str, exp.Expr | None] = field(default_factory=dict)
    star: bool = True
    loses: bool = False
    adds: bool = False

    def value(self, output: str) -> exp.Expr | None:
        return self.values.get(output.lower(), exp.column(output) if self.star else None)

    def copied(self, output: str) -> str | None:
        """The column of which an output is a plain copy, in lower case."""
        value = self.value(output)
        return value.name.lower() if isinstance(value, exp.Column) else None

    def over(self, columns: Collection[str], now: datetime, dialect: str) -> "Branch":
        """With only the conditions that can be run on a table of these columns, and with the clock set."""
        runnable = [c for each in self.conditions if (c := spelled(pinned(each, now, dialect), columns))]
        # The table was built at another time than now, when other rows may have passed.
        unsure = len(runnable) < len(self.conditions) or any(map(reads_clock, self.conditions))
        return replace(self, conditions=tuple(runnable), loses=self.loses or unsure, adds=self.adds or unsure)


@dataclass(frozen=True)
class StatedRows:
    """`keys` are the columns in joins and filters. Outputs in `waiting` need the future, so their newest are NULL.

    `spans` pairs each output that is the MIN of something with the output that is its MAX. A rollup that
    `takes_open_periods` has nothing in its SQL to hold back the week or month that is under way.
    """

    branches: tuple[Branch, ...] = ()
    keys: frozenset[str] = frozenset()
    waiting: frozenset[str] = frozenset()
    spans: Mapping[str, str] = field(default_factory=dict)
    assumed: Assumptions = field(default_factory=Assumptions)
    takes_open_periods: bool = False


def stated_rows(asset: Asset, columns_of: Callable[[str], Collection[str]]) -> StatedRows:
    """Nothing, for a table whose SQL is not known or cannot be read. `columns_of` knows the tables that it reads."""
    views = (text(view, "formattedViewLogic") or text(view, "viewLogic") for view in asset.values("viewProperties"))
    sql = next((sql for sql in views if sql and "{{" not in sql and "{%" not in sql), None)
    dialect = dialect_of(asset.platform or "") or ""
    try:
        tree = parse(sql, dialect) if sql else None
    except UnreadableSqlError:
        return StatedRows()
    if (query := tree.expression if isinstance(tree, exp.Create) else tree) is None:
        return StatedRows()
    branches = _branches(query, {})
    if not is_rebuilt_whole(asset):
        branches = [replace(branch, loses=True, adds=True) for branch in branches]
    clauses = list(query.find_all(exp.Join, exp.Where))
    keys = {name.name.lower() for clause in clauses for name in _columns_in(clause)}
    waiting = {each.alias.lower() for each in query.find_all(exp.Alias) if each.find(exp.Lead) or reads_clock(each)}
    stated = StatedRows(tuple(branches), frozenset(keys), frozenset(waiting), _spans(query))
    with suppress(UnreadableSqlError):
        stated = replace(stated, assumed=assumptions(query, dialect, columns_of))
    holds_back = query.find(exp.Join, exp.Where, exp.Having, exp.Qualify, exp.Limit)
    return replace(stated, takes_open_periods=bool(branches) and is_rebuilt_whole(asset) and not holds_back)


def _spans(query: exp.Expr) -> dict[str, str]:
    aliases = list(query.find_all(exp.Alias))

    def outputs(kind: type[exp.AggFunc]) -> dict[exp.Expr, str]:
        named = ((each.this.this if isinstance(each.this, exp.Cast) else each.this, each) for each in aliases)
        return {call.this: output.alias.lower() for call, output in named if isinstance(call, kind)}

    lasts = outputs(exp.Max)
    return {first: lasts[value] for value, first in outputs(exp.Min).items() if value in lasts}


def _columns_in(clause: exp.Expr) -> list[exp.Expr]:
    return [*clause.find_all(exp.Column), *(clause.args.get("using") or ())]


def is_rebuilt_whole(asset: Asset) -> bool:
    """An incremental model keeps or merges old rows, and a script may alter its table after the first statement."""
    kind = asset.custom_properties.get("materialization", "view")
    return kind == "view" or (kind == "table" and "dbt_unique_id" in asset.custom_properties)


def has_unknown_function(tree: exp.Expr) -> bool:
    """SQL comes through the catalog, which many can edit, and an unknown function may do more than read."""
    return any(call.name.lower() not in _TIME_FUNCTIONS for call in tree.find_all(exp.Anonymous, exp.AnonymousAggFunc))


def _has_unknown_value(tree: exp.Expr) -> bool:
    """Such as a variable that is given when dbt runs. The word that stands for it would match no row."""
    return any(WORD.search(node.name) for node in tree.find_all(exp.Literal, exp.Identifier))


def spelled(value: exp.Expr, columns: Collection[str]) -> exp.Expr | None:
    """With each column as the table spells it; None if the table lacks one."""
    names = {name.lower(): name for name in columns}
    if any(column.name.lower() not in names for column in value.find_all(exp.Column)):
        return None
    return value.transform(
        lambda node: exp.column(names[node.name.lower()], quoted=True) if isinstance(node, exp.Column) else node
    )


def _branches(query: exp.Expr, ctes: Mapping[str, list[Branch]]) -> list[Branch]:
    """Empty if any rows come from where this cannot follow."""
    for cte in query.ctes if isinstance(query, exp.Query) else ():
        unknown = cte.alias_column_names or query.args["with_"].args.get("recursive")
        ctes = {**ctes, cte.alias.lower(): [] if unknown else _branches(cte.this, ctes)}
    if query.alias_column_names or any(query.args.get(clause) for clause in ("pivots", "sample")):
        return []
    match query:
        case exp.Table(this=exp.Identifier()):
            name = ".".join(part.name for part in query.parts).lower()
            return ctes.get(name, [Branch(name)])
        case exp.Subquery():
            return _branches(query.this, ctes)
        case exp.Union():
            return _united(query, _branches(query.left, ctes), _branches(query.right, ctes))
        case exp.Select() if source := query.args.get("from_"):
            if not any(join.side in ("RIGHT", "FULL") for join in query.args.get("joins") or ()):
                return [_selected(query, source.this.alias_or_name, b) for b in _branches(source.this, ctes)]
    return []


def _united(union: exp.Union, left: list[Branch], right: list[Branch]) -> list[Branch]:
    if not (left and right) or len(left) + len(right) > _MOST_BRANCHES:
        return []
    if not (union.args.get("by_name") or any(branch.star for branch in (*left, *right))):
        right = [replace(b, values=dict(zip(left[0].values, b.values.values(), strict=False))) for b in right]
    loses = bool(union.args.get("distinct") or union.args.get("limit"))
    return [replace(branch, loses=branch.loses or loses) for branch in (*left, *right)]


def _selected(select: exp.Select, alias: str, inner: Branch) -> Branch:
    def resolved(value: exp.Expr) -> exp.Expr | None:
        columns = list(value.find_all(exp.Column))
        if value.find(*_NOT_OF_ONE_ROW) or has_unknown_function(value) or not all(map(is_ours, columns)):
            return None
        if _has_unknown_value(value) or not all(inner.value(column.name) for column in columns):
            return None
        whole = value.transform(lambda node: substituted(node) if isinstance(node, exp.Column) else node).unnest()
        return whole if sum(1 for _ in whole.walk()) <= _LARGEST_VALUE else None

    def is_ours(column: exp.Expr) -> bool:
        return column.text("table").lower() in ("", alias.lower())

    def substituted(column: exp.Column) -> exp.Expr:
        value = inner.value(column.name) or column
        return value.copy() if isinstance(value, exp.Column) else exp.paren(value)

    values: dict[str, exp.Expr | None] = {}
    stars = [output for output in select.selects if output.is_star and is_ours(output)]
    for star in stars:
        values |= inner.values
        altered = (name.name for name in star.find_all(exp.Identifier))  # by EXCEPT, REPLACE or RENAME
        values |= dict.fromkeys(map(str.lower, altered))
    for place, output in enumerate(select.selects):
        if not output.is_star:
            values[output.alias_or_name.lower() or str(place)] = resolved(output.unalias())

    where = select.args.get("where")
    parts = [] if not where else where.this.flatten() if isinstance(where.this, exp.And) else [where.this]
    conditions = [resolved(part) for part in parts]
    joins = select.args.get("joins") or ()
    reshapes = any(value for clause, value in select.args.items() if clause not in _PLAIN_CLAUSES) or any(
        output.find(exp.AggFunc, exp.Explode, exp.Unnest, exp.GenerateSeries, exp.Anonymous)
        for output in select.selects
    )
    return Branch(
        inner.table,
        (*inner.conditions, *filter(None, conditions)),
        values,
        star=inner.star and bool(stars),
        loses=inner.loses or reshapes or not all(conditions) or any(join.side != "LEFT" for join in joins),
        adds=inner.adds or reshapes or bool(joins),
    )
