"""Edits to dbt's descriptions and metrics, whether their history is in git or in a catalog, and their findings."""

import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from downwind.checks.drift.definitions import DefinitionVersion, time_of
from downwind.checks.drift.evidence import Rewording, SqlEvidence, weigh
from downwind.checks.drift.judgement import Judgement
from downwind.config.settings import DriftSettings
from downwind.lineage import Position
from downwind.meaning import Classification
from downwind.pipeline import Cause
from downwind.report import Gap, Impact, Location, rank
from downwind.report.drift import VERDICTS, TermDrift
from downwind.sql.results import Shift
from downwind.support.words import listing

METRIC, DESCRIPTION = "metric", "description"


@dataclass(frozen=True)
class Described:
    """A model, column or metric. `name` is `orders`, `orders.total` or `metric:revenue`."""

    urn: str
    name: str
    table: str
    column: str | None
    text: str
    path: str | None = None

    @property
    def is_metric(self) -> bool:
        return self.table.startswith("metric:")

    @property
    def aliases(self) -> set[str]:
        return {self.urn.casefold(), self.name.casefold(), self.name.casefold().removeprefix("metric:")}


@dataclass(frozen=True)
class DescriptionEdit:
    """One edit, and all the `subjects` that it reaches. `cause` made it, if that is known.

    A metric that is itself redefined has both its definitions in `restated`. `others` are the edits that the same
    commit made besides, whose subjects are among these. `earlier` are the commits that moved the meaning before.
    """

    subjects: tuple[Described, ...]
    verdict: Classification
    words: Judgement | None
    sql: SqlEvidence
    cause: DefinitionVersion | None
    restated: tuple[str, str] | None = None
    others: tuple["DescriptionEdit", ...] = ()
    earlier: tuple[DefinitionVersion, ...] = ()

    @property
    def is_correction(self) -> bool:
        """The words say something else, and no values moved with them."""
        return self.sql.state != "changed" and self.words is not None and self.words.verdict.label == "BREAKING"

    @property
    def is_stale(self) -> bool:
        return self.sql.state == "changed" and self.verdict.label == "REVIEW"

    @property
    def sides(self) -> tuple[str, str]:
        if self.restated:
            return self.restated
        if self.words and not self.is_stale:
            return self.words.baseline.content["definition"], self.words.present.content["definition"]
        return self.subjects[0].text, self.subjects[0].text


@dataclass
class Descriptions:
    """What one source of history found. `settled` are the scopes in which an earlier finding is over unless found."""

    subjects: Sequence[Described] = ()
    edits: Sequence[DescriptionEdit] = ()
    settled: Collection[str] = ()
    gaps: list[Gap] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def chosen(subjects: Iterable[Described], names: Sequence[str]) -> list[Described]:
    wanted = {name.strip().casefold() for name in names}
    return [each for each in subjects if not wanted or wanted & each.aliases]


def rewording_of(words: Judgement | None, vocabulary: DriftSettings) -> Rewording | None:
    """None unless the words changed in substance."""
    if not (words and words.verdict.is_substance):
        return None
    return Rewording.of(words.baseline.content["definition"], words.present.content["definition"], vocabulary)


def weighed(
    subject: Described, words: Judgement | None, sql: SqlEvidence, sql_cause: DefinitionVersion | None
) -> DescriptionEdit | None:
    if words and not words.present.content["definition"]:
        return None  # words that are taken away say nothing else
    if not (verdict := weigh(words.verdict if words else None, sql, subject.text)):
        return None
    edit = DescriptionEdit((subject,), verdict, words, sql, words.cause if words else None)
    return replace(edit, cause=sql_cause) if edit.is_stale else edit


def gathered(edits: Iterable[DescriptionEdit]) -> list[DescriptionEdit]:
    """One for each commit and kind of verdict. Where commits are not known, one for each edit of words or of SQL.

    A doc block may describe many columns. If values moved beneath one of them, it was not merely reworded.
    """
    ordered = sorted(edits, key=_nearness)
    alerts = {(edit.sides, edit.cause and edit.cause.time) for edit in ordered if edit.verdict.label == "BREAKING"}
    groups: dict[object, list[DescriptionEdit]] = {}
    for edit in ordered:
        wording = edit.sides, edit.cause and edit.cause.time
        if edit.verdict.label == "BREAKING" or edit.is_stale or wording not in alerts:
            what = (edit.cause and edit.cause.commit) or (edit.sql.edit if edit.is_stale else wording)
            groups.setdefault((what, edit.verdict.label, edit.is_stale, edit.is_correction), []).append(edit)

    def as_one(alike: list[DescriptionEdit]) -> DescriptionEdit:
        subjects = dict.fromkeys(subject for each in alike for subject in each.subjects)
        return replace(alike[0], subjects=tuple(subjects), others=tuple(alike[1:]))

    return sorted(map(as_one, groups.values()), key=lambda e: (VERDICTS.index(e.verdict.label), e.subjects[0].name))


def _nearness(edit: DescriptionEdit) -> tuple[object, ...]:
    """The first stands for its commit, and so gives a finding its id: nothing here may change with later commits.

    Among words that were left behind, a column goes before rows, and the shortest new SQL first, as a constant is.
    Among alerts, the surest SQL goes first, and then the surest words.
    """
    first, sql = edit.subjects[0], edit.sql.edit
    if edit.restated:  # which come with the nearest first
        return ()
    if not sql:
        return (), first.name
    is_loose, is_upstream = sql.shift == Shift.REREADS, sql.place.table != first.table
    if edit.is_stale:
        return (is_loose, not sql.place.column, len(sql.after or ""), is_upstream), first.name
    return (is_loose, is_upstream, VERDICTS.index(edit.words.verdict.label) if edit.words else 0), first.name


def term_of(edit: DescriptionEdit, starts: Sequence[Position]) -> TermDrift:
    first, cause, words = edit.subjects[0], edit.cause, edit.words
    sql_before, sql_after = edit.sql.sides
    return TermDrift(
        urn=first.urn,
        name=first.name,
        type=METRIC if first.is_metric else DESCRIPTION,
        verdict=edit.verdict.label,
        reasons=edit.verdict.reasons,
        before=edit.sides[0],
        after=edit.sides[1],
        from_version=(words and words.baseline.version) or 1,
        to_version=(words and words.present.version) or 1,
        changed_in=words.cause.version if words and cause is words.cause else None,
        actor=cause.actor if cause else None,
        changed_at=time_of(cause.time) if cause else None,
        commit=cause.commit if cause else None,
        assets=tuple(sorted({start.asset.urn for start in starts})),
        sql=edit.sql.state,
        sql_before=sql_before,
        sql_after=sql_after,
        also=tuple(subject.name for subject in edit.subjects[1:]),
    )


def cause_of(edit: DescriptionEdit, term: TermDrift, starts: Sequence[Position]) -> Cause:
    first = edit.subjects[0]
    what = f"The metric {first.name.removeprefix('metric:')}" if first.is_metric else first.name
    cause = Cause(
        rule="definition-changed",
        scope=term.urn,
        identity=[edit.cause.commit or str(edit.cause.version) if edit.cause else ""],
        subject=term.name,
        title=f"{what} changed meaning",
        location=Location(first.path) if first.path else None,
        before=term.before,
        after=term.after,
        starts=starts,
        incident_type="Definition drift",
        including={start.asset for start in starts},
        meaning_changed=True,
        evidence=edit,
    )
    if not edit.is_correction:
        return cause
    return replace(
        cause,
        rule="description-corrected",
        title=f"The description of {first.name} says something else",
        explanation="No values were seen to move with it: the words were corrected, or the code has yet to follow.",
        advice=["Check that the words and the SQL agree.", ack_advice(term.name)],
        meaning_changed=False,
        at_most="low",
    )


def ack_advice(name: str) -> str:
    return f"If the change is meant, accept it with: downwind drift --ack {shlex.quote(name)}"


def ranked(edit: DescriptionEdit, starts: Sequence[Position], impacts: Sequence[Impact]) -> list[Described]:
    """Its other subjects, those with the gravest and the most consumers first. `starts` are where each subject is."""
    reached: dict[tuple[str, str], list[int]] = {}
    for impact in impacts:  # which come worst first
        for origin in {(path[0].urn, (path[0].column or "").lower()) for path in impact.paths}:
            reached.setdefault(origin, []).append(rank(impact.severity))
    places = {each: (at.asset.urn, (at.column or "").lower()) for each, at in zip(edit.subjects, starts, strict=True)}
    return sorted(edit.subjects[1:], key=lambda each: reached.get(places[each], []), reverse=True)


def details_of(edit: DescriptionEdit, others: Sequence[Described]) -> Iterator[str]:
    yield from edit.verdict.reasons
    yield from (f"the meaning also moved in {version.label}" for version in edit.earlier)
    own = {subject: each for each in edit.others if each.sides != edit.sides for subject in each.subjects}
    if alike := [subject.name for subject in others if subject not in own]:
        yield f"the same edit applies to {listing(alike)}"
    reasons: dict[str, list[str]] = {}
    for subject in filter(own.__contains__, others):
        reasons.setdefault(own[subject].verdict.reasons[0], []).append(subject.name)
    yield from (f"the same commit changes {listing(names, 3)}: {reason}" for reason, names in reasons.items())
