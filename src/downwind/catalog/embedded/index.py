"""What the catalog derives from current aspects so as to find them again: edges, names and siblings."""

import hashlib
import sqlite3
from collections.abc import Callable, Collection
from contextlib import suppress

import msgspec

from downwind.catalog import relationships
from downwind.catalog.embedded.file import transaction
from downwind.catalog.protocol import Json
from downwind.catalog.relationships import references
from downwind.errors import WriteRefusedError
from downwind.support import dotted_names, urns
from downwind.support.nested import objects, texts

HAS_PROPERTY = "property"  # in the edge index, with `key=value` as the target
_LONGEST_PROPERTY = 512
_FIRST_DIGEST = "91416d93ac2d7c67"  # of the relationships that the first format was indexed by


class _Field(msgspec.Struct):
    path: str = msgspec.field(name="fieldPath")


class _Schema(msgspec.Struct):
    fields: list[_Field]


def edges_of(urn: str, aspect: str, value: Json) -> set[tuple[str, str]]:
    """The (target, relationship) pairs to index. Refuses a reference that is no URN, as a server does."""
    if aspect == "datasetProperties":
        pairs = (f"{key}={item}" for found in objects(value, "customProperties") for key, item in found.items())
        return {(pair, HAS_PROPERTY) for pair in pairs if len(pair) <= _LONGEST_PROPERTY}

    edges, column_edges = set(), set()
    for relationship, target in references(aspect, value):
        if not isinstance(target, str) or not urns.is_urn(target):
            raise WriteRefusedError(
                f"{aspect}.{relationship.path} of {urn} holds {str(target)[:80]!r}, which is not a URN.",
                "Correct that record.",
            )
        if relationship.name and (field := urns.field_of(target)):
            column_edges.add((target, relationship.name, field.parent))
        elif relationship.name:
            edges.add((target, relationship.name))
    # Nearly all column edges repeat a table edge, and would make the index twenty times its size.
    return edges | {(target, name) for target, name, parent in column_edges if (parent, name) not in edges}


def has_any_column(names: Collection[str]) -> Callable[[bytes], bool]:
    """A test of an encoded schema, for a scan."""
    wanted, decode = {name.lower() for name in names}, msgspec.json.Decoder(_Schema).decode

    def test(encoded: bytes) -> bool:
        try:
            return any(urns.simple_path(field.path).lower() in wanted for field in decode(encoded).fields)
        except msgspec.ValidationError:
            return True  # an odd schema is for the caller to judge

    return test


def tail_of(name: str) -> str:
    """This is stored, so it keeps any quotes, as the first format did."""
    return name.rpartition(".")[2].lower()


def twins_of(urn: str, upstream_lineage: Json) -> list[str]:
    """The upstreams that are this very table: a dbt node for a warehouse table, or the reverse.

    The server pairs them on lineage alone and is sometimes wrong, so here the names must agree too.
    """
    is_dbt, name = urns.platform_of(urn) == "dbt", urns.name_of(urn)
    return [
        upstream
        for upstream in texts(upstream_lineage, "upstreams.dataset")
        if (urns.platform_of(upstream) == "dbt") != is_dbt and dotted_names.agree(name, urns.name_of(upstream))
    ]


def catch_up(db: sqlite3.Connection) -> None:
    """Index what was stored by a release with other relationships. A spare edge does no harm, so none goes."""
    indexed = _indexed_up_to(db)
    stored = """SELECT urn, name, value FROM aspects
        JOIN (SELECT id, max(version) FROM aspects WHERE id > ? GROUP BY urn, name) USING (id)"""
    if indexed is None or not db.execute("SELECT 1 FROM aspects WHERE id > ?", (indexed,)).fetchone():
        return
    edges = []
    for urn, name, value in db.execute(stored, (indexed,)):
        with suppress(WriteRefusedError):
            edges += [(*edge, urn, name) for edge in edges_of(urn, name, msgspec.json.decode(value))]
    insert = "INSERT OR IGNORE INTO edges VALUES (?, ?, ?, ?)"
    try:
        with transaction(db):
            db.executemany(insert, edges)
            note_indexed(db)
    except sqlite3.OperationalError:  # the file is read-only, so this run gets an index of its own
        db.execute("CREATE TEMP TABLE edges AS SELECT * FROM main.edges")
        db.execute("CREATE INDEX temp.edges_by_target ON edges (target)")
        db.executemany(insert, edges)


def note_indexed(db: sqlite3.Connection) -> None:
    """Note that all which is stored is indexed by this release's relationships."""
    if _digest() != _FIRST_DIGEST:
        db.execute("CREATE TABLE IF NOT EXISTS indexed (relationships TEXT PRIMARY KEY, up_to INTEGER NOT NULL)")
        db.execute("INSERT OR REPLACE INTO indexed SELECT ?, coalesce(max(id), 0) FROM aspects", (_digest(),))


def _indexed_up_to(db: sqlite3.Connection) -> int | None:
    """The id of the last aspect that these relationships have seen. None if they are those that every release has."""
    if _digest() == _FIRST_DIGEST:
        return None
    with suppress(sqlite3.OperationalError):  # no later release has opened the file
        for (up_to,) in db.execute("SELECT up_to FROM indexed WHERE relationships = ?", (_digest(),)):
            return int(up_to)
    return 0


def _digest() -> str:
    named = sorted((row.aspect, row.path, row.name) for row in relationships.RELATIONSHIPS if row.name)
    return hashlib.sha256(repr(named).encode()).hexdigest()[:16]
