"""How much it matters that a cause reaches an asset."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from downwind.config.settings import SeveritySettings
from downwind.report import SEVERITIES, Severity, Usage, rank


class Circumstances(NamedTuple):
    type: str
    usage: Usage | None = None
    deployed: bool | None = None
    broken: bool = False
    meaning_changed: bool = False
    tags: Collection[str] = ()
    edited: bool = False


class SeverityRule(NamedTuple):
    """`setting` is the key under `[severity]` that holds this row's severity."""

    setting: str
    clause: str
    applies: Callable[[Circumstances], bool]


_SHOWN = ("dashboard", "chart")

# The first that applies decides.
RULES = (
    SeverityRule("edited_model", "a model whose own code is edited", lambda it: it.edited),
    SeverityRule(
        "trained_deployed_model",
        "a deployed model that was trained on it",
        lambda it: bool(it.deployed) and it.usage == "trained",
    ),
    SeverityRule("deployed_model", "a deployed model", lambda it: bool(it.deployed)),
    SeverityRule("broken_build", "a model that will no longer build", lambda it: it.broken and it.type != "mlModel"),
    SeverityRule("broken_build", "an ML job that will fail", lambda it: it.broken),
    SeverityRule(
        "redefined_dashboard",
        "a dashboard or chart, and a change of meaning",
        lambda it: it.type in _SHOWN and it.meaning_changed,
    ),
    SeverityRule("other_model", "a model that is not deployed, or not known to be", lambda it: it.type == "mlModel"),
    SeverityRule("feature_table", "a feature table", lambda it: it.type == "mlFeatureTable"),
    SeverityRule("dashboard", "a dashboard or chart", lambda it: it.type in _SHOWN),
    SeverityRule("other", "any other asset", lambda it: True),
)


def judge(facts: Circumstances, settings: SeveritySettings) -> tuple[Severity, tuple[str, ...]]:
    """The severity, and the clauses that fired."""
    rule = next(rule for rule in RULES if rule.applies(facts))
    severity: Severity = getattr(settings, rule.setting)
    reasons = (f"{rule.clause}: {severity}",)
    carried = {_plain(spelling) for tag in facts.tags for spelling in (tag, re.split(r"[:.]", tag)[-1])}
    tag = next((tag for tag in settings.raise_for_tags if _plain(tag) in carried), None)
    if tag is None or severity == SEVERITIES[-1]:
        return severity, reasons
    raised = SEVERITIES[rank(severity) + 1]
    return raised, (*reasons, f"tagged {tag}: raised to {raised}")


def _plain(tag: str) -> str:
    return re.sub(r"[\W_]", "", tag.lower())
