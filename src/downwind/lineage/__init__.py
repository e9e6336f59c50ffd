"""Assets, the sources of the links between them, and the walk along those links."""

from downwind.lineage.assets import Asset
from downwind.lineage.graph import Graph
from downwind.lineage.links import Flow, Link
from downwind.lineage.sources import Direction, LinkSource, Note
from downwind.lineage.walk import Position, Step

__all__ = ["Asset", "Direction", "Flow", "Graph", "Link", "LinkSource", "Note", "Position", "Step"]
