"""The report of `drift`."""

from typing import Literal

from msgspec import Struct

from downwind.report.core import Impact, Report

Verdict = Literal["BREAKING", "REVIEW", "CLARIFYING", "COSMETIC"]

VERDICTS: tuple[Verdict, ...] = ("BREAKING", "REVIEW", "CLARIFYING", "COSMETIC")  # the gravest first


class TermDrift(Struct, frozen=True, kw_only=True):
    """One edited definition, from its baseline to the present.

    `changed_in` is the version that moved the meaning; `actor` and `changed_at` belong to it.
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


class DriftReport(Report, frozen=True, kw_only=True):
    """Which definitions changed meaning, and who inherited the change."""

    check: str = "drift"
    terms: tuple[TermDrift, ...] = ()
