"""A formula stated in a definition, compared as SQL and not as text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp

from downwind.sql.parse.parser import UnreadableSqlError, parse

_LONGEST = 4000
_MOST_BRACKETS = 80
_SIGN_OF_SQL = re.compile(r"\w\(|[-+*/<>=]|\b(?:select|case|in|is|between|like)\b", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"[A-Za-z][\w %-]{0,60}=(?=.*(?:\w\(| [-+*] |/))(?!.*(?:[=<>]|\b(?:and|or)\b))", re.IGNORECASE)
_TAIL = re.compile(r" (?:from|where|group by) ", re.IGNORECASE)
_MIRRORED: dict[type, str] = {exp.LT: "GT", exp.LTE: "GTE"}


class Formula(NamedTuple):
    """Two formulas with one `shape` compute the same. `label` is what the definition calls it, if anything."""

    sql: str
    shape: str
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
        return Formula(sql, _shape(tree), columns, tree.find(exp.AggFunc) is not None)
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


def _shape(node: object) -> str:
    """The tree as text, without what cannot change a value: case, quotes, aliases, brackets, operand order."""
    match node:
        case exp.Paren() | exp.Alias():
            return _shape(node.this)
        case exp.Column() | exp.Identifier() | exp.Table():
            return node.name.lower()
        case exp.Literal():
            return repr(node.name) if node.is_string else re.sub(r"\.0*$|(\.\d*[1-9])0+$", r"\1", node.name)
        case exp.Count(this=exp.Literal() | exp.Star()):
            return "count(*)"
        case exp.Add() | exp.Sub():
            return f"add({_chain(node, exp.Add, exp.Sub)})"
        case exp.Mul() | exp.Div():
            return f"product({_chain(node, exp.Mul, exp.Div)})"
        case exp.And() | exp.Or() | exp.EQ() | exp.NEQ():
            return f"{node.key}({_chain(node, type(node))})"
        case exp.GT() | exp.GTE() | exp.LT() | exp.LTE():
            sides = (node.right, node.left) if type(node) in _MIRRORED else (node.left, node.right)
            return f"{_MIRRORED.get(type(node), type(node).__name__)}({_shape(sides[0])}, {_shape(sides[1])})"
        case exp.In() | exp.Group() if node.expressions:
            return f"{node.key}({_shape(node.this)}, {', '.join(sorted(map(_shape, node.expressions)))})"
        case exp.Expr():
            ignored = () if node.args.get("limit") or not isinstance(node, exp.Query) else ("order",)
            parts = (f"{key}={_shape(part)}" for key, part in sorted(node.args.items()) if part and key not in ignored)
            return f"{node.key}({', '.join(parts)})"
        case list():
            return ", ".join(map(_shape, node))
    return str(node).lower()


def _chain(node: exp.Expr, joins: type, inverts: type | None = None) -> str:
    return ", ".join(sorted(_operands(node, joins, inverts)))


def _operands(node: exp.Expr, joins: type, inverts: type | None, inverted: bool = False) -> Iterator[str]:
    """The members of a chain such as `a - (b - c)`, each with its sign."""
    node = node.unnest()
    if type(node) in (joins, inverts):
        yield from _operands(node.this, joins, inverts, inverted)
        yield from _operands(node.expression, joins, inverts, inverted != (type(node) is inverts))
    else:
        yield ("-" if inverted else "") + _shape(node)


def changed_formulas(before: tuple[Formula, ...], after: tuple[Formula, ...]) -> Iterator[tuple[Formula, Formula]]:
    """Each formula that another has taken the place of. One that is only added or only dropped changes nothing."""
    old_shapes, new_shapes = {formula.shape for formula in before}, {formula.shape for formula in after}
    added = [formula for formula in after if formula.shape not in old_shapes]
    for old in before:
        if old.shape in new_shapes or not added:
            continue
        new = max(
            added, key=lambda new: (new.label == old.label, new.sql[:4] == old.sql[:4], len(new.columns & old.columns))
        )
        if new.label == old.label or new.columns & old.columns or len(before) == len(after) == 1:
            added.remove(new)
            yield old, new
