"""A graph as boxes and lines, which `picture.html.jinja` draws and `picture.js` lets one move through."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rich.cells import cell_len

from downwind.render.content.safety import one_line
from downwind.render.html.layout import Box, Layout

_LABEL_CELLS = 28
_PADDING = 26
# Pixels for each cell of a node's two lines. Both are set in a fixed-width font, so that this holds.
_LABEL_PITCH = 7.3
_CAPTION_PITCH = 6.4


@dataclass(frozen=True, eq=False)
class DrawnNode:
    """`tone` is the class that colours it."""

    number: int
    name: str
    caption: str
    tone: str
    is_model: bool

    @property
    def label(self) -> str:
        """Long names tend to differ at either end, so the middle goes."""
        line = one_line(self.name)
        if cell_len(line) <= _LABEL_CELLS:
            return line
        start, end = line[: _LABEL_CELLS // 2 - 1], line[-_LABEL_CELLS:]
        while cell_len(start + end) >= _LABEL_CELLS:
            end = end[1:]
        return f"{start}…{end}"

    @property
    def width(self) -> int:
        return _PADDING + round(max(cell_len(self.label) * _LABEL_PITCH, cell_len(self.caption) * _CAPTION_PITCH))


class DrawnEdge(NamedTuple):
    source: int
    target: int
    line: str
    doubtful: bool


class Picture(NamedTuple):
    title: str
    width: int
    height: int
    boxes: list[tuple[DrawnNode, Box]]
    edges: list[DrawnEdge]


def draw(title: str, roots: Iterable[DrawnNode], children: Mapping[DrawnNode, Mapping[DrawnNode, bool]]) -> Picture:
    """`children` has every node, and says of each edge whether it is in doubt."""
    nodes = {node.number: node for node in children}
    numbered = {node.number: [child.number for child in own] for node, own in children.items()}
    layout = Layout([root.number for root in roots], numbered, {node.number: node.width for node in children})
    edges = [
        DrawnEdge(source.number, target.number, layout.line(source.number, target.number), is_doubtful)
        for source, own in children.items()
        for target, is_doubtful in own.items()
    ]
    return Picture(title, layout.width, layout.height, [(nodes[n], box) for n, box in layout.boxes.items()], edges)
