"""What a change of meaning does to a term's figures, and which documents predate it."""

from downwind.checks.drift.reconcile.options import Request
from downwind.checks.drift.reconcile.request import reconcile

__all__ = ["Request", "reconcile"]
