"""How often downwind is right on the project's own cases. Each set is a function that yields its figures."""

from collections.abc import Sequence
from typing import NamedTuple


class Figure(NamedTuple):
    """For each case, whether `what` holds of downwind's answer."""

    what: str
    outcomes: Sequence[bool]

    def __str__(self) -> str:
        return f"{sum(self.outcomes):,} of {len(self.outcomes):,}"
