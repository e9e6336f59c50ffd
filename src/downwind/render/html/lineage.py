"""The lineage picture as data: a node for each asset, with what its panel says, and the edges between them."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from downwind.render.html.layout import Box, Layout
from downwind.render.names import DisplayNames
from downwind.render.paths import PathGraph, clarified
from downwind.render.safety import one_line
from downwind.render.verdict import open_impacts
from downwind.render.wording import by_importance, every_impact, exposure, is_model, kind
from downwind.report import Finding, Hop, Impact, Report

_MOST_ASSETS = 2000
_OVERVIEW = 10
_LABEL_CELLS = 28
_PADDING = 26
# Pixels for each cell of a node's two lines. Both are set in a fixed-width font, so that this holds.
_LABEL_PITCH = 7.3
_CAPTION_PITCH = 6.4


class DrawnNode(NamedTuple):
    """`tone` is a severity, or else `cause`, `waived` or `via`."""

    number: int
    asset: Hop
    label: str
    caption: str
    tone: str
    impact: Impact | None
    causes: Sequence[Finding]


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


class Lineage:
    """A large lineage has two pictures, so that the worst-hit assets are not lost among the rest."""

    def __init__(self, report: Report, names: DisplayNames) -> None:
        self._names = names
        self._open = {impact.urn: impact for impact in open_impacts(report)}
        ordered = by_importance(self._at_its_worst(impact) for impact in every_impact(report).values())
        ordered.sort(key=lambda impact: impact.urn not in self._open)
        self.impacts, self.left_out = ordered[:_MOST_ASSETS], ordered[_MOST_ASSETS:]
        self._hits = {impact.urn: impact for impact in ordered}
        self._causes = _findings_by_cause(report, names)

        paths = [_drawn_paths(impact) for impact in self.impacts]
        firsts, others = [some[0] for some in paths], [path for some in paths for path in some[1:]]
        graph = PathGraph(firsts + others, names, by_column=False)
        self.nodes = {urn: self._node(number, urn, hop) for number, ((urn, _), hop) in enumerate(graph.nodes.items())}
        self.pictures = [self._picture(f"All {len(self.impacts):,}", graph)]
        if len(self.impacts) > 3 * _OVERVIEW:
            shortest = PathGraph(firsts[:_OVERVIEW], names, by_column=False)
            self.pictures.insert(0, self._picture(f"Worst {_OVERVIEW}", shortest))

    def node(self, asset: Hop | Impact) -> DrawnNode | None:
        return self.nodes.get(self._names.identity(asset.urn))

    def _at_its_worst(self, impact: Impact) -> Impact:
        """The report's view of an asset has the paths of all findings, but may owe its severity to a waived one."""
        unwaived = self._open.get(impact.urn, impact)
        return impact if unwaived.severity == impact.severity else unwaived

    def _node(self, number: int, urn: str, hop: Hop) -> DrawnNode:
        hit, causes = self._hits.get(urn), self._causes.get(urn, ())
        tone = "cause" if causes else "via" if not hit else hit.severity if urn in self._open else "waived"
        what = exposure(hit) if hit and is_model(hit) else kind(hop.type)
        caption = what if tone == "via" else f"{tone} · {what}"
        return DrawnNode(number, hop, _label(self._names.of(hop)), caption, tone, hit, causes)

    def _picture(self, title: str, graph: PathGraph) -> Picture:
        nodes = {key: self.nodes[key[0]] for key in graph.nodes}
        layout = Layout(graph, {key: _width(node) for key, node in nodes.items()})
        edges = [
            DrawnEdge(nodes[source].number, nodes[target].number, layout.line(source, target), hop.by == "table")
            for source, children in graph.children.items()
            for target, hop in children.items()
        ]
        return Picture(title, layout.width, layout.height, [(nodes[k], box) for k, box in layout.boxes.items()], edges)


def _findings_by_cause(report: Report, names: DisplayNames) -> dict[str, list[Finding]]:
    causes: dict[str, list[Finding]] = {}
    for finding in report.findings:
        for urn in {names.identity(path[0].urn) for impact in finding.impacts for path in impact.paths if path}:
            causes.setdefault(urn, []).append(finding)
    return causes


def _drawn_paths(impact: Impact) -> list[Sequence[Hop]]:
    alone = (Hop(urn=impact.urn, name=impact.name, type=impact.type, by="direct"),)
    return [clarified(path) for path in impact.paths] or [alone]


def _label(name: str) -> str:
    """Long names tend to differ at either end, so the middle goes."""
    line = one_line(name)
    if cell_len(line) <= _LABEL_CELLS:
        return line
    start, end = line[: _LABEL_CELLS // 2 - 1], line[-_LABEL_CELLS:]
    while cell_len(start + end) >= _LABEL_CELLS:
        end = end[1:]
    return f"{start}…{end}"


def _width(node: DrawnNode) -> int:
    return _PADDING + round(max(cell_len(node.label) * _LABEL_PITCH, cell_len(node.caption) * _CAPTION_PITCH))
