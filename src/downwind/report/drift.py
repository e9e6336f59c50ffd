"""The parts of the report of `drift`."""

from typing import Literal

from msgspec import Struct

from downwind.report.core import Gap, Impact
from downwind.report.measure import Figures

Verdict = Literal["BREAKING", "REVIEW", "CLARIFYING", "COSMETIC"]

VERDICTS: tuple[Verdict, ...] = ("BREAKING", "REVIEW", "CLARIFYING", "COSMETIC")  # the gravest first
SqlState = Literal["changed", "same", "unknown"]
UNCOMMITTED = "uncommitted"  # in place of a commit


class TermDrift(Struct, frozen=True, kw_only=True):
    """One edited definition, from its baseline to the present.

    `changed_in` is the version that moved the meaning; `actor` and `changed_at` belong to it. Where the history is
    git's, so does `commit`, which may be `uncommitted`. `sql` says what the SQL beneath it did with it, and `also`
    names the other descriptions or metrics that the same edit or commit reaches. `finding` is the id of its finding.

    `type` is a glossary term, structured property or data contract, or a `description` or `metric` of dbt's. With git's
    history, versions count from the baseline. `assets` are the URNs that carry it, and `impacts` what it reaches. It is
    an `alert` if its meaning moved and, unless it is dbt's, a model, dashboard or chart uses it.
    """

    urn: str
    name: str
    type: str = "glossaryTerm"
    verdict: Verdict
    reasons: tuple[str, ...] = ()
    before: str
    after: str
    from_version: int
    to_version: int
    changed_in: int | None = None
    actor: str | None = None
    changed_at: str | None = None
    assets: tuple[str, ...] = ()
    impacts: tuple[Impact, ...] = ()
    alert: bool = False
    commit: str | None = None
    sql: SqlState = "unknown"
    sql_before: str | None = None
    sql_after: str | None = None
    also: tuple[str, ...] = ()
    finding: str | None = None


class Document(Struct, frozen=True):
    """A document of the catalog, and the date on which it was written."""

    urn: str
    title: str
    written: str


class Reconciliation(Struct, frozen=True, kw_only=True):
    """One term's figures under both of its meanings, and the documents that were written under the old one."""

    schema_version: int = 1
    urn: str
    name: str
    changed_at: str | None = None
    old_formula: str | None = None
    new_formula: str | None = None
    table: str | None = None
    time_column: str | None = None
    figures: tuple[Figures, ...] = ()
    documents: tuple[Document, ...] = ()
    gaps: tuple[Gap, ...] = ()
