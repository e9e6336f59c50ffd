"""Judges the descriptions and metrics of a checkout, one commit at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from downwind.checks.drift.checkout.accepted import (
    ACCEPTED_FILE,
    EVERYTHING,
    read_accepted_commits,
    write_accepted_commits,
)
from downwind.checks.drift.checkout.commits import CommitSql
from downwind.checks.drift.checkout.log import ProjectLog
from downwind.checks.drift.checkout.restatements import is_same_metric, redefined_metrics
from downwind.checks.drift.definitions import LookBack, time_of
from downwind.checks.drift.descriptions import (
    Described,
    DescriptionEdit,
    Descriptions,
    chosen,
    gathered,
    rewording_of,
    weighed,
)
from downwind.checks.drift.evidence import SqlEvidence
from downwind.checks.drift.judgement import Judgement
from downwind.config import Config
from downwind.errors import InputError
from downwind.lineage import Graph, Position
from downwind.meaning import Classification, classify_description
from downwind.project import Revisions, open_project, open_revisions, open_step
from downwind.project.metrics import is_semantic_name
from downwind.project.readers.dbt.timelines import Statement, Timelines
from downwind.report import Gap
from downwind.report.drift import UNCOMMITTED, VERDICTS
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

    def __init__(self, folder: Path, config: Config, look_back: LookBack) -> None:
        self.folder, self._config, self._look_back = folder, config, look_back
        self.log = ProjectLog(folder)
        self.project = open_project(folder, config.review, alone=True)
        self._timelines = Timelines(self.project.dialect)
        self._usual = self.log.step_at(look_back.start)

    def without_acceptances(self) -> "DbtCheckout":
        other = DbtCheckout(self.folder, self._config, self._look_back)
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

    def revisions(self, step: int) -> Revisions:
        """From a step to the files as they are."""
        return open_revisions(self.folder, self.log.main_commits[step].id, None, self._config.review)

    def judge(self, names: Sequence[str] = ()) -> Descriptions:
        subjects = chosen(self.subjects, names)
        starts = {each: self.start_of(each) for each in subjects}
        reworded: dict[int, dict[Described, Judgement]] = defaultdict(dict)
        restated: dict[int, dict[Described, tuple[Statement, Statement]]] = defaultdict(dict)
        edited: set[Described] = set()
        for each, start in starts.items():
            for step, judged in self._rewordings(each, start):
                reworded[step][each] = judged
                edited.add(each)
            stated = self._timelines.statements(each.table.removeprefix("metric:"), start) if each.is_metric else []
            if stated[1:]:
                edited.add(each)
                if not is_same_metric(stated[0].query, stated[-1].query, self.project.dialect):
                    for old, new in pairwise(stated):
                        restated[new.step][each] = old, new

        edits: list[DescriptionEdit] = []
        gaps = [*self.project.blind_spots(), *self._history_gaps(subjects)]
        earliest, tables = min(starts.values(), default=self.log.head + 1), {each.table for each in subjects}
        for step in sorted(step for step in {*reworded, *self.log.may_build} if step > earliest):
            words, metrics = reworded[step], restated[step]
            if step not in self.log.may_build:
                edits += filter(None, (weighed(each, said, SqlEvidence("same"), None) for each, said in words.items()))
                continue
            wanted = {each.table for each in (*words, *metrics) if each in metrics or words[each].verdict.is_substance}
            revisions = open_step(self.folder, *self.log.ends_of(step), self._config.review)
            sql = CommitSql(revisions, tables if names else wanted, self._by_table, is_whole=not names)
            beneath = (each for name in sorted(sql.tables) for each in self._by_table.get(name, ()))
            due = [each for each in dict.fromkeys([*words, *beneath]) if starts.get(each, step) < step]
            edits += self._of_commit(step, sql, due, words, metrics)
            gaps += sql.gaps(tables)
        # An edit that the look-back has left behind is not over. One that was made within it, and undone, is.
        settled = [s.urn for s in subjects if self._is_in_full(s) or (not self._look_back.is_given and s in edited)]
        return Descriptions(subjects, gathered(_latest(edits)), () if gaps else settled, gaps, [*self._notes(subjects)])

    @cached_property
    def _by_table(self) -> dict[str, list[Described]]:
        found: dict[str, list[Described]] = {}
        for each in self.subjects:
            found.setdefault(each.table, []).append(each)
        return found

    def _rewordings(self, subject: Described, start: int) -> Iterator[tuple[int, Judgement]]:
        """Each step after `start` that changed its words. If they are back where they were, only the last."""
        wordings = self._timelines.wordings(Place(subject.table, subject.column))
        kept = [each for each, later in pairwise(wordings) if later.step > start] + wordings[-1:]
        if not kept[1:]:
            return
        versions = [self.log.version(step, number, text) for number, (step, text) in enumerate(kept, 1)]
        if kept[2:] and classify_description(kept[0].text, kept[-1].text, self._config.drift).label == "COSMETIC":
            verdict = Classification("COSMETIC", (f"it was edited, and put back in {versions[-1].label}",))
            yield kept[-1].step, Judgement(verdict, versions[0], versions[-1], versions[-1])
            return
        for (old, new), (before, after) in zip(pairwise(kept), pairwise(versions), strict=True):
            verdict = classify_description(old.text, new.text, self._config.drift)
            yield new.step, Judgement(verdict, before, after, after)

    def _of_commit(
        self,
        step: int,
        sql: CommitSql,
        subjects: Collection[Described],
        words: dict[Described, Judgement],
        restated: dict[Described, tuple[Statement, Statement]],
    ) -> Iterator[DescriptionEdit]:
        commit = self.log.version(step)
        redefined = list(redefined_metrics(restated, sql.changes, commit, self.project.dialect))
        yield from redefined
        done = {each for edit in redefined for each in edit.subjects}
        for each in (each for each in subjects if each not in done):
            said = words.get(each)
            found = sql.beneath(each, rewording_of(said, self._config.drift))
            # A metric's own edit that is no redefinition was undone later.
            is_undone = found.edit and is_semantic_name(found.edit.place.table)
            if edit := weighed(each, said, SqlEvidence() if is_undone else found, commit):
                yield edit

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
        unread = {s.path for s in subjects if s.path and self._timelines.is_unread(s.path, self._baseline(s.name))}
        for path in sorted(unread):
            reason = "It could not be read at the baseline, so an edit that came with its repair cannot be seen."
            yield Gap(path, reason, "Read its definitions, then accept the present with `downwind drift --ack`.")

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


def _latest(edits: Sequence[DescriptionEdit]) -> Iterator[DescriptionEdit]:
    """Of the edits to one definition's words, the last of the gravest. So it never has two findings."""
    yield from (edit for edit in edits if edit.is_stale)
    histories: dict[Described, list[DescriptionEdit]] = {}
    for edit in (edit for edit in edits if not edit.is_stale):
        for subject in edit.subjects:
            histories.setdefault(subject, []).append(edit)
    last = {
        subject: min(reversed(own), key=lambda edit: (VERDICTS.index(edit.verdict.label), not edit.is_correction))
        for subject, own in histories.items()
    }
    for edit in (edit for edit in edits if not edit.is_stale):
        if subjects := tuple(subject for subject in edit.subjects if last[subject] is edit):
            moves = (
                each.cause for each in histories[subjects[0]] if each.verdict.label == "BREAKING" and each is not edit
            )
            yield replace(edit, subjects=subjects, earlier=tuple(filter(None, moves)))
