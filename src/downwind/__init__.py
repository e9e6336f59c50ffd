"""Catch data failures that raise no error, and name the ML models and dashboards they reach.

The names in `__all__` are the public API. Everything in a submodule may change between releases.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from downwind.errors import DownwindError

if TYPE_CHECKING:
    from downwind.checks.drift import drift
    from downwind.checks.freshness import freshness
    from downwind.checks.impact import impact
    from downwind.checks.replay import replay
    from downwind.checks.review import review
    from downwind.meaning import classify_definition

__all__ = ["DownwindError", "classify_definition", "drift", "freshness", "impact", "replay", "review"]

# Imported on first use, so that `downwind --help` pays for no check.
_HOMES = {
    "classify_definition": "downwind.meaning",
    "drift": "downwind.checks.drift",
    "freshness": "downwind.checks.freshness",
    "impact": "downwind.checks.impact",
    "replay": "downwind.checks.replay",
    "review": "downwind.checks.review",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'downwind' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
