"""Features, and the columns that they are made from."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct, field

from downwind.catalog.facts import LoggedColumn, ViewFacts, read_facts
from downwind.lineage.assets import Asset, Assets
from downwind.lineage.links import Columns, Link, source_columns
from downwind.lineage.ml.matching import WEAK, Matcher, settled
from downwind.lineage.ml.readings import Match, Reading, Resolution, is_table, lowered, reading_of
from downwind.support.graphs import reachable
from downwind.support.urns import name_of, parts_of, unescape

# In these stores a feature is a column of its source, under the same name unless it was mapped to another.
_COLUMN_STORES = ("feast", "sagemaker")


class View(Struct, eq=False, dict=True):
    """The features that share a namespace. `facts` is None unless the feature store was read directly."""

    project: str
    name: str
    facts: ViewFacts | None = None
    copies_columns: bool = False
    features: dict[str, Asset] = field(default_factory=dict)
    matches: list[Match] = field(default_factory=list)
    candidates: set[Asset] = field(default_factory=set)

    @cached_property
    def names(self) -> frozenset[str]:
        """Its own, and those that services give it."""
        references = (each for own in self.facts.served_as.values() for each in own) if self.facts else ()
        return frozenset({self.name, *(reference.partition(":")[0] for reference in references)})

    @property
    def holds_labels(self) -> bool:
        return self.facts is not None and self.facts.holds_labels

    @property
    def columns(self) -> frozenset[str]:
        """What a training set from this view can hold: its features, and what else its source has."""
        tables = (*(match.table for match in self.matches), *self.candidates)
        return lowered([*self.features, *(name for table in tables for name in table.columns)])


class Served(NamedTuple):
    """A feature as a service gives it. `view` is the service's name for its view."""

    feature: Asset
    view: str
    is_label: bool

    @property
    def spellings(self) -> frozenset[str]:
        return _spellings(self.feature, [self.view])


class Features:
    """`links` has all the links into each feature that has any; `name_only` are those from names that are no table.

    `candidates` are the tables between which a feature's source would have been a guess.
    """

    def __init__(self, assets: Assets, matcher: Matcher) -> None:
        self._assets = assets
        self.views = self._read_views()
        self.links: dict[Asset, list[Link]] = {}
        self.name_only: list[Link] = []
        self.candidates: dict[Asset, list[Asset]] = {}
        features = [(view, feature) for view in self.views for feature in view.features.values()]
        self.view_of = {feature: view for view, feature in features}
        assets.get(urn for _, feature in features for urn in feature.neighbours("upstream"))
        readings = {feature: self._readings(view, feature) for view, feature in features}
        resolved = matcher.by_name({reading for own in readings.values() for reading in own})
        unplaced = [r for r, found in resolved.items() if not found.matches and r.source.path and r.columns]
        resolved |= matcher.by_columns(unplaced)
        for view, feature in features:
            self._link(view, feature, [_settled(view, resolved[reading]) for reading in readings[feature]])

    def named(self, view_name: str, feature_names: Collection[str], project: str | None) -> list[Asset]:
        """With no names, every feature of the view. Nothing, if several projects have such a view."""
        views = [view for view in self.views if view_name in view.names and project in (None, view.project)]
        views = [view for view in views if view.name == view_name] or views
        features = views[0].features if len(views) == 1 else {}
        return [feature for name, feature in features.items() if name in feature_names or not feature_names]

    def services(self) -> dict[str, list[Served]]:
        found: dict[str, list[Served]] = {}
        for view, facts in ((view, view.facts) for view in self.views if view.facts):
            for service, names in facts.services.items():
                references = facts.served_as.get(service) or [f"{view.name}:{name}" for name in names]
                found.setdefault(f"{view.project}.{service}", []).extend(
                    Served(view.features[name], alias, view.holds_labels)
                    for alias, _, name in (reference.partition(":") for reference in references)
                    if name in view.features
                )
        return found

    def spellings(self, features: Iterable[Asset]) -> frozenset[str]:
        """The names that these features can have as columns."""
        return frozenset(name for each in features for name in _spellings(each, self.view_of[each].names))

    @cached_property
    def every_spelling(self) -> frozenset[str]:
        return self.spellings(self.view_of)

    def reaches_table(self, feature: Asset) -> bool:
        behind = reachable([feature], lambda each: (link.upstream for link in self.links.get(each, ())))
        return any(asset.type == "dataset" for asset in behind)

    def _read_views(self) -> list[View]:
        if (catalog := self._assets.catalog) is None:
            return []
        listed, tables = catalog.search("mlFeature"), catalog.search("mlFeatureTable")
        self._assets.get([*listed, *tables])
        facts = read_facts(catalog, ViewFacts, tables)
        table_of = {member: table for table in self._assets.live(tables) for member in table.neighbours("upstream")}
        views: dict[str, View] = {}
        for feature in self._assets.live(listed):
            namespace = unescape(parts_of(feature.urn)[0])
            view = views.setdefault(namespace, View(*namespace.rpartition(".")[::2]))
            view.features[name_of(feature.urn)] = feature
            if table := table_of.get(feature.urn):
                view.facts, view.copies_columns = facts.get(table.urn), table.platform in _COLUMN_STORES
        return list(views.values())

    def _readings(self, view: View, feature: Asset) -> list[Reading]:
        if view.facts is None:
            sources = [asset for asset in self._assets.live(feature.neighbours("upstream")) if asset.type == "dataset"]
            return [reading_of(source, "its source", self._assets) for source in sources]
        columns = tuple(LoggedColumn(name) for name in sorted({*view.facts.columns.values(), *view.facts.keys}))
        return [
            Reading(f"its source {source.table or source.path or 'in Feast'}", source, columns)
            for source in view.facts.sources
        ]

    def _link(self, view: View, feature: Asset, resolved: list[Resolution]) -> None:
        matches = [match for found in resolved for match in found.matches]
        view.matches += [match for match in matches if match not in view.matches]
        self.candidates[feature] = [table for found in resolved for table in found.candidates]
        view.candidates.update(self.candidates[feature])
        self.links[feature] = [
            *(Link(m.table, feature, (), _columns(view, feature, m), None, m.evidence, m.confidence) for m in matches),
            *self._derivations(view, feature),
        ]
        stated = self._assets.live(feature.neighbours("upstream"))
        linked = {link.upstream for link in self.links[feature]}
        self.name_only += [
            Link(source, feature, (), _columns(view, feature, Match(source)))
            for source in stated
            if source not in linked and not is_table(source, self._assets)
        ]

    def _derivations(self, view: View, feature: Asset) -> Iterator[Link]:
        """The function that computes a view is not read, so each of its features may use any that it is given."""
        evidence = f"the view {view.name} is computed from features that include this one"
        for parent, names in view.facts.derived_from.items() if view.facts else ():
            for given in self.named(parent, names, view.project):
                yield Link(given, feature, evidence=evidence, confidence=WEAK)
        stated = self._assets.live(feature.neighbours("upstream"))
        yield from (Link(source, feature) for source in stated if source.type != "dataset")


def _spellings(feature: Asset, views: Iterable[str]) -> frozenset[str]:
    """Feast gives a feature's column its own name, or if asked for full names, `view__feature`."""
    name = name_of(feature.urn)
    return lowered([name, *(f"{view}__{name}" for view in views)])


def _settled(view: View, found: Resolution) -> Resolution:
    names = lowered(view.features)
    fitting = [table for table in found.candidates if 2 * len(names & lowered(table.columns)) > len(names)]
    return settled(found, fitting, "has most of the view's features")


def _columns(view: View, feature: Asset, match: Match) -> Columns | None:
    name, table = name_of(feature.urn), match.table
    if stated := source_columns(feature):
        return match.only(stated)
    if view.facts:
        return match.columns([view.facts.columns[name], *view.facts.keys]) if name in view.facts.columns else None
    if not view.copies_columns or not table.columns:
        return None
    if table.column(name) in table.columns:
        return match.only([name])
    # Renamed by a mapping that the connector drops: it is one of the columns that no other feature is named after.
    claimed = lowered(view.features)
    return match.only([name], [column for column in table.columns if column.lower() not in claimed])
