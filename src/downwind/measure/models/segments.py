"""Where a change hurts a model: the groups of rows that bear it, and the categories that are new."""

from collections import Counter
from collections.abc import Iterator, Sequence

from downwind.measure.models.pairs import Pair
from downwind.report.measure import NewCategory, Segment

#: A value that fewer rows share, or of a column with more values, may tell of one person.
_MANY_ROWS, _MOST_VALUES = 20, 60
_STANDS_OUT = 1.5  # times its share of the rows
_LISTED = 3


def hurt_most(groupings: Sequence[str], harms: Sequence[tuple[Pair, float]]) -> tuple[Segment, ...]:
    """By how much more of the harm they bear than their size accounts for, so that no tiny group wins by luck."""
    rows, total = sum(pair.weight for pair, _ in harms), sum(pair.weight * harm for pair, harm in harms)
    if total <= 0:
        return ()
    found = []
    for at, column in enumerate(groupings):
        groups: dict[str, list[tuple[Pair, float]]] = {}
        for pair, harm in harms:
            value = pair.row.groups[at]
            groups.setdefault("NULL" if value is None else str(value), []).append((pair, harm))
        if len(groups) > _MOST_VALUES:
            continue
        for value, members in groups.items():
            size = sum(pair.weight for pair, _ in members) / rows
            borne = sum(pair.weight * harm for pair, harm in members) / total
            is_shared = min(len(members), sum(harm > 0 for _, harm in members) * 4) >= _MANY_ROWS
            if is_shared and borne > min(_STANDS_OUT * size, (1 + size) / 2):
                found.append(Segment(column, value, round(size, 4), round(borne, 4)))
    return tuple(sorted(found, key=lambda each: (each.share_of_rows - each.share_of_harm, each.column))[:_LISTED])


def new_categories(features: Sequence[str], pairs: Sequence[Pair], show_values: bool) -> Iterator[NewCategory]:
    """The words that the head gives a model, and the base does not. Rare ones are counted together, unnamed."""
    for at, column in enumerate(features):
        known = {value for pair in pairs if pair.old and isinstance(value := pair.old.inputs[at], str)}
        if not 0 < len(known) <= len(pairs) / 4:  # free text and ids are always new
            continue
        weights: dict[str, list[float]] = {}
        for pair in pairs:
            if pair.new and isinstance(value := pair.new.inputs[at], str) and value not in known:
                weights.setdefault(value, []).append(pair.weight)
        may_show = len(known) <= _MOST_VALUES
        rows: Counter[str | None] = Counter()
        for place, (value, own) in enumerate(sorted(weights.items(), key=lambda item: (-sum(item[1]), item[0]))):
            is_named = place < _LISTED and (show_values or (may_show and len(own) >= _MANY_ROWS))
            rows[value if is_named else None] += round(sum(own))
        yield from (NewCategory(column, value, number) for value, number in rows.items())
