"""`[review]`."""

from typing import Any

from downwind.config.section import Section


class ReviewSettings(Section, frozen=True, kw_only=True):
    project: str | None = None
    dialect: str | None = None
    target: str | None = None
    vars: dict[str, Any] = {}
