"""Dotted names, as terms."""

from collections.abc import Sequence

from sqlglot import exp

from downwind.sql.bind.scope import Scope
from downwind.sql.form.relations import Attribute
from downwind.sql.form.scalars.structs import member_of, row_of
from downwind.sql.form.terms import Term, unordered

_DATE_PARTS = frozenset(
    {"year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond"}
    | {"nanosecond", "dayofweek", "dayofyear", "isoweek", "isoyear", "dow", "doy", "dy", "epoch"}
)
_ROW_FUNCTIONS = (exp.Anonymous, exp.ArrayAgg, exp.JSONArrayAgg, exp.JSONFormat)


def find_reference(parts: Sequence[str], scope: Scope) -> Attribute | None:
    """`a.b.c` is column c of table a.b, or field c of column b of table a, or a field of a field of column a."""
    whole = tuple(part.lower() for part in parts)
    for split in range(len(parts) - 1, -1, -1):
        table = whole[:split]
        if table and not scope.has_table(table):
            continue
        is_row = scope.language.name == "bigquery" and len(parts) == 1 and scope.has_table(whole)
        found = scope.find(parts[split], table, guess=not is_row)
        if found is None and table:
            return _field_of_namesake(parts, scope)
        if found:
            return _descend(found, parts[split + 1 :])
    columns = scope.columns_of(whole) if scope.language.names_rows else []
    scope.used.extend(column.note for column in columns if column.note)
    return Attribute(parts[-1], parts[-1], row_of(columns)) if columns else None


def _field_of_namesake(parts: Sequence[str], scope: Scope) -> Attribute | None:
    """`unnest(items) as item` names both a table and its one column, whose fields `item.sku` then reaches."""
    found = scope.find(parts[0], (parts[0].lower(),), guess=False)
    return _descend(found, parts[1:]) if found else None


def _descend(found: Attribute, keys: Sequence[str]) -> Attribute:
    for key in keys:
        found = Attribute(key, key, member_of(found.term, key), found.note)
    return found


def bind_column(node: exp.Column, scope: Scope) -> Term:
    parts = [scope.language.key_of(part) for part in node.parts]
    if isinstance(node.this, exp.Star):
        return row_of(scope.columns_of(tuple(part.lower() for part in parts[:-1])))
    if parts[0] in scope.parameters:
        return _descend(Attribute("", "", scope.parameters[parts[0]]), parts[1:]).term
    if found := find_reference(parts, scope):
        if _may_be_row(node, scope):
            return Term("either", (unordered([found.term, row_of(scope.columns_of((parts[0].lower(),)))]),))
        return Term("join_mark", (found.term,)) if node.args.get("join_mark") else _as_spelled(found.term, node)
    key = parts[-1]
    if "$" in key or not scope.language.hidden_columns.isdisjoint(parts):
        return Term("unknown", label=".".join(parts))
    if scope.in_macro or _is_built_in(key, node, scope):
        return Term("word", label=".".join(parts))
    if aliased := _alias_ahead(node, scope):
        return scope.bind(aliased)
    scope.lacks(f"there is no column `{'.'.join(part.name for part in node.parts)}`", key)
    elements = [star for star in scope.relation.stars if star.qualified_only]
    if len(elements) == 1 and not scope.context.sees_columns:
        # It can only come from that UNNEST or table function.
        return _descend(elements[0].picked(parts[0]), parts[1:]).term
    return scope.unresolved(key)


def _alias_ahead(node: exp.Column, scope: Scope) -> exp.Expr | None:
    """Snowflake lets a join use an alias of the select list."""
    clause = node.find_ancestor(exp.Join, exp.Select)
    if node.table or not (scope.language.aliases_in_from and isinstance(clause, exp.Join) and clause.parent_select):
        return None
    aliases = (item for item in clause.parent_select.expressions if isinstance(item, exp.Alias))
    key_of = scope.language.key_of
    return next((item.this for item in aliases if key_of(item.args["alias"]) == key_of(node)), None)


def _may_be_row(node: exp.Column, scope: Scope) -> bool:
    """Whether a table's name could mean its whole row, because the table may have no column of that name."""
    name = node.name.lower()
    if node.table or not scope.language.names_rows or not scope.relation.stars or scope.relation.named(name):
        return False
    # `select source from source` is a column, far more often than not.
    is_alias = (name,) in scope.relation.qualifiers and name not in scope.context.ctes
    return is_alias or (isinstance(node.parent, _ROW_FUNCTIONS) and bool(scope.columns_of((name,))))


def _as_spelled(term: Term, node: exp.Column) -> Term:
    """Unlike the fields of a struct, the keys of JSON are told apart by letter case."""
    root, names = term, [part.name for part in node.parts]
    path: list[str] = []
    while root.op == "unknown" and len(root.args) == 1 and len(names) > 1:
        root = root.args[0]
        path.insert(0, names.pop())
    return member_of(root, ".".join(path)) if path and root.type == "JSON" else term


def _is_built_in(key: str, node: exp.Column, scope: Scope) -> bool:
    if key in scope.language.built_in_words:
        return True
    # sqlglot takes the unit for a column in a function that it does not know.
    return not node.table and isinstance(node.parent, exp.Anonymous) and key.removesuffix("s") in _DATE_PARTS


def bind_identifier(node: exp.Identifier, scope: Scope) -> Term:
    return scope.parameters.get(node.name.lower()) or Term("word", label=scope.language.key_of(node))


def every_column(node: exp.Expr, scope: Scope) -> Term:
    """`hash(*)`, `columns('regex')` and the like."""
    scope.used.extend(column.note for column in scope.relation.columns if column.note)
    return Term("all_columns", (row_of(scope.relation.columns),), scope.language.sql(node))


def positional(node: exp.Expr, scope: Scope) -> Term:
    """`$1` and `#1`; any other parameter is a constant."""
    position, columns = node.name, scope.relation.columns
    if position.isdigit() and 0 < int(position) <= len(columns) and not scope.relation.stars:
        return columns[int(position) - 1].term
    return every_column(node, scope) if position.isdigit() else Term("parameter", label=scope.language.sql(node))
