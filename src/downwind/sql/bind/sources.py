"""One item of a FROM clause, as a relation."""

from msgspec.structs import replace as altered
from sqlglot import exp

from downwind.sql.bind.expressions import is_opaque
from downwind.sql.bind.pivots import reshape
from downwind.sql.bind.projection import renamed, unlisted
from downwind.sql.bind.references import find_reference
from downwind.sql.bind.scope import Context, Scope
from downwind.sql.form.relations import Attribute, Relation, Rows, SourceSpan
from downwind.sql.form.rows.operators import enclose
from downwind.sql.form.rows.unions import union_all
from downwind.sql.form.scalars.structs import fields_of, holds_scalars, member_of
from downwind.sql.form.terms import REST, Term, field, sequence, string
from downwind.sql.parse.dialects import folded, parse_type

_FLATTEN_COLUMNS = ("seq", "key", "path", "index", "value", "this")
# Clauses after a table's name that decide which of its rows are read.
_SELECTORS = ("sample", "version", "when", "only", "partition", "changes", "system_time", "pattern", "format")


def is_lateral(node: exp.Expr, left: Scope) -> bool:
    """Whether it is worked out for each row of what comes before it."""
    if isinstance(node, exp.Table):
        return not isinstance(node.this, exp.Identifier | exp.Dot) or _is_path(node, left)
    return isinstance(node, exp.Lateral | exp.Unnest | exp.TableFromRows)


def is_modified(node: exp.Expr) -> bool:
    return any(node.args.get(name) for name in (*_SELECTORS, "pivots"))


def _is_path(node: exp.Table, scope: Scope | None) -> bool:
    """`from orders o, o.items` reads an array, not a table."""
    if scope is None or not node.db or scope.language.name not in ("bigquery", "redshift"):
        return False
    return any(column.table == (node.parts[0].name.lower(),) for column in scope.relation.columns) or _is_path(
        node, scope.context.outer
    )


def bind_source(node: exp.Expr, context: Context) -> Relation:
    scope = Scope(context)
    alias = node.args.get("alias")
    relation = renamed(_unnamed(node, scope), alias.columns if alias else [], scope)
    if selectors := [node.args[name] for name in _SELECTORS if node.args.get(name)]:
        words = " ".join(each.sql() if isinstance(each, exp.Expr) else "only" for each in selectors)
        relation = enclose(relation, "selection", label=folded(words))
        relation = relation.noted(SourceSpan(words, relation.rows.term))
    relation = _qualified(relation, _qualifier(node))
    for pivot in node.args.get("pivots") or ():
        reshaped = reshape(pivot, Scope(context, relation))
        names = pivot.args["alias"].columns if pivot.args.get("alias") else []
        relation = _qualified(renamed(reshaped, names, scope), _qualifier(pivot) or _qualifier(node))
    return relation


def _qualifier(node: exp.Expr) -> tuple[str, ...]:
    if alias := node.alias or (isinstance(node, exp.Lateral) and node.this.alias):
        return (alias.lower(),)
    if isinstance(node, exp.Unnest) and node.alias_column_names:
        return (node.alias_column_names[0].lower(),)
    return tuple(part.name.lower() for part in node.parts) if isinstance(node, exp.Table) else ()


def _qualified(relation: Relation, table: tuple[str, ...]) -> Relation:
    return relation.with_columns(altered(column, table=table) for column in relation.columns)


def _unnamed(node: exp.Expr, scope: Scope) -> Relation:
    context = scope.context
    if isinstance(node, exp.Table) and _is_path(node, context.outer):
        found = find_reference([scope.language.key_of(part) for part in node.parts], scope)
        return _elements(node, [found.term if found else scope.unresolved(node.name)], [node.alias or node.name], scope)
    if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier | exp.Dot):
        return _table(node, scope)
    if isinstance(node, exp.Values):
        return bind_values(node, scope)
    if isinstance(node, exp.Subquery):
        return context.binding.query(node.this, context._replace(existence_only=False))
    inner = node if isinstance(node, exp.Unnest) or node.this is None else node.this
    if isinstance(inner, exp.Query):
        return context.binding.query(inner, context._replace(existence_only=False))
    alias = node.args.get("alias") or inner.args.get("alias")
    names = [name.name for name in alias.columns] if alias else []
    if isinstance(inner, exp.Unnest):
        return _elements(inner, scope.bind_all(inner.expressions), names or [alias.name if alias else ""], scope)
    return _function(inner, names, scope)


def _table(node: exp.Table, scope: Scope) -> Relation:
    binding = scope.context.binding
    if not node.db and (cte := scope.context.ctes.get(node.name.lower())):
        binding.faults.extend(fault for fault in cte.faults if fault not in binding.faults)
        return cte.relation
    relation = binding.tables.scan(tuple(part.name for part in node.parts))
    return altered(relation, notes=(SourceSpan(node, relation.rows.term),))


def bind_values(node: exp.Values, scope: Scope) -> Relation:
    first = 0 if scope.language.name == "duckdb" else 1
    prefix = "col" if scope.language.name in ("duckdb", "spark", "databricks") else "column"
    rows = [scope.bind_all(row.expressions if isinstance(row, exp.Tuple) else [row]) for row in node.expressions]
    note = scope.note(node, sequence(map(sequence, rows)))
    width = min(map(len, rows), default=0)
    names = [f"{prefix}{position}" for position in range(first, first + width)]
    branches = [
        Relation(
            Rows(), tuple(Attribute(n, n, term, note, provisional=True) for n, term in zip(names, row, strict=False))
        )
        for row in rows
    ]
    if not width:
        return Relation(Rows(), (unlisted(note.term, note),))
    return union_all(branches, by_values=scope.context.binding.tables.second_pass).noted(note)


def _elements(node: exp.Expr, arrays: list[Term], names: list[str], scope: Scope) -> Relation:
    """UNNEST: a row for each element, and where the dialect spreads structs, a column for each field."""
    member = Term("unnest", arrays)
    note = scope.note(node, member)
    values = [field(member, Term("element", (array,))) for array in arrays]
    position = node.args.get("offset")
    if position is True and len(names) > 1:
        position = exp.to_identifier(names.pop())
    if len(names) > len(values):
        values = [Term("unknown", values, str(n)) for n in range(len(names))]
    columns = [
        Attribute(scope.language.key(name), name, value, note)
        for name, value in zip(names, values, strict=False)
        if name
    ]
    if columns and scope.language.name == "bigquery":
        columns = _with_spread_fields(columns[0], _fields(arrays[0], values[0], note, scope))
    elif not columns or scope.language.name == "redshift":
        columns += [altered(each, qualified_only=bool(columns)) for each in _fields(arrays[0], values[0], note, scope)]
    if position:
        name = position.name if isinstance(position, exp.Expr) else "ordinality"
        is_variable = scope.language.name == "bigquery"
        term = field(member, string("position"))
        columns.append(Attribute(name.lower(), name, term, note, is_range_variable=is_variable))
    return Relation(Rows.of(member), tuple(columns), (note,))


def _with_spread_fields(element: Attribute, fields: list[Attribute]) -> list[Attribute]:
    """BigQuery's alias names the element. If that is a struct, its fields are the columns, and need no qualifier."""
    element = altered(element, is_range_variable=True)
    if len(fields) == 1 and fields[0].is_star:
        return [altered(element, provisional=True), altered(fields[0], qualified_only=True)]
    return [altered(element, qualified_only=True), *fields] if fields[0].key else [element]


def _fields(array: Term, element: Term, note: SourceSpan, scope: Scope) -> list[Attribute]:
    kind = parse_type(array.type, scope.language) if array.type else None
    if kind and kind.expressions and isinstance(kind.expressions[0], exp.DataType):
        keys = [each.name.lower() for each in kind.expressions[0].expressions if isinstance(each, exp.ColumnDef)]
    else:
        keys = [key for key, _ in fields_of(element) or ()]
        if not keys and not (scope.language.name == "bigquery" and holds_scalars(array)):
            return [unlisted(element, note)]
    fields = [Attribute(key, key, member_of(element, key), note) for key in keys if key != REST]
    return [*fields, *([unlisted(element, note)] if REST in keys else [])] or [Attribute("", "", element, note)]


def _function(call: exp.Expr, names: list[str], scope: Scope) -> Relation:
    """FLATTEN, EXPLODE, an opaque macro or any other table function."""
    is_flatten = isinstance(call, exp.Explode) and scope.language.name == "snowflake"
    if is_flatten:
        names = names or list(_FLATTEN_COLUMNS)
        arguments = [call.this, *call.expressions]
        is_input = [isinstance(each, exp.Kwarg) and each.this.name.lower() == "input" for each in arguments]
        term = sequence(
            scope.bind(each.expression if it else each) for each, it in zip(arguments, is_input, strict=True)
        )
    else:
        term = scope.bind(call)
    member = Term("table_function", (term,))
    note = scope.note(call, member)
    columns = [
        Attribute(name.lower(), name, field(member, Term("unknown", (term,), str(position))), note)
        for position, name in enumerate(names)
    ]
    if not names or is_opaque(call):
        rest = unlisted(term, note)
        columns.append(altered(rest, term=field(member, rest.term)))
    elif scope.language.name in ("postgres", "duckdb") and isinstance(call, exp.Anonymous):
        # A list of names may stop short of the function's last column.
        rest = unlisted(term, note)
        columns.append(altered(rest, term=field(member, rest.term), qualified_only=True, provisional=True))
    return Relation(Rows.of(member), tuple(columns), (note,))
