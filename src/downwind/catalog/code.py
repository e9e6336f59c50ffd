"""The stored form of the ML code that `catalog load --code` read. A field may be added, and none may be renamed."""

from typing import Literal

from msgspec import Struct, field


class StoredSite(Struct, frozen=True):
    path: str
    line: int


class StoredRead(Struct, frozen=True, omit_defaults=True):
    role: Literal["training", "serving"]
    site: StoredSite
    table: str | None = None
    query: str | None = None
    dialect: str | None = None
    columns: tuple[str, ...] | None = None
    excluded: tuple[str, ...] = ()
    named: dict[str, StoredSite] = field(default_factory=dict)
    takes_new: bool = False
    places: tuple[tuple[int | None, int | None], ...] = ()
    needs_column_order: bool = False
    needs_row_order: bool = False
    renames_all: bool = False


class StoredRowFilter(Struct, frozen=True):
    column: str
    only_if_null: bool = False


class StoredUse(Struct, frozen=True):
    by: str
    site: StoredSite


class StoredModel(Struct, frozen=True, omit_defaults=True):
    name: str
    site: StoredSite
    fits: bool = True
    registered: bool = False
    files: tuple[str, ...] = ()
    node: str | None = None
    reads: tuple[StoredRead, ...] = ()
    label: str | None = None
    outputs: dict[str, StoredSite] = field(default_factory=dict)
    unnamed: tuple[StoredSite, ...] = ()
    digest: str = ""
    mentions: dict[str, StoredSite] = field(default_factory=dict)
    is_partial: bool = False
    scoring_digest: str = ""
    artifacts: tuple[str, ...] = ()
    elsewhere: tuple[StoredSite, ...] = ()
    scored_at: tuple[StoredSite, ...] = ()
    uses: tuple[StoredUse, ...] = ()
    owners: tuple[str, ...] = ()
    paths: tuple[StoredRead, ...] = ()
    filters: tuple[StoredRowFilter, ...] = ()


class StoredUnread(Struct, frozen=True, omit_defaults=True):
    path: str
    reason: str
    mentions: dict[str, StoredSite] | None = None
    hint: str = ""
    files: tuple[str, ...] = ()


class StoredCode(Struct, frozen=True):
    models: tuple[StoredModel, ...] = ()
    unread: tuple[StoredUnread, ...] = ()
