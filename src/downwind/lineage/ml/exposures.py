"""dbt exposures of type `ml`. The connector writes them as dashboards; each is how some model is served."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from downwind.lineage.assets import Asset, Assets
from downwind.lineage.ml.deployment import deployment_of
from downwind.lineage.ml.matching import NAME_AND_COLUMNS, NAME_TAIL, WEAK
from downwind.lineage.ml.profiles import Profile, unregistered
from downwind.support.regexes import regex
from downwind.support.urns import name_of, platform_of

# Words that say what kind of thing a model or its job is, and not which one.
_GENERIC_WORDS = frozenset(
    {"api", "batch", "classifier", "daily", "endpoint", "inference", "job", "ml", "model", "nightly", "pipeline"}
    | {"prediction", "predictions", "predictor", "prod", "production", "regressor", "score", "scores", "scoring"}
    | {"service", "serving"}
)
_IDENTIFIER = regex(r"[^\W_]+(?:_[^\W_]+)+")
_REGISTRY_PAGE = regex(r"/models/([^/?#]+)")

_Words = tuple[str, ...]


class ModelExposure(NamedTuple):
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


def tie(exposures: Sequence[Asset], profiles: Sequence[Profile], assets: Assets) -> dict[Profile, list[ModelExposure]]:
    """The exposures of each model. One that names no known model is a model of its own."""
    by_name: dict[_Words, list[Profile]] = {}
    by_core: dict[_Words, list[Profile]] = {}
    for profile in profiles if exposures else ():
        for words in map(_words, profile.names):
            by_name.setdefault(words, []).append(profile)
            by_core.setdefault(_core(words), []).append(profile)

    tied: dict[Profile, list[ModelExposure]] = {}
    for asset in exposures:
        name, tables = name_of(asset.urn).rpartition(".")[2], assets.live(asset.neighbours("upstream"))
        page = _REGISTRY_PAGE.search("".join(asset.texts("dashboardInfo", "externalUrl")))
        spelled = [_words(name), _words(asset.name)]
        mentioned = _IDENTIFIER.findall(" ".join(asset.texts("dashboardInfo", "description")))
        tries = (
            (_versions(by_name, [_words(unquote(page[1]))] if page else []), "links to its page", NAME_AND_COLUMNS),
            (_versions(by_name, spelled), "has its name", NAME_TAIL),
            (_versions(by_core, map(_core, spelled)), "is named after it", WEAK),
            (_versions(by_name, map(_words, mentioned)), "mentions it", WEAK),
        )
        found = next((each for each in tries if each[0]), None)
        served, how, confidence = found or ([unregistered(assets, "dbt", name, asset)], "depends on it", None)
        if served[0].asset in assets.added:  # people wrote both names, so nothing was inferred
            confidence = None
        for profile in served:
            exposure = ModelExposure(asset, tables, f"the dbt exposure {name} {how}", confidence, len(served) == 1)
            tied.setdefault(profile, []).append(exposure)
    return tied


def _versions(index: Mapping[_Words, list[Profile]], names: Iterable[_Words]) -> list[Profile]:
    """The served versions of the one model that has such a name; none if several models have."""
    named = list(dict.fromkeys(profile for name in names if name for profile in index.get(name, ())))
    return _served(named) if len({id(profile.family) for profile in named}) == 1 else []


def _served(versions: list[Profile]) -> list[Profile]:
    """The live versions. If none is known to be, any that is not known to be retired."""
    states = {p: deployment_of(p).deployed if p.declared.deployed is None else p.declared.deployed for p in versions}
    return [p for p in versions if states[p]] or [p for p in versions if states[p] is None] or versions


def _words(name: str) -> _Words:
    return tuple(re.findall(r"[^\W_]+", name.lower()))


def _core(words: _Words) -> _Words:
    return tuple(word for word in words if word not in _GENERIC_WORDS)
