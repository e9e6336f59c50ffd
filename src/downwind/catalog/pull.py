"""Copies a catalog, or some of its entities, into an embedded one, with every version that is kept.

`catalog pull` copies assets, definitions, incidents, documents and downwind's records, with every version that the
server still keeps, and the owners, tags and queries that they name. Reports from the copy are byte-identical to live
ones. Use it for a fork's pull request, a laptop or a bug report.

- The file is replaced only when the copy is whole. A catalog that was not pulled is never replaced; anything loaded
  into an earlier copy is lost with it.
- `--around` takes a table name or any URN, and can be repeated. It copies everything upstream of the asset, everything
  downstream of those, and every ML model with its direct inputs. Their assertions and contracts come along. A glossary
  term stands for the assets that carry it.
- A walk that reaches the edge of a partial copy reports a gap. `freshness` and `drift` see only the tables and
  definitions that were copied. A structured property is found only on the copied assets.
- Where DataHub keeps a series over time, as it does for profiles, only the latest entry is copied.
- Secrets, tokens, policies and password hashes are not copied. Names, e-mail addresses, SQL and the sample values of
  profiles are, so read `downwind catalog export` before you share a copy.
"""

import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from downwind.catalog.cut_off import copy_record, is_copy
from downwind.catalog.embedded import EmbeddedCatalog
from downwind.catalog.embedded.file import explained
from downwind.catalog.history import read_histories
from downwind.catalog.protocol import Aspect, Catalog
from downwind.catalog.relationships import RELATIONSHIPS
from downwind.errors import CatalogError
from downwind.support.batches import batches
from downwind.support.progress import progress
from downwind.support.urns import endpoint_by_name, is_urn, type_of

_BATCH = 200
_RECORDS = "urn:li:platformResource:downwind-"
_EDGES = sorted({relationship.name for relationship in RELATIONSHIPS if relationship.name})

# The types that data flows through, and that are in a partial copy only if they were asked for.
_ASSETS = frozenset(
    {"chart", "dashboard", "dataJob", "dataProcessInstance", "dataset"}
    | {"mlFeature", "mlFeatureTable", "mlModel", "mlModelGroup", "mlPrimaryKey"}
    | {"api", "application", "metric", "repository"}
)
# Those that come with any entity that names them. No other type is copied, so no secret, token or policy is.
_CONTEXT = frozenset(
    {"assertion", "container", "corpGroup", "corpuser", "dataFlow", "domain", "glossaryNode", "glossaryTerm"}
    | {"mlModelDeployment", "query", "structuredProperty", "tag", "versionSet"}
)
# Those that come with any entity that they name.
_ATTACHED = frozenset({"assertion", "dataContract", "document", "incident"})
# Listed for a whole copy, as nothing need lead to them.
_LISTED = _ASSETS | _ATTACHED | {"glossaryTerm", "schemaField", "structuredProperty"}
# A user's other aspects include a password hash.
_ONLY = {"corpuser": ("corpUserInfo", "corpUserEditableInfo", "status")}


def pull(source: Catalog, destination: Path, entities: Collection[str] | None = None) -> None:
    """Copy everything, or these entities and their context. The file is replaced only once the copy is whole."""
    _check_replaceable(destination)
    records = [urn for urn in source.search("platformResource") if urn.startswith(_RECORDS)]
    listed = (urn for entity_type in sorted(_LISTED) for urn in source.search(entity_type))
    wanted = {*records, *(listed if entities is None else entities)}
    with explained(destination):
        destination.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".pull-", dir=destination.parent) as folder:
            with closing(EmbeddedCatalog(Path(folder, "catalog.db"), create=True)) as copy:
                _Copier(source, copy, whole=entities is None).copy(wanted)
            Path(folder, "catalog.db").replace(destination)


def _check_replaceable(destination: Path) -> None:
    with explained(destination):
        if not destination.exists() or not destination.stat().st_size:
            return
    with closing(EmbeddedCatalog(destination)) as existing:
        if not is_copy(existing):
            message = f"{destination} is a catalog that was not pulled, and was left untouched."
            raise CatalogError(message, "Give --catalog a new path, or delete that file.")


class _Copier:
    def __init__(self, source: Catalog, copy: EmbeddedCatalog, whole: bool) -> None:
        self._source, self._copy = source, copy
        self._followed = _CONTEXT | _ASSETS if whole else _CONTEXT
        self._attached = _LISTED if whole else _ATTACHED
        # GraphQL gives an incident as null, which costs its asset a request. A whole copy has listed them already.
        self._edges = [name for name in _EDGES if not (whole and name == "IncidentOn")]
        self._left_out: dict[str, set[tuple[str, str]]] = defaultdict(set)  # by source: (target, relationship)
        self._missing: dict[str, set[str]] = defaultdict(set)

    def copy(self, wanted: set[str]) -> None:
        done: set[str] = set()
        while wave := sorted(wanted - done):
            done.update(wave)
            with progress("Pulling", len(wave)) as advance:
                for batch in batches(wave, _BATCH):
                    wanted |= self._copy_batch(batch) | self._sources_into(batch)
                    advance(len(batch))
        for source in self._left_out.keys() - done:
            for target, relationship in self._left_out[source]:
                self._missing[target].add(relationship)
        self._copy.write([copy_record(self._missing)])

    def _copy_batch(self, urns: list[str]) -> set[str]:
        """Returns the entities to copy because these name them."""
        current = self._source.read([urn for urn in urns if type_of(urn) not in _ONLY])
        for entity_type, aspects in _ONLY.items():
            current |= self._source.read([urn for urn in urns if type_of(urn) == entity_type], aspects)
        self._copy.restore(list(self._versions(current)))
        named = (urn for held in current.values() for aspect in held.values() for urn in _urns_in(aspect.value))
        followed = {urn for urn in named if type_of(urn) in self._followed}
        return followed | set(map(endpoint_by_name, followed))

    def _versions(self, current: dict[str, dict[str, Aspect]]) -> Iterator[tuple[str, str, Aspect]]:
        edited = defaultdict(list)
        for urn, held in current.items():
            for name, aspect in held.items():
                if aspect.version is None:  # its history is unknown, and must not look complete in the copy
                    yield urn, name, replace(aspect, version=2)
                elif aspect.version == 1:
                    yield urn, name, aspect
                else:
                    edited[name].append(urn)
        for name, urns in edited.items():
            for urn, history in read_histories(self._source, urns, name).items():
                yield from ((urn, name, version) for version in history.versions)

    def _sources_into(self, urns: list[str]) -> set[str]:
        """Returns the entities to copy because they name these."""
        targets = [urn for urn in urns if type_of(urn) in _ASSETS | {"glossaryTerm"}]
        incoming = self._source.incoming(targets, self._edges)
        for urn in incoming.truncated:
            self._missing[urn].update(_EDGES)
        for source, relationship, target in incoming.edges:
            if type_of(source) not in self._attached:
                self._left_out[source].add((target, relationship))
        return {edge.source for edge in incoming.edges if type_of(edge.source) in self._attached}


def _urns_in(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _urns_in(member)
    elif isinstance(value, str) and is_urn(value):
        yield value
