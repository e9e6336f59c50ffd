"""Descriptions of columns and metrics that now state another meaning."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from downwind.config import Config
from downwind.pipeline.runner import finding
from downwind.project.nodes import Revisions
from downwind.report import Finding, Location
from downwind.sql.results import Place


class Redescription(NamedTuple):
    subject: str
    path: str
    before: str
    after: str
    reasons: tuple[str, ...] = ()

    @property
    def line(self) -> str:
        return f"The description of {self.subject} changes its meaning too: {'; '.join(self.reasons)}."


def redescribed(revisions: Revisions, config: Config) -> dict[Place, Redescription]:
    edited = {place: edit for place, edit in _descriptions(revisions) if edit.before and edit.before != edit.after}
    if not edited:
        return {}
    from downwind.meaning import classify_definition

    verdicts = {place: classify_definition(e.before, e.after, vocabulary=config.drift) for place, e in edited.items()}
    return {
        place: edited[place]._replace(reasons=tuple(verdict.reasons))
        for place, verdict in verdicts.items()
        if verdict.label == "BREAKING"
    }


def description_finding(edit: Redescription, values_change: bool, scope: str) -> Finding:
    """It reaches nothing, as words change no data. It is there for a person to hold against the SQL."""
    found = finding(
        rule="description-changed",
        identity=[edit.subject],
        scope=scope,
        subject=edit.subject,
        title=f"The description of {edit.subject} changes its meaning",
        impacts=(),
        location=Location(edit.path),
        before=edit.before,
        after=edit.after,
        details=edit.reasons,
        advice=["Check that the description and the SQL agree, and tell those who relied on the old words."],
    )
    sql = "Its values may change in this pull request too." if values_change else "No SQL that computes it changes."
    return replace(found, explanation=sql)


def _descriptions(revisions: Revisions) -> Iterator[tuple[Place, Redescription]]:
    for table in sorted(revisions.edited):
        base, head = revisions.base.node(table), revisions.head.node(table)
        if base and head:
            before = {column.lower(): text for column, text in base.column_descriptions.items()}
            for column, after in head.column_descriptions.items():
                if after:
                    edit = Redescription(f"{table}.{column}", head.path, before.get(column.lower(), ""), after)
                    yield Place(table, column.lower()), edit
    before = {metric.name: metric.description for metric in revisions.base.metrics}
    for metric in revisions.head.metrics:
        if metric.description:
            edit = Redescription(metric.name, metric.path, before.get(metric.name, ""), metric.description)
            yield Place(f"metric {metric.name}", None), edit
