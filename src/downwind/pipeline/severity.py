"""How much it matters that a cause reaches an asset."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from downwind.config.settings import SeveritySettings
from downwind.project.nodes import Node
from downwind.report import SEVERITIES, Severity, Usage, rank


class Circumstances(NamedTuple):
    """`node` is what the project says of a table. `altered`, `reshaped` and `unread` are known only of an edit to it.

    An asset is `guessed` if every path to it rests on a mere mention of a table's name.
    """

    type: str
    usage: Usage | None = None
    deployed: bool | None = None
    broken: bool = False
    meaning_changed: bool = False
    tags: Collection[str] = ()
    edited: bool = False
    node: Node | None = None
    altered: bool = False
    reshaped: bool = False
    unread: bool = False
    guessed: bool = False

    @property
    def is_public(self) -> bool:
        return self.altered and self.node is not None and self.node.access == "public"

    @property
    def has_contract(self) -> bool:
        return self.altered and self.node is not None and self.node.has_contract


class Rating(NamedTuple):
    level: Severity
    clause: str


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
    SeverityRule("broken_build", "a job that will fail", lambda it: it.broken and it.type == "dataJob"),
    SeverityRule("broken_build", "a model that will no longer build", lambda it: it.broken and it.type != "mlModel"),
    SeverityRule("broken_build", "an ML job that will fail", lambda it: it.broken),
    SeverityRule(
        "redefined_dashboard",
        "a dashboard or chart, and a change of meaning",
        lambda it: it.type in _SHOWN and it.meaning_changed,
    ),
    SeverityRule(
        "redefined_dashboard",
        "a metric, and a change of meaning",
        lambda it: it.type == "metric" and it.meaning_changed,
    ),
    SeverityRule("other_model", "a model that is not deployed, or not known to be", lambda it: it.type == "mlModel"),
    SeverityRule("feature_table", "a feature table", lambda it: it.type == "mlFeatureTable"),
    SeverityRule("dashboard", "a dashboard or chart", lambda it: it.type in _SHOWN),
    SeverityRule("dashboard", "a metric", lambda it: it.type == "metric"),
    SeverityRule(
        "broken_public_model",
        "a public model that loses a column, or its type",
        lambda it: it.is_public and it.reshaped,
    ),
    SeverityRule("public_model", "a public model", lambda it: it.is_public),
    SeverityRule("contracted_model", "a model with an enforced contract", lambda it: it.has_contract),
    SeverityRule("unread_table", "a table that no model reads, so its readers are outside", lambda it: it.unread),
    SeverityRule("other", "any other asset", lambda it: True),
)


def judge(facts: Circumstances, settings: SeveritySettings) -> tuple[Severity, tuple[str, ...]]:
    """The severity, and the clauses that fired."""
    severity, reasons = max((_judge(facts, version) for version in settings.versions), key=lambda each: rank(each[0]))
    if facts.guessed and rank(severity) > rank("medium"):
        return "medium", (*reasons, "a job only mentions the table, and no read of it was traced: at most medium")
    return severity, reasons


def chosen_level(node: Node, settings: SeveritySettings) -> Rating | None:
    """The highest level that the settings give a table by its folder, tags, group or access."""
    return _highest(rating for version in settings.versions for rating in _chosen(node, version))


def _judge(facts: Circumstances, settings: SeveritySettings) -> tuple[Severity, tuple[str, ...]]:
    rule = next(rule for rule in RULES if rule.applies(facts))
    rating = Rating(getattr(settings, rule.setting), rule.clause)
    chosen = _highest(_chosen(facts.node, settings)) if facts.node else None
    # A build that fails stops more than its own table, so it is never lowered.
    if chosen and not (facts.broken and rank(chosen.level) <= rank(rating.level)):
        rating = chosen
    severity = rating.level
    reasons = (f"{rating.clause}: {severity}",)
    carried = {_plain(spelling) for tag in facts.tags for spelling in (tag, re.split(r"[:.]", tag)[-1])}
    tag = next((tag for tag in settings.raise_for_tags if _plain(tag) in carried), None)
    if tag is None or severity == SEVERITIES[-1]:
        return severity, reasons
    raised = SEVERITIES[rank(severity) + 1]
    return raised, (*reasons, f"tagged {tag}: raised to {raised}")


def _chosen(node: Node, settings: SeveritySettings) -> Iterator[Rating]:
    path = f"/{node.path.lower()}"
    spelled = {folder: f"/{PurePosixPath(folder.lower().strip('/'))}/" for folder in settings.folders}
    # The innermost folder counts, so that an exception can be made inside another.
    depths = {folder: path.rfind(part) + len(part) for folder, part in spelled.items() if part in path}
    for folder in (folder for folder, depth in depths.items() if depth == max(depths.values())):
        yield Rating(settings.folders[folder], f"a table in {folder}")
    for levels, values, words in (
        (settings.tags, node.tags, "tagged"),
        (settings.groups, [node.group], "of the group"),
        (settings.access, [node.access], "whose access is"),
    ):
        held = {value.lower() for value in values if value}
        yield from (Rating(level, f"a table {words} {key}") for key, level in levels.items() if key.lower() in held)


def _highest(ratings: Iterable[Rating]) -> Rating | None:
    return max(ratings, key=lambda rating: rank(rating.level), default=None)


def _plain(tag: str) -> str:
    return re.sub(r"[\W_]", "", tag.lower())
