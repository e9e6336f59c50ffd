"""Lets a person accept a finding, with a reason. It stays in the report and no longer fails the run."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from downwind.config import CONFIG_NAME, Config
from downwind.report import Finding, Waiver
from downwind.support.patterns import fits


class Acceptance(NamedTuple):
    """A waiver before it is matched. `name` is how a note refers to it."""

    name: str
    covers: Callable[[Finding], bool]
    reason: str
    source: str
    expires: date | None = None


def configured(config: Config, check: str) -> list[Acceptance]:
    return [
        Acceptance(waiver.finding, matching(waiver.finding), waiver.reason, CONFIG_NAME, waiver.expires)
        for waiver in config.waivers
        if waiver.check in (None, check) and check != "impact"
    ]


def matching(pattern: str) -> Callable[[Finding], bool]:
    return lambda finding: finding.id == pattern or fits(finding.subject, pattern)


def waive(findings: Iterable[Finding], offered: Sequence[Acceptance], today: date) -> tuple[list[Finding], list[str]]:
    """The findings with their waivers, and a note on each waiver that did nothing."""
    result, notes = list(findings), []
    for acceptance in offered:
        covered = [at for at, finding in enumerate(result) if acceptance.covers(finding)]
        label = f"The waiver for {acceptance.name} in {acceptance.source}"
        if acceptance.expires and acceptance.expires < today:
            notes.append(f"{label} expired on {acceptance.expires}.")
        elif not covered:
            notes.append(f"{label} matches no finding.")
        else:
            expires = acceptance.expires.isoformat() if acceptance.expires else None
            waiver = Waiver(reason=acceptance.reason, source=acceptance.source, expires=expires)
            for at in covered:
                result[at] = replace(result[at], waiver=result[at].waiver or waiver)
    return result, notes
