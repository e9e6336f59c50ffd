"""`[[waivers]]`, `[comment]` and `[narration]`."""

from datetime import date

from downwind.config.section import Section


class WaiverSettings(Section, frozen=True, kw_only=True):
    finding: str
    reason: str
    expires: date | None = None


class CommentSettings(Section, frozen=True, kw_only=True):
    mentions: dict[str, str] = {}


class NarrationSettings(Section, frozen=True, kw_only=True):
    enabled: bool = False
    model: str | None = None
    url: str | None = None
