"""Follows each cause to its impacts. One that reaches nothing is no finding."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from downwind.checks.review import wording
from downwind.checks.review.causes import EditGroup, location_of
from downwind.checks.review.code import CodeEdit
from downwind.checks.review.descriptions import Redescription, description_finding
from downwind.checks.review.exposures import add_exposures, relevant_exposures
from downwind.checks.review.steps import ReviewSteps
from downwind.lineage import Asset, Graph, Position
from downwind.lineage.ml import unlinked_gaps
from downwind.lineage.ml.code import table_names
from downwind.lineage.ml.declarations import declared_tables
from downwind.lineage.project import ProjectLinks
from downwind.lineage.terms import terms_on
from downwind.pipeline.reach import owners_of, reach
from downwind.pipeline.runner import finding
from downwind.pipeline.wording import who_is_hit
from downwind.project.nodes import Revisions
from downwind.report import Finding, Gap, Impact, Location
from downwind.sql.results import Analysis, Place


@dataclass
class Followed:
    findings: list[Finding] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def follow(
    causes: list[EditGroup],
    code_edits: list[CodeEdit],
    descriptions: Mapping[Place, Redescription],
    analysis: Analysis,
    revisions: Revisions,
    scope: str,
    graph: Graph,
) -> Followed:
    followed = Followed()
    if causes or code_edits:
        followed = _Follower(causes, descriptions, analysis, revisions, graph).run(scope, code_edits)
    explained = {edit.place for cause in causes for edit in cause.edits}
    changed = set(analysis.affected_columns)
    followed.findings += [
        description_finding(description, place in changed, scope)
        for place, description in descriptions.items()
        if place not in explained
    ]
    return followed


class _Follower:
    def __init__(
        self,
        causes: list[EditGroup],
        descriptions: Mapping[Place, Redescription],
        analysis: Analysis,
        revisions: Revisions,
        graph: Graph,
    ) -> None:
        self._causes, self._descriptions, self._revisions, self._graph = causes, descriptions, revisions, graph
        places = [edit.place for cause in causes for edit in cause.edits]
        places += [place for effect in analysis.effects for place in (effect.source, effect.target)]
        self._affected = {place.table for place in places}
        exposures = relevant_exposures(revisions.head, self._affected)
        exposed = {table for exposure in exposures for table in exposure.depends_on}
        self._tables = ProjectLinks(self._affected | exposed | _declared(revisions, graph), revisions, graph)
        shown_on = add_exposures(exposures, revisions.head.name, self._tables, graph)
        self._steps = ReviewSteps(list(dict.fromkeys(places)), analysis, self._tables, shown_on, graph)
        self._broken = {self._tables[table]: why for table, why in analysis.broken.items()}
        self._reached = {self._tables[effect.target.table] for effect in analysis.effects}

    def run(self, scope: str, code_edits: list[CodeEdit]) -> Followed:
        followed = Followed(
            gaps=[*self._tables.gaps(self._affected), *(unlinked_gaps(self._graph.models) if self._causes else ())]
        )
        for edit in code_edits:
            models = [m.asset for m in self._graph.models if edit.model in (code.name for code in m.code)]
            edited = models if edit.rule == "ml-code-changed" else ()
            impacts, gaps, _ = reach(
                self._graph, map(Position, models), including=models, edited=edited, steps=self._steps
            )
            followed.gaps += gaps
            if impacts:
                followed.findings.append(_code_finding(edit, impacts, scope))
        for cause in self._causes:
            impacts, gaps, failing = reach(
                self._graph,
                [self._steps.node(edit.place) for edit in cause.edits],
                meaning_changed=any(edit.place in self._descriptions for edit in cause.edits),
                including=self._own_impacts(cause),
                broken=self._broken,
                steps=self._steps.outward if cause.rule == "table-moved" else self._steps,
            )
            followed.gaps += gaps
            if impacts:
                followed.findings.append(self._finding(cause, impacts, failing, scope))
        followed.gaps += self._steps.reentries(self._revisions.head)
        for table in [table for table in self._graph.untraced if self._tables.is_built_here(table, beside=table)]:
            del self._graph.untraced[table]  # its own SQL has been read
        followed.notes += self._graph.notes
        return followed

    def _own_impacts(self, cause: EditGroup) -> set[Asset]:
        """An edited model is a cause and no impact, unless it will not build, or reads another of the same cause."""
        own = {self._tables[table] for table in cause.tables if cause.rule != "table-moved"}
        return {asset for asset in own if asset in self._broken or (len(own) > 1 and asset in self._reached)}

    def _finding(
        self, cause: EditGroup, impacts: tuple[Impact, ...], failing: Mapping[Asset, str], scope: str
    ) -> Finding:
        first, single = cause.edits[0], len(cause.edits) == 1
        failures = {i.name: why for i in impacts if (why := self._broken.get(self._graph.assets[i.urn]))}
        return finding(
            rule=cause.rule,
            identity=[wording.subject(cause)],
            scope=scope,
            subject=wording.subject(cause),
            title=wording.title(cause),
            impacts=impacts,
            datasets=self._tables.in_catalog(cause.tables),
            location=location_of(first.place.table, first.line, self._revisions),
            before=first.before if single else None,
            after=first.after if single else None,
            details=[
                *wording.edit_lines(cause),
                *wording.failure_lines(failures),
                *(f"The job of {model.name} will fail: {why}." for model, why in failing.items()),
                *(self._descriptions[edit.place].line for edit in cause.edits if edit.place in self._descriptions),
                *self._glossary_lines(cause),
            ],
            advice=wording.advice(cause, impacts, list(failures)),
            owners=owners_of(self._graph, [self._tables[table] for table in cause.tables]),
        )

    def _glossary_lines(self, cause: EditGroup) -> Iterator[str]:
        """A pull request cannot edit the glossary, so a term on a redefined column still has the old meaning."""
        if cause.rule == "column-redefined" and self._tables.in_catalog(cause.tables):
            columns = [edit.place.column for edit in cause.edits if edit.place.column]
            for column, term in terms_on(self._graph.assets, self._tables[cause.tables[0]], columns):
                yield f'The SQL of {column} changes, but its glossary term "{term}" does not.'


def _code_finding(edit: CodeEdit, impacts: tuple[Impact, ...], scope: str) -> Finding:
    single = edit.sql[0] if len(edit.sql) == 1 else None
    is_skew = edit.rule == "training-serving-skew"
    found = finding(
        rule=edit.rule,
        identity=[edit.model],
        scope=scope,
        subject=edit.model,
        title=edit.title,
        impacts=impacts,
        location=Location(edit.site.path, edit.site.line),
        before=single.before if single else None,
        after=single.after if single else None,
        details=edit.details,
        advice=[
            "Make the same edit in the training query and in the scoring query, and retrain."
            if is_skew
            else f"Compare the predictions of {edit.model} before and after, when it next runs."
        ],
    )
    others = [impact for impact in impacts if len(impact.paths[0]) > 1]
    return replace(found, explanation=who_is_hit(others) if others else "Its predictions may change.")


def _declared(revisions: Revisions, graph: Graph) -> set[str]:
    """The project's tables that the settings or the ML code name. They must be findable if the change misses them."""
    named = (name for model in graph.config.models.values() for name in declared_tables(model))
    base = revisions.base
    coded = {table for name in table_names(graph.code) for table in base.called(name.rpartition(".")[2])}
    return coded | {
        table for name in named if (table := name if base.node(name) else base.resolve(tuple(name.split("."))))
    }
