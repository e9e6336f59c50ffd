"""Which columns of a query give away another: between them, they are made from all that it is made from.

The values of the same row count, and a window that moves over that row or later ones. A lag, the total of a whole
group, or another join of the same table is a value of its own.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from downwind.sql.bind.tables import BoundTables
from downwind.sql.form.relations import Relation
from downwind.sql.form.scalars.functions import TOTALS
from downwind.sql.form.terms import ATOMS, Term, walk
from downwind.sql.parse.parser import UnreadableSqlError
from downwind.sql.parse.tables import tables_in
from downwind.sql.revision import Query, Table
from downwind.support import dotted_names

_FURTHEST = 16  # tables upstream. A table that reads itself would otherwise have no end
_OF_OTHER_ROWS = ATOMS | {"aggregate", "over", "macro"}


class _Ingredient(NamedTuple):
    """A value that a row supplies, and the joins and groupings that it comes `through`."""

    through: tuple[Term, ...]
    term: Term

    @property
    def row(self) -> object:
        """The same for two columns of one row of a table."""
        return self.term.op == "column" and (self.through, self.term.args[0])


class Leakage:
    """Reads the tables of one revision, each when a label leads to it."""

    def __init__(self, tables: BoundTables) -> None:
        self._tables = tables

    def of_query(self, sql: str, dialect: str, known: Mapping[str, str]) -> Relation | None:
        """`known` gives the table that is meant by the last part of a name, as code often spells no more."""
        try:
            names = map(dotted_names.parts, tables_in(sql, dialect))
            links = {parts: known[parts[-1]] for parts in names if parts[-1] in known}
            return self._tables.form(Table("", (Query(sql),), dialect=dialect, links=links), set()).relation
        except UnreadableSqlError:
            return None

    def of_table(self, name: str) -> Relation:
        return self._tables.relation(name)

    def giving_away(self, rows: Relation, label: Collection[str], features: Collection[str]) -> set[str]:
        """The features that do. The label is computed from one column or several."""
        return self._giving_away(rows, label, {name: [name] for name in features}, _FURTHEST)

    def _giving_away(
        self, rows: Relation, label: Collection[str], features: Mapping[str, Collection[str]], depth: int
    ) -> set[str]:
        made_of = {name: _ingredients(rows, columns, foreseen=True) for name, columns in features.items()}
        found: set[str] = set()
        for wanted in _ingredients(rows, label):
            holding = {name for name, ingredients in made_of.items() if wanted in ingredients}
            holding |= self._upstream(wanted, {n: made_of[n] for n in made_of.keys() - holding}, depth)
            if not holding:
                return set()
            found |= holding
        return found

    def _upstream(self, wanted: _Ingredient, made_of: Mapping[str, set[_Ingredient]], depth: int) -> set[str]:
        """Other columns of the same row may give it away in the table that they come from."""
        beside = {name: [each.term.label for each in made_of[name] if each.row == wanted.row] for name in made_of}
        beside = {name: columns for name, columns in beside.items() if columns}
        is_open = depth and wanted.row and beside
        rows = self._tables.untyped_definition(wanted.term.args[0].label) if is_open else None
        return self._giving_away(rows, [wanted.term.label], beside, depth - 1) if rows else set()


def _ingredients(rows: Relation, names: Collection[str], foreseen: bool = False) -> set[_Ingredient]:
    terms = []
    for name in names:
        listed = [each for each in rows.columns if each.key.lower() == name.lower()]
        stars = [star.picked(name.lower()) for star in rows.stars if name.lower() not in map(str.lower, star.without)]
        terms += [each.term for each in listed or stars]
    return set(_supplied(terms, (), foreseen))


def _supplied(terms: list[Term], through: tuple[Term, ...], foreseen: bool) -> Iterator[_Ingredient]:
    """With `foreseen`, also the values that a window looks ahead to."""
    for term in walk(terms, lambda part: part.op not in _OF_OTHER_ROWS):
        if term.op == "field":
            yield from _supplied([term.args[1]], (*through, term.args[0]), foreseen)
        elif term.op in _OF_OTHER_ROWS and term.reads:
            yield _Ingredient(through, term)
            if foreseen and term.op == "window" and _looks_ahead(term):
                yield from _supplied(list(term.args[0].args), through, foreseen)


def _looks_ahead(window: Term) -> bool:
    """Whether it takes in the current row or a later one. In a descending order, the rows that follow are earlier."""
    function, *clauses, _ = window.args  # a volatile call is a window with no clauses
    if not (clauses and clauses[1].args):
        return False
    _, order, *frame = clauses
    is_descending = "desc" in order.args[0].label
    if function.op not in TOTALS:
        return function.op == "lead" and not is_descending
    bounds = frame[0].label if frame else "current row"
    earlier, later = ("following", "preceding") if is_descending else ("preceding", "following")
    has_exclusion = bounds.endswith("?")
    return later in bounds or (bounds.count(earlier) < 2 and not has_exclusion)
