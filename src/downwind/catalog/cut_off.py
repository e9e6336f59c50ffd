"""Where a pulled copy lacks edges that its source has, so that a walk which gets there reports a gap."""

from collections.abc import Collection, Mapping

from downwind.catalog.protocol import Catalog, Proposal
from downwind.catalog.records import read_records, record_proposal

_KIND, _KEY = "pull", "copy"


def copy_record(missing: Mapping[str, Collection[str]]) -> Proposal:
    """Marks a catalog as a copy. `missing` holds, for a URN, the relationships into it that were not all copied."""
    return record_proposal(_KIND, _KEY, {"cut_off": {urn: sorted(names) for urn, names in missing.items()}})


def is_copy(catalog: Catalog) -> bool:
    return bool(read_records(catalog, _KIND, [_KEY])[_KEY].value)


def cut_off(catalog: Catalog, urns: Collection[str], relationships: Collection[str]) -> frozenset[str]:
    missing = read_records(catalog, _KIND, [_KEY])[_KEY].value.get("cut_off", {})
    return frozenset(urn for urn in urns if any(name in relationships for name in missing.get(urn, ())))
