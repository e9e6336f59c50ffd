"""What working out one side of a model, its training or its serving, comes to."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from downwind.lineage.assets import Asset
from downwind.lineage.links import ANY_COLUMN, Columns, Flow, Link


@dataclass
class Linkage:
    """`problems` say what could not be linked, and `candidates` are the tables that it might have been.

    `name_only` are links from datasets that are only names: a walk may start at one, but none leads to one.
    """

    links: list[Link] = field(default_factory=list)
    name_only: list[Link] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    candidates: list[Asset] = field(default_factory=list)


def merged(links: Iterable[Link]) -> list[Link]:
    """One link for each route, with the best evidence for it and all the columns that cross it."""
    routes: dict[tuple[object, ...], list[Link]] = {}
    for link in links:
        routes.setdefault((link.upstream, link.via, link.role), []).append(link)
    return [_joined(same) for same in routes.values()]


def _joined(same: list[Link]) -> Link:
    best = max(same, key=lambda link: link.confidence or 1)
    with_all = [link.excluded for link in same if ANY_COLUMN in (link.columns or ())]
    return replace(
        best,
        columns=_union([link.columns for link in same]),
        excluded=frozenset.intersection(*with_all) if with_all else frozenset(),
        required={column: site for link in reversed(same) for column, site in link.required.items()},
        reads=tuple(read for link in same for read in link.reads),
        is_mention=all(link.is_mention for link in same),
    )


def _union(each: list[Columns | None]) -> Columns | None:
    union: dict[str, list[Flow]] = {}
    for columns in each:
        if columns is None:
            return None
        for name, flows in columns.items():
            union[name] = list(dict.fromkeys([*union.get(name, ()), *flows]))
    return union
