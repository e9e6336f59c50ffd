"""Which upstream rows a query takes, and what it makes of their columns, as SQL that can be run on those tables.

The canonical form says what each name means. It cannot be printed, so its terms are spelled as the query has them.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from itertools import islice

from sqlglot import exp

from downwind.project.templates.unknown import WORD
from downwind.sql.assumptions import bound
from downwind.sql.bind.expressions import bind
from downwind.sql.bind.scope import Scope
from downwind.sql.clock import pinned, reads_clock
from downwind.sql.form.relations import Relation, Rows
from downwind.sql.form.scalars.algebra import conjuncts, rewritten
from downwind.sql.form.terms import REST, Term, column

_TIME_FUNCTIONS = {"now", "today", "getdate", "date", "datetime", "julianday", "strftime"}
_NOT_OF_ONE_ROW = (exp.Query, exp.AggFunc, exp.Window, exp.Rand, exp.Star, exp.Placeholder, exp.Parameter, exp.Explode)
_RESHAPING = ("group", "grouping_sets", "limit")
_MOST_BRANCHES = 50  # each may cost a scan
_LARGEST_VALUE = 500  # nodes; each layer of aliases can double an expression


@dataclass(frozen=True)
class Branch:
    """The rows that a query takes from one table: those that pass `conditions`.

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


def branches(
    query: exp.Expr, dialect: str, columns_of: Callable[[str], Collection[str]], timed_by: str = ""
) -> list[Branch]:
    """Empty if any rows come from where this cannot follow. Raises UnreadableSqlError.

    Of the tables in an inner join, the one is taken that the output `timed_by` comes from.
    """
    nodes: dict[int, tuple[exp.Expr, Term]] = {}

    def recorded(node: exp.Expr, scope: Scope) -> Term:
        term = bind(node, scope)
        nodes[id(node)] = node, term
        return term

    relation = bound(query, dialect, columns_of, recorded)
    timing = frozenset().union(*(each.term.reads for each in relation.columns if each.key.lower() == timed_by.lower()))
    paths = list(islice(_paths(relation.rows, _Path(), {place.table for place in timing}), _MOST_BRANCHES + 1))
    if len(paths) > _MOST_BRANCHES or any(path.member.op != "scan" for path in paths):
        return []
    return [_branch(path, relation, nodes) for path in paths]


def has_unknown_function(tree: exp.Expr) -> bool:
    """SQL comes through the catalog, which many can edit, and an unknown function may do more than read."""
    return any(call.name.lower() not in _TIME_FUNCTIONS for call in tree.find_all(exp.Anonymous, exp.AnonymousAggFunc))


def spelled(value: exp.Expr, columns: Collection[str]) -> exp.Expr | None:
    """With each column as the table spells it; None if the table lacks one."""
    names = {name.lower(): name for name in columns}
    if any(each.name.lower() not in names for each in value.find_all(exp.Column)):
        return None
    return value.transform(
        lambda node: exp.column(names[node.name.lower()], quoted=True) if isinstance(node, exp.Column) else node
    )


@dataclass(frozen=True)
class _Path:
    """From a query's rows down to one `member`. `through` has those on the way, each union with the branch taken."""

    member: Term = Rows().term
    through: Mapping[Term, int] = field(default_factory=dict)
    predicates: frozenset[Term] = frozenset()
    loses: bool = False
    adds: bool = False

    def resolved(self, term: Term) -> Term:
        """The same value, said of the columns of `member`."""

        def inner(part: Term) -> Term | None:
            if part.op != "field" or part.args[0] not in self.through:
                return None
            member, value = part.args
            return self.resolved(value.args[self.through[member]] if value.op == "branches" else value)

        return rewritten(term, inner)


def _paths(rows: Rows, path: _Path, preferred: Collection[str]) -> Iterator[_Path]:
    def likelihood(member: Term) -> tuple[bool, bool, bytes]:
        is_table = member.op in ("scan", "union", *_RESHAPING)
        return is_table, any(place.table in preferred for place in member.reads), member.digest

    required = [member for member in rows.members if member.op != "optional"]
    member = max(required, key=likelihood, default=rows.term)
    reshapes = member.op in _RESHAPING
    loses, adds = path.loses or reshapes or len(required) > 1, path.adds or reshapes or len(rows.members) > 1
    path = _Path(member, path.through, path.predicates | rows.predicates, loses, adds)
    if not (reshapes or member.op == "union"):
        yield path
        return
    for place, inner in enumerate(member.args[:1] if reshapes else member.args):
        yield from _paths(Rows.from_term(inner), replace(path, through={**path.through, member: place}), preferred)


def _branch(path: _Path, relation: Relation, nodes: Mapping[int, tuple[exp.Expr, Term]]) -> Branch:
    meaning = cache(path.resolved)

    def inputs_of(node: exp.Expr) -> list[Term | None]:
        return [meaning(nodes[id(each)][1]) if id(each) in nodes else None for each in node.find_all(exp.Column)]

    written: dict[Term, exp.Expr] = {}
    for node, term in nodes.values():  # in the order of binding, so a value's definition comes before its uses
        if all(each and (each.op == "column" or each in written) for each in inputs_of(node)):
            written.setdefault(meaning(term), node)

    @cache
    def value_of(term: Term) -> exp.Expr | None:
        if term.op == "column":
            return exp.column(term.label) if term.args[0] == path.member else None
        return runnable(written[term]) if term in written else None

    def runnable(node: exp.Expr) -> exp.Expr | None:
        # The word that stands for a variable which is given when dbt runs would match no row.
        has_variable = any(WORD.search(each.name) for each in node.find_all(exp.Literal, exp.Identifier))
        if has_variable or node.find(*_NOT_OF_ONE_ROW) or has_unknown_function(node):
            return None
        whole = exp.paren(node)
        for each, term in zip(list(whole.find_all(exp.Column)), inputs_of(node), strict=True):
            if not (term and (value := value_of(term))):
                return None
            each.replace(value.copy() if isinstance(value, exp.Column) else exp.paren(value))
        return whole.unnest() if sum(1 for _ in whole.walk()) <= _LARGEST_VALUE else None

    required = {part for predicate in path.predicates for part in conjuncts(meaning(predicate))}
    unmet, conditions = set(required), []
    for node, term in nodes.values():
        parts = set(conjuncts(meaning(term))) if _is_a_condition(node) else set()
        if parts & unmet and parts <= required and (condition := runnable(node)):
            conditions.append(condition)
            unmet -= parts
    values = {name.lower(): None for star in relation.stars for name in star.without}
    listed = {each.key.lower(): value_of(meaning(each.term)) for each in relation.columns if not each.is_star}
    star = any(meaning(each.term) == column(path.member, REST) for each in relation.stars)
    return Branch(path.member.label, tuple(conditions), values | listed, star, path.loses or bool(unmet), path.adds)


def _is_a_condition(node: exp.Expr) -> bool:
    """Whether it is a whole WHERE, or one of its conjuncts."""
    clause = node.parent
    while isinstance(clause, exp.And | exp.Paren):
        clause = clause.parent
    return isinstance(clause, exp.Where)
