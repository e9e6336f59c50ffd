"""Finds where data stopped or went bad on its way to a model, from the data itself.

`scope` lists the tables and `survey` asks the warehouse about each. `measurement` sets each beside those that feed
it, with the help of its `definition` in SQL. `verdict` decides whether it is stale, and the `rules` find its faults,
by the one model of counts in `expectation`. `findings` and `entries` make the report of those.
"""

from downwind.checks.freshness.check import explain, freshness

__all__ = ["explain", "freshness"]
