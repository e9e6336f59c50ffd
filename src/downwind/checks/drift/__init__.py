"""Which definitions changed meaning, and who inherited the change."""

from downwind.checks.drift.acknowledgement import acknowledge
from downwind.checks.drift.check import drift, run_drift
from downwind.checks.drift.sources import DefinitionSources, open_sources

__all__ = ["DefinitionSources", "acknowledge", "drift", "open_sources", "run_drift"]
