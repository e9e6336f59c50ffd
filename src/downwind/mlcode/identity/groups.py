"""The fits and the predictions of one model, and its name."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from msgspec import Struct, field

from downwind.mlcode.naming import first_telling, held_in, name_from_path, subject_of
from downwind.python.effects.storage import file_name
from downwind.python.events import CodePlace, FittedModel, Origin, Prediction
from downwind.python.values.basic import HOLE, Text
from downwind.repository.files import stem
from downwind.support.dotted_names import tail


class Group(Struct, eq=False):
    """The fits of one model, or the loaded model that stands for them, and its uses."""

    members: list[FittedModel]
    predictions: list[Prediction] = field(default_factory=list)
    decisions: list[Prediction] = field(default_factory=list)  # that have a threshold, and no data of their own
    registered: list[FittedModel] = field(default_factory=list)  # as other scripts speak of it, by name
    lesser: list[FittedModel] = field(default_factory=list)  # runs of the same fit whose data is less well known
    has_idle_helpers: bool = False  # which a caller that was not followed may give other data

    @property
    def places(self) -> list[CodePlace]:
        return [each.place for each in self.members if each.place]

    @property
    def registry(self) -> str | None:
        return min((each.registry for each in self.members + self.registered if each.registry), key=len, default=None)

    @property
    def label(self) -> str | None:
        return next((each.label for each in self.members if each.label), None)

    @property
    def tables(self) -> frozenset[str]:
        return tables_of(origin for each in self.members for origin in each.origins)


def tables_of(origins: Iterable[Origin]) -> frozenset[str]:
    return frozenset(tail(name).lower() for origin in origins for name in origin.source.tables)


def is_stored(origins: Iterable[Origin]) -> bool:
    return any(not origin.source.is_file for origin in origins)


def is_identified(model: FittedModel) -> bool:
    return bool(model.place or model.registry or model.artifacts or model.is_pretrained)


def folder_of(place: CodePlace) -> str:
    return posixpath.dirname(place.site.path)


def training_folders(group: Group) -> set[str]:
    return {posixpath.dirname(file) for place in group.places for file in place.files}


def file_names(model: FittedModel) -> frozenset[str]:
    return _names_of(*model.artifacts)


@lru_cache(maxsize=2**10)  # each fit and each prediction is held against every other
def _names_of(*paths: str) -> frozenset[str]:
    return frozenset(name for path in paths if (name := file_name(Text(path))))


def shared_path(model: FittedModel, group: Group) -> int:
    """How many parts two paths that they are kept at end with alike. Where a path starts often differs by script."""
    names = file_names(model)
    theirs = {path for each in group.members if names & file_names(each) for path in each.artifacts}
    pairs = ([one.split("/")[::-1], other.split("/")[::-1]] for one in model.artifacts for other in theirs)
    return max((1 + len(posixpath.commonprefix(pair)) for pair in pairs), default=0)


def best_by(groups: Sequence[Group], score: Callable[[Group], int]) -> list[Group]:
    most = max(map(score, groups), default=0)
    return [group for group in groups if score(group) == most]


def registered_as(registry: str, groups: Sequence[Group]) -> list[Group]:
    return [group for group in groups if tail(group.registry or "").lower() == tail(registry).lower()]


def name_of(group: Group) -> str:
    place = group.places[0] if group.places else group.predictions[0].place
    if name := group.registry or next((each.step for each in group.places if each.step), None):
        return name
    if not group.places and (name := subject(group)):
        return name
    path = place.site.path
    saved = [stem(name) or name for each in group.members for name in sorted(file_names(each))]
    # TensorFlow calls every model's folder `saved_model`.
    saved += [path.split("/")[-2] for each in group.members for path in each.artifacts if "/" in path]
    by_path = name_from_path(place.files[0])
    candidates = [*map(subject_of, reversed(place.functions)), stem(path), by_path]
    # A model that is only loaded is best known by its file.
    ranked = [*candidates, *saved] if group.places else [*saved, *candidates]
    return first_telling([_family(group), *ranked]) or by_path


def _family(group: Group) -> str:
    """How the names start that a run completes for a registry, as `demand_{city}` does with `demand`."""
    names = (name for each in group.members for name in each.kept_as if HOLE in name and not re.search("[./]", name))
    start = posixpath.commonprefix([name.partition(HOLE)[0] for name in names])
    return re.sub("[_ -]*[^_ -]*$", "", start)


def distinct_names(groups: Sequence[Group]) -> list[str]:
    """Namesakes are told apart by their variant, else by their label, else by a table."""
    plain = [name_of(group) for group in groups]
    names = list(plain)
    for detail in (_variant, lambda group: group.label, lambda group: min(group.tables, default=None)):
        counts = Counter(names)
        details = [detail(group) for group in groups]
        for index, (name, group) in enumerate(zip(list(names), groups, strict=True)):
            rivals = {its for each, its in zip(plain, details, strict=True) if each == plain[index]}
            if counts[name] > 1 and not group.registry and len(rivals) > 1 and (word := details[index]):
                names[index] = word if detail is _variant else f"{name}_{word}"
    return names


def _variant(group: Group) -> str | None:
    return next((stem(each.variant) for each in group.members if each.variant), None)


def subject(scoring: Group) -> str | None:
    return None if is_identified(scoring.members[0]) else held_in(scoring.predictions[0].variable)
