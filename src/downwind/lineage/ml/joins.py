"""The columns on which a model's tables may be joined, when no query says."""

from collections.abc import Collection

from downwind.lineage.assets import Asset
from downwind.lineage.ml.readings import lowered
from downwind.support.dotted_names import tail
from downwind.support.regexes import regex
from downwind.support.urns import name_of

_KEY = regex(r"(?:(.+)_)?(?:id|key|uuid|code)")


def join_keys(table: Asset, tables: Collection[Asset], taken: frozenset[str]) -> frozenset[str]:
    """Those of `table`, where the columns that the model takes come from all of `tables`."""
    own = _columns(table)
    # Two tables that each have all that the model takes are alternatives or are stacked, as a test set is.
    others = [o for o in tables if o is not table and not (taken and taken <= own and taken <= _columns(o))]
    keys = frozenset(name for name in own if _KEY.fullmatch(name))
    found: set[str] = set()
    for other in others:
        found |= own & _columns(other) | _references(table, other)
        if _references(other, table):
            found |= {name for name in keys if "_" not in name}
    return frozenset(found) if found & keys or not others else frozenset(found | keys) or own


def is_key(column: str) -> bool:
    return _KEY.fullmatch(column.lower()) is not None


def _references(table: Asset, other: Asset) -> set[str]:
    """The keys of `table` that are named after the other, as `driver_id` is after `dim_drivers`."""
    called = tail(name_of(other.urn))
    keys = filter(None, map(_KEY.fullmatch, _columns(table)))
    # Without a last `y`, `city_id` is also found in `cities`.
    return {key[0] for key in keys if key[1] and key[1].rpartition("_")[2].removesuffix("y") in called}


def _columns(table: Asset) -> frozenset[str]:
    """Without those that loaders add to every table."""
    return lowered(name for name in table.columns if not name.startswith("_"))
