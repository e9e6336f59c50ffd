"""Proofs across tables, for logic that has moved between a table and its parents."""

from msgspec.structs import replace as altered

from downwind.sql.differences import Difference, compare
from downwind.sql.forms import Evidence, Reading
from downwind.sql.parsing import UnreadableError
from downwind.sql.queries import Form
from downwind.sql.relations import Relation
from downwind.sql.revision import Table
from downwind.sql.sides import Sides

_ROUNDS = 4
_MOST_TABLES = 12


def through_parents(
    sides: Sides, before: Table, after: Table, difference: Difference, forms: tuple[Form, Form], evidence: Evidence
) -> tuple[Difference, Relation]:
    """Read the parents that the two sides use differently as if they were CTEs, and compare again.

    Returns the least difference that is shown, and the head's definition that shows it.
    """
    old, new = (form.relation for form in forms)
    best = difference, new
    inlined: set[str] = set()
    for _ in range(_ROUNDS):
        more = {name for name in _used_differently(old, new, difference) if _is_plain(name, sides)}
        more -= {before.name, *inlined}
        if not more or len(inlined | more) > _MOST_TABLES:
            break
        inlined |= _nearest(more, sides)
        try:
            old, new = (
                sides.base.form(table, evidence, _inlining(inlined, side, reading, sides, evidence)).relation
                for side, (table, reading) in enumerate(
                    ((before, sides.base.reading_with_keys), (after, sides.head_with_keys))
                )
            )
        except UnreadableError:
            break
        difference = compare(old, new)
        if _size(difference) < _size(best[0]) and difference.pairs.keys() == best[0].pairs.keys():
            best = _narrowed(best[0], difference), new
    return best


def _used_differently(old: Relation, new: Relation, difference: Difference) -> set[str]:
    places = set(old.rows.term.reads ^ new.rows.term.reads)
    for pair in difference.pairs.values():
        if pair.new and pair.kind:
            places |= pair.old.term.reads ^ pair.new.term.reads
    return {place.table for place in places}


def _is_plain(name: str, sides: Sides) -> bool:
    """Whether its rows are those of one query, and not also those of earlier runs."""
    tables = [table for table in sides.tables(name) if table]
    return bool(tables) and all([query.variant for query in t.queries] == [""] and not t.settings for t in tables)


def _nearest(names: set[str], sides: Sides) -> set[str]:
    """Leave out what the others read: once they are inlined, it may be used alike."""
    read = {parent for name in names for table in sides.tables(name) if table for parent in table.reads - {name}}
    return names - read or names


def _inlining(names: set[str], side: int, outside: Reading, sides: Sides, evidence: Evidence) -> Reading:
    done: dict[str, Relation] = {}

    def relation(name: str) -> Relation:
        if name not in done:
            done[name] = outside.relation(name)
            if name in names and (table := sides.tables(name)[side]):
                inner = sides.base.form(table, evidence, reading).relation
                done[name] = Relation(inner.rows, tuple(altered(each, note=None) for each in inner.columns))
        return done[name]

    reading = altered(outside, relation=relation)
    return reading


def _size(difference: Difference) -> tuple[bool, int]:
    return difference.rows, sum(bool(pair.kind) for pair in difference.pairs.values())


def _narrowed(plain: Difference, inlined: Difference) -> Difference:
    """The columns stay those of the plain comparison, which are in the author's words."""
    pairs = {
        key: pair._replace(kind=None if inlined.pairs[key].kind is None else pair.kind or inlined.pairs[key].kind)
        for key, pair in plain.pairs.items()
    }
    return altered(plain, rows=inlined.rows, pairs=pairs)
