"""Gathers what each model's runs and jobs read, and finds the tables behind all of it in one batch."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from downwind.catalog.facts import DataSource, is_held_out
from downwind.lineage.assets import Asset, Assets
from downwind.lineage.ml.matching import Matcher, settled
from downwind.lineage.ml.profiles import JOBS, Profile
from downwind.lineage.ml.readings import CONTEXT, Reading, Resolution, lowered, reading_of
from downwind.support.graphs import closure
from downwind.support.regexes import regex
from downwind.support.words import words_in

# A `spare` input was only tested on, so not finding its table leaves what the model learned from known.
# A `hint` may point to a table, as a tag or a parameter can, and says nothing if it does not.
Use = Literal["training", "spare", "hint", "serving"]

_NAMES_DATA = regex(r"table|dataset|data[._-]?(?:path|source|uri|file)|train\w*[._-](?:data|path|source)")
# Whole words, or `catalog_table` would be a log. One may be run together with what it names, as in `outputtable`.
_NOT_TRAINING = regex(
    r"(?:out(?:put)?|dest(?:ination)?|target|pred(?:ict(?:ed|ion)?)?|result|scor(?:e|ed|ing)|serv(?:e|ed|ing)"
    r"|infer(?:ence)?|sink|log(?:ging)?)s?(?:table|data)?(?:set|name|path|file)?"
)


class Input(NamedTuple):
    reading: Reading
    use: Use
    via: tuple[Asset, ...] = ()


class Inputs:
    def __init__(self, assets: Assets, matcher: Matcher, profiles: Collection[Profile]) -> None:
        self._assets = assets
        self._prefetch([job for p in profiles for job in (*p.training_runs, *p.listed("downstreamJobs"), *p.groups)])
        self.of = {profile: list(dict.fromkeys(self._gather(profile))) for profile in profiles}
        self.resolved: dict[Reading, Resolution] = matcher.by_name({i.reading for own in self.of.values() for i in own})
        self.resolved |= matcher.by_columns({reading for p in profiles for reading in self._unplaced(p)})
        self._settle(profiles)

    def other_sources(self, profile: Profile) -> Iterator[tuple[Asset, tuple[Asset, ...]]]:
        """What its training read besides data, such as the model that it was tuned from."""
        for run in self.runs(profile):
            upstream = self._assets.live(run.neighbours("upstream"))
            yield from ((source, (run,)) for source in upstream if source.type != "dataset")

    def runs(self, profile: Profile) -> list[Asset]:
        """A model that is alone in its group was trained by the group's jobs, if it names none itself."""
        if profile.training_runs or len(profile.family) > 1:
            return profile.training_runs
        return self._assets.live(urn for group in profile.groups for urn in group.neighbours("upstream"))

    def is_placed(self, profile: Profile, reading: Reading) -> bool:
        """Whether its table was found, or that of another input with the same columns, as a hold-out set has."""
        alike = (i.reading for i in self.of[profile] if reading.columns and i.reading.columns == reading.columns)
        return any(self.resolved[each].matches and not self.resolved[each].problem for each in (reading, *alike))

    def _settle(self, profiles: Collection[Profile]) -> None:
        """Between a table and its copies, the one that another version of the model is known to have learned from."""
        learned: dict[int, set[Asset]] = {}
        trained = [(id(p.family), each.reading) for p in profiles for each in self.of[p] if each.use == "training"]
        for family, reading in trained:
            learned.setdefault(family, set()).update(match.table for match in self.resolved[reading].matches)
        for family, reading in trained:
            self.resolved[reading] = settled(self.resolved[reading], learned[family], "is known to train this model")

    def _prefetch(self, jobs: list[Asset]) -> None:
        def earlier(level: list[Asset]) -> list[Asset]:
            found = self._assets.live(urn for asset in level for urn in asset.neighbours("upstream"))
            onward = {urn for asset in level if not self._datasets(asset) for urn in asset.neighbours("upstream")}
            return [asset for asset in found if asset.type in JOBS and asset.urn in onward]

        closure(jobs, earlier)

    def _gather(self, profile: Profile) -> Iterator[Input]:
        runs, facts = self.runs(profile), profile.facts
        logged = [
            Input(
                Reading(f"the run's input {each.name}", each.source, each.columns, each.name),
                "spare" if is_held_out(each.context) else "training",
                tuple(runs[:1]),
            )
            for each in (facts.inputs if facts else ())
        ]
        stated = [
            Input(reading_of(dataset, "the run's input", self._assets), "training", via)
            for run in runs
            for dataset, via in self._read_by(run)
            if not (logged and dataset.platform == "mlflow")  # the connector's poorer copy of a logged input
        ]
        stated += [
            Input(reading_of(dataset, "its training data", self._assets), "training")
            for dataset in profile.listed("trainingData.dataset", "mlModelTrainingData")
        ]
        yield from sorted([*logged, *stated], key=_is_held_out)
        if all(_is_anonymous(each.reading) for each in (*logged, *stated)):
            yield from _hinted(profile)
        yield from (entities for each in logged if (entities := _entities_of(each, profile)))
        for job in profile.listed("downstreamJobs"):
            for dataset in self._datasets(job):
                yield Input(reading_of(dataset, f"{job.name}'s input", self._assets), "serving")

    def _read_by(self, run: Asset) -> Iterator[tuple[Asset, tuple[Asset, ...]]]:
        """A step of a pipeline that names no data of its own works on what the steps before it read."""
        seen, level = {run}, list[tuple[Asset, ...]]([(run,)])
        while level:
            via, *level = level
            datasets = self._datasets(via[0])
            yield from ((dataset, via) for dataset in datasets)
            for earlier in () if datasets else self._assets.live(via[0].neighbours("upstream")):
                if earlier.type in JOBS and earlier not in seen:
                    seen.add(earlier)
                    level.append((earlier, *via))

    def _datasets(self, job: Asset) -> list[Asset]:
        return [asset for asset in self._assets.live(job.neighbours("upstream")) if asset.type == "dataset"]

    def _unplaced(self, profile: Profile) -> Iterator[Reading]:
        """A source that names its table is not matched to another by columns, nor is one that Feast assembled."""
        for reading, _, _ in self.of[profile]:
            named = reading.source.table or reading.source.query or reading.column_names & _feast_columns(profile)
            if reading.columns and not named and not self.is_placed(profile, reading):
                yield reading


def _is_held_out(each: Input) -> bool:
    """Good enough to choose which input to show. The connector keeps one context a name, so it is often wrong."""
    context = each.reading.stated.custom_properties.get(CONTEXT, "") if each.reading.stated else ""
    return each.use == "spare" or is_held_out(context)


def _is_anonymous(reading: Reading) -> bool:
    """MLflow's autolog calls every input `dataset`, and does not know where it came from."""
    return reading.name == "dataset" and not (reading.source.table or reading.source.path or reading.source.query)


def _entities_of(logged: Input, profile: Profile) -> Input | None:
    """Of a training set that Feast assembled, the columns that it was given: keys, a time and the label."""
    features, reading = _feast_columns(profile), logged.reading
    if logged.use != "training" or not features & reading.column_names:
        return None
    given = tuple(column for column in reading.columns if column.name.lower() not in features)
    return Input(Reading(f"{reading.label}, without its features,", DataSource(), given), "hint", logged.via)


def _feast_columns(profile: Profile) -> frozenset[str]:
    references = [each.partition(":") for each in profile.facts.feast_features] if profile.facts else []
    return lowered(spelling for view, _, name in references for spelling in (name, f"{view}__{name}"))


def _hinted(profile: Profile) -> Iterator[Input]:
    for key, value in sorted(profile.hints.items()):
        about = key.lower()
        is_name = "table" in about or any(mark in value for mark in "./")
        if value and is_name and _NAMES_DATA.search(about) and not any(map(_NOT_TRAINING.fullmatch, words_in(key))):
            yield Input(Reading(f"its setting {key} = {value}", DataSource(path=value)), "hint", ())
