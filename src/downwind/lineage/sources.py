"""The one interface behind which everything that knows of links stands."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from downwind.lineage.assets import Asset
from downwind.lineage.links import Link
from downwind.report import Gap

Direction = Literal["upstream", "downstream"]


class Note(NamedTuple):
    """Worth knowing, and no gap: it does not keep a report from being clean."""

    text: str


class LinkSource(ABC):
    @abstractmethod
    def links(self, assets: Collection[Asset], direction: Direction) -> Iterable[Link]:
        """The links out of these assets (`downstream`) or into them (`upstream`). They are a whole level of a walk."""

    def doubts(self, causes: Collection[Asset], reached: Collection[Asset]) -> Iterable[Gap | Note]:
        """What this source may have kept a walk from seeing. It started at `causes`, which are among `reached`."""
        return ()

    def replaces(self, asset: Asset) -> bool:
        """Whether this source knows the links into the asset best, so that those of the others are dropped."""
        return False
