"""The lineage picture as data: a node for each asset, with what its panel says, and the edges between them."""

from collections.abc import Sequence
from dataclasses import dataclass

from downwind.render.content.names import DisplayNames
from downwind.render.content.paths import PathGraph, clarified
from downwind.render.content.verdict import open_impacts
from downwind.render.content.wording import by_importance, every_impact, exposure, is_model, kind
from downwind.render.html.picture import DrawnNode, Picture, draw
from downwind.report import Finding, Hop, Impact, Report

_MOST_ASSETS = 2000
_OVERVIEW = 10


@dataclass(frozen=True, eq=False)
class ReportedNode(DrawnNode):
    """Its `tone` is a severity, or else `cause`, `waived` or `via`."""

    asset: Hop
    impact: Impact | None
    causes: Sequence[Finding]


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

    def node(self, asset: Hop | Impact) -> ReportedNode | None:
        return self.nodes.get(self._names.identity(asset.urn))

    def _at_its_worst(self, impact: Impact) -> Impact:
        """The report's view of an asset has the paths of all findings, but may owe its severity to a waived one."""
        unwaived = self._open.get(impact.urn, impact)
        return impact if unwaived.severity == impact.severity else unwaived

    def _node(self, number: int, urn: str, hop: Hop) -> ReportedNode:
        hit, causes = self._hits.get(urn), self._causes.get(urn, ())
        tone = "cause" if causes else "via" if not hit else hit.severity if urn in self._open else "waived"
        what = exposure(hit) if hit and is_model(hit) else kind(hop.type)
        caption = what if tone == "via" else f"{tone} · {what}"
        return ReportedNode(number, self._names.of(hop), caption, tone, hop.type == "mlModel", hop, hit, causes)

    def _picture(self, title: str, graph: PathGraph) -> Picture:
        children: dict[DrawnNode, dict[DrawnNode, bool]] = {
            self.nodes[urn]: {self.nodes[child]: hop.by == "table" for (child, _), hop in own.items()}
            for (urn, _), own in graph.children.items()
        }
        return draw(title, (self.nodes[urn] for urn, _ in graph.roots), children)


def _findings_by_cause(report: Report, names: DisplayNames) -> dict[str, list[Finding]]:
    causes: dict[str, list[Finding]] = {}
    for finding in report.findings:
        for urn in {names.identity(path[0].urn) for impact in finding.impacts for path in impact.paths if path}:
            causes.setdefault(urn, []).append(finding)
    return causes


def _drawn_paths(impact: Impact) -> list[Sequence[Hop]]:
    alone = (Hop(urn=impact.urn, name=impact.name, type=impact.type, by="direct"),)
    return [clarified(path) for path in impact.paths] or [alone]
