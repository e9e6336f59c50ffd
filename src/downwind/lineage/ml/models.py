"""Every model, with its links. The graph takes all links into models and features from here."""

import json
from collections.abc import Collection, Iterator, Mapping

from msgspec import Struct, field

from downwind.config import CONFIG_NAME, Config
from downwind.config.settings import ModelSettings
from downwind.lineage.assets import Asset, Assets
from downwind.lineage.links import Link
from downwind.lineage.ml.code import CodeLinks
from downwind.lineage.ml.declarations import EVIDENCE, Declarations, declare
from downwind.lineage.ml.deployment import Deployment, deployment_in_code, deployment_of
from downwind.lineage.ml.exposures import ModelExposure, read_exposures, tie
from downwind.lineage.ml.features import Features
from downwind.lineage.ml.inputs import Inputs
from downwind.lineage.ml.linking import merged
from downwind.lineage.ml.matching import Matcher
from downwind.lineage.ml.profiles import Profile, read_profiles
from downwind.lineage.ml.readings import lowered
from downwind.lineage.ml.serving import Serving
from downwind.lineage.ml.training import Training
from downwind.lineage.names import Names
from downwind.lineage.sources import Direction, LinkSource, Note
from downwind.mlcode import CodeModel, Site
from downwind.report import Gap
from downwind.support.urns import name_of
from downwind.support.words import count, listing


class Model(Struct, frozen=True):
    """`training_known` is true when every training input is known, so that not reaching one means something.

    `linked` is true when some link leads back to a table. `problems` say what could not be linked, and `candidates`
    are the tables that it might have been. `label` holds several columns when it could be any of them.
    The owners of `owned_through`, its groups and exposures, are its owners too. `outputs` lead to the declared tables
    of its predictions. `reads_no_table` is true of one that is known only from code which reads no database, and
    `unnamed` is where its code reads a table that nothing identifies. A deployed model `needs_links`, unless only its
    code shows that it is deployed, since that code also shows what it reads.
    """

    asset: Asset
    group: str | None = None
    links: list[Link] = field(default_factory=list)
    training_known: bool = False
    deployed: bool | None = None
    deployments: list[str] = field(default_factory=list)
    linked: bool = False
    ignored: bool = False
    problems: list[str] = field(default_factory=list)
    candidates: list[Asset] = field(default_factory=list)
    signature: list[str] = field(default_factory=list)
    label: list[str] = field(default_factory=list)
    owned_through: list[Asset] = field(default_factory=list)
    outputs: list[Link] = field(default_factory=list)
    code: list[CodeModel] = field(default_factory=list)
    reads_no_table: bool = False
    unnamed: Site | None = None
    needs_links: bool = False

    @property
    def code_owners(self) -> tuple[str, ...]:
        return tuple(sorted({owner for model in self.code for owner in model.owners}))


class Models(LinkSource):
    """The links into models and features, from registries, feature stores, exposures, code and the settings."""

    def __init__(self, assets: Assets, names: Names, config: Config, code: CodeLinks) -> None:
        self._code = code
        self.declarations = Declarations(config.models, assets, names)
        profiles, self._exposures = self._profiles(assets)

        matcher = Matcher(assets, names)
        self._features = Features(assets, matcher)
        self._services = self._features.services()
        self._inputs = Inputs(assets, matcher, [profile for profile in profiles if not profile.declared.ignore])
        self._name_only = list(self._features.name_only)
        self._models = {p.asset: self._describe(p) for p in sorted(profiles, key=lambda p: p.asset.urn)}
        self._profile_of = {profile.asset: profile for profile in profiles}
        self._maybe_live = _maybe_live(self)
        self._described = {exposure.asset for own in self._exposures.values() for exposure in own}
        self._described.update(self._features.links, (link.upstream for link in self._name_only))
        self._links_from: dict[Asset, list[Link]] = {}
        self._predicted: dict[Asset, list[Link]] = {}
        for link in (link for model in self for link in model.outputs):
            self._predicted.setdefault(link.downstream, []).append(link)
        for links in (
            *(model.links + model.outputs for model in self),
            *self._features.links.values(),
            self._name_only,
        ):
            for link in links:
                self._links_from.setdefault(link.upstream, []).append(link)

    def __iter__(self) -> Iterator[Model]:
        return iter(self._models.values())

    def __getitem__(self, asset: Asset) -> Model:
        """Also for a model that the catalog does not list, about which nothing is known."""
        return self._models.get(asset) or Model(asset)

    def fit(self, asset: Asset, name: str) -> int:
        """How exactly a name means this model, by the rules of `[models.NAME]`; 0 if it does not."""
        return (self._profile_of.get(asset) or Profile(asset)).fit(name)

    def declared(self, asset: Asset, settings: Mapping[str, ModelSettings]) -> ModelSettings:
        """What these settings say of it. Whoever runs its code passes those that can be trusted to name any."""
        profile = self._profile_of.get(asset) or Profile(asset)
        return declare(settings, [profile]).get(profile, ModelSettings())

    def replaces(self, asset: Asset) -> bool:
        """True of features, `ml` exposures and name-only datasets."""
        return asset in self._described

    def links(self, assets: Collection[Asset], direction: Direction) -> Iterator[Link]:
        for asset in assets:
            if direction == "downstream":
                yield from self._links_from.get(asset, ())
            else:
                yield from self._features.links.get(asset) or self._predicted.get(asset) or self[asset].links

    def doubts(self, causes: Collection[Asset], reached: Collection[Asset]) -> Iterator[Gap | Note]:
        yield from (*self.declarations.gaps, *self._ambiguities(reached))
        if any(asset.type == "dataset" for asset in causes):  # a model with no known table may read any
            yield from (*_deployed_unlinked(self), *_unnamed_tables(self))
            yield from map(Note, _fed_by_files(self))
        yield from map(Note, (*self.declarations.notes, *_partly_linked(self), *_unlinked(self._maybe_live)))

    def _ambiguities(self, reached: Collection[Asset]) -> list[Gap]:
        """A gap for each of these tables that a model may read, when it could as well be another."""
        readers: dict[Asset, list[str]] = {}
        for model in self._maybe_live:
            for table in filter(reached.__contains__, model.candidates):
                readers.setdefault(table, []).append(model.asset.name)
        return [
            Gap(
                name_of(table.urn),
                f"{listing(names)} may read it, but the evidence fits another table as well.",
                "Run `downwind doctor` for the lines that say which.",
            )
            for table, names in readers.items()
        ]

    def _profiles(self, assets: Assets) -> tuple[list[Profile], dict[Profile, list[ModelExposure]]]:
        """The registered models, then those known only from code, from a declaration, or from an exposure."""
        profiles = read_profiles(assets)
        profiles += self._code.attach(profiles)
        self.declarations.apply(profiles)
        declared = self.declarations.unregistered(profiles)
        self.declarations.apply(declared)
        profiles += declared
        exposures = tie(read_exposures(assets), profiles, assets)
        exposed = list(exposures.keys() - profiles)
        self.declarations.apply(exposed)
        self.declarations.report_unmatched(profiles + exposed)
        return profiles + exposed, exposures

    def _describe(self, profile: Profile) -> Model:
        declared, exposures = profile.declared, self._exposures.get(profile, [])
        deployed, where = _deployment(profile, exposures)
        if declared.ignore:
            return Model(profile.asset, deployed=deployed, deployments=list(where), ignored=True)
        tables = self.declarations.matches
        training = Training(profile, self._inputs, self._features, tables(declared.training_tables))
        serving = Serving(
            profile, self._inputs, exposures, self._services, tables(declared.serving_tables), training.column_names
        )
        code = self._code.inputs(profile)
        known = [*training.links, *serving.links]
        coded = [link for link in code.links if _agrees(link, declared, known)]
        evaluated = profile.listed("evaluationData.dataset", "mlModelEvaluationData")
        links = merged([*_beside(known, coded), *coded, *(Link(table, profile.asset) for table in evaluated)])
        self._name_only += training.name_only

        features = [link.upstream for link in links if link.upstream.type == "mlFeature"]
        loose = [feature for feature in features if not self._features.reaches_table(feature)]
        doubtful = (table for feature in features for table in self._features.candidates.get(feature, ()))
        fitted = [link for link in coded if link.role == "training"]
        is_only_in_code = bool(profile.code) and profile.asset.platform == "downwind"
        needs_links = bool(deployed) and (bool(declared.deployed) or where != deployment_in_code(profile).where)
        problems = [
            *(() if fitted or is_only_in_code else training.problems),
            *serving.problems,
            *(() if declared.training_tables else code.problems),
            *(f"the feature {feature.name} leads to no table" for feature in loose),
        ]
        is_traced = any(link.confidence is None for link in fitted) and not code.problems
        is_mentioned = any(link.confidence for link in fitted)
        all_found = len(tables(declared.training_tables)) == len(declared.training_tables)
        unnamed = (site for model in profile.code if model.fits for site in model.unnamed)
        label = training.label.surely or lowered(model.label or "" for model in profile.code) or training.label.perhaps
        return Model(
            asset=profile.asset,
            group=next((group.name for group in profile.groups), None),
            links=links,
            training_known=(training.known or is_traced) and all_found,
            deployed=deployed,
            deployments=list(where),
            linked=len(links) > len(loose),
            problems=list(dict.fromkeys(problems)),
            candidates=list(dict.fromkeys([*training.candidates, *doubtful])),
            signature=sorted(profile.signature),
            label=sorted(label),
            owned_through=[*profile.groups, *(exposure.asset for exposure in exposures)],
            outputs=[Link(profile.asset, match.table, evidence=EVIDENCE) for match in tables(declared.output_tables)],
            code=profile.code,
            reads_no_table=is_only_in_code and not (links or problems or needs_links),
            needs_links=needs_links,
            unnamed=None if training.known or is_mentioned else next(unnamed, None),
        )


def _agrees(coded: Link, declared: ModelSettings, others: list[Link]) -> bool:
    """Declared tables replace those that the code suggests. Of a declared table, the code still gives the columns."""
    is_linked = any(link.upstream is coded.upstream and link.role == coded.role for link in others)
    return coded.confidence is None if is_linked else not declared.replaces(coded.role)


def _beside(links: list[Link], coded: list[Link]) -> list[Link]:
    """Without those that know only the table, where the code of the same model proves the columns."""
    proven = {(link.upstream, link.role) for link in coded if link.columns is not None}
    return [link for link in links if link.via or link.columns is not None or (link.upstream, link.role) not in proven]


def _unnamed_tables(models: Models) -> list[Gap]:
    unnamed = [model for model in models if model.unnamed and (model.linked or not model.needs_links)]
    if not unnamed:
        return []
    where = listing((f"{model.asset.name} ({model.unnamed})" for model in unnamed), 10)
    section = f"[models.{json.dumps(unnamed[0].asset.name, ensure_ascii=False)}]"
    return [
        Gap(
            "ML code",
            f"The code does not name a table that it reads, so this change may reach it unseen: {where}.",
            f'In {CONFIG_NAME}, add {section} with `training_tables = ["SCHEMA.TABLE"]`, or with `ignore = true`.',
        )
    ]


def _deployed_unlinked(models: Models) -> list[Gap]:
    """One gap for all the live models that no change could be seen to reach; none if there are none."""
    names = [model.asset.name for model in models if model.needs_links and not model.linked]
    if not names:
        return []
    verb, them = ("is", "it") if len(names) == 1 else ("are", "them")
    return [
        Gap(
            "ML models",
            f"{count(len(names), 'deployed model')} {verb} linked to no table, so this change may reach {them} "
            f"unseen: {listing(names, 10)}.",
            f"Run `downwind doctor` for the lines that link or ignore {them}.",
        )
    ]


def _maybe_live(models: Models) -> list[Model]:
    """Those that are deployed, and those with no marker where no other version has one."""
    served = {model.group for model in models if model.deployed and model.group}
    unknown = (model for model in models if model.deployed is None and model.group not in served)
    return [
        model for model in (*(m for m in models if m.deployed), *unknown) if not (model.ignored or model.reads_no_table)
    ]


def _unlinked(maybe_live: list[Model]) -> list[str]:
    """Those that are known to be deployed are a gap instead."""
    names = [model.asset.name for model in maybe_live if not (model.deployed or model.linked or model.code)]
    return [f"No table is linked to {listing(names)}, which may be deployed. See `downwind doctor`."] if names else []


def _fed_by_files(models: Models) -> list[str]:
    """Such a file may be a table's export, or have nothing to do with the warehouse, so it is no gap."""
    live = (model for model in models if model.deployed and model.reads_no_table)
    if not (names := [model.asset.name for model in live if any(code.fits for code in model.code)]):
        return []
    return [
        f"No change to a table is followed to {listing(names)}, whose training data comes from no table or job that "
        "downwind sees. If it is a table's export, give `training_tables` under [models.NAME]."
    ]


def _partly_linked(models: Models) -> list[str]:
    names = [model.asset.name for model in models if model.deployed and model.linked and model.problems]
    return [f"Not every input of {listing(names)} is known. `downwind doctor` says which are missing."] if names else []


def _deployment(profile: Profile, exposures: list[ModelExposure]) -> Deployment:
    marked, declared = deployment_of(profile), profile.declared.deployed
    if declared is not None:
        return Deployment(declared, (marked.where or (EVIDENCE,)) if declared else ())
    if marked.deployed is not None:
        return marked
    live = tuple(f"dbt exposure {exposure.asset.name}" for exposure in exposures if exposure.is_live)
    return Deployment(True, live) if live else deployment_in_code(profile)
