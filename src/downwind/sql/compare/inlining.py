"""A second comparison, for tables that the first found to differ: with more laws, and across tables."""

from msgspec.structs import replace as altered

from downwind.sql.bind.forms import Evidence, SchemaView, scanned
from downwind.sql.bind.queries import Form
from downwind.sql.compare.differences import Difference, compare
from downwind.sql.compare.revision_pair import RevisionPair
from downwind.sql.form.relations import Relation
from downwind.sql.form.scalars.decisions import CONDITIONAL
from downwind.sql.form.scalars.literals import day_in
from downwind.sql.form.terms import FALSE, TRUE, Term, walk
from downwind.sql.parse.parser import UnreadableSqlError
from downwind.sql.revision import Table
from downwind.sql.text import text_digest

_ROUNDS = 4
_MOST_TABLES = 12


def through_parents(
    sides: RevisionPair,
    before: Table,
    after: Table,
    difference: Difference,
    forms: tuple[Form, Form],
    evidence: Evidence,
) -> tuple[Difference, Relation]:
    """Compare again, thoroughly, reading the parents that the two sides use differently as if they were CTEs.

    Returns the least difference that is shown, and the head's definition that shows it.
    """
    old, new = (form.relation for form in forms)
    best = difference, new
    inlined: set[str] = set()
    for attempt in range(_ROUNDS):
        more = {name for name in _used_differently(old, new, difference) if _is_plain(name, sides)}
        more -= {before.name, *inlined}
        if len(inlined | more) > _MOST_TABLES or not (more or (attempt == 0 and _may_narrow(old, new, difference))):
            break
        inlined |= _nearest(more, sides)
        spellings: dict[Term, Term] = {}
        readings = [altered(each, spellings=spellings) for each in (sides.base.reading_with_keys, sides.head_with_keys)]
        try:
            old, new = (
                sides.base.form(table, evidence, _inlining(inlined, side, reading, sides, evidence)).relation
                for side, (table, reading) in enumerate(zip((before, after), readings, strict=True))
            )
        except UnreadableSqlError:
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
    return {place.table for place in places.union(*(term.reads for term in _of_telling_type(old, new)))}


def _of_telling_type(old: Relation, new: Relation) -> set[Term]:
    """Values of unknown type that only one side casts, compares with a constant or merges in a union.

    Also those that a join equates, where one side swaps one for the other.
    """
    olds, news = (set(walk([side.rows.term, *(each.term for each in side.columns)])) for side in (old, new))
    in_old, in_new = (
        {*(arg for part in parts for arg in part.args), *(each.term for each in side.columns)}
        for parts, side in ((olds - news, old), (news - olds, new))
    )
    equalities = [part.args for part in olds & news if part.op == "eq"]
    in_one = in_old ^ in_new
    swapped = {side for pair in equalities if in_one.issuperset(pair) for side in pair}
    cast = {part.args[0] for part in olds ^ news if part.op == "cast" and part.args[0].op == "column"}
    merged = {arg for part in olds ^ news if part.op == "branches" for arg in part.args}
    compared = _compared(olds - news) & _compared(news - olds)
    flags = {arg for part in olds ^ news if TRUE in part.args or FALSE in part.args for arg in part.args if arg.reads}
    return {term for term in swapped | cast | merged | compared | flags if not term.type}


def _compared(parts: set[Term]) -> set[Term]:
    """The columns that are held against a day or a number, which their type may give several spellings."""
    tests = [part.args for part in parts if part.op in ("eq", "neq", "lt", "lte")]
    bounded = [sides for sides in tests if any(day_in(side) or side.op == "number" for side in sides)]
    return {side for sides in bounded for side in sides if side.op == "column"}


def _may_narrow(old: Relation, new: Relation, difference: Difference) -> bool:
    """Whether the thorough laws could have a say: they are about joins, unions and conditionals."""
    if difference.rows or _used_differently(old, new, difference):
        return True
    changed = [pair.old.term for pair in difference.pairs.values() if pair.kind]
    changed += [pair.new.term for pair in difference.pairs.values() if pair.kind and pair.new]
    return any(part.op == "branches" or part.op in CONDITIONAL for part in walk(changed))


def _is_plain(name: str, sides: RevisionPair) -> bool:
    """Whether its rows are those of one query, and not also those of earlier runs, or of a seed that comes or goes."""
    tables = [table for table in sides.tables(name) if table]
    if not tables or any(table.settings for table in tables):
        return False
    is_one_query = all([query.variant for query in table.queries] == [""] for table in tables)
    return is_one_query or (len(tables) == 1 and _is_seed(tables[0]))


def _is_seed(table: Table) -> bool:
    return any(column.contents for column in table.columns)


def _by_contents(seed: Table, relation: Relation) -> Relation:
    """Two seeds with the same columns and values are one table to a reader."""
    contents = text_digest(*sorted(map(repr, seed.columns)))
    return scanned(f"seed {contents}", relation.columns)


def _nearest(names: set[str], sides: RevisionPair) -> set[str]:
    """Leave out what the others read: once they are inlined, it may be used alike."""
    read = {parent for name in names for table in sides.tables(name) if table for parent in table.reads - {name}}
    return names - read or names


def _inlining(names: set[str], side: int, outside: SchemaView, sides: RevisionPair, evidence: Evidence) -> SchemaView:
    done: dict[str, Relation] = {}

    def relation(name: str) -> Relation:
        if name not in done:
            done[name] = outside.relation(name)
            if name in names and (table := sides.tables(name)[side]):
                inner = sides.base.form(table, evidence, reading).relation
                inner = _by_contents(table, inner) if _is_seed(table) else inner
                done[name] = Relation(inner.rows, tuple(altered(each, note=None) for each in inner.columns))
        return done[name]

    reading = altered(outside, relation=relation, second_pass=True)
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
