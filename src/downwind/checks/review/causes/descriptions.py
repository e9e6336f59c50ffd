"""Descriptions of columns and metrics that now state another meaning."""

from collections.abc import Iterator
from typing import NamedTuple

from downwind.config import Config
from downwind.project.metrics import METRIC_VALUE
from downwind.project.nodes import Revisions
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
    from downwind.meaning import classify_description

    verdicts = {place: classify_description(e.before, e.after, config.drift) for place, e in edited.items()}
    return {
        place: edited[place]._replace(reasons=tuple(verdict.reasons))
        for place, verdict in verdicts.items()
        if verdict.label == "BREAKING"
    }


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
            yield Place(f"metric:{metric.name}", METRIC_VALUE), edit
