"""One value for a variable that may hold any of several, as after a branch whose test is not known."""

from collections.abc import Callable, Sequence

from downwind.python.values.basic import (
    MAX_ITEMS,
    MAX_OPTIONS,
    Const,
    Either,
    Map,
    Seq,
    Text,
    Value,
    digest_of,
    is_none,
    options,
    unsure,
)
from downwind.python.values.frames import Frame, derived, stacked
from downwind.python.values.planned import either_frame


def merged(values: Sequence[Value], test: str = "", depth: int = 3, room: int = 4 * MAX_ITEMS) -> Value:
    """`test` is the digest of what decides between them.

    Lists and dicts are merged item by item, to this `depth` and while there is `room`, which their items share.
    """
    choices = list({id(each): each for value in values for each in options(value)}.values())
    choices = [each for each in choices if not is_none(each)] or [Const(None)]
    if len(choices) == 1:
        return choices[0]
    if frames := [each for each in choices if isinstance(each, Frame)]:
        if len(frames) == len(choices) and (one := either_frame(frames, test)):
            return one
        return stacked(frames, digest_of(test, *choices))
    room //= max((len(each.items) for each in choices if isinstance(each, Seq | Map)), default=0) or 1
    if depth and room and len(lists := [each for each in choices if isinstance(each, Seq)]) == len(choices):
        return _lists(lists, test, depth - 1, room)
    if depth and room and len(maps := [each for each in choices if isinstance(each, Map)]) == len(choices):
        keys = dict.fromkeys(key for each in maps for key in each.items)
        items = {key: merged([m.items[key] for m in maps if key in m.items], test, depth - 1, room) for key in keys}
        return Map(items, any(each.open for each in maps))
    distinct = list({each.digest if isinstance(each, Text | Const) else id(each): each for each in choices}.values())
    if len(distinct) == 1:
        return distinct[0]
    if len(distinct) > MAX_OPTIONS:
        return derived(test, *distinct)
    either = Either([unsure(each) for each in distinct])
    either.digest = test
    return either


def spread(value: Value, step: Callable[[Value], Value]) -> Value:
    return merged([step(each) for each in value.options], value.digest) if isinstance(value, Either) else step(value)


def _lists(lists: list[Seq], test: str, depth: int, room: int) -> Seq:
    is_open = any(each.open for each in lists)
    if len({len(each.items) for each in lists}) == 1:
        rows = zip(*(each.items for each in lists), strict=True)
        return Seq([merged(items, test, depth, room) for items in rows], is_open)
    digests = [{item.digest for item in each.items} for each in lists]
    items = {item.digest if isinstance(item, Text) else id(item): item for each in lists for item in each.items}
    return Seq(
        [item if all(item.digest in each for each in digests) else unsure(item) for item in items.values()], is_open
    )
