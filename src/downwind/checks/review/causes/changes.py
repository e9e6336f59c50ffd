"""A pull request's edits as causes: to SQL, to ML code and to descriptions. One that reaches nothing is no finding."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from downwind.checks.review.causes import wording
from downwind.checks.review.causes.descriptions import redescribed
from downwind.checks.review.causes.edits import EditGroup, location_of
from downwind.checks.review.causes.failing_queries import failing_queries
from downwind.checks.review.causes.outlets import Outlets
from downwind.checks.review.causes.steps import ReviewSteps
from downwind.checks.review.code import CodeEdit
from downwind.lineage import Asset, Graph, Position
from downwind.lineage.terms import terms_on
from downwind.lineage.walk import Steps
from downwind.pipeline import Cause, Reach
from downwind.pipeline.wording import who_is_hit
from downwind.project.nodes import Revisions
from downwind.report import Gap, Location
from downwind.sql.results import Analysis, Edit

_INCIDENT_TYPES = {
    "column-added": "DATA_SCHEMA",
    "column-dropped": "DATA_SCHEMA",
    "column-redefined": "FIELD",
    "column-renamed": "DATA_SCHEMA",
    "column-retyped": "DATA_SCHEMA",
    "model-deleted": "DATA_SCHEMA",
    "table-moved": "DATA_SCHEMA",
}
_OTHER_INCIDENTS = "SQL"


class Causes:
    def __init__(
        self, groups: list[EditGroup], analysis: Analysis, revisions: Revisions, scope: str, graph: Graph
    ) -> None:
        assert graph.project
        self._groups, self._analysis, self._revisions, self._scope = groups, analysis, revisions, scope
        self._graph, self._tables = graph, graph.project
        self._descriptions = redescribed(revisions, graph.config)
        places = [edit.place for group in groups for edit in group.edits]
        places += [place for effect in analysis.effects if groups for place in (effect.source, effect.target)]
        self._places = list(dict.fromkeys(places))
        self._tables.include(place.table for place in places)
        self._reached = {self._tables[effect.target.table] for effect in analysis.effects if groups}
        self._broken = {self._tables[table]: why for table, why in analysis.broken.items()}
        self._outlets = Outlets({place.table for place in places}, analysis, revisions, graph)
        self._told_with_rows = {edit for group in groups for edit in group.beside}
        self._reported: set[Edit] = set()

    def gaps(self) -> Iterator[Gap]:
        return self._tables.unmatched({place.table for place in self._places})

    def of_sql(self) -> Iterator[Cause]:
        for group in self._groups:
            first = group.edits[0]
            before, after = wording.sides(group, self._revisions)
            starts, steps = self._walk_of(group)
            yield Cause(
                rule=group.rule,
                scope=self._scope,
                identity=[wording.subject(group)],
                subject=wording.subject(group),
                title=wording.title(group, self._revisions),
                location=location_of(first.place.table, first.line, self._revisions),
                before=before,
                after=after,
                starts=starts,
                datasets=self._tables.in_catalog(group.tables),
                incident_type=_INCIDENT_TYPES.get(group.rule, _OTHER_INCIDENTS),
                steps=steps,
                including=self._own_impacts(group),
                broken=self._broken,
                edited=self._updated(group),
                alters_tables=True,
                reshaped=self._outlets.reshaped_by(group),
                unread=self._outlets.unread,
                evidence=group,
            )

    def of_code(self, edit: CodeEdit) -> Cause:
        models = [model.asset for model in self._graph.models if edit.model in (code.name for code in model.code)]
        single, is_skew = edit.sql[0] if len(edit.sql) == 1 else None, edit.rule == "training-serving-skew"
        return Cause(
            rule=edit.rule,
            scope=self._scope,
            identity=[edit.model],
            subject=edit.model,
            title=edit.title,
            location=Location(edit.site.path, edit.site.line),
            before=single.before if single else None,
            after=single.after if single else None,
            details=edit.details,
            advice=[
                "Make the same edit for training and for scoring, and retrain."
                if is_skew
                else f"Compare the predictions of {edit.model} before and after, when it next runs."
            ],
            starts=[Position(model) for model in models],
            incident_type=_OTHER_INCIDENTS,
            including=models,
            edited=() if is_skew else models,
            evidence=edit,
        )

    def of_descriptions(self) -> Iterator[Cause]:
        """They reach nothing, as words change no data. They are there for a person to hold against the SQL."""
        explained = {edit.place for group in self._groups for edit in group.edits}
        changed = set(self._analysis.affected_columns)
        for place, edit in self._descriptions.items():
            if place not in explained:
                yield Cause(
                    rule="description-changed",
                    scope=self._scope,
                    identity=[edit.subject],
                    subject=edit.subject,
                    title=f"The description of {edit.subject} changes its meaning",
                    location=Location(edit.path),
                    before=edit.before,
                    after=edit.after,
                    details=edit.reasons,
                    explanation=(
                        "Its values may change in this pull request too."
                        if place in changed
                        else "No SQL that computes it changes."
                    ),
                    advice=[
                        "Check that the description and the SQL agree, and tell those who relied on the old words."
                    ],
                    incident_type=_OTHER_INCIDENTS,
                )

    def describe(self, cause: Cause, reach: Reach) -> Cause | None:
        match cause.evidence:
            case EditGroup() | CodeEdit() if not reach.impacts:
                return None
            case EditGroup() as group:
                return self._in_full(cause, group, reach)
            case CodeEdit():
                others = [impact for impact in reach.impacts if len(impact.paths[0]) > 1]
                return replace(cause, explanation=who_is_hit(others) if others else "Its predictions may change.")
        return cause

    def _in_full(self, cause: Cause, group: EditGroup, reach: Reach) -> Cause:
        # A table's rows come after its columns, so it is known by now which of those have a finding of their own.
        # What a grouping goes by is named again, since it is why the rows differ.
        regroups = any("grouping" in edit.parts for edit in group.edits)
        untold = (e for e in group.beside if e not in self._reported or (regroups and e.kind == "redefined"))
        group = replace(group, beside=tuple(untold))
        self._reported.update(group.edits)
        assets = self._graph.assets
        failures = {i.name: why for i in reach.impacts if (why := self._broken.get(assets[i.urn]))}
        details = [
            *wording.edit_lines(group, self._revisions),
            *wording.failure_lines(failures),
            *(wording.failing_job(job, why) for job, why in reach.failing.items()),
            *(self._descriptions[edit.place].line for edit in group.edits if edit.place in self._descriptions),
            *self._glossary_lines(group),
        ]
        updated = [
            impact
            for impact in reach.impacts
            if assets[impact.urn] in cause.edited and assets[impact.urn] not in reach.failing
        ]
        waiting = [impact for impact in reach.impacts if impact not in updated]
        reaches_only_itself = all(len(impact.paths[0]) == 1 for impact in reach.impacts)
        return replace(
            cause,
            title=wording.title(group, self._revisions),
            details=details,
            explanation=wording.alone(failures) if reaches_only_itself else None,
            advice=[
                *wording.advice(group, self._revisions, waiting, wording.root_failures(failures)),
                *([wording.already_updated([impact.name for impact in updated])] if updated else []),
            ],
        )

    def _updated(self, group: EditGroup) -> list[Asset]:
        """The ML models from whose code this change also takes the name that goes, so that it is an edit to them.

        Scoring code that hands on whatever columns it finds still needs the name, as the saved model asks for it.
        """
        if group.rule not in ("column-dropped", "column-renamed") or self._broken:
            return []
        gone = {(edit.place.column or "").lower() for edit in group.edits}
        reads = {model.asset: [read for code in model.code for read in code.reads] for model in self._graph.models}
        return [
            model
            for model, own in reads.items()
            if {read.is_current for read in own if gone & read.named.keys()} == {False}
            and all(read.columns is not None for read in own if read.role == "serving")
        ]

    @cached_property
    def _steps(self) -> ReviewSteps:
        queries = failing_queries(self._analysis, self._revisions, self._graph.config)
        return ReviewSteps(self._places, self._analysis, self._tables, self._graph, queries)

    def _walk_of(self, group: EditGroup) -> tuple[list[Position], Steps]:
        starts = [self._steps.position(edit.place) for edit in group.edits]
        if group.rule == "model-deleted":
            return starts[:1], self._steps.as_one(starts[0], starts[1:])
        return starts, self._steps.outward if group.rule == "table-moved" else self._steps

    def _own_impacts(self, group: EditGroup) -> set[Asset]:
        """An edited model is an impact too if it will not build, reads another of the same cause, or is an outlet."""
        own = {self._tables[table] for table in group.tables if group.rule != "table-moved"}
        hit = {asset for asset in own if asset in self._broken or (len(own) > 1 and asset in self._reached)}
        # Beside other rows, other values are the same news, and are told there.
        is_news = group.rule != "column-added" and not (
            group.rule == "column-redefined" and self._told_with_rows.issuperset(group.edits)
        )
        return hit | {self._tables[name] for name in group.tables if is_news and self._outlets.matters_in_itself(name)}

    def _glossary_lines(self, group: EditGroup) -> Iterator[str]:
        """A pull request cannot edit the glossary, so a term on a redefined column still has the old meaning."""
        if group.rule == "column-redefined" and self._tables.in_catalog(group.tables):
            columns = [edit.place.column for edit in group.edits if edit.place.column]
            for column, term in terms_on(self._graph.assets, self._tables[group.tables[0]], columns):
                yield f'The SQL of {column} changes, but its glossary term "{term}" does not.'
