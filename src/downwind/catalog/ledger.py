"""The record of what one check has written. It is saved before the writes, so that none is ever forgotten.

It is a stored format: fields are only ever added, and `format` rises when an older release could misread it.

A finding's key is `downwind-<check>-<digest of its origin and id>`. The origin is the pull request or branch of a
review, and empty otherwise. The incident is `urn:li:incident:<key>` and the document `urn:li:document:<key>`.

The ledger lists what downwind has written, so that it can be taken back. It is one JSON record for each check, in the
`platformResource` of type `downwind-writeback` whose primary key is the check's name. It is read by URN, so index lag
cannot affect it, and stored before the writes it describes.

- `format`: 1. A release that meets a higher number writes nothing and asks for an upgrade.
- `open`: By key: `finding` (its id), `origin`, `scope`, `subject`, `severity`, `models`, for freshness `since` (the
  `--as-of` time of its first sighting), a `digest` of what counts as a change, and optionally `title`, `first_seen` and
  `last_seen`.
- `past`: Optional. By key, findings that are over: the last `entry`, when it `ended`, the `message`, and `by_hand`
  until a check has seen that the cause is gone.
- `ending`: By key, findings still to be taken back: `subject`, and the `stage` and `message` for the incident.
- `untagging`: Models whose tag is still to be removed.

Each thing that is written carries a mark:

- The incident's `created.message`: JSON with `downwind` (1), the finding's `digest` (null once it is over), and the
  `title`, `description`, `priority` and status `message` that downwind last wrote.
- The document's custom properties: Digests: `downwind_shows` of the finding shown and of the assets that it hits
  (absent once it is over), `downwind_title` and `downwind_text` of what downwind last wrote.
- The tag's `context` on a model: `downwind`.

If a ledger is deleted, the findings that are still found are taken up again. The others must be resolved by hand.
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
