"""How two definitions of one table differ."""

from typing import NamedTuple

from msgspec import Struct, field

from downwind.report.review import ChangeKind
from downwind.sql.bind.forms import counterpart
from downwind.sql.form.relations import Attribute, Relation
from downwind.sql.form.terms import Term


class Pair(NamedTuple):
    """A column of the base, and what became of it. `kind` is None while its definition is the same."""

    old: Attribute
    new: Attribute | None
    kind: ChangeKind | None


class Difference(Struct):
    """`hides_drops`: a star over unlisted columns is gone, so which of them went with it is not known."""

    rows: bool
    pairs: dict[str, Pair] = field(default_factory=dict)
    added: list[Attribute] = field(default_factory=list)
    hides_drops: bool = False

    @property
    def is_redefinition(self) -> bool:
        return self.rows or any(pair.kind in ("redefined", "retyped") for pair in self.pairs.values())


def compare(before: Relation, after: Relation) -> Difference:
    old_stars, new_stars = ({star.term for star in side.stars} for side in (before, after))
    # Unlisted columns that hold other values have no names to go by, so they count as the rows.
    difference = Difference(before.rows != after.rows or bool(old_stars - new_stars and new_stars - old_stars))
    difference.hides_drops = bool(old_stars - new_stars)
    for old in _listed(before):
        difference.pairs[old.key] = _pair(old, _successor(old, before, after))
    taken = {pair.new.key for pair in difference.pairs.values() if pair.new}
    for new in _listed(after):
        if new.key not in taken:
            if old_column := _unlisted_predecessor(new, before, after):
                difference.pairs[new.key] = _pair(old_column, new)
            else:
                difference.added.append(new)
    for key in sorted({key for star in after.stars for key in star.without} - set(difference.pairs) - taken):
        if not after.named(key) and not counterpart(key, after) and (gone := counterpart(key, before)):
            difference.pairs[key] = Pair(gone, None, "dropped")
    _find_renames(difference)
    return difference


def _listed(relation: Relation) -> list[Attribute]:
    firsts = {column.key: column for column in reversed(relation.columns) if not column.is_star}
    return [column for column in relation.columns if firsts.get(column.key) is column]


def _successor(old: Attribute, before: Relation, after: Relation) -> Attribute | None:
    if listed := after.named(old.key):
        return listed[0]
    if old.loose and (alike := [each for each in after.columns if each.key.lower() == old.key.lower()]):
        return alike[0]
    # Had the star held a column of this name, the base would have had two.
    kept = {star.origin for star in after.stars}
    was_beside_star = any(old.key not in star.without for star in before.stars if star.origin in kept)
    return None if was_beside_star else counterpart(old.key, after)


def _unlisted_predecessor(new: Attribute, before: Relation, after: Relation) -> Attribute | None:
    """The column that a star of the base held under this name, unless the star is still there to hold it."""
    if any(new.key not in star.without for star in after.stars):
        return None
    old = counterpart(new.key, before)
    was_there = old and (old.term == new.term or not after.stars or old.term.reads <= new.term.reads)
    return old if was_there else None


def _pair(old: Attribute, new: Attribute | None) -> Pair:
    if new is None:
        return Pair(old, None, "dropped")
    if old.term == new.term:
        return Pair(old, new, None)
    types = {old.term.type, new.term.type}
    is_retyped = len(types - {None}) == 2 or _uncast(old.term) == _uncast(new.term)
    return Pair(old, new, "retyped" if is_retyped else "redefined")


def _uncast(term: Term) -> Term:
    while term.op == "cast":
        term = term.args[0]
    return term


def _find_renames(difference: Difference) -> None:
    """A dropped column that is defined just as an added one was renamed."""
    candidates: dict[Term, list[Attribute]] = {}
    for new in difference.added:
        candidates.setdefault(new.term, []).append(new)
    for key, (old, _, kind) in difference.pairs.items():
        if kind == "dropped" and candidates.get(old.term):
            new = candidates[old.term].pop(0)
            difference.pairs[key] = Pair(old, new, "renamed")
            difference.added.remove(new)
