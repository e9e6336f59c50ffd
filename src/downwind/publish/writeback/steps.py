"""One planned write."""

from datetime import UTC, datetime
from typing import NamedTuple

from downwind.catalog import ABSENT, Aspect, Json, Proposal

ACTOR = "urn:li:corpuser:downwind"


class WriteStep(NamedTuple):
    """`fallback` is a lesser write for a server that refuses the `proposal`. `first` prepares for it."""

    words: str
    proposal: Proposal
    fallback: Proposal | None = None
    first: Proposal | None = None


def replacing(urn: str, aspect: str, stored: Aspect | None, value: Json) -> Proposal:
    """A write that only takes effect if nobody has written since `stored` was read."""
    return Proposal(urn, aspect, value, if_version=stored.version if stored else ABSENT)


def moment(now: datetime) -> str:
    """As the ledger keeps a time, so that it sorts as text."""
    return now.astimezone(UTC).isoformat(timespec="seconds")


def stamp(now: datetime) -> Json:
    return {"time": int(now.timestamp() * 1000), "actor": ACTOR}
