"""`[drift]`."""

from downwind.config.section import Section


class DriftSettings(Section, frozen=True, kw_only=True):
    synonyms: tuple[tuple[str, ...], ...] = ()
