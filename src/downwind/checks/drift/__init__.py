"""Which definitions changed meaning, and who inherited the change."""

from downwind.checks.drift.acknowledgement import acknowledge
from downwind.checks.drift.check import drift

__all__ = ["acknowledge", "drift"]
