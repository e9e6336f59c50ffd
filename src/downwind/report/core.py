"""The parts that the reports of all checks share."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from downwind.report.measure import PredictionEffect

Severity = Literal["low", "medium", "high", "critical"]
FailOn = Severity | Literal["never"]
Usage = Literal["trained", "inference", "unknown"]

SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high", "critical")


def rank(severity: Severity) -> int:
    return SEVERITIES.index(severity)


def worst(severities: Iterable[Severity]) -> Severity:
    return max(severities, key=rank, default=SEVERITIES[0])


class Gap(Struct, frozen=True, order=True):
    """Something that could not be checked, why not, and what would let it be."""

    subject: str
    reason: str
    hint: str


class Hop(Struct, frozen=True, kw_only=True):
    """One asset on a path, and how the cause gets to it from the asset before.

    `by` is `cause` for the first hop, `column` where column lineage or a model's known columns carry it,
    `rows` where the column decides which rows exist, `build` where the query no longer runs, `table` where
    only the tables are known to be linked, and `direct` where the asset before is no table and is used whole,
    as a feature is by a model. An inferred or declared link has `evidence`.
    """

    urn: str
    name: str
    type: str
    by: Literal["cause", "column", "rows", "build", "table", "direct"]
    column: str | None = None
    expression: str | None = None
    evidence: str | None = None
    confidence: float | None = None


class Impact(Struct, frozen=True, kw_only=True):
    """One downstream asset, counted once.

    `paths` holds the shortest few of `path_count`. `certain` is false when every path has a link that is
    only known by table, so that the asset *may* be affected. `usage` and `deployed` are for models,
    as is the `effect` that `--measure` finds. `code_owners` are those of its `owners` that `CODEOWNERS` gives.
    `type` is DataHub's, such as `dataset` or `mlModel`, and `siblings` are its other URNs. `reasons` are the clauses
    behind its `severity`. `columns` are those that are hit, and empty when the whole asset is, or they are not known.
    """

    urn: str
    siblings: tuple[str, ...] = ()
    type: str
    name: str
    platform: str | None = None
    owners: tuple[str, ...] = ()
    severity: Severity
    reasons: tuple[str, ...]
    columns: tuple[str, ...] = ()
    certain: bool = True
    paths: tuple[tuple[Hop, ...], ...] = ()
    path_count: int = 0
    usage: Usage | None = None
    deployed: bool | None = None
    deployments: tuple[str, ...] = ()
    code_owners: tuple[str, ...] = ()
    effect: PredictionEffect | None = None


class Location(Struct, frozen=True):
    """A place in the repository: a path from its root, with forward slashes."""

    file: str
    line: int | None = None


class Waiver(Struct, frozen=True, kw_only=True):
    """A person's acceptance of a finding, and where they wrote it."""

    reason: str
    source: str
    expires: str | None = None


class Finding(Struct, frozen=True, kw_only=True):
    """One cause, and all that it reaches.

    `id` stays the same from run to run while the cause does. `scope` is the entry of the report's `checked`
    under which a later run would find it again. `datasets` are the catalog's datasets at the cause.
    `title` says what happened, `explanation` who is hit and how, `advice` what to do, `owners` whom to tell.
    `narrated` is true when a language model worded `explanation` and `advice`. `incident_type` is the type of
    its incident in a catalog: one of DataHub's, or any other words. `size` says what `--measure` found.
    """

    id: str
    rule: str
    severity: Severity
    subject: str
    scope: str
    datasets: tuple[str, ...] = ()
    location: Location | None = None
    title: str
    size: str | None = None
    before: str | None = None
    after: str | None = None
    details: tuple[str, ...] = ()
    explanation: str
    narrated: bool = False
    advice: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    impacts: tuple[Impact, ...] = ()
    waiver: Waiver | None = None
    incident_type: str | None = None
