"""dbt's `target`."""

import re

from msgspec import Struct

from downwind.project.templates.unknown import WORD

GUESSED_DATABASE, GUESSED_SCHEMA = "target_database", "target_schema"
PRODUCTION = re.compile(r"prod|prd|production", re.IGNORECASE)


class Target(Struct, frozen=True):
    """`is_settled` says that this is production, or the user's choice, so that no other target matters."""

    name: str
    adapter: str
    database: str | None
    schema: str
    is_settled: bool
    profile_name: str | None = None


def is_guess(name: str | None) -> bool:
    return bool(name and (GUESSED_DATABASE in name.lower() or GUESSED_SCHEMA in name.lower() or WORD.search(name)))
