"""One SELECT, clause by clause in the order that they take effect."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace as altered
from sqlglot import exp

from downwind.sql.bind.expressions import bind_condition
from downwind.sql.bind.joins import bind_from
from downwind.sql.bind.projection import project, unlisted
from downwind.sql.bind.scope import Context, Scope
from downwind.sql.form.ops import op_of
from downwind.sql.form.relations import Attribute, Relation, Rows, SourceSpan, explained_by
from downwind.sql.form.rows.decorrelation import as_joins
from downwind.sql.form.rows.equalities import equated
from downwind.sql.form.rows.operators import distinct, enclose, first_of_each, group, restrict, where
from downwind.sql.form.rows.repeats import with_repeats
from downwind.sql.form.rows.unions import distributed
from downwind.sql.form.rows.uniqueness import deciding_keys, is_unique
from downwind.sql.form.scalars.algebra import STRICT, apply, over_rows
from downwind.sql.form.scalars.structs import row_of
from downwind.sql.form.terms import AGGREGATES, ATOMS, FALSE, WINDOWS, Term, field, sequence, walk
from downwind.sql.parse.dialects import folded

# Clauses that no rule here knows. Each may make any rows, and any columns, out of the input.
_UNMODELLED = ("connect", "match", "prewhere", "pivots", "sample", "for_", "exclude")
_PLAIN = STRICT | {"and", "or", "case", "coalesce", "is_null", "is_true", "join_text"}


def bind_select(node: exp.Select, context: Context) -> Relation:
    windows = {window.name.lower(): window for window in node.args.get("windows") or ()}
    source = _with_unmodelled(bind_from(node, context), node, context)
    filtered = _filtered_first(source, node, context) if context.binding.tables.second_pass else None
    scope = Scope(context, _with_keys_apart(filtered or source, node), windows=windows)
    columns = project(node.expressions, scope)
    if node.args.get("kind") == "VALUE":
        # Its fields are the columns, if it has any.
        columns = [altered(column, provisional=True) for column in columns]
    select = _Select(node, scope, columns)
    if not filtered:
        select.filter("where", select.scope if scope.language.aliases_in_where else scope)
    select.group()
    select.filter("qualify", altered(select.scope, prefers="either" if _prefers_aliases(scope) else "column"))
    relation = select.finish()
    return (context.binding.tables.second_pass and distributed(relation)) or relation


def _filtered_first(source: Relation, node: exp.Select, context: Context) -> Relation | None:
    """The rows that the WHERE leaves, simplified before a grouping or a window can close them in."""
    clause, scope = node.args.get("where"), Scope(context, source)
    if clause is None or _may_use_alias(clause, node, scope):
        return None
    conditions = [bind_condition(part, scope) for part in _conjuncts(clause.this)]
    relation = restrict(source, apply("and", conditions))
    return (not context.sees_columns and distributed(relation)) or equated(as_joins(relation))


def _may_use_alias(clause: exp.Expr, node: exp.Select, scope: Scope) -> bool:
    key_of = scope.language.key_of
    named = [item for item in node.expressions if isinstance(item, exp.Alias)]
    aliases = {key for item in named if not scope.relation.named(key := key_of(item.args["alias"]))}
    names = (key_of(name.parts[0]) for name in clause.find_all(exp.Column))
    return scope.language.aliases_in_where and not aliases.isdisjoint(names)


def _with_keys_apart(source: Relation, node: exp.Select) -> Relation:
    """A ROLLUP makes NULLs of its keys one by one, even of a constant, or of a key that is equal to another."""
    clause = node.args.get("group")
    if not (clause and clause.find(exp.Rollup, exp.Cube, exp.GroupingSets)):
        return source
    seen: Counter[Term] = Counter()

    def apart(term: Term) -> Term:
        seen[term] += 1
        return term if term.holds and seen[term] == 1 else Term("unknown", (term,), str(seen[term]), term.type)

    return source.with_columns(
        each if each.is_star else altered(each, term=apart(each.term)) for each in source.columns
    )


def _prefers_aliases(scope: Scope) -> bool:
    return scope.language.aliases_before_columns


def _with_unmodelled(source: Relation, node: exp.Select, context: Context) -> Relation:
    clauses = [child for child in node.iter_expressions() if child.arg_key in _UNMODELLED]
    if not clauses:
        return source
    text = " ".join(map(context.binding.language.sql, clauses))
    relation = enclose(source, "unmodelled", [row_of(source.columns)], folded(text))
    member = next(iter(relation.rows.members))
    rest = unlisted(member)
    relation = relation.with_columns((*relation.columns, altered(rest, term=field(member, rest.term))))
    return relation.noted(SourceSpan(text, member))


class _Select:
    """Holds the rows so far, and `lift`, which takes an expression over the FROM clause to one over those rows."""

    def __init__(self, node: exp.Select, scope: Scope, columns: list[Attribute]) -> None:
        self.node = node
        self.columns = columns
        self.scope = altered(scope, aliases={column.key: column for column in reversed(columns)})
        self.rows = scope.relation.rows
        self.notes = list(scope.relation.notes)
        self.lift: Callable[[Term], Term] = lambda term: term
        self.window_rows: Rows | None = None
        self.order = scope.relation.order

    def filter(self, name: str, scope: Scope) -> None:
        if name == "qualify":
            self.window_rows = self.rows
        if clause := self.node.args.get(name):
            self._keep(self._conditions(clause, scope))

    def _conditions(self, clause: exp.Expr, scope: Scope) -> list[Term]:
        notes = [scope.note(part, bind_condition(part, scope)) for part in _conjuncts(clause.this)]
        self.notes += notes
        return [note.term for note in notes]

    def _keep(self, conditions: Sequence[Term]) -> None:
        before = self.rows
        for condition in conditions:
            self.rows = where(self.rows, over_rows(self.lift(condition), lambda: before.term))

    def group(self) -> None:
        clause, having = self.node.args.get("group"), self.node.args.get("having")
        keys, sets = self._keys(clause) if clause else ([], None)
        conditions = []
        if having:
            conditions = self._conditions(having, self._having_scope(having, keys))
        terms = [*(column.term for column in self.columns), *conditions]
        if keys or sets or any(term.holds & AGGREGATES for term in terms):
            self._check_grouped(keys)
            if not sets and len(keys) > 1:
                keys = deciding_keys(self.rows, keys, self.scope.context.binding.tables.is_unique)
            self.rows, self.lift = group(self.rows, keys, sets)
            self.order = None
            if self.rows.is_single:
                self.columns, self.notes = list(explained_by(self.columns, self.notes)), []
        self._keep(conditions)

    def _having_scope(self, having: exp.Expr, keys: list[Term]) -> Scope:
        """Outside an aggregate, a name that is both means the input column only if that is grouped."""
        bare = {
            self.scope.language.key_of(name)
            for name in having.find_all(exp.Column)
            if not isinstance(name.find_ancestor(exp.AggFunc, exp.Having), exp.AggFunc)
        }
        aliases = {
            key: alias
            for key, alias in self.scope.aliases.items()
            if key in bare and not any(column.term in keys for column in self.scope.relation.named(key))
        }
        return altered(self.scope, aliases=aliases, prefers="alias") if aliases else self.scope

    def _keys(self, clause: exp.Group) -> tuple[list[Term], Term | None]:
        scope = altered(self.scope, prefers="alias") if _prefers_aliases(self.scope) else self.scope
        scope = altered(scope, aliases={k: v for k, v in scope.aliases.items() if not v.term.holds & AGGREGATES})
        keys: list[Term] = []

        def shape(node: exp.Expr) -> Term:
            if isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple):
                return Term(op_of(node), [shape(child) for child in node.expressions])
            keys.append(self._listed(node, scope))
            return keys[-1]

        shapes = [shape(child) for child in clause.iter_expressions()]
        if clause.args.get("all") and not shapes:
            plain = [column for column in self.columns if not column.term.holds & (AGGREGATES | WINDOWS)]
            keys = [column.content for column in plain]
            scope.used.extend(column.note for column in plain if column.note)
        self.notes.append(scope.note(clause, sequence(keys)))
        has_sets = clause.args.get("totals") or any(each.op in ("rollup", "cube", "groupingsets") for each in shapes)
        return [over_rows(key, lambda: self.rows.term) for key in keys], sequence(shapes) if has_sets else None

    def _listed(self, node: exp.Expr, scope: Scope) -> Term:
        """An expression, or the position of one in the select list."""
        if not (isinstance(node, exp.Literal) and node.is_int):
            return scope.bind(node)
        position = int(node.name)
        if any(column.is_star for column in self.columns[:position]):
            return Term("unknown", (row_of(self.columns),), node.name)
        if not 0 < position <= len(self.columns):
            scope.fault(f"there is no column number {position}")
            return scope.unresolved(node.name)
        column = self.columns[position - 1]
        scope.used.extend([column.note] if column.note else [])
        return column.term

    def _check_grouped(self, keys: list[Term]) -> None:
        if self.scope.language.allows_ungrouped_columns or any(key.op in ("unknown", "macro") for key in keys):
            return
        grouped = set(walk(keys, lambda term: term.op not in ATOMS))
        for column in self.columns:
            parts = walk([column.term], lambda term: term.op in _PLAIN)
            if not column.is_star and any(part.op == "column" and part not in grouped for part in parts):
                self.scope.fault(f"the column `{column.name}` is neither grouped nor aggregated", column.key)

    def _final(self, term: Term) -> Term:
        return over_rows(self.lift(term), lambda: (self.window_rows or self.rows).term)

    def finish(self) -> Relation:
        scope, rows = altered(self.scope, prefers="alias"), self.rows
        columns = tuple(altered(column, term=self._final(column.term)) for column in self.columns)
        for generator in self.scope.generators:
            rows = Rows(rows.members | {self._final(generator)}, rows.predicates)
        order, notes = self._order(scope)
        clause = self.node.args.get("distinct")
        if clause and clause.args.get("on"):
            on = clause.args["on"]
            keys = [self._final(self._listed(each, scope)) for each in on.expressions or [on]]
            rows = first_of_each(rows, keys, order)
            self.notes += [scope.note(clause, rows.term), *notes]
        relation = Relation(
            rows, columns, (SourceSpan("", rows.term, self.notes),), sequence(order) if order else self.order
        )
        is_limited = any(self.node.args.get(name) for name in ("limit", "offset"))
        if clause and not clause.args.get("on") and (is_limited or not scope.context.existence_only):
            relation = altered(without_repeats(relation, scope.context), order=relation.order)
        elif self._only_drops_repeats(relation):
            relation = without_repeats(relation, scope.context)
        return limited(relation, self.node, scope, notes)

    def _only_drops_repeats(self, relation: Relation) -> bool:
        """Whether it is a GROUP BY that selects all of its keys, as DISTINCT would."""
        is_grouped = self.node.args.get("group") and self.scope.context.binding.tables.second_pass
        terms = [column.term for column in relation.columns]
        return bool(is_grouped and not relation.order and is_unique(relation.rows, terms))

    def _order(self, scope: Scope) -> tuple[list[Term], list[SourceSpan]]:
        clause = self.node.args.get("order")
        if not clause:
            return [], []
        keys = []
        for item in clause.expressions:
            is_all = isinstance(item.this, exp.Var)
            inner = scope if isinstance(item.this, exp.Column) else altered(scope, prefers="column")
            value = sequence(c.content for c in self.columns) if is_all else self._listed(item.this, inner)
            keys.append(self._final(ordered(value, item)))
        return keys, [scope.note(clause, sequence(keys))]


def without_repeats(relation: Relation, context: Context) -> Relation:
    tables = context.binding.tables
    if not tables.second_pass or relation.order:
        return distinct(relation)
    return distinct(equated(with_repeats(relation)), tables.is_unique)


def ordered(value: Term, item: exp.Expr) -> Term:
    """Spelled as `bind` spells a sort key."""
    flags = [f"{name}=True" for name in ("desc", "nulls_first") if item.args.get(name)]
    return Term("ordered", (value,), " ".join([*flags, "this"]))


def limited(relation: Relation, node: exp.Expr, scope: Scope, order_notes: Sequence[SourceSpan]) -> Relation:
    limit, offset = node.args.get("limit"), node.args.get("offset")
    clause = limit or offset
    if clause is None:
        return relation
    count = limit and (limit.args.get("count") or limit.expression)
    if count and count.is_int and count.name == "0":
        return restrict(relation, FALSE).noted(SourceSpan(clause, FALSE))
    options = limit and limit.args.get("limit_options")
    flags = [name for name in ("percent", "with_ties") if options and options.args.get(name)]
    skipped = offset.expression if offset else clause.args.get("offset")
    bounds = [sequence(scope.bind_all([each] if each else [])) for each in (count, skipped)]
    label = "one" if count and count.is_int and count.name == "1" and not flags else " ".join(flags)
    result = enclose(relation, "limit", [relation.order or sequence(()), *bounds], label)
    return result.noted(SourceSpan(clause, sequence(bounds), order_notes))


def _conjuncts(node: exp.Expr) -> Iterator[exp.Expr]:
    return node.flatten() if isinstance(node, exp.And) else iter([node])
