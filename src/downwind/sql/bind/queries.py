"""Whole queries: CTEs, set operations and recursion."""

from collections import ChainMap, Counter
from collections.abc import Callable, Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace as altered
from sqlglot import exp

from downwind.sql.bind.expressions import bind
from downwind.sql.bind.joins import bind_item, is_from_item
from downwind.sql.bind.pivots import reshape
from downwind.sql.bind.projection import renamed
from downwind.sql.bind.scope import Binding, Context, Cte, Fault, Scope, Tables, one_of
from downwind.sql.bind.selects import bind_select, limited, ordered, without_repeats
from downwind.sql.bind.sources import bind_source, bind_values
from downwind.sql.form.relations import Attribute, Relation, Rows, SourceSpan
from downwind.sql.form.rows.unions import union_all
from downwind.sql.form.scalars.structs import row_of
from downwind.sql.form.terms import NULL, REST, Term, field, sequence, string, unordered, walk
from downwind.sql.parse.dialects import DialectRules
from downwind.sql.parse.parser import DEEPEST, UnreadableSqlError
from downwind.sql.revision import Query


class Form(Struct, frozen=True):
    """A query in canonical form. `mentioned` are all the columns that it names, even to no effect.

    `listed` are the keys of those that were known to be there. It would be another form if some table were unique on
    the columns that it `asked` about.
    """

    relation: Relation
    faults: Sequence[Fault] = ()
    mentioned: Sequence[Term] = ()
    guessed: bool = False
    queries: Sequence[tuple[exp.Expr, Query]] = ()
    listed: Collection[str] = ()
    asked: Sequence[tuple[str, frozenset[str]]] = ()


def canonical(
    tree: exp.Expr,
    language: DialectRules,
    tables: Tables,
    evidence: set[tuple[str, str]],
    *,
    has_settings: bool = False,
    expression: Callable[[exp.Expr, Scope], Term] = bind,
) -> Form:
    binding = Binding(language, tables, bind_query, expression, evidence, has_settings)
    try:
        relation = bind_query(tree, Context(binding, {}))
    except RecursionError:
        raise UnreadableSqlError(f"is nested more than {DEEPEST} deep") from None
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        # The parser lets through much that no warehouse would, in trees of every shape.
        raise UnreadableSqlError("has a construct that downwind cannot follow") from error
    names = Counter(column.key for column in relation.columns if not column.is_star)
    repeats = [Fault(f"it has two columns called `{key}`", key) for key, count in names.items() if count > 1]
    faults = [*dict.fromkeys(binding.faults), *repeats]
    return Form(relation, faults, binding.mentioned, binding.guessed, listed=binding.listed)


def bind_query(node: exp.Expr, context: Context) -> Relation:
    if clause := node.args.get("with_"):
        context = _with_ctes(clause, context)
    if isinstance(node, exp.Select):
        return bind_select(node, context)
    if isinstance(node, exp.SetOperation):
        return _sorted_and_limited(_set_operation(node, context._replace(existence_only=False)), node, context)
    if is_from_item(node):
        relation = bind_item(node, context)
        return relation.with_columns(column.handed_on() for column in relation.columns if not column.qualified_only)
    if isinstance(node, exp.Subquery | exp.Paren):
        if node.args.get("joins"):
            raise UnreadableSqlError("sorts or limits a join in brackets")
        inner = context._replace(existence_only=False) if node.args.get("limit") else context
        return _sorted_and_limited(bind_query(node.this, inner), node, context)
    if isinstance(node, exp.Values):
        return bind_values(node, Scope(context))
    if isinstance(node, exp.Pivot):
        return reshape(node, Scope(context, bind_source(node.this, context)))
    raise UnreadableSqlError("is not a query")


def _with_ctes(clause: exp.With, context: Context) -> Context:
    ctes: dict[str, Cte] = {}
    inside = context._replace(ctes=ChainMap(ctes, dict(context.ctes)), existence_only=False)
    binding = context.binding
    for cte in clause.expressions:
        first_fault = len(binding.faults)
        if _is_recursive(cte, clause, binding.language):
            relation = _recursive(cte, inside)
        else:
            relation = renamed(bind_query(cte.this, inside), cte.args["alias"].columns, Scope(inside))
        ctes[cte.alias.lower()] = Cte(relation, binding.faults[first_fault:])
        if binding.language.skips_unused_ctes:
            del binding.faults[first_fault:]
    return inside._replace(existence_only=context.existence_only)


def _is_recursive(cte: exp.CTE, clause: exp.With, language: DialectRules) -> bool:
    body = cte.this.unnest()
    if not isinstance(body, exp.Union) or not (clause.args.get("recursive") or language.name in ("tsql", "snowflake")):
        return False
    return any(not each.db and each.name.lower() == cte.alias.lower() for each in body.expression.find_all(exp.Table))


def _recursive(cte: exp.CTE, context: Context) -> Relation:
    """A column is its first value and its step, and those of each column that the step reads, and so on."""
    body = cte.this.unnest()
    start = renamed(bind_query(body.this, context), cte.args["alias"].columns, Scope(context))
    earlier = Term("earlier", (start.rows.term,))
    repeats: Counter[Term] = Counter()
    slots = []
    for column in start.columns:
        repeats[column.term] += 1
        slots.append(field(earlier, Term("side", (string(str(repeats[column.term])), column.term))))
    so_far = tuple(altered(column, term=slot) for column, slot in zip(start.columns, slots, strict=True))
    inside = context._replace(ctes={**context.ctes, cte.alias.lower(): Cte(Relation(Rows.of(earlier), so_far))})
    step = _lined_up([start, bind_query(body.expression, inside)], context)[1]
    steps = {slot: column.term for slot, column in zip(slots, step.columns, strict=True)}

    def definition(roots: Sequence[Term]) -> Term:
        reached = set(steps) if start.stars else set()
        while found := {term for term in walk([*roots, *map(steps.__getitem__, reached)]) if term in steps} - reached:
            reached |= found
        return unordered(sequence((slot, steps[slot])) for slot in reached)

    deciding = [step.rows.term, *(slots if body.args.get("distinct") else ())]
    member = Term("recursion", (earlier, step.rows.term, definition(deciding)), str(body.args.get("distinct")))
    columns = [
        altered(first, term=field(member, Term("side", (definition([slot]), slot))), note=_both(first, then))
        for first, then, slot in zip(start.columns, step.columns, slots, strict=True)
    ]
    return Relation(Rows.of(member), tuple(columns), (*start.notes, *step.notes))


def _both(first: Attribute, second: Attribute) -> SourceSpan:
    notes = [note for note in (first.note, second.note) if note]
    return SourceSpan(notes[-1].node if notes else "", second.term, notes)


def _set_operation(node: exp.SetOperation, context: Context) -> Relation:
    operands, first = [node.expression], node.this
    while isinstance(node, exp.Union) and _continues(first, node):
        operands.append(first.expression)
        first = first.this
    branches = [bind_query(operand, context) for operand in (first, *reversed(operands))]
    by_name = node.args.get("by_name")
    branches = _by_name(branches) if by_name else _lined_up(branches, context)
    relation = union_all(branches, by_values=context.binding.tables.second_pass)
    side, kind, on = node.text("side"), node.text("kind"), [each.name for each in node.args.get("on") or ()]
    if not isinstance(node, exp.Union) or side or kind or on:
        options = f"{side} {kind} {on}"
        sides = [sequence((each.rows.term, *(column.content for column in each.columns))) for each in branches]
        label = f"{node.key} {node.args.get('distinct')} {options}"
        member = Term("compared", unordered(sides).args if isinstance(node, exp.Intersect) else sides, label)
        relation = Relation(Rows.of(member), relation.mapped(lambda term: field(member, term)), relation.notes)
        relation = relation.noted(SourceSpan("", member, [column.note for column in relation.columns if column.note]))
    elif node.args.get("distinct"):
        relation = without_repeats(relation, context)
    words = f"{node.key.upper()}{'' if node.args.get('distinct') else ' ALL'}"
    return relation.noted(SourceSpan(words, string(words)))


def _continues(inner: exp.Expr, outer: exp.Expr) -> bool:
    """Whether two unions are one list of branches."""
    is_bare = not any(inner.args.get(name) for name in ("with_", "limit", "offset", "side", "kind", "on"))
    is_alike = all(bool(inner.args.get(name)) == bool(outer.args.get(name)) for name in ("distinct", "by_name"))
    return isinstance(inner, exp.Union) and is_bare and is_alike


def _lined_up(branches: list[Relation], context: Context) -> list[Relation]:
    """Columns pair up by position. Where stars hide the positions, each may come from any."""
    layout = [column.is_star for column in branches[0].columns]
    lined_up = []
    for branch in branches:
        if [column.is_star for column in branch.columns] != layout:
            if branch.stars or any(layout):
                context.binding.guessed = True
            else:
                widths = f"{len(layout)} and {len(branch.columns)}"
                is_certain = not any(column.provisional for column in (*branch.columns, *branches[0].columns))
                context.binding.faults.append(Fault(f"the branches of its union have {widths} columns", "", is_certain))
            anything = Term("unknown", (row_of(branch.columns),))
            note = SourceSpan("", anything, [column.note for column in branch.columns if column.note])
            branch = branch.with_columns(Attribute("", "", anything, note) for _ in layout)
        lined_up.append(branch)
    return lined_up


def _by_name(branches: list[Relation]) -> list[Relation]:
    """All the stars become one, which leaves out only what each of them does."""
    firsts: dict[str, Attribute] = {}
    for branch in branches:
        for column in branch.columns:
            firsts.setdefault(column.key, column)
    left_out = [star.without.union(firsts) - {REST} for branch in branches for star in branch.stars]

    def unlisted(stars: list[Attribute]) -> Attribute:
        if len(stars) == 1 and len(set(left_out)) == 1:
            return stars[0]
        term = Term("unknown", (star.content for star in stars), REST)
        note = SourceSpan("", term, [star.note for star in stars if star.note])
        return altered(stars[0], term=term, note=note, without=frozenset.intersection(*left_out))

    def in_branch(first: Attribute, branch: Relation) -> Attribute:
        if first.is_star and branch.stars:
            return unlisted(branch.stars)
        if listed := branch.named(first.key):
            return listed[0]
        picked = [star.picked(first.key) for star in branch.stars if first.key not in star.without]
        return one_of(picked) if picked else altered(first, term=NULL, note=None)

    return [branch.with_columns(in_branch(first, branch) for first in firsts.values()) for branch in branches]


def _sorted_and_limited(relation: Relation, node: exp.Expr, context: Context) -> Relation:
    scope, notes = Scope(context, relation, in_macro=True), []
    if clause := node.args.get("order"):
        keys = [ordered(_sort_value(item.this, scope), item) for item in clause.expressions]
        relation, notes = altered(relation, order=sequence(keys)), [scope.note(clause, sequence(keys))]
    return limited(relation, node, scope, notes)


def _sort_value(node: exp.Expr, scope: Scope) -> Term:
    columns = scope.relation.columns
    if node.is_int and 0 < int(node.name) <= len(columns) and not scope.relation.stars:
        return columns[int(node.name) - 1].term
    term = scope.bind(node)
    return term if term.holds else sequence((term, *(column.content for column in columns)))
