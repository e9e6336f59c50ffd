"""Where to draw each node and edge: roots at the left, and the first paths given at the top.

A depth-first walk gives each branch rows of its own, so that no line of that tree crosses a box, however many
assets there are. The remaining edges run in the channels between rows.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

BOX_HEIGHT = 44
_ROW = 58
_GUTTER = 48
_MARGIN = 16
_CORNER = 8


class Box(NamedTuple):
    column: int
    row: int
    x: int
    y: int
    width: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def middle(self) -> int:
        return self.y + BOX_HEIGHT // 2


class Layout:
    def __init__(self, roots: Sequence[int], children: Mapping[int, Sequence[int]], widths: Mapping[int, int]) -> None:
        self._children = children
        self._parents: dict[int, int] = {}
        self._rows: dict[int, int] = {}
        fed = {child for own in children.values() for child in own}
        finished = [key for root in sorted(roots, key=fed.__contains__) for key in self._explore(root)]
        columns = self._columns(finished[::-1])
        spans = [0] * (max(columns.values(), default=-1) + 1)
        for key, column in columns.items():
            spans[column] = max(spans[column], widths[key])
        lefts = [_MARGIN + sum(spans[:column]) + _GUTTER * column for column in range(len(spans))]
        self.boxes = {
            key: Box(columns[key], row, lefts[columns[key]], _MARGIN + row * _ROW, spans[columns[key]])
            for key, row in self._rows.items()
        }
        self._row_ends = {box.row: box for box in self.boxes.values()}
        self.width = max((box.right for box in self.boxes.values()), default=0) + _GUTTER // 2 + 2
        self.height = max((box.y for box in self.boxes.values()), default=0) + BOX_HEIGHT + _MARGIN

    def _explore(self, root: int) -> Iterator[int]:
        """Give rows to all that is new below the root, and yield each node once it is finished."""
        if root in self._rows:
            return
        row = self._rows[root] = next(reversed(self._rows.values()), -1) + 1
        stack, descending = [(root, iter(self._children[root]))], True
        while stack:
            parent, children = stack[-1]
            child = next((key for key in children if key not in self._rows), None)
            if child is None:
                yield stack.pop()[0]
            else:
                row += not descending
                self._rows[child], self._parents[child] = row, parent
                stack.append((child, iter(self._children[child])))
            descending = child is not None

    def _columns(self, ordered: list[int]) -> dict[int, int]:
        """Each node right of all that feed it, but for the edge that closes a cycle."""
        places = {key: place for place, key in enumerate(ordered)}
        columns = dict.fromkeys(ordered, 0)
        for key in ordered:
            for child in self._children[key]:
                if places[child] > places[key]:
                    columns[child] = max(columns[child], columns[key] + 1)
        return columns

    def line(self, source: int, target: int) -> str:
        """The edge as SVG path data."""
        start, end = self.boxes[source], self.boxes[target]
        head, tail = f"M{start.right} {start.middle}", f"H{end.x - 2}"
        if self._parents.get(target) == source:
            return head + (_elbow(start, end) if start.row != end.row else "") + tail
        if end.column == start.column + 1 or (end.column > start.column and self._row_ends[start.row] == start):
            return head + _curve(end.x - _GUTTER * 2 // 3, start.middle, end.x - 8, end.middle) + tail
        channel = start.middle + (_ROW // 2 if end.row >= start.row else -_ROW // 2)
        out, back = start.right + _GUTTER // 2, end.x - min(_GUTTER // 2 + 6, end.x - 2)
        return f"{head}Q{out} {start.middle} {out} {channel}H{back}Q{back} {end.middle} {end.x - 8} {end.middle}{tail}"


def _elbow(start: Box, end: Box) -> str:
    trunk = start.right + _GUTTER // 4
    return f"H{trunk}V{end.middle - _CORNER}q0 {_CORNER} {_CORNER} {_CORNER}"


def _curve(x: int, y: int, to_x: int, to_y: int) -> str:
    half = (x + to_x) // 2
    return f"H{x}C{half} {y} {half} {to_y} {to_x} {to_y}"
