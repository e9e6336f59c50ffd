"""Aspects as a graph of assets, and the walk through it."""

from downwind.lineage.asset import Asset
from downwind.lineage.graph import Graph
from downwind.lineage.links import Flow, Link
from downwind.lineage.steps import Node, Step

__all__ = ["Asset", "Flow", "Graph", "Link", "Node", "Step"]
