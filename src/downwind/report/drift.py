"""The report of `drift`."""

from typing import Literal

from msgspec import Struct

from downwind.report.core import Impact, Report

Verdict = Literal["BREAKING", "REVIEW", "CLARIFYING", "COSMETIC"]


class TermDrift(Struct, frozen=True, kw_only=True):
    """One edited definition. `actor` and `changed_at` belong to the revision that moved the meaning."""

    urn: str
    name: str
    type: str = "glossaryTerm"
    verdict: Verdict
    reasons: tuple[str, ...] = ()
    before: str
    after: str
    from_version: int
    to_version: int
    actor: str | None = None
    changed_at: str | None = None
    assets: tuple[str, ...] = ()
    impacts: tuple[Impact, ...] = ()
    alert: bool = False


class DriftReport(Report, frozen=True, kw_only=True):
    """Which definitions changed meaning, and who inherited the change."""

    check: str = "drift"
    terms: tuple[TermDrift, ...] = ()
