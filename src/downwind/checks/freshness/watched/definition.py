"""What a table's SQL says about its rows."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from sqlglot import exp

from downwind.checks.freshness.watched.branches import Branch, branches
from downwind.lineage import Asset
from downwind.sql.assumptions import Assumptions, assumptions
from downwind.sql.clock import reads_clock
from downwind.sql.parse.parser import UnreadableSqlError, parse
from downwind.sql.parse.platforms import dialect_of
from downwind.support.nested import text


@dataclass(frozen=True)
class StatedRows:
    """`keys` are the columns in joins and filters. Outputs in `waiting` need the future, so their newest are NULL.

    `spans` pairs each output that is the MIN of something with the output that is its MAX. A rollup that
    `takes_open_periods` has nothing in its SQL to hold back the week or month that is under way.
    """

    query: exp.Expr | None = None
    dialect: str = ""
    is_exact: bool = False  # the table holds what the query gave when it was last run, and nothing else
    keys: frozenset[str] = frozenset()
    waiting: frozenset[str] = frozenset()
    spans: Mapping[str, str] = field(default_factory=dict)
    assumed: Assumptions = field(default_factory=Assumptions)
    takes_open_periods: bool = False

    def branches(self, columns_of: Callable[[str], Collection[str]], timed_by: str = "") -> list[Branch]:
        found = branches(self.query, self.dialect, columns_of, timed_by) if self.query else []
        return found if self.is_exact else [replace(branch, loses=True, adds=True) for branch in found]


def stated_rows(asset: Asset, columns_of: Callable[[str], Collection[str]]) -> StatedRows:
    """Nothing, for a table whose SQL is not known or cannot be read. `columns_of` knows the tables that it reads."""
    views = (text(view, "formattedViewLogic") or text(view, "viewLogic") for view in asset.values("viewProperties"))
    sql = next((sql for sql in views if sql and "{{" not in sql and "{%" not in sql), None)
    dialect = dialect_of(asset.platform or "") or ""
    try:
        tree = parse(sql, dialect) if sql else None
        if (query := tree.expression if isinstance(tree, exp.Create) else tree) is None:
            return StatedRows()
        assumed = assumptions(query, dialect, columns_of)
    except UnreadableSqlError:
        return StatedRows()
    keys = {name.name.lower() for clause in query.find_all(exp.Join, exp.Where) for name in _columns_in(clause)}
    waiting = {each.alias.lower() for each in query.find_all(exp.Alias) if each.find(exp.Lead) or reads_clock(each)}
    # An unknown function may aggregate, or give several rows.
    may_reshape = any(output.find(exp.Anonymous) for select in query.find_all(exp.Select) for output in select.selects)
    holds_back = query.find(exp.Join, exp.Where, exp.Having, exp.Qualify, exp.Limit)
    is_whole = is_rebuilt_whole(asset)
    return StatedRows(
        query,
        dialect,
        is_exact=is_whole and not may_reshape,
        keys=frozenset(keys),
        waiting=frozenset(waiting),
        spans=_spans(query),
        assumed=assumed,
        takes_open_periods=is_whole and not holds_back,
    )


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
