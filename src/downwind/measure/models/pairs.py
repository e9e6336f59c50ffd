"""A model's rows at the base and at the head, in pairs. Of a large table, those that changed and some of the rest."""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from sqlglot import exp

from downwind.measure.models.rows import DRAW, are_close, fetch, finite
from downwind.measure.tables.change import MeasuredTable
from downwind.measure.tables.columns import SharedColumn, digest_of, draw_limit, is_drawn

_MOST_GROUPINGS = 12  # each is one more column to fetch


class Row(NamedTuple):
    """`groups` are its values in the columns that segments are made by."""

    draw: str
    inputs: tuple[Any, ...]
    label: Any
    groups: tuple[Any, ...]

    @property
    def example(self) -> tuple[tuple[Any, ...], Any]:
        """What a model learns from."""
        return self.inputs, self.label


class Pair(NamedTuple):
    """It stands for `weight` rows. One that `is_uniform` is in the uniform sample, which a copy can learn from."""

    old: Row | None
    new: Row | None
    is_changed: bool
    is_uniform: bool = True
    weight: float = 1

    @property
    def row(self) -> Row:
        """As the base has it, if it does."""
        row = self.old or self.new
        assert row
        return row


class Sample(NamedTuple):
    """It `sees_changes` if every row was searched for them, however few were fetched."""

    pairs: list[Pair]
    groupings: list[str]
    is_whole: bool
    sees_changes: bool


def sample(table: MeasuredTable, features: Sequence[SharedColumn], label: SharedColumn | None) -> Sample:
    comparison, found, sides = table.comparison, table.measurement, table.comparison.sides
    settings, used = sides.settings, [*features, *filter(None, [label])]
    key = comparison.key or comparison.repeated_key
    identifying = key or [column for column in comparison.anchors if column.kind != "float"]
    others = (column for column in table.shared.values() if column.kind in ("text", "integer"))
    ordered = sorted(others, key=lambda column: (column.kind != "text", column not in features))
    groupings = [column for column in ordered if column != label and [column] != list(key)][:_MOST_GROUPINGS]
    share = min(settings.max_scored_rows / max(found.rows_before, found.rows_after), 1)
    share_of_changed = min(settings.max_scored_rows / max(_most_changed(table, used), 1), 1) if comparison.key else 0
    # Where most rows changed, the uniform sample has enough of them.
    is_stratified = share < 1 and share_of_changed > min(2 * share, 0.99)
    also = None
    if is_stratified:
        thinned = is_drawn(exp.column(DRAW), share_of_changed) if share_of_changed < 1 else None
        also = exp.and_(exp.column(DRAW).isin(query=sides.changed_keys(used, key)), thinned)

    by_identity: dict[str, tuple[list[Row], list[Row]]] = {}
    for side in (0, 1):
        drawn_by = sides.hashable(identifying or features, side)
        if not key:  # many rows may be alike, and are then drawn one by one
            drawn_by.append(_row_number(drawn_by, sides.comparable([*comparison.anchors, *features], side)))
        identity = digest_of(sides.hashable(identifying, side))
        rows = sides.rows(side, identity, *(column[side].reference for column in (*used, *groupings)))
        models = sides.models if also else sides.models[side : side + 1]
        for draw, row_id, *values in fetch(sides.warehouse, models, rows, digest_of(drawn_by), share, also):
            own = finite(values[len(features)]) if label else None
            row = Row(draw, tuple(values[: len(features)]), own, tuple(values[len(used) :]))
            by_identity.setdefault(row_id, ([], []))[side].append(row)

    def pair(old: Row | None, new: Row | None) -> Pair:
        is_same = old and new and are_close(old.example, new.example, settings.tolerance, settings.absolute_tolerance)
        made = Pair(old, new, not is_same)
        return made._replace(is_uniform=made.row.draw < draw_limit(share)) if is_stratified else made

    pairs = [pair(*rows) for olds, news in by_identity.values() for rows in _matched(olds, news)]
    if share < 1:
        pairs = _weighed(pairs, found.rows_before, share_of_changed if is_stratified else None)
    return Sample(pairs, [column.name for column in groupings], share == 1, share == 1 or bool(comparison.key))


def _row_number(among: Sequence[exp.Expr], order: Sequence[exp.Expr]) -> exp.Window:
    """BigQuery partitions by no float, so the values go into a digest."""
    ordered = exp.Order(expressions=[exp.Ordered(this=value, nulls_first=True) for value in order])
    return exp.Window(this=exp.RowNumber(), partition_by=[digest_of(among)], order=ordered)


def _most_changed(table: MeasuredTable, used: Sequence[SharedColumn]) -> float:
    found, names = table.measurement, {column.name for column in used}
    edited = min(sum(c.changed or 0 for c in found.columns if c.name in names), found.rows_paired or 0)
    compared = (found.rows_paired or 0) + (found.rows_removed or 0)
    return (edited + (found.rows_added or 0) + (found.rows_removed or 0)) * found.rows_before / max(compared, 1)


def _matched(olds: list[Row], news: list[Row]) -> Iterator[tuple[Row | None, Row | None]]:
    """Rows that nothing else tells apart: equal ones first, then those with the same label, and the rest in order."""
    if len(olds) > 1 or len(news) > 1:
        olds, news = (sorted(rows, key=lambda row: _order(row.inputs)) for rows in (olds, news))
        likenesses: list[Callable[[Row], str]] = [lambda row: repr(row.example), lambda row: repr(row.label)]
        for likeness in likenesses:
            waiting: dict[str, list[Row]] = {}
            for row in reversed(news):
                waiting.setdefault(likeness(row), []).append(row)
            found = [(row, alike.pop() if (alike := waiting.get(likeness(row))) else None) for row in olds]
            yield from (pair for pair in found if pair[1])
            taken = {id(new) for _, new in found}
            olds, news = [old for old, new in found if not new], [row for row in news if id(row) not in taken]
    yield from zip_longest(olds, news)


def _order(inputs: tuple[Any, ...]) -> list[tuple[bool, Any]]:
    return [(False, value) if isinstance(value, int | float) else (True, repr(value)) for value in inputs]


def _weighed(pairs: list[Pair], rows_before: int, share_of_changed: float | None) -> list[Pair]:
    """So that the base's rows add up to as many as it has."""
    if share_of_changed is None:
        weight = rows_before / max(sum(1 for pair in pairs if pair.old), 1)
        return [pair._replace(weight=weight) for pair in pairs]
    changed = [pair._replace(weight=1 / share_of_changed) for pair in pairs if pair.is_changed]
    rest = [pair for pair in pairs if pair.is_uniform and not pair.is_changed]
    left = max(rows_before - sum(pair.weight for pair in changed if pair.old), len(rest))
    return [*changed, *(pair._replace(weight=left / len(rest)) for pair in rest)]
