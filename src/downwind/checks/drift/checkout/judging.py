"""Judges each description and metric of a checkout, from its baseline to the files as they are."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

from downwind.checks.drift.checkout.accepted import (
    ACCEPTED_FILE,
    EVERYTHING,
    read_accepted_commits,
    write_accepted_commits,
)
from downwind.checks.drift.checkout.log import ProjectLog
from downwind.checks.drift.checkout.spans import SqlSpan
from downwind.checks.drift.checkout.timelines import Timelines
from downwind.checks.drift.definitions import DefinitionVersion, LookBack, VersionHistory, time_of
from downwind.checks.drift.descriptions import (
    METRIC,
    Described,
    DescriptionEdit,
    Descriptions,
    chosen,
    gathered,
    weighed,
)
from downwind.checks.drift.evidence import SqlEvidence
from downwind.checks.drift.judgement import Judgement, judge
from downwind.checks.drift.kinds import KINDS, TERM
from downwind.config import Config
from downwind.errors import InputError
from downwind.lineage import Graph, Position
from downwind.meaning import Classification
from downwind.project import Revisions, open_revisions
from downwind.project.metrics import by_cause, definition_of, is_semantic_name
from downwind.project.nodes import Project
from downwind.project.readers.dbt.semantic.queries import MetricQuery
from downwind.report import Gap
from downwind.report.drift import UNCOMMITTED
from downwind.sql.compare.analysis import compare_queries
from downwind.sql.results import Place
from downwind.support import urns

DBT_DEFINITION = "dbtDefinition"  # the type in the URN of one, which no catalog has
_SHALLOW = Gap(
    "history",
    "This shallow clone does not reach back to the baseline, so earlier edits cannot be seen.",
    "Run `git fetch --unshallow`, or check out with `fetch-depth: 0` on GitHub or `GIT_DEPTH: 0` on GitLab.",
)


class DbtCheckout:
    """Raises ProjectError if the folder has no git history."""

    def __init__(self, folder: Path, project: Project, config: Config, look_back: LookBack) -> None:
        self.folder, self.project, self._config, self._look_back = folder, project, config, look_back
        self.log = ProjectLog(folder)
        self._timelines = Timelines(project.dialect)
        self._usual = self.log.step_at(look_back.start)

    def without_acceptances(self) -> "DbtCheckout":
        other = DbtCheckout(self.folder, self.project, self._config, self._look_back)
        other.log.accepted.clear()
        return other

    def owns(self, urn: str) -> bool:
        return urns.type_of(urn) == DBT_DEFINITION and urns.parts_of(urn)[0] == urns.escape(self.project.name)

    def position(self, subject: Described, graph: Graph) -> Position:
        assert graph.project
        asset = graph.project[subject.table]
        return Position(asset, subject.column and asset.column(subject.column))

    @cached_property
    def subjects(self) -> list[Described]:
        start = min([self._baseline(""), *map(self._baseline, self.log.accepted)])
        self.log.replay(start, self._timelines, self.project.documentation[0])
        return sorted(filter(None, map(self._subject, self._timelines.places)), key=lambda each: each.name)

    def _subject(self, place: Place) -> Described | None:
        project, text = self.project, self._timelines.wordings(place)[-1].text
        if is_semantic_name(place.table) and (node := project.node(place.table)):
            path = node.path
        elif text and (node := project.node(place.table)):
            if place.column and place.column not in map(str.lower, node.column_descriptions):
                return None
            path = node.described_in or node.path
        else:
            return None
        name = ".".join(filter(None, place))
        urn = f"urn:li:{DBT_DEFINITION}:({urns.escape(project.name)},{urns.escape(name)})"
        return Described(urn, name, place.table, place.column, text, path)

    def _baseline(self, name: str) -> int:
        accepted = self.log.accepted_step(name)
        if accepted is None:
            return self._usual
        return max(accepted, self._usual) if self._look_back.is_given else accepted

    def start_of(self, subject: Described) -> int:
        """What is newer than its baseline is judged from when it was first written."""
        return max(self._baseline(subject.name), self._timelines.wordings(Place(subject.table, subject.column))[0].step)

    def revisions(self, step: int, last: int | None = None) -> Revisions:
        """From one step to a later one, or to the files as they are."""
        head = None if last is None or last > self.log.head else self.log.main_commits[last].id
        return open_revisions(self.folder, self.log.main_commits[step].id, head, self._config.review)

    def judge(self, names: Sequence[str] = ()) -> Descriptions:
        subjects = chosen(self.subjects, names)
        words = {each: self._words(each) for each in subjects}
        edits: list[DescriptionEdit] = []
        gaps = [*self.project.blind_spots(), *self._history_gaps(subjects)]
        for step, alike in sorted(self._by_start(subjects, words).items()):
            is_whole = not names and step == self._baseline("")
            tables = {each.table for each in alike}
            span = SqlSpan(self.revisions(step), None if is_whole else tables)
            redefined = list(self._redefined_metrics(alike, span))
            done = {each for edit in redefined for each in edit.subjects}
            edits += [*redefined, *self._weighed({each: words[each] for each in alike if each not in done}, span, step)]
            gaps += span.gaps(tables) if alike else ()
        # An edit that the look-back has left behind is not over. One that was made within it, and undone, is.
        settled = [
            each.urn
            for each in subjects
            if self._is_in_full(each)
            or (not self._look_back.is_given and (words[each] or self._restatements(each)[1:]))
        ]
        return Descriptions(subjects, gathered(edits), () if gaps else settled, gaps, list(self._notes(subjects)))

    def _by_start(
        self, subjects: list[Described], words: dict[Described, Judgement | None]
    ) -> dict[int, list[Described]]:
        """Each start takes a comparison, so something new gets one only if it, or its model, was edited since."""
        found: dict[int, list[Described]] = {}
        for each in subjects:
            start = self.start_of(each)
            is_edited = words[each] or self._restatements(each)[1:] or self._sql_edits(each.table, start)
            if start <= self.log.head and (is_edited or start == self._baseline(each.name)):
                found.setdefault(start, []).append(each)
        return found

    def _words(self, subject: Described) -> Judgement | None:
        wordings, start = self._timelines.wordings(Place(subject.table, subject.column)), self.start_of(subject)
        kept = [each for each, later in pairwise(wordings) if later.step > start] + wordings[-1:]
        versions = [self.log.version(step, number, text) for number, (step, text) in enumerate(kept, 1)]
        return judge(KINDS[TERM], VersionHistory(versions), self._config.drift)

    def _restatements(self, subject: Described) -> list[tuple[int, MetricQuery]]:
        name = subject.table.removeprefix("metric:")
        return self._timelines.queries(name, self.start_of(subject)) if subject.type == METRIC else []

    def _sql_edits(self, table: str, after: int) -> list[int]:
        """The steps that edited the file of a model, or of the models that a metric reads."""
        metric = self.project.table(table) if is_semantic_name(table) else None
        nodes = map(self.project.node, metric.reads if metric else [table])
        return self.log.edits_of([node.path for node in nodes if node and node.kind != "source"], after)

    def _redefined_metrics(self, subjects: list[Described], span: SqlSpan) -> Iterator[DescriptionEdit]:
        base, head = span.revisions.base, span.revisions.head
        metrics = (each for each in subjects if each.type == METRIC and base.node(each.table))
        restated = {each.table: each for each in metrics if span.changes.is_edited(each.table)}
        for edit in by_cause(
            (name, definition_of(base, name).parts, definition_of(head, name).parts) for name in restated
        ):
            first = restated[edit.names[0]]
            sql = span.changes.of_metric(first.table)
            problem = definition_of(head, first.table).problem
            reasons = (
                f"it was compared as written, because {problem}" if problem else "its query may give other figures",
            )
            verdict, both = Classification("BREAKING", reasons), (edit.before, edit.after)
            named = tuple(restated[name] for name in edit.names)
            yield DescriptionEdit(named, verdict, None, SqlEvidence("changed", sql.edit), self._restating(first), both)

    def _weighed(
        self, words: dict[Described, Judgement | None], span: SqlSpan, start: int
    ) -> Iterator[DescriptionEdit]:
        # Over weeks, some rows upstream nearly always change. The commit that edited the words can still tell.
        typed = {
            each: self.log.step_of(said.cause)
            for each, said in words.items()
            if said and said.verdict.label == "BREAKING"
        }

        @cache
        def in_commit(step: int) -> SqlSpan:
            return SqlSpan(self.revisions(step - 1, step), {each.table for each in typed if typed[each] == step})

        for each in words:
            sql = span.beneath(each, must_be_sure=words[each] is not None)
            if sql.state == "unknown" and each in typed and not span.changes.of_table(each.table).edit:
                sql = in_commit(typed[each]).beneath(each, must_be_sure=True)
            # Of several commits to a file, the one that changed a column is not sought: that is a comparison each.
            steps = self._sql_edits(sql.edit.place.table, start) if sql.edit else []
            if found := weighed(each, words[each], sql, self.log.version(steps[0]) if len(steps) == 1 else None):
                yield found

    def _restating(self, subject: Described) -> DefinitionVersion | None:
        """The last commit that did more to a metric than restructure it."""
        for (_, old), (step, new) in reversed(list(pairwise(self._restatements(subject)))):
            before, after = (query.sql(lambda model: model) for query in (old, new))
            is_unproven = old.problem or new.problem or old.period_aggs != new.period_aggs
            if is_unproven or compare_queries(subject.name, before, after, self.project.dialect).edits:
                return self.log.version(step)
        return None

    def _is_in_full(self, subject: Described) -> bool:
        start = self.start_of(subject)
        return start in (0, self.log.accepted_step(subject.name)) or start > self._baseline(subject.name)

    def _history_gaps(self, subjects: list[Described]) -> Iterator[Gap]:
        looks_back = any(self.log.accepted_step(each.name) is None for each in subjects)
        is_cut = self.log.main_commits[0].time > self._look_back.start and looks_back
        if (is_cut or self.log.has_lost_acceptance) and self.log.git.is_shallow:
            yield _SHALLOW
        elif self.log.has_lost_acceptance:
            reason = "It names a commit that is not in this history, so edits since then may have been missed."
            yield Gap(ACCEPTED_FILE, reason, "Accept the present with `downwind drift --ack`.")

    def _notes(self, subjects: list[Described]) -> Iterator[str]:
        if (
            self._usual
            and not self._look_back.is_given
            and any(self.log.accepted_step(s.name) is None for s in subjects)
        ):
            yield (
                f"In the dbt project, only the last {self._config.drift.look_back} of edits were judged, from"
                f" {str(time_of(self._look_back.start))[:10]}. Pass --since to look further back, or --ack to accept"
                " today's definitions as the baseline."
            )

    def accept(self, names: Sequence[str], *, dry_run: bool) -> tuple[list[str], list[str]]:
        """The steps, and the URNs that are accepted. A name stands for all that the same edit reaches."""
        named = chosen(self.subjects, names)
        edits = [edit for edit in self.judge().edits if not set(named).isdisjoint(edit.subjects)] if named else []
        if pending := next((edit for edit in edits if edit.cause and edit.cause.commit == UNCOMMITTED), None):
            raise InputError(f"The edit to {pending.subjects[0].name} is not committed.", "Commit it, then accept it.")
        subjects = list(dict.fromkeys([*named, *(each for edit in edits for each in edit.subjects)]))
        head = self.log.main_commits[-1].id
        before = read_accepted_commits(self.folder)
        after = before | {each.name: head for each in subjects} if names else {EVERYTHING: head}
        if not subjects or after == before:
            return [], [each.urn for each in subjects]
        if not dry_run:
            write_accepted_commits(self.folder, after)
        accepted = [each.name for each in subjects] if names else ["every description and metric"]
        return [f"Accept {name} as of commit {head[:7]}" for name in accepted], [each.urn for each in subjects]
