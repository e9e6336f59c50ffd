"""Which definitions changed meaning, and who inherited the change."""

from downwind.checks.drift.acknowledgement import acknowledge
from downwind.checks.drift.carriers import terms_on_columns
from downwind.checks.drift.check import drift

__all__ = ["acknowledge", "drift", "terms_on_columns"]
