"""The select list: its names, and what its stars stand for."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from msgspec.structs import replace as altered
from sqlglot import exp

from downwind.sql.bind.expressions import is_opaque
from downwind.sql.bind.references import find_reference
from downwind.sql.bind.scope import Scope, one_of
from downwind.sql.form.relations import Attribute, Relation, SourceSpan
from downwind.sql.form.scalars.structs import fields_of, is_struct
from downwind.sql.form.terms import REST, Term, anything_in, unordered
from downwind.sql.revision import IF_PRESENT, OPAQUE_COLUMNS_PREFIX, OPAQUE_PYTHON


def project(items: list[exp.Expr], scope: Scope) -> list[Attribute]:
    aliases: dict[str, Attribute] = {}
    if scope.language.aliases_in_select:
        scope = altered(scope, aliases=aliases)
    columns: list[Attribute] = []
    for item in items:
        made = _columns(item, scope)
        if isinstance(item, exp.Alias):
            aliases[made[0].key] = made[0]
        columns += made
    if items and _is_opaque_step(items[0].parent):
        return _one_of_each_name(columns)
    return list(_numbered(columns)) if scope.language.numbers_repeated_names else columns


def _is_opaque_step(select: exp.Expr | None) -> bool:
    """A step of a job that was not translated. It stands last among the frames that it is given."""
    joins = select.args.get("joins") if select else None
    call = joins[-1].this.this if joins else None
    return isinstance(call, exp.Anonymous) and f"{call.name}(" == OPAQUE_PYTHON


def _one_of_each_name(columns: list[Attribute]) -> list[Attribute]:
    """Such a step hands on the columns of all its frames, where the real one, such as `concat`, keeps one a name."""
    namesakes: dict[object, list[Attribute]] = {}
    for at, column in enumerate(columns):
        namesakes.setdefault(at if column.is_star else column.key, []).append(column)
    return list(map(one_of, namesakes.values()))


def renamed(relation: Relation, names: list[exp.Expr], scope: Scope) -> Relation:
    """Apply a column list, as in `t(a, b)`."""
    columns = list(relation.columns)
    for position, name in enumerate(names):
        key = scope.language.key_of(name)
        if position < len(columns) and not columns[position].is_star:
            # An element of an array may have fields, whatever it is called.
            is_open = columns[position].provisional and columns[position].is_range_variable
            columns[position] = altered(columns[position], key=key, name=name.name, loose=False, provisional=is_open)
        elif relation.stars:
            term = Term("unknown", (column.content for column in relation.columns), str(position))
            columns.insert(position, Attribute(key, name.name, term))
    return relation.with_columns(columns) if names else relation


def _columns(item: exp.Expr, scope: Scope) -> list[Attribute]:
    if isinstance(item, exp.Columns) and isinstance(item.this, exp.Star):
        item = item.this
    star = item.this if isinstance(item, exp.Column) else item.expression if isinstance(item, exp.Dot) else item
    if isinstance(star, exp.Star):
        return _adjusted(_expanded(item, scope), star, scope)
    if isinstance(item, exp.Aliases):
        term = scope.bind(item.this)
        note = scope.note(item, term)
        names = enumerate(item.expressions)
        return [Attribute(scope.language.key_of(n), n.name, Term("unknown", (term,), str(i)), note) for i, n in names]
    if fields := _unnested_struct(item, scope):
        return fields
    term = scope.bind(item)
    note = scope.note(item, term)
    if is_opaque(item, (OPAQUE_COLUMNS_PREFIX,)) or (isinstance(item, exp.Func) and _spreads(item)):
        tables = {place.table for place in scope.relation.rows.term.reads}
        return [unlisted(Term("spread", (term, unordered(map(anything_in, tables)))), note)]
    name = _name_of(item)
    if name is None:
        text = scope.language.sql(item)
        return [Attribute(text.lower(), text, term, note, provisional=True)]
    return [Attribute(scope.language.key_of(name), name.name, term, note)]


def _unnested_struct(item: exp.Expr, scope: Scope) -> list[Attribute]:
    """DuckDB's `unnest` makes rows of a list, but columns of a struct."""
    if scope.language.name != "duckdb" or type(item) is not exp.Explode or item.expressions:
        return []
    term = scope.bind(item.this)
    fields = fields_of(term) if is_struct(term) else None
    note = scope.note(item, term)
    return [Attribute(key, key, value, note, origin=term.digest.hex()) for key, value in fields or ()]


def _spreads(item: exp.Expr) -> bool:
    return any(isinstance(child, exp.Columns) for child in (item, item.this))


def _name_of(item: exp.Expr) -> exp.Expr | None:
    while isinstance(item, exp.Paren | exp.Cast):
        item = item.this
    name = item.args.get("alias" if isinstance(item, exp.Alias | exp.Subquery) else "expression")
    if isinstance(item, exp.Column):
        return item
    return name if isinstance(item, exp.Alias | exp.Subquery | exp.Dot) and name and name.name else None


def unlisted(source: Term, note: SourceSpan | None = None) -> Attribute:
    """Columns of unknown names, each of which depends on all of `source`."""
    return Attribute(REST, REST, Term("unknown", (source,), REST), note, origin=source.digest.hex())


def _expanded(item: exp.Expr, scope: Scope) -> list[Attribute]:
    if isinstance(item, exp.Star):
        return [column for column in scope.relation.columns if not column.qualified_only]
    if isinstance(item, exp.Column):
        parts = [scope.language.key_of(part) for part in item.parts[:-1]]
        if columns := scope.columns_of(tuple(part.lower() for part in parts)):
            return [column for column in columns if not column.is_range_variable] or columns
        found = find_reference(parts, scope)
        if found is None:
            scope.lacks(f"there is no table `{'.'.join(parts)}`", parts[-1])
        term = found.term if found else scope.unresolved(parts[-1])
    else:
        term = scope.bind(item.this)
    note = scope.note(item, term)
    fields = fields_of(term)
    return [Attribute(key, key, value, note, origin=term.digest.hex()) for key, value in fields or ()] or [
        unlisted(term, note)
    ]


def _adjusted(columns: list[Attribute], star: exp.Star, scope: Scope) -> list[Attribute]:
    """Apply ILIKE, EXCEPT, REPLACE and RENAME."""
    key_of = scope.language.key_of
    if pattern := star.args.get("ilike"):
        glob = pattern.name.lower().replace("%", "*").replace("_", "?")
        columns = [column for column in columns if column.is_star or fnmatchcase(column.key.lower(), glob)]
    for name in star.args.get("except_") or ():
        columns = _substituted(columns, name, None, scope)
    for item in star.args.get("replace") or ():
        term = scope.bind(item)
        name = item.args["alias"]
        columns = _substituted(columns, name, Attribute(key_of(name), name.name, term, scope.note(item, term)), scope)
    for item in star.args.get("rename") or ():
        term, name = scope.bind(item), item.args["alias"]
        new = Attribute(key_of(name), name.name, term, scope.note(item, term))
        columns = _substituted(columns, item.this, new, scope)
    return [column.handed_on() for column in columns]


def _substituted(columns: list[Attribute], name: exp.Expr, new: Attribute | None, scope: Scope) -> list[Attribute]:
    key, table = scope.language.key_of(name), name.text("table").lower()
    matches = Relation(scope.relation.rows, tuple(columns)).named(key)
    old = {id(column) for column in matches if not table or column.table[-1:] == (table,)}
    scope.context.binding.mentioned.extend(column.term for column in matches)
    scope.context.binding.listed.update(column.key for column in matches)
    is_optional = any(comment.strip() == IF_PRESENT for part in name.walk() for comment in part.comments or ())
    if not old and not is_optional and not any(column.is_star and key not in column.without for column in columns):
        scope.lacks(f"there is no column `{name.name}` to leave out of `*`", key)
    kept = [new if id(column) in old else column for column in columns] + ([] if old else [new])
    return [altered(each, without=each.without | {key}) if each.is_star else each for each in kept if each]


def _numbered(columns: Iterable[Attribute]) -> Iterator[Attribute]:
    """DuckDB lets the first column of a name keep it."""
    taken: set[str] = set()
    for column in columns:
        suffix, number = "", 0
        while column.key + suffix in taken and not column.is_star:
            number += 1
            suffix = f"_{number}"
        taken.add(column.key + suffix)
        yield altered(column, key=column.key + suffix, name=column.name + suffix) if suffix else column
