"""What to call an asset, so that no two in one report look alike."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Protocol

from downwind.render.wording import kind
from downwind.report import Hop, Report
from downwind.report.freshness import FreshnessReport
from downwind.support.urns import environment_of, name_of, platform_of, type_of

_QUALIFIERS: tuple[Callable[[str], str | None], ...] = (
    platform_of,
    lambda urn: kind(type_of(urn)),
    environment_of,
    name_of,
)


class Named(Protocol):
    @property
    def urn(self) -> str: ...
    @property
    def name(self) -> str: ...


class Names:
    """Equal names are told apart by platform, or failing that by type, environment or id."""

    def __init__(self, report: Report) -> None:
        impacts = {impact.urn: impact for owner in (*report.findings, report) for impact in owner.impacts}
        self._primary = {sibling: urn for urn, impact in impacts.items() for sibling in impact.siblings}
        namesakes: dict[str, set[str]] = defaultdict(set)
        for asset in (*impacts.values(), *_causes(report)):
            namesakes[asset.name].add(self.identity(asset.urn))
        self._qualifiers = {urn: word for urns in namesakes.values() for urn, word in _tell_apart(urns).items()}

    def identity(self, urn: str) -> str:
        """One URN for all the siblings of an asset."""
        return self._primary.get(urn, urn)

    def of(self, asset: Named, column: str | None = None) -> str:
        name = asset.name or asset.urn
        qualifier = self._qualifiers.get(self.identity(asset.urn))
        return name + (f".{column}" if column else "") + (f" ({qualifier})" if qualifier else "")

    def of_hop(self, hop: Hop) -> str:
        return self.of(hop, hop.column)


def _causes(report: Report) -> Iterator[Named]:
    if isinstance(report, FreshnessReport):
        yield from report.tables
    yield from (path[0] for impact in report.impacts for path in impact.paths if path)


def _tell_apart(urns: set[str]) -> dict[str, str]:
    """For each URN, the fewest qualifiers that no other of them shares."""
    words: dict[str, list[str]] = {urn: [] for urn in urns}
    groups = [list(urns)]
    for qualifier in _QUALIFIERS:
        split: list[list[str]] = []
        for group in (group for group in groups if len(group) > 1):
            by_word: dict[str | None, list[str]] = defaultdict(list)
            for urn in group:
                by_word[qualifier(urn)].append(urn)
            split += by_word.values()
            for word, members in by_word.items():
                for urn in members if word and len(by_word) > 1 else ():
                    words[urn].append(str(word))
        groups = split
    return {urn: ", ".join(found) for urn, found in words.items() if found}
