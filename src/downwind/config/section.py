"""The base of every table in `downwind.toml`."""

from msgspec import Struct


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A subclass checks its values in `__post_init__`, raising ValueError with the cause and the fix."""
