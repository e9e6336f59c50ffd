"""Finds a table by its columns. It takes the whole set: a few names in common link nothing."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import TypeVar

from downwind.lineage.assets import Asset, Assets
from downwind.lineage.ml.readings import is_table, lowered
from downwind.lineage.names import Names
from downwind.support.nested import texts
from downwind.support.regexes import regex
from downwind.support.urns import simple_path

_FEWEST_EQUAL = 3
_FEWEST_WITHIN = 4
_EVERYWHERE = regex(r"_.*|(?:.*_)?(?:id|key|at|date|time|timestamp|name|type|status)")

T = TypeVar("T")
Wanted = frozenset[str]


def tables_with(sets: Collection[Wanted], assets: Assets, names: Names) -> dict[Wanted, list[Asset]]:
    """The tables that fit each set of columns best, from one search."""
    # Every table that fits has each of the columns, so the rarest is enough to search by.
    seen = Counter(name for wanted in sets for name in wanted)

    def commonness(name: str) -> tuple[bool, int, int, str]:
        return _EVERYWHERE.fullmatch(name) is not None, seen[name], -len(name), name

    probes = {wanted: min(wanted, key=commonness) for wanted in sets if len(wanted) >= _FEWEST_EQUAL}
    having: dict[str, dict[str, Wanted]] = {probe: {} for probe in probes.values()}
    if having and assets.catalog:
        hits = assets.catalog.search("dataset", "column", sorted(having))
        for urn, found in assets.catalog.read(hits, ["schemaMetadata"]).items():
            columns = lowered(map(simple_path, texts(found["schemaMetadata"].value, "fields.fieldPath")))
            for probe in columns & having.keys():
                having[probe][urn] = columns
    fitting = {w: [urn for urn, own in having[probe].items() if _fits(w, own)] for w, probe in probes.items()}
    assets.get(urn for found in fitting.values() for urn in found)

    best = {}
    for wanted in sets:
        tables = names.narrow([a for a in assets.live(fitting.get(wanted, ())) if is_table(a, assets)])
        best[wanted] = best_fits(wanted, {table: lowered(table.columns) for table in tables})
    return best


def best_fits(wanted: Wanted, candidates: Mapping[T, Wanted]) -> list[T]:
    fitting = [candidate for candidate, own in candidates.items() if _fits(wanted, own)]
    return [candidate for candidate in fitting if is_equal(wanted, candidates[candidate])] or fitting


def is_equal(wanted: Wanted, own: Wanted) -> bool:
    """Leaving out the columns that loaders add, such as `_loaded_at`."""
    return wanted <= own and all(name.startswith("_") for name in own - wanted)


def _fits(wanted: Wanted, own: Wanted) -> bool:
    if is_equal(wanted, own):
        return len(wanted) >= _FEWEST_EQUAL
    return wanted <= own and len(wanted) >= _FEWEST_WITHIN and 2 * len(wanted) > len(own)
