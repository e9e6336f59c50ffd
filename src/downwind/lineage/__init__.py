"""Aspects as a graph of assets, and the walk through it."""

from downwind.lineage.assets import Asset
from downwind.lineage.graph import Graph
from downwind.lineage.links import Flow, Link
from downwind.lineage.walk import Position, Step

__all__ = ["Asset", "Flow", "Graph", "Link", "Position", "Step"]
