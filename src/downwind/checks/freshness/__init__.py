"""Finds the hop where the data stopped, from the data itself.

`scope` lists the tables, `survey` asks the warehouses about them, `verdicts` compares each with those that feed it,
and `findings` puts that into words.
"""

from downwind.checks.freshness.check import explain, freshness

__all__ = ["explain", "freshness"]
