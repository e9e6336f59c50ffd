"""What is known about a model itself, whichever platform or connector it came from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from downwind.catalog.facts import LoggedColumn, ModelFacts, read_facts
from downwind.config.settings import ModelSettings
from downwind.importers.signatures import columns_of
from downwind.lineage.assets import RUN, Asset, Assets
from downwind.lineage.ml.readings import lowered
from downwind.mlcode import CodeModel
from downwind.support.nested import objects, text
from downwind.support.patterns import fits
from downwind.support.urns import endpoint_by_name, name_of, platform_urn

_PROPERTIES = "mlModelProperties"
JOBS = (RUN, "dataJob")


@dataclass(eq=False)
class Profile:
    """`facts` is None unless the registry was read directly. `around` are the live assets one step from the model.

    `endpoints` gives, for each deployment that the model lists, the entity that has its status.
    """

    asset: Asset
    facts: ModelFacts | None = None
    around: list[Asset] = field(default_factory=list)
    declared: ModelSettings = field(default_factory=ModelSettings)
    code: list[CodeModel] = field(default_factory=list)
    family: "list[Profile]" = field(default_factory=list, repr=False)
    endpoints: dict[str, Asset] = field(default_factory=dict)

    @cached_property
    def groups(self) -> list[Asset]:
        return self.listed("groups")

    @cached_property
    def version(self) -> str:
        stated = self.asset.texts("versionProperties", "version.versionTag")
        return next(iter(stated + self.asset.texts(_PROPERTIES, "version.versionTag")), "")

    @cached_property
    def names(self) -> frozenset[str]:
        return self.own_names | self.family_names | lowered(self.asset.texts(_PROPERTIES, "groups"))

    @cached_property
    def own_names(self) -> frozenset[str]:
        """The names of this very version, in lower case."""
        numbered = (f"{name}/{self.version}" for name in self.family_names if self.version)
        return lowered([self.asset.urn, name_of(self.asset.urn), self.asset.name, *numbered])

    @cached_property
    def family_names(self) -> frozenset[str]:
        """The names that it shares with its other versions, in lower case."""
        names = [name for group in self.groups for name in (group.name, name_of(group.urn))]
        if self.version and not names:
            names = [re.sub(rf"[_/-]v?{re.escape(self.version)}$", "", self.asset.name)]
        return lowered([*names, *(name.rpartition(".")[2] for name in names)])

    @cached_property
    def signature(self) -> frozenset[str]:
        """The named inputs. Empty if there is no signature, or it takes a tensor."""
        columns = self.facts.signature if self.facts else self._unity_signature("inputs")
        return lowered(self.declared.columns or (column.name for column in columns))

    @cached_property
    def outputs(self) -> tuple[LoggedColumn, ...]:
        return self.facts.outputs if self.facts else self._unity_signature("outputs")

    @cached_property
    def hints(self) -> dict[str, str]:
        """Tags and parameters. Unity Catalog's connector writes a tag's value as a JSON string."""
        parameters = (found for value in self.asset.values(_PROPERTIES) for found in objects(value, "hyperParams"))
        pairs = {text(found, "name") or "": text(found, "value") or "" for found in parameters}
        pairs |= self.asset.custom_properties | (self.facts.hints if self.facts else {})
        return {key: value.strip('"') for key, value in pairs.items()}

    @cached_property
    def training_runs(self) -> list[Asset]:
        producing = (a for a in self.around if a.type in JOBS and self.asset.urn in a.neighbours("downstream"))
        return list(dict.fromkeys([*self.listed("trainingJobs"), *producing]))

    def fit(self, key: str) -> int:
        """How exactly a name that a person wrote means this model: 3 as a version, 2 as a model, 1 as a pattern."""
        if "*" in key:
            return int(any(fits(name, key) for name in self.names))
        return 3 if key.lower() in self.own_names else 2 if key.lower() in self.names else 0

    def listed(self, path: str, aspect: str = _PROPERTIES) -> list[Asset]:
        """The live assets that a field of the model names."""
        named = set(self.asset.texts(aspect, path))
        return [asset for asset in self.around if named.intersection(asset.urns)]

    def _unity_signature(self, side: str) -> tuple[LoggedColumn, ...]:
        return columns_of(self.asset.custom_properties.get(f"signature.{side}", ""))


def read_profiles(assets: Assets) -> list[Profile]:
    if assets.catalog is None:
        return []
    models = assets.live(assets.catalog.search("mlModel"))
    facts = read_facts(assets.catalog, ModelFacts, [model.urn for model in models])
    assets.edges_into([model.urn for model in models])
    around = {
        model: [
            *(edge.source for edge in assets.edges_into(model.urns)),
            *model.neighbours("upstream"),
            *model.neighbours("downstream"),
        ]
        for model in models
    }
    deployments = [urn for model in models for urn in model.texts(_PROPERTIES, "deployments")]
    assets.get([*(urn for urns in around.values() for urn in urns), *map(endpoint_by_name, deployments)])
    profiles = [Profile(model, facts.get(model.urn), assets.live(around[model])) for model in models]
    families: dict[Asset, list[Profile]] = {}
    for profile in profiles:
        profile.family = families.setdefault(next(iter(profile.groups), profile.asset), [])
        profile.family.append(profile)
        profile.endpoints = {urn: _endpoint(urn, assets) for urn in profile.asset.texts(_PROPERTIES, "deployments")}
    return profiles


def _endpoint(urn: str, assets: Assets) -> Asset:
    """An endpoint of the same name in another region or account is not the one that is listed."""
    listed, named = assets[urn], assets[endpoint_by_name(urn)]
    arn = named.custom_properties.get("EndpointArn", name_of(urn))
    return named if named.ingested and arn.lower() == name_of(urn).lower() else listed


def unregistered(assets: Assets, platform: str, name: str, exposure: Asset | None = None) -> Profile:
    """A model that is in no registry, and is known only because a person wrote of it."""
    aspects: dict[str, dict[str, object]] = {_PROPERTIES: {"name": name}}
    if exposure:
        aspects |= {inherited: next(exposure.values(inherited), {}) for inherited in ("ownership", "globalTags")}
    return Profile(assets.add(platform_urn("mlModel", platform, name), aspects))


def newest(profiles: Iterable[Profile]) -> Profile:
    return max(profiles, key=lambda profile: (len(profile.version), profile.version, profile.asset.urn))
