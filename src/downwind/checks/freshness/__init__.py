"""Finds where data stopped or went bad on its way to a model, from the data itself.

`watched` lists the tables, and `probing` asks the warehouse about each and sets it beside those that feed it, by their
`times`. `verdict` decides whether it is stale, and the `rules` find its faults, against the `baselines`. `reporting`
makes findings of those.
"""

from downwind.checks.freshness.check import explain, freshness

__all__ = ["explain", "freshness"]
