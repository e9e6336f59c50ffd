"""The record of what one check has written. It is saved before the writes, so that none is ever forgotten.

It is a stored format: fields are only ever added, and `format` rises when an older release could misread it.
"""

import msgspec
from msgspec import Struct

from downwind.catalog import Catalog, Proposal
from downwind.catalog.records import read_records, record_proposal, record_urn
from downwind.errors import CatalogError
from downwind.report import Severity

FORMAT = 1
_KIND = "writeback"


class LedgerEntry(Struct, frozen=True, kw_only=True):
    """An open finding. `digest` changes when it changes in a way that matters, and `models` need the tag.

    `first_seen` and `last_seen` are times of runs, in UTC. An earlier release kept neither, nor the `title`.
    """

    finding: str
    origin: str
    scope: str
    subject: str
    severity: Severity
    digest: str
    models: tuple[str, ...]
    since: str = ""
    title: str = ""
    first_seen: str = ""
    last_seen: str = ""


class PastEntry(Struct, frozen=True, kw_only=True):
    """A finding that is over. If it ended `by_hand`, no check has yet seen that its cause is gone."""

    entry: LedgerEntry
    ended: str
    message: str = ""
    by_hand: bool = False


class Ending(Struct, frozen=True, kw_only=True):
    """A finding that is over, with the stage and message for its incident. With no stage, a person resolved that."""

    subject: str
    stage: str | None = None
    message: str = ""


class Ledger(Struct, frozen=True, kw_only=True):
    """Findings are by key. `ending` and `untagging` are the clean-up that is still to be done."""

    format: int = FORMAT
    open: dict[str, LedgerEntry] = {}
    ending: dict[str, Ending] = {}
    untagging: tuple[str, ...] = ()
    past: dict[str, PastEntry] = {}


def read_ledger(catalog: Catalog, check: str) -> tuple[Ledger, int | None]:
    """The ledger, and the version to pass to `ledger_proposal`."""
    record, urn = read_records(catalog, _KIND, [check])[check], record_urn(_KIND, check)
    if isinstance(stored_format := record.value.get("format"), int) and stored_format > FORMAT:
        raise CatalogError(f"A newer downwind wrote the record {urn}.", "Upgrade downwind.")
    try:
        return msgspec.convert(record.value, Ledger), record.version
    except msgspec.ValidationError as error:
        raise CatalogError(f"The record {urn} is damaged: {error}.", "Delete that entity from the catalog.") from error


def ledger_proposal(check: str, ledger: Ledger, version: int | None) -> Proposal:
    return record_proposal(_KIND, check, msgspec.to_builtins(ledger), version)
