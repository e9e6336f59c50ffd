"""The earlier versions of an aspect, for many entities at once."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from downwind.catalog.protocol import Aspect, Catalog


class History(NamedTuple):
    """Versions from the oldest read to the current. `lost` says that wanted ones before these are not kept."""

    versions: list[Aspect]
    lost: bool


def read_histories(
    catalog: Catalog,
    urns: Collection[str],
    aspect: str,
    far_enough: Callable[[str, Aspect], bool] = lambda urn, version: False,
) -> dict[str, History]:
    """Go back from the current version until `far_enough`, in one batch for each step back.

    Downward, because retention removes the oldest versions first.
    """
    newest_first = {urn: [found[aspect]] for urn, found in catalog.read(urns, [aspect]).items()}
    lost = {urn for urn, [current] in newest_first.items() if current.version is None}
    going = set(newest_first) - lost
    while wanted := {
        urn: (oldest.version or 0) - 1
        for urn in sorted(going)
        if ((oldest := newest_first[urn][-1]).version or 0) > 1 and not far_enough(urn, oldest)
    }:
        earlier = catalog.read_versions(aspect, wanted)
        for urn, version in earlier.items():
            newest_first[urn].append(Aspect(version.value, wanted[urn], version.actor, version.time))
        lost |= wanted.keys() - earlier.keys()
        going = set(earlier)
    return {urn: History(versions[::-1], urn in lost) for urn, versions in sorted(newest_first.items())}
