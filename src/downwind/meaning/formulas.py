"""A formula stated in a definition, compared as `review` compares SQL, in no particular dialect.

So `COALESCE(fee, 0)` equals its CASE, and `100 * a / b` differs from `a / b * 100`, as integers lose a remainder.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp

from downwind.sql.parse.parser import UnreadableSqlError, parse

_LONGEST = 4000
_MOST_BRACKETS = 80
_SIGN_OF_SQL = re.compile(r"\w\(|[-+*/<>=]|\b(?:select|case|in|is|between|like)\b", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"[A-Za-z][\w %-]{0,60}=(?=.*(?:\w\(| [-+*] |/))(?!.*(?:[=<>]|\b(?:and|or)\b))", re.IGNORECASE)
_TAIL = re.compile(r" (?:from|where|group by) ", re.IGNORECASE)
_MOST_CANDIDATES = 5


class Formula(NamedTuple):
    """`query` computes it. `label` is what the definition calls it, if anything."""

    sql: str
    query: str
    columns: frozenset[str]
    aggregates: bool
    label: str = ""


@lru_cache(maxsize=4096)
def read_formula(text: str) -> Formula | None:
    """None for prose, and for a lone name or value."""
    sql = re.sub(r"^```\w*\n|`|--\s.*", "", text.strip()).strip().rstrip(".;")
    sql = " ".join(sql.split())
    if named := _ASSIGNMENT.match(sql):
        sql = sql[named.end() :].strip()
    if len(sql) > _LONGEST or not _SIGN_OF_SQL.search(sql):
        return None
    try:
        tree = _parse(sql)
        if tree is None:
            return None
        columns = frozenset(column.name.lower() for column in tree.find_all(exp.Column))
        return Formula(sql, _query(tree), columns, tree.find(exp.AggFunc) is not None)
    except RecursionError:
        return None


def _parse(sql: str) -> exp.Expr | None:
    if sql.count("(") > _MOST_BRACKETS:
        return None
    is_query = sql.lower().startswith(("select ", "with "))
    query = sql if is_query else "SELECT " + re.sub(r"(?i)^where ", "", sql)
    try:
        tree = parse(query)
    except UnreadableSqlError:
        return None
    if not isinstance(tree, exp.Query):
        return None
    if is_query:
        return tree
    # Prose often parses: `net revenue - tax` as a name with an alias, `gross, net` as two columns.
    if len(tree.selects) != 1 or (isinstance(tree.selects[0], exp.Alias) and " as " not in sql.lower()):
        return None
    value = tree.selects[0].unalias()
    if isinstance(value, exp.Column | exp.Literal | exp.Star | exp.Neg):
        return None
    return tree if _TAIL.search(sql) and any(map(tree.args.get, ("from_", "where", "group"))) else value


def _query(tree: exp.Expr) -> str:
    """A definition names no dialect and often no table, so quotes and a sole qualifier say nothing."""
    for name in tree.find_all(exp.Identifier):
        name.set("this", name.name.lower())
        name.set("quoted", True)
    if isinstance(tree, exp.Query) and not isinstance(tree, exp.Subquery):
        return tree.sql()
    columns = list(tree.find_all(exp.Column))
    for column in columns if len({column.table for column in columns} - {""}) == 1 else ():
        column.set("table", None)
    return f"SELECT {tree.sql()} AS result FROM source"


@lru_cache(maxsize=4096)
def _are_equivalent(before: str, after: str) -> bool:
    from downwind.sql.compare.analysis import compare_queries  # slow to import, and few edits touch a formula

    analysis = compare_queries("formula", before, after, "")
    return not analysis.gaps and all(edit.kind == "renamed" for edit in analysis.edits)


class FormulaChanges(NamedTuple):
    """`replaced` are the old and the new of each that gave way to another. `unpaired` only came or went."""

    replaced: list[tuple[Formula, Formula]]
    unpaired: list[Formula]


def compare_formulas(before: Sequence[Formula], after: Sequence[Formula]) -> FormulaChanges:
    old_queries, new_queries = {formula.query for formula in before}, {formula.query for formula in after}
    added = [formula for formula in after if formula.query not in old_queries]
    gone = []
    for old in (formula for formula in before if formula.query not in new_queries):
        if same := next((new for new in _nearest(old, added) if _are_equivalent(old.query, new.query)), None):
            added.remove(same)
        else:
            gone.append(old)
    replaced = []
    for old in list(gone):
        for new in _nearest(old, added)[:1]:
            if new.label == old.label or new.columns & old.columns or len(before) == len(after) == 1:
                gone.remove(old)
                added.remove(new)
                replaced.append((old, new))
    return FormulaChanges(replaced, gone + added)


def _nearest(old: Formula, others: list[Formula]) -> list[Formula]:
    def distance(new: Formula) -> tuple[bool, bool, int]:
        return new.label != old.label, new.sql[:4].lower() != old.sql[:4].lower(), len(new.columns ^ old.columns)

    return sorted(others, key=distance)[:_MOST_CANDIDATES]
