"""The options of a reconciliation."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from downwind.checks.drift.reconcile.figures import Period


@dataclass(frozen=True)
class Request:
    """What the user says in place of what would be worked out."""

    old_formula: str | None = None
    new_formula: str | None = None
    table: str | None = None
    time_column: str | None = None
    period: Period = "month"
    warehouses: Mapping[str, str] = field(default_factory=dict)
