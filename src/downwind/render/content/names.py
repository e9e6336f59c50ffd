"""What to call an asset, so that no two in one report look alike."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from downwind.render.content.wording import every_impact, kind
from downwind.report import Hop, Report
from downwind.support.urns import environment_of, name_of, platform_of, type_of

_Qualifier = Callable[[list[str]], Iterable[str | None]]
_SHORT_ID = 8


def _own_part_of_id(urns: list[str]) -> list[str]:
    """What is left of each id without the dotted parts that all share, and without the tail of a long hash."""
    ids = [name_of(urn).split(".") for urn in urns]
    shared = set.intersection(*map(set, ids))
    own = [".".join(part for part in parts if part not in shared) for parts in ids]
    short = [word[:_SHORT_ID] if len(word) > 3 * _SHORT_ID and "." not in word else word for word in own]
    return short if len(set(short)) == len(set(own)) else own


_QUALIFIERS: tuple[_Qualifier, ...] = (
    lambda urns: (kind(type_of(urn)) for urn in urns),
    lambda urns: map(platform_of, urns),
    lambda urns: map(environment_of, urns),
    _own_part_of_id,
    lambda urns: urns,
)


class NamedAsset(Protocol):
    @property
    def urn(self) -> str: ...
    @property
    def name(self) -> str: ...


class DisplayNames:
    """Equal names are told apart by type, or failing that by platform, environment or id."""

    def __init__(self, report: Report) -> None:
        impacts = every_impact(report)
        self._primary = {sibling: urn for urn, impact in impacts.items() for sibling in impact.siblings}
        namesakes: dict[str, set[str]] = defaultdict(set)
        for asset in (*impacts.values(), *_causes(report)):
            namesakes[asset.name].add(self.identity(asset.urn))
        self._qualifiers = {
            urn: ", ".join(words)
            for urns in namesakes.values()
            for urn, words in _tell_apart(sorted(urns), _QUALIFIERS).items()
        }

    def identity(self, urn: str) -> str:
        """One URN for all the siblings of an asset."""
        return self._primary.get(urn, urn)

    def of(self, asset: NamedAsset, column: str | None = None) -> str:
        name = asset.name or asset.urn
        qualifier = self._qualifiers.get(self.identity(asset.urn))
        return name + (f".{column}" if column else "") + (f" ({qualifier})" if qualifier else "")

    def of_hop(self, hop: Hop) -> str:
        return self.of(hop, hop.column)


def _causes(report: Report) -> Iterator[NamedAsset]:
    yield from report.tables
    yield from (path[0] for impact in report.impacts for path in impact.paths if path)


def _tell_apart(urns: list[str], qualifiers: Sequence[_Qualifier]) -> dict[str, list[str]]:
    """For each URN, the fewest words that no other of them shares."""
    if len(urns) < 2 or not qualifiers:
        return {urn: [] for urn in urns}
    groups: dict[str | None, list[str]] = defaultdict(list)
    for urn, word in zip(urns, qualifiers[0](urns), strict=True):
        groups[word].append(urn)
    return {
        urn: [word, *further] if word and len(groups) > 1 else further
        for word, group in groups.items()
        for urn, further in _tell_apart(group, qualifiers[1:]).items()
    }
