"""The embedded catalog, as the catalog protocol sees it."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from downwind.catalog.cut_off import cut_off
from downwind.catalog.embedded.file import connect, explained, transaction
from downwind.catalog.embedded.index import HAS_PROPERTY, catch_up, has_any_column, note_indexed, tail_of
from downwind.catalog.embedded.writer import TIMESERIES, Writer
from downwind.catalog.protocol import Aspect, Edge, Incoming, Proposal, SearchField
from downwind.support.urns import name_of

# A JSON array as one parameter, so that no list is too long for a statement.
_ANY = "IN (SELECT value FROM json_each(?))"
_LIVE = "SELECT urn FROM entities WHERE type = ? AND NOT removed"


class EmbeddedCatalog:
    """With `create`, a missing file is made; it is removed again on `close` if no write to it succeeded."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self._path = path
        self._provisional = [place for place in (path, *path.parents) if not place.exists()]
        self._db = connect(path, create=create)
        with explained(path):
            catch_up(self._db)

    @property
    def location(self) -> str:
        return str(self._path)

    def read(self, urns: Collection[str], aspects: Collection[str] | None = None) -> dict[str, dict[str, Aspect]]:
        # The `+` has SQLite test the names of the aspects it finds, not look up every name for every URN.
        wanted, arguments = ("", [urns]) if aspects is None else (f"AND +name {_ANY}", [urns, aspects])
        query = f"""SELECT urn, name, version, actor, time, value FROM aspects JOIN (
            SELECT id, max(version) FROM aspects WHERE urn {_ANY} {wanted} GROUP BY urn, name) USING (id)"""
        found: dict[str, dict[str, Aspect]] = {}
        for urn, name, *row in self._rows(query, *arguments):
            found.setdefault(urn, {})[name] = _aspect(name, *row)
        return found

    def read_versions(self, aspect: str, versions: Mapping[str, int]) -> dict[str, Aspect]:
        query = """SELECT urn, version, actor, time, aspects.value FROM json_each(?) AS wanted
            CROSS JOIN aspects ON urn = wanted.key AND name = ? AND version = wanted.value"""
        rows = self._rows(query, msgspec.json.encode(dict(versions)).decode(), aspect)
        return {urn: _aspect(aspect, *row) for urn, *row in rows}

    def incoming(self, urns: Collection[str], relationships: Collection[str]) -> Incoming:
        query = f"SELECT DISTINCT source, relationship, target FROM edges WHERE target {_ANY} AND +relationship {_ANY}"
        edges = sorted(Edge(*row) for row in self._rows(query, urns, relationships))
        return Incoming(edges, cut_off(self, urns, relationships))

    def search(self, entity_type: str, field: SearchField | None = None, values: Collection[str] = ()) -> list[str]:
        match field:
            case None:
                rows = self._rows(_LIVE, entity_type)
            case "name":
                endings = tuple(f".{value.lower()}" for value in values)
                rows = self._rows(f"{_LIVE} AND tail {_ANY}", entity_type, {tail_of(value) for value in values})
                rows = [row for row in rows if f".{name_of(row[0]).lower()}".endswith(endings)]
            case "property":
                owners = f"SELECT source FROM edges WHERE relationship = ? AND target {_ANY}"
                query = f"SELECT urn FROM entities WHERE urn IN ({owners}) AND +type = ? AND NOT removed"
                rows = self._rows(query, HAS_PROPERTY, values, entity_type)
            case "column":
                # A scan: it is asked for rarely, and an index of every column would double the time of a load.
                self._db.create_function("has_column", 1, has_any_column(values))
                schemas = "SELECT urn FROM aspects WHERE name = 'schemaMetadata' AND has_column(value)"
                rows = self._rows(f"{_LIVE} AND +urn IN ({schemas})", entity_type)
        return sorted(urn for (urn,) in rows)

    def write(self, proposals: Iterable[Proposal]) -> None:
        """All of them, or if one fails, none."""
        with self._writing() as writer:
            for proposal in proposals:
                writer.apply(proposal)

    def restore(self, versions: Iterable[tuple[str, str, Aspect]]) -> None:
        """Store (URN, aspect name, version) exactly as another catalog holds them, in one transaction."""
        with self._writing() as writer:
            for urn, name, aspect in versions:
                writer.put(urn, name, aspect)

    def every_version(self) -> Iterator[tuple[str, str, Aspect]]:
        """All that the catalog holds, each aspect from its oldest version to its newest."""
        query = "SELECT urn, name, version, actor, time, value FROM aspects ORDER BY urn, name, version"
        with explained(self._path):
            for urn, name, *row in self._db.execute(query):
                yield urn, name, _aspect(name, *row)

    def entity_counts(self) -> dict[str, int]:
        return dict(self._rows("SELECT type, count(*) FROM entities WHERE NOT removed GROUP BY type"))

    def version_count(self) -> int:
        return int(self._rows("SELECT count(*) FROM aspects")[0][0])

    def close(self) -> None:
        abandoned = self._provisional and not self.version_count()
        self._db.close()
        if abandoned:
            with suppress(OSError):  # the folder is in use after all
                self._path.unlink()
                for folder in self._provisional[1:]:
                    folder.rmdir()
        self._provisional = []

    @contextmanager
    def _writing(self) -> Iterator[Writer]:
        with explained(self._path), transaction(self._db):
            writer = Writer(self._db, now=int(time.time() * 1000))
            yield writer
            writer.finish()
            note_indexed(self._db)
        self._provisional = []

    def _rows(self, query: str, *arguments: str | Collection[str]) -> list[Any]:
        bound = [a if isinstance(a, str) else msgspec.json.encode(list(a)).decode() for a in arguments]
        with explained(self._path):
            return self._db.execute(query, bound).fetchall()


def _aspect(name: str, version: int, actor: str | None, time: int | None, value: bytes) -> Aspect:
    if name in TIMESERIES:
        return Aspect(msgspec.json.decode(value))
    return Aspect(msgspec.json.decode(value), version, actor, time)
