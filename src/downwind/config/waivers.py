"""`[[waivers]]`."""

from datetime import date
from typing import Literal

from downwind.config.section import Section


class WaiverSettings(Section, frozen=True, kw_only=True):
    """`finding` is a finding's id, or its subject, in which `*` stands for anything."""

    finding: str
    reason: str
    expires: date | None = None
    check: Literal["review", "freshness", "drift"] | None = None

    def __post_init__(self) -> None:
        if not self.reason.strip():
            raise ValueError("A waiver needs a reason")
