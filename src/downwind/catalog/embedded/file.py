"""The catalog's file: its format, and opening it without harming a file that is something else.

The file is a SQLite database whose `application_id` is `DWND`. Its format is in SQLite's `user_version`, and is now 1.
A file that is not downwind's, or that has a newer format, is refused and left untouched. The tests open
`tests/catalog/format-1.db` to show that this format still works.

- `aspects`: Each version of each aspect, as JSON, with its actor and time. A timeseries event's version is its time.
- `entities`: Each entity's type, the last part of its name, and whether it is soft-deleted.
- `edges`: For each current aspect, the URNs that it points at, and a dataset's custom properties.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from downwind.errors import CatalogError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"DWND")
_SQLITE_MAGIC = b"SQLite format 3\0"
_LOCK_WAIT_SECONDS = 120

_SCHEMA = (
    # The highest version is the current one. For a timeseries aspect, the version is the event's time.
    """CREATE TABLE IF NOT EXISTS aspects (
        id INTEGER PRIMARY KEY AUTOINCREMENT, urn TEXT NOT NULL, name TEXT NOT NULL, version INTEGER NOT NULL,
        actor TEXT, time INTEGER, value BLOB NOT NULL, UNIQUE (urn, name, version))""",
    # The two below are derived from the current aspects. `tail` is the last dotted part of the name.
    """CREATE TABLE IF NOT EXISTS entities (
        urn TEXT PRIMARY KEY, type TEXT NOT NULL, tail TEXT NOT NULL, removed INTEGER NOT NULL DEFAULT 0
    ) WITHOUT ROWID""",
    "CREATE INDEX IF NOT EXISTS entities_by_name ON entities (type, tail, removed)",
    """CREATE TABLE IF NOT EXISTS edges (
        target TEXT, relationship TEXT, source TEXT, aspect TEXT, PRIMARY KEY (target, relationship, source, aspect)
    ) WITHOUT ROWID""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)

_FIXES = {
    "SQLITE_BUSY": "Another process is writing to it. Try again when that has finished.",
    "SQLITE_FULL": "Free some disk space and run the command again. Nothing was changed.",
    "SQLITE_IOERR": "Check the disk and its free space, and run the command again. Nothing was changed.",
    "SQLITE_READONLY": "Check the permissions of the file and its folder.",
    "SQLITE_CANTOPEN": "Check the permissions of the file and its folder.",
}
_REBUILD = "Restore it from a copy, or load its sources into a new file."


def connect(path: Path, *, create: bool) -> sqlite3.Connection:
    with explained(path):
        is_new = not path.exists() or path.stat().st_size == 0
        if is_new and not create:
            raise CatalogError(
                f"There is no catalog at {path}.",
                "Create one with `downwind catalog load`, or point --catalog at a DataHub server.",
            )
        if not is_new:
            _check_header(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        db = sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        db.execute("PRAGMA cache_size = -131072")  # at most 128 MiB, used as needed
        # Asked of SQLite, as it may just have undone a creation that was killed half-way.
        if db.execute("PRAGMA user_version").fetchone() == (0,):
            with transaction(db):
                for statement in _SCHEMA:
                    db.execute(statement)
        return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.commit()
    except BaseException:
        db.rollback()
        raise


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Reword what SQLite and the file system raise."""
    try:
        yield
    except sqlite3.Error as error:
        code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        raise CatalogError(f"Cannot use the catalog {path}: {error}.", _FIXES.get(code, _REBUILD)) from error
    except OSError as error:
        raise CatalogError(f"Cannot use the catalog {path}: {error.strerror}.", "Check the path.") from error


def _check_header(path: Path) -> None:
    """Read as plain bytes, because SQLite may write to any database that it opens."""
    with path.open("rb") as file:
        header = file.read(72)
    if not header.startswith(_SQLITE_MAGIC) or int.from_bytes(header[68:72]) != _APPLICATION_ID:
        raise CatalogError(
            f"{path} is not a downwind catalog, and was left untouched.",
            "Give --catalog another path. To read a metadata file, use `downwind catalog load FILE`.",
        )
    if (version := int.from_bytes(header[60:64])) > FORMAT_VERSION:
        raise CatalogError(
            f"{path} has format {version}, and this downwind reads up to {FORMAT_VERSION}. It was left untouched.",
            "Upgrade downwind.",
        )
