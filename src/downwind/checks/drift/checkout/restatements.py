"""The metrics that one commit redefined, whether or not it also renamed them."""

from collections.abc import Iterator, Mapping

from downwind.checks.drift.definitions import DefinitionVersion
from downwind.checks.drift.descriptions import Described, DescriptionEdit
from downwind.checks.drift.evidence import SqlChanges, SqlEvidence
from downwind.meaning import Classification
from downwind.project.metrics import by_cause
from downwind.project.readers.dbt.semantic.queries import MetricQuery
from downwind.project.readers.dbt.timelines import Statement
from downwind.sql.compare.analysis import compare_queries


def is_same_metric(old: MetricQuery, new: MetricQuery, dialect: str) -> bool:
    """Over the same models. One that has no query is the same only if it is written alike, but for its name."""
    if old.problem or new.problem:
        return list(old.parts.values()) == list(new.parts.values())
    before, after = (query.sql(lambda model: model) for query in (old, new))
    return old.period_aggs == new.period_aggs and not compare_queries("metric", before, after, dialect).edits


def redefined_metrics(
    restated: Mapping[Described, tuple[Statement, Statement]], sql: SqlChanges, commit: DefinitionVersion, dialect: str
) -> Iterator[DescriptionEdit]:
    def is_redefined(subject: Described, old: Statement, new: Statement) -> bool:
        # The commit's own comparison also knows of a column that was renamed beneath it, but goes by name.
        if old.name == new.name == subject.table.removeprefix("metric:"):
            return sql.is_edited(subject.table)
        return not is_same_metric(old.query, new.query, dialect)

    changed = {each.table: (each, *both) for each, both in restated.items() if is_redefined(each, *both)}
    for edit in by_cause((name, old.query.parts, new.query.parts) for name, (_, old, new) in changed.items()):
        first, old, new = changed[edit.names[0]]
        problem = new.query.problem
        reasons = [f"it was compared as written, because {problem}" if problem else "its query may give other figures"]
        reasons += [f"it was called {old.name} until then"] if old.name != new.name else []
        subjects, verdict = tuple(changed[name][0] for name in edit.names), Classification("BREAKING", tuple(reasons))
        evidence = SqlEvidence("changed", sql.of_metric(first.table).edit)
        yield DescriptionEdit(subjects, verdict, None, evidence, commit, (edit.before, edit.after))
