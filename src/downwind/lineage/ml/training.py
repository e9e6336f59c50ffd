"""Links a model to what it was trained on, by the columns that it used.

1. If the model has a signature whose columns are all in the training data, those columns and the label count.
2. Otherwise, if the run logged a schema, the logged columns count, with the label if one is stated.
3. Otherwise the source columns of the model's features count. If it has no features, the whole table does.

A logged column that no linked table has, such as `log_km`, must have been computed from the others, so any other column
may count. That holds for declared tables too. The filter and join columns of a query count, and so do the keys and the
timestamp of a Feast view.

A model may read several tables with no query to say how they are joined. The columns that could join them then may
count. These are the names that two tables share, and keys such as `driver_id` beside a table `drivers`. If none of
those looks like a key, every column that does look like one is added. Tables that each hold all the model's columns are
taken to be stacked rather than joined. If a declared table gives the model no feature and no label, any of its columns
may count.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from downwind.catalog.facts import DataSource, LoggedColumn
from downwind.lineage.assets import Asset
from downwind.lineage.links import Columns, Link
from downwind.lineage.ml.column_sets import best_fits
from downwind.lineage.ml.features import Features, View
from downwind.lineage.ml.inputs import Input, Inputs
from downwind.lineage.ml.joins import join_keys
from downwind.lineage.ml.labels import label_of
from downwind.lineage.ml.linking import Linkage
from downwind.lineage.ml.matching import FULL_NAME, WEAK
from downwind.lineage.ml.profiles import Profile
from downwind.lineage.ml.readings import Match, Reading, lowered
from downwind.support.words import listing


class Training(Linkage):
    """`declared` are the tables that the settings name. They replace every inferred one."""

    def __init__(self, profile: Profile, inputs: Inputs, features: Features, declared: Sequence[Match]) -> None:
        super().__init__()
        self._profile, self._inputs, self._features = profile, inputs, features
        self._own = [each for each in inputs.of[profile] if each.use != "serving"]
        self._is_declared = profile.declared.replaces("training")
        self._declared_tables = {match.table for match in declared}
        self._sources = [source for match in declared for source in self._declared(match)]
        for each in self._own:
            matches = inputs.resolved[each.reading].matches
            self._sources += [(each, match) for match in matches if not (self._is_declared and match.evidence)]
        self._columns = [column for each in self._own for column in each.reading.columns]
        self._columns += [column for each, match in self._sources for column in _columns_of(each.reading, match)]
        # A run may log its features without their label, which is then still a column of the table.
        in_tables = (name for _, match in self._sources for name in match.table.columns)
        self.label = label_of(profile, self._columns, lowered(in_tables))

        self.links += [self._link(each, match) for each, match in self._sources]
        self.links += [Link(s, profile.asset, via, None, "training") for s, via in inputs.other_sources(profile)]
        linked = {match.table for _, match in self._sources}
        for reading, _, via in self._own:
            if reading.stated and reading.stated not in linked:
                self.name_only.append(Link(reading.stated, profile.asset, via, None, "training"))
        if not self._is_declared:
            self._through_features()
            if not self.links and not self.problems:
                self.problems.append("no run says what it was trained on")

    @property
    def known(self) -> bool:
        return bool(self.links) and not self.problems

    @property
    def column_names(self) -> frozenset[str]:
        """The columns that its runs logged."""
        return frozenset[str]().union(*(each.reading.column_names for each in self._own))

    def _declared(self, declared: Match) -> Iterator[tuple[Input, Match]]:
        """A query that a run logged on a declared table still says which of its columns filter and join."""
        readings = [each.reading for each in self._own if each.use == "training"]
        queried = [
            (Input(reading, "training"), replace(declared, query=match.query))
            for reading in readings
            for match in self._inputs.resolved[reading].matches
            if match.query and match.table is declared.table and not self._profile.declared.columns
        ]
        yield from queried
        if not queried or not all(reading.source.query for reading in readings):
            yield Input(Reading("", DataSource(), self._logged_for(declared)), "training"), declared

    def _logged_for(self, declared: Match) -> tuple[LoggedColumn, ...]:
        """What a run logged of a declared table, if all of it is there and it can hold the label."""
        own = lowered(declared.table.columns)
        logged = (each.reading for each in self._own if each.reading.column_names <= own)
        columns = tuple(dict.fromkeys(column for reading in logged for column in reading.columns))
        names = lowered(column.name for column in columns)
        return columns if self.column_names & own <= names and names - self._profile.signature else ()

    @cached_property
    def _taken(self) -> frozenset[str]:
        return self._profile.signature or self.column_names

    @cached_property
    def _is_engineered(self) -> bool:
        """Whether it takes a column that none of its sources has, such as `log_km`."""
        unexplained = self._taken - lowered(
            column.name for each, match in self._sources for column in _columns_of(each.reading, match)
        )
        return bool(unexplained if self._is_declared else unexplained - self._features.every_spelling)

    def _link(self, each: Input, match: Match) -> Link:
        columns = self._columns_read(each, match)
        confidence = WEAK if each.use == "hint" else match.confidence
        return Link(match.table, self._profile.asset, each.via, columns, "training", match.evidence, confidence)

    def _columns_read(self, each: Input, match: Match) -> Columns | None:
        profile, reading = self._profile, each.reading
        held = lowered(column.name for column in _columns_of(reading, match))
        if profile.declared.columns and not match.query:
            perhaps = self.label.perhaps & reading.column_names | self._join_keys(each, match)
            return match.only(profile.signature | self.label.surely, perhaps)
        label = self.label.surely & (held | lowered(() if match.query else match.table.columns))
        # A signature with a column that is in no input was engineered from them, and says nothing of which were used.
        if profile.signature and held and profile.signature <= lowered(column.name for column in self._columns):
            perhaps = self.label.perhaps & held | self._unseen(each, match, held)
            return match.columns(profile.signature & held | label, perhaps)
        if reading.columns:
            return match.columns(held | label, self._unseen(each, match, held))
        return match.columns(held) if match.query and held else self._through_stated_features(match.table)

    def _unseen(self, each: Input, match: Match, held: frozenset[str]) -> frozenset[str]:
        """The columns that may be used though the model does not take them by name."""
        is_declared = match.table in self._declared_tables and not match.query
        # A declared table that gives the model nothing by name is there for another reason, such as to filter.
        is_idle = is_declared and not held & (self._taken | self.label.surely)
        if self._is_engineered or is_idle:
            return lowered(match.table.columns) if is_declared else held
        return self._join_keys(each, match) if is_declared else self._join_keys(each, match) & held

    def _join_keys(self, each: Input, match: Match) -> frozenset[str]:
        if match.query or each.use == "spare":
            return frozenset()
        return join_keys(match.table, {m.table for other, m in self._sources if other.use != "spare"}, self._taken)

    def _through_stated_features(self, table: Asset) -> Columns | None:
        """The source columns of the model's features, where each feature from this table has them."""
        links = [link for f in self._profile.listed("mlFeatures") for link in self._features.links.get(f, ())]
        crossing = [link.columns for link in links if link.upstream is table]
        if not crossing or not all(crossing):
            return None
        found = {name: flows for columns in crossing for name, flows in (columns or {}).items()}
        return found | dict(Match(table).only(self.label.surely))

    def _through_features(self) -> None:
        """Inputs that match no table may have been assembled by the feature store."""
        runs = tuple(self._inputs.runs(self._profile)[:1])
        named = list(self._named_features())
        self._link_features(named, runs, "its run asked Feast for this feature", FULL_NAME)
        for reading, use, via in self._own:
            if use == "hint" or self._inputs.is_placed(self._profile, reading):
                continue
            found = self._inputs.resolved[reading]
            if named and reading.column_names & self._features.spellings(named):
                self._link_rest(
                    reading, [v for v in self._features.views if set(v.features.values()) & set(named)], via
                )
            elif not found.candidates and (view := self._view_with(reading.column_names)):
                features = [feature for name, feature in view.features.items() if name.lower() in reading.column_names]
                evidence = f"only the view {view.name} and its source have all the columns of {reading.label}"
                self._link_features(features, via, evidence, WEAK)
                self._link_rest(reading, [view], via)
            elif use == "training":
                self.problems.append(found.problem or "")
                self.candidates += found.candidates

    def _named_features(self) -> Iterator[Asset]:
        facts = self._profile.facts
        for reference in facts.feast_features if facts else ():
            view, _, name = reference.partition(":")
            found = self._features.named(view.partition("@")[0], {name} - {"*"}, facts.feast_project if facts else None)
            if not any(map(self._features.reaches_table, found)):
                self.problems.append(f"the Feast view {view} {'leads to no table' if found else 'is not loaded'}")
            yield from found

    def _link_features(self, features: list[Asset], via: tuple[Asset, ...], evidence: str, confidence: float) -> None:
        signature = self._profile.signature
        if signature and signature <= self._features.spellings(features) | self.column_names:
            used, view_of = signature | self.label.surely, self._features.view_of
            features = [f for f in features if view_of[f].holds_labels or self._features.spellings([f]) & used]
        self.links += [Link(f, self._profile.asset, via, None, "training", evidence, confidence) for f in features]

    def _link_rest(self, reading: Reading, views: list[View], via: tuple[Asset, ...]) -> None:
        """The columns that are not features, the label among them, came with the entities that Feast was given."""
        rest = reading.column_names - self._features.spellings(
            [feature for view in views for feature in view.features.values()]
        )
        signature = self._profile.signature
        surely, perhaps = (
            (rest & (signature | self.label.surely), rest & self.label.perhaps) if signature else (rest, ())
        )
        placed = lowered(column.name for each, match in self._sources for column in _columns_of(each.reading, match))
        surely, perhaps = surely - placed, frozenset(perhaps) - placed
        missing = set(surely or perhaps)
        for match in (match for view in views for match in view.matches):
            held = lowered(match.table.columns)
            if found := held.intersection([*surely, *perhaps]):
                evidence = f"{reading.label} has {listing(sorted(found))}, as has the source of its features"
                columns = match.only(held.intersection(surely), held.intersection(perhaps))
                self.links.append(Link(match.table, self._profile.asset, via, columns, "training", evidence, WEAK))
                missing -= found
        if missing and not any(match.query for _, match in self._sources):
            self.problems.append(f"no table was found for {listing(sorted(missing))} in {reading.label}")

    def _view_with(self, columns: frozenset[str]) -> View | None:
        sharing = [view for view in self._features.views if len(columns & lowered(view.features)) > 1]
        fitting = best_fits(columns, {view: view.columns for view in sharing})
        return fitting[0] if len(fitting) == 1 else None


def _columns_of(reading: Reading, match: Match) -> Sequence[LoggedColumn]:
    """What the run logged, else what its source has."""
    if reading.columns:
        return reading.columns
    if match.query:
        trace = match.query.trace
        return [LoggedColumn(out.name, out.type or "") for out in trace.outputs] if trace and not trace.stars else []
    return [LoggedColumn(name, native or "") for name, native in match.table.columns.items()]
