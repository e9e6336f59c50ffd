"""dbt exposures of type `ml`. The connector writes them as dashboards; each is how some model is served."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

from downwind.lineage.asset import Asset
from downwind.lineage.assets import Assets
from downwind.lineage.ml.deployment import deployment_of
from downwind.lineage.ml.matching import NAME_AND_COLUMNS, NAME_TAIL, WEAK
from downwind.lineage.ml.profiles import Profile, unregistered
from downwind.support.urns import name_of, platform_of

# Words that people put around a model's name to name the job that runs it.
_JOB_WORDS = frozenset(
    {"api", "batch", "daily", "endpoint", "inference", "job", "ml", "model", "nightly", "pipeline", "prediction"}
    | {"predictions", "prod", "production", "score", "scores", "scoring", "service", "serving"}
)
_REGISTRY_PAGE = re.compile(r"/models/([^/?#]+)")


class Exposure(NamedTuple):
    """`is_sole` is true when it can mean only this version of the model."""

    asset: Asset
    tables: list[Asset]
    evidence: str
    confidence: float | None
    is_sole: bool

    @property
    def is_live(self) -> bool:
        return self.is_sole and self.asset.custom_properties.get("maturity") == "high"


def read_exposures(assets: Assets) -> list[Asset]:
    listed = assets.catalog.search("dashboard") if assets.catalog else []
    known = [*(urn for urn in listed if platform_of(urn) == "dbt"), *(asset.urn for asset in assets.added)]
    found = [
        a for a in assets.live(known) if a.type == "dashboard" and a.custom_properties.get("exposure_type") == "ml"
    ]
    assets.get(urn for exposure in found for urn in exposure.neighbours("upstream"))
    return found


def name_in_dbt(exposure: Asset) -> str:
    return name_of(exposure.urn).rpartition(".")[2]


def tie(exposure: Asset, profiles: Sequence[Profile], assets: Assets) -> dict[Profile, Exposure]:
    """The models that an exposure stands for. If it names none that is known, it is a model of its own."""
    tables, name = assets.live(exposure.neighbours("upstream")), name_in_dbt(exposure)
    page = _REGISTRY_PAGE.search("".join(exposure.texts("dashboardInfo", "externalUrl")))
    spelled = {_words(name), _words(exposure.name)}
    for wanted, strip, how, confidence in (
        ({_words(unquote(page[1]))} if page else set(), False, "links to its page", NAME_AND_COLUMNS),
        (spelled, False, "has its name", NAME_TAIL),
        ({_core(words) for words in spelled} - {()}, True, "is named after it", WEAK),
    ):
        named = [profile for profile in profiles if wanted & _names(profile, strip)]
        if len({id(profile.family) for profile in named}) == 1:
            served = _served(named)
            sure = None if served[0].asset in assets.added else confidence  # the same person declared both
            return dict.fromkeys(
                served, Exposure(exposure, tables, f"the dbt exposure {name} {how}", sure, len(served) == 1)
            )
    own = unregistered(assets, "dbt", name, exposure)
    return {own: Exposure(exposure, tables, f"the dbt exposure {name} depends on it", None, True)}


def _served(versions: list[Profile]) -> list[Profile]:
    """The live versions. If none is known to be, any that is not known to be retired."""
    states = {p: deployment_of(p).deployed if p.declared.deployed is None else p.declared.deployed for p in versions}
    return [p for p in versions if states[p]] or [p for p in versions if states[p] is None] or versions


def _names(profile: Profile, strip: bool) -> set[tuple[str, ...]]:
    names = {_words(name) for name in profile.own_names | profile.family_names}
    return {_core(words) for words in names} if strip else names


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", name.lower()))


def _core(words: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(word for word in words if word not in _JOB_WORDS)
