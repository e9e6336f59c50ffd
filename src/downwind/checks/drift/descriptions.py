"""Edits to dbt's descriptions and metrics, whether their history is in git or in a catalog, and their findings."""

import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

from downwind.checks.drift.definitions import DefinitionVersion, time_of
from downwind.checks.drift.evidence import SqlEvidence, weigh
from downwind.checks.drift.judgement import Judgement
from downwind.lineage import Position
from downwind.meaning import Classification
from downwind.pipeline import Cause
from downwind.report import Gap, Location
from downwind.report.drift import VERDICTS, SqlState, TermDrift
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
    def type(self) -> str:
        return METRIC if self.table.startswith("metric:") else DESCRIPTION

    @property
    def aliases(self) -> set[str]:
        return {self.urn.casefold(), self.name.casefold(), self.name.casefold().removeprefix("metric:")}


@dataclass(frozen=True)
class DescriptionEdit:
    """One edit, and all the `subjects` that it reaches. `cause` made it, if that is known.

    A metric that is itself redefined has both its definitions in `restated`.
    """

    subjects: tuple[Described, ...]
    verdict: Classification
    words: Judgement | None
    sql: SqlEvidence
    cause: DefinitionVersion | None
    restated: tuple[str, str] | None = None

    @property
    def is_correction(self) -> bool:
        """The words say something else, and the SQL is proven the same."""
        return self.sql.state == "same" and self.words is not None and self.words.verdict.label == "BREAKING"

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


def weighed(
    subject: Described, words: Judgement | None, sql: SqlEvidence, sql_cause: DefinitionVersion | None
) -> DescriptionEdit | None:
    if words and not words.present.content["definition"]:
        return None  # words that are taken away say nothing else
    if words and words.verdict.label == "REVIEW" and sql.edit and subject.type == DESCRIPTION and not subject.column:
        # A model's rows change for many reasons that its description says nothing of, so they confirm no rewording.
        unsure = Classification("REVIEW", (*words.verdict.reasons, sql.reason))
        return DescriptionEdit((subject,), unsure, words, SqlEvidence(), words.cause)
    if not (verdict := weigh(words.verdict if words else None, sql, subject.text)):
        return None
    edit = DescriptionEdit((subject,), verdict, words, sql, words.cause if words else None)
    return replace(edit, cause=sql_cause) if edit.is_stale else edit


def gathered(edits: Iterable[DescriptionEdit]) -> list[DescriptionEdit]:
    """One doc block may describe many columns, and one edit of SQL may outdate many descriptions.

    Where the SQL beneath one of those columns is not known, as in a source, that of the others speaks for it.
    """
    groups: dict[object, list[DescriptionEdit]] = {}
    for edit in sorted(edits, key=lambda edit: get_args(SqlState).index(edit.sql.state)):
        what = edit.sql.edit if edit.is_stale else (edit.sides, edit.cause and edit.cause.time)
        known = (state for state in get_args(SqlState) if edit.sql.state == "unknown" and (what, state) in groups)
        groups.setdefault((what, next(known, edit.sql.state)), []).append(edit)

    def as_one(alike: list[DescriptionEdit]) -> DescriptionEdit:
        alike.sort(key=lambda each: not (each.sql.edit and each.sql.edit.place.table == each.subjects[0].table))
        return replace(alike[0], subjects=tuple(subject for each in alike for subject in each.subjects))

    return sorted(map(as_one, groups.values()), key=lambda e: (VERDICTS.index(e.verdict.label), e.subjects[0].name))


def term_of(edit: DescriptionEdit, starts: Sequence[Position]) -> TermDrift:
    first, cause, words = edit.subjects[0], edit.cause, edit.words
    sql_before, sql_after = edit.sql.sides
    return TermDrift(
        urn=first.urn,
        name=first.name,
        type=first.type,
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
    what = f"The metric {first.name.removeprefix('metric:')}" if first.type == METRIC else first.name
    cause = Cause(
        rule="definition-changed",
        scope=term.urn,
        identity=[edit.cause.commit or str(edit.cause.version) if edit.cause else ""],
        subject=term.name,
        title=f"{what} changed meaning",
        location=Location(first.path) if first.path else None,
        before=term.before,
        after=term.after,
        details=list(_details(edit, term)),
        starts=starts,
        incident_type="Definition drift",
        including={start.asset for start in starts},
        meaning_changed=True,
        advisory=term.verdict != "BREAKING" and not edit.is_correction,
        evidence=edit,
    )
    if not edit.is_correction:
        return cause
    return replace(
        cause,
        rule="description-corrected",
        title=f"The description of {first.name} says something else, and its SQL does not",
        explanation="No change of its SQL came with it: the words were corrected, or the code has yet to follow.",
        advice=["Check that the words and the SQL agree.", ack_advice(term.name)],
        meaning_changed=False,
        at_most="low",
    )


def ack_advice(name: str) -> str:
    return f"If the change is meant, accept it with: downwind drift --ack {shlex.quote(name)}"


def _details(edit: DescriptionEdit, term: TermDrift) -> Iterator[str]:
    yield from term.reasons
    if edit.sql.state == "unknown" and not edit.restated:
        yield "this rests on the words alone: the SQL beneath is not known to have changed, or to be the same"
    if term.also:
        yield f"the same edit applies to {listing(term.also)}"
