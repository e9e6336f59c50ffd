"""A FROM clause with its joins, as one relation whose columns know their tables."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace as altered
from sqlglot import exp

from downwind.sql.bind.pivots import reshape
from downwind.sql.bind.scope import NO_TABLES, Context, Scope
from downwind.sql.bind.sources import bind_source, is_lateral, is_modified
from downwind.sql.form.relations import Attribute, Relation, Rows, SourceSpan
from downwind.sql.form.rows.equalities import equated, matches_given
from downwind.sql.form.rows.operators import apart_from, attach, product, restrict
from downwind.sql.form.scalars.algebra import apply, carry_nullable, from_outside, negate
from downwind.sql.form.terms import TRUE, Term, field, unordered

_PLAIN_CONDITION = (exp.Column, exp.Identifier, exp.Literal, exp.Paren, exp.And, exp.Or, exp.EQ, exp.LTE, exp.GTE)


def bind_from(select: exp.Expr, context: Context) -> Relation:
    first = select.args.get("from_")
    relation = bind_item(first.this, context) if first else NO_TABLES
    return _joined(relation, select, context)


def bind_item(node: exp.Expr, context: Context) -> Relation:
    """A source, or several that are joined in brackets."""
    if isinstance(node, exp.Subquery) and not (node.alias or is_modified(node)) and is_from_item(node.this):
        return _joined(bind_item(node.this, context), node, context)
    return _joined(bind_source(node, context), node, context)


def is_from_item(node: exp.Expr) -> bool:
    """Whether what stands in brackets is part of a FROM clause, and not a query."""
    if not isinstance(node, exp.Subquery):
        return isinstance(node, exp.Table | exp.Unnest | exp.Lateral)
    if any(node.args.get(name) for name in ("with_", "order", "limit", "offset")):
        return False
    return bool(node.alias or node.args.get("joins") or is_modified(node)) or is_from_item(node.this)


def _joined(relation: Relation, holder: exp.Expr, context: Context) -> Relation:
    for lateral in holder.args.get("laterals") or ():
        if not _needs_joins(lateral, holder):
            relation = _join(relation, lateral, lateral, context)
    for joins in _between_commas(holder.args.get("joins") or ()):
        relation = (_after_comma if _stands_apart(joins, Scope(context, relation)) else _chained)(
            relation, joins, context
        )
    for lateral in holder.args.get("laterals") or ():
        if _needs_joins(lateral, holder):
            relation = _join(relation, lateral, lateral, context)
    return relation


def _chained(relation: Relation, joins: Sequence[exp.Join], context: Context) -> Relation:
    for join in joins:
        relation = _join(relation, join, join.this, context)
        for pivot in join.args.get("pivots") or ():
            relation = reshape(pivot, Scope(context, relation))
    return relation


def _is_comma(join: exp.Join) -> bool:
    """In the dialects where a comma binds as tightly as a join, the parser makes it a CROSS JOIN."""
    is_apply = join.this.args.get("cross_apply") is not None
    return not is_apply and not any(join.args.get(name) for name in ("kind", "side", "method", "on", "using"))


def _between_commas(joins: Sequence[exp.Join]) -> list[list[exp.Join]]:
    runs: list[list[exp.Join]] = []
    for join in joins:
        if not runs or _is_comma(join):
            runs.append([])
        runs[-1].append(join)
    return runs


def _stands_apart(joins: Sequence[exp.Join], left: Scope) -> bool:
    """Whether it matters that these joins are done before the comma in front of them."""
    if not _is_comma(joins[0]):
        return False
    by_name = any(join.method or join.args.get("using") for join in joins) and not is_lateral(joins[0].this, left)
    return by_name or any(join.side in ("RIGHT", "FULL") for join in joins)


def _after_comma(left: Relation, joins: Sequence[exp.Join], context: Context) -> Relation:
    scope = Scope(context, left)
    right = _chained(bind_item(joins[0].this, scope.inside()), joins[1:], scope.inside())
    if scope.is_correlated or context.sees_columns:
        right = attach(left.rows, right, optional=False, table_keys=context.binding.tables.is_unique)
    return product(left, apart_from(left.rows, right))


def _needs_joins(lateral: exp.Expr, holder: exp.Expr) -> bool:
    """The tree does not say whether a LATERAL VIEW was written before the joins or after them."""
    made = {name.lower() for name in (lateral.alias, *lateral.alias_column_names)}
    mentions = (name for join in holder.args.get("joins") or () for name in join.find_all(exp.Identifier))
    return not any(name.name.lower() in made for name in mentions)


def _join(left: Relation, join: exp.Expr, source: exp.Expr, context: Context) -> Relation:
    side, kind, method = (join.text(name).upper() for name in ("side", "kind", "method"))
    if source.args.get("outer") or source.args.get("cross_apply") is False:
        side = "LEFT"
    if side == "LEFT" and not (kind in ("SEMI", "ANTI") or method) and _needs_match(join, context):
        side = ""
    scope = Scope(context, left)
    lateral = is_lateral(source, scope)
    is_special = method not in ("", "NATURAL") or join.args.get("match_condition") or join.args.get("nearest")
    can_swap = not (context.sees_columns or lateral or kind in ("SEMI", "ANTI"))
    if is_special or side == "FULL" or (side == "RIGHT" and not can_swap):
        right = bind_item(source, scope.inside() if lateral else context)
        return _symmetric(left, right, join, context, "" if side == "FULL" and not is_special else method + side + kind)
    if side == "RIGHT":
        return _dependent(bind_item(source, context), left, join, context, swapped=True)
    if side == "LEFT" or kind in ("SEMI", "ANTI"):
        right = bind_item(source, (scope if lateral else Scope(context)).inside())
        return _dependent(left, right, join, context)
    right = bind_item(source, scope.inside() if lateral else context)
    if lateral and (scope.is_correlated or context.sees_columns):
        right = attach(left.rows, right, optional=False, table_keys=context.binding.tables.is_unique)
    right = apart_from(left.rows, right)
    condition, note, shared = _condition(left, right, join, context)
    joined = restrict(product(left, right), condition).noted(note)
    joined = joined.with_columns(_merged(left, right, shared, "LEFT", context))
    return equated(joined) if context.binding.tables.second_pass else joined


def _needs_match(join: exp.Expr, context: Context) -> bool:
    """Whether the WHERE drops every row that a LEFT JOIN fills with NULLs, which makes it an inner one."""
    clause = join.parent.args.get("where") if isinstance(join.parent, exp.Select) else None
    if not (clause and isinstance(join, exp.Join) and context.binding.tables.second_pass):
        return False
    conditions = clause.this.flatten() if isinstance(clause.this, exp.And) else [clause.this]
    values = (value for condition in conditions for value in _never_null(condition))
    return any(isinstance(value, exp.Column) and _is_from(join, value, context) for value in values)


def _is_from(join: exp.Join, column: exp.Column, context: Context) -> bool:
    if column.table:
        return column.table.lower() == join.this.alias_or_name.lower() and not column.db
    # USING and NATURAL give a bare name to a column of either side.
    joins = join.parent.args["joins"] if join.parent else ()
    merged = {name.name.lower() for each in joins for name in each.args.get("using") or ()}
    if not isinstance(join.this, exp.Table) or column.name.lower() in merged or any(each.method for each in joins):
        return False
    return bool(bind_source(join.this, context).named(context.binding.language.key_of(column)))


def _never_null(condition: exp.Expr) -> list[exp.Expr]:
    """The operands that a condition is not true without."""
    if isinstance(condition, exp.EQ | exp.NEQ | exp.LT | exp.LTE | exp.GT | exp.GTE | exp.Like | exp.In | exp.Between):
        # NULL <> ALL (nothing) is true.
        return [] if isinstance(condition.expression, exp.All | exp.Any) else [condition.this, condition.expression]
    test = condition.this if isinstance(condition, exp.Not) else condition
    is_negated = isinstance(condition, exp.Not) != bool(test.args.get("negate"))
    return (
        [test.this]
        if is_negated and isinstance(test, exp.Is) and isinstance(test.expression, exp.Null)
        else [condition]
    )


def _dependent(kept: Relation, other: Relation, join: exp.Expr, context: Context, swapped: bool = False) -> Relation:
    """An outer, semi or anti join: the other side is a query that is asked for each kept row."""
    seen = _seen_by(join, kept)
    sides = (other, seen) if swapped else (seen, other)
    condition, note, shared = _condition(*sides, join, Scope(context).inside())
    matches = restrict(other, condition).noted(note)
    if context.binding.tables.second_pass:
        matches = altered(matches, rows=matches_given(matches.rows, list(map(from_outside, kept.rows.predicates))))
    if (kind := join.text("kind").upper()) in ("SEMI", "ANTI"):
        exists = Term("exists", (matches.rows.term,))
        relation = restrict(kept, exists if kind == "SEMI" else negate(exists))
        return relation.noted(SourceSpan("", exists, matches.notes))
    added = attach(kept.rows, matches, optional=True, table_keys=context.binding.tables.is_unique)
    sides = (added, kept) if swapped else (kept, added)
    return product(kept, added).with_columns(_merged(*sides, shared, "RIGHT" if swapped else "LEFT", context))


def _seen_by(join: exp.Expr, kept: Relation) -> Relation:
    """As the condition sees it. A plain one can get only at what it names, so hundreds of columns need no moving."""
    parts = list(join.args["on"].walk()) if join.args.get("on") else []
    if not (parts and all(isinstance(part, _PLAIN_CONDITION) for part in parts)):
        return kept.with_columns(kept.mapped(from_outside))
    names = {part.name.lower() for part in parts if isinstance(part, exp.Identifier)}
    whole_rows = {part.name.lower() for part in parts if isinstance(part, exp.Column)}

    def seen(column: Attribute) -> Attribute:
        is_named = column.is_star or column.key.lower() in names or not whole_rows.isdisjoint(column.table)
        return altered(column, term=from_outside(column.term)) if is_named else column

    return kept.with_columns(tuple(map(seen, kept.columns)))


def _symmetric(left: Relation, right: Relation, join: exp.Expr, context: Context, label: str) -> Relation:
    """FULL, ASOF and other joins that are one member, with each side's rows inside it."""
    right = apart_from(left.rows, right)
    condition, note, shared = _condition(left, right, join, context)
    scope = Scope(context, product(left, right))
    extras = [scope.bind(join.args[name]) for name in ("match_condition", "nearest") if join.args.get(name)]
    sides = (left.rows.term, right.rows.term)
    member = Term("join", (*(sides if label else unordered(sides).args), condition, *extras), label)

    def wrap(rows: Term, term: Term) -> Term:
        return field(member, Term("side", (rows, term), type=term.type))

    left, right = (
        side.with_columns(side.mapped(partial(carry_nullable, wrap=partial(wrap, side.rows.term))))
        for side in (left, right)
    )
    columns = _merged(left, right, shared, "FULL", context)
    return Relation(Rows.of(member), columns, (*left.notes, *right.notes)).noted(altered(note, term=member))


def _condition(left: Relation, right: Relation, join: exp.Expr, context: Context) -> tuple[Term, SourceSpan, list[str]]:
    """The join's condition, and the names that USING or NATURAL makes one column of."""
    scope = Scope(context, left.with_columns(left.columns + right.columns))
    shared = [scope.language.key_of(name) for name in join.args.get("using") or ()]
    terms = [scope.bind(join.args["on"])] if join.args.get("on") else []
    if join.text("method").upper() == "NATURAL":
        shared = [each.key for each in left.columns if not each.is_star and right.named(each.key)]
        terms += [*_perhaps_shared(left, right), *_perhaps_shared(right, left)]
    for key in shared:
        pair = [_shared_column(key, altered(scope, relation=side)).term for side in (left, right)]
        terms.append(apply("eq", pair))
    condition = apply("and", terms) if terms else TRUE
    return condition, scope.note(join, Term("on", (condition,), join.text("side").upper())), shared


def _perhaps_shared(side: Relation, other: Relation) -> Iterator[Term]:
    """A natural join compares the columns behind a star with any of the other side."""
    for star in side.stars:
        yield Term("natural", (star.content,))
        yield from (Term("natural", (each.term,), each.key) for each in other.columns if each.key not in star.without)


def _shared_column(key: str, scope: Scope) -> Attribute:
    found = altered(scope, context=scope.context._replace(outer=None)).find(key)
    if found is None:
        scope.lacks(f"there is no column `{key}` to join on", key)
    return found or Attribute(key, key, scope.unresolved(key))


def _merged(left: Relation, right: Relation, keys: Sequence[str], side: str, context: Context) -> tuple[Attribute, ...]:
    """The columns of a join, where each name in USING is one column unless it is qualified."""
    if not keys:
        return left.columns + right.columns
    merged = {}
    for key in keys:
        first, second = (_shared_column(key, Scope(context, relation)) for relation in (left, right))
        term = apply("coalesce", (first.term, second.term)) if side == "FULL" else first.term
        merged[key] = altered(second if side == "RIGHT" else altered(first, term=term), table=())
    columns: list[Attribute] = []
    if context.binding.language.using_columns_first:
        columns, merged = list(merged.values()), {}
    for column in left.columns + right.columns:
        if column.is_star:
            columns += [altered(column.picked(key), qualified_only=True) for key in keys if key not in column.without]
            columns.append(altered(column, without=column.without.union(keys)))
        elif column.key in keys and not column.qualified_only:
            columns += [merged.pop(column.key)] if column.key in merged else []
            columns.append(altered(column, qualified_only=True))
        else:
            columns.append(column)
    return (*merged.values(), *columns)
