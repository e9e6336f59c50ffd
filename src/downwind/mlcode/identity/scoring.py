"""Finds the model that a prediction or a name in a registry belongs to."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from downwind.mlcode.identity.groups import (
    Group,
    best_by,
    folder_of,
    is_identified,
    is_stored,
    name_of,
    registered_as,
    shared_path,
    subject,
    tables_of,
    training_folders,
)
from downwind.mlcode.naming import held_in, subject_words
from downwind.python.events import Events, FittedModel, Prediction, Registration, Write
from downwind.python.source.codebase import closeness
from downwind.python.source.names import telling
from downwind.python.values.basic import HOLE
from downwind.repository.files import Files, stem
from downwind.support.regexes import regex

_LOGS = regex("log_model|autolog")
_SCORED = regex(r"(?:score|predict)_(\w+)")


def add_registered_names(groups: Sequence[Group], events: Events, files: Files) -> None:
    for registration in events.registrations:
        if not registration.releases and (group := _registered_by(registration, groups, files)):
            group.registered.append(FittedModel(registry=registration.name))
    for name, group in list(_registered_by_hand(events.predictions, groups, files)):
        group.registered.append(FittedModel(registry=name))


def add_predictions(groups: list[Group], events: Events, writes: Mapping[Prediction, Sequence[Write]]) -> None:
    """Each goes to its model's group. A model that is only loaded gets a group of its own."""
    fitted = {each.place.site for each in events.predictions if each.model.place}
    served = {
        release.name: each.name
        for each in events.registrations
        for release in each.releases
        if release.kind == "endpoint"
    }
    training = _training_scripts(groups)
    for prediction in sorted(events.predictions, key=lambda each: not each.model.registry):
        model, place = prediction.model, prediction.place
        if model.is_pretrained:
            if prediction.evaluated or (place.files[0] in training and not writes[prediction]):
                continue  # it is being fine-tuned, or it makes the features of another model
            if model.registry in served:
                model.registry = served[model.registry]
        if place.guessed and place.site in fitted and not is_identified(model):
            continue
        if sharing := _sharing_its_tables(prediction, groups):
            for each in sharing:
                each.predictions.append(prediction)
            continue
        group = _owner(prediction, groups)
        if group is None:
            if model.place or not (is_identified(model) or is_stored(prediction.origins)):
                continue
            group = Group([model])
            groups.append(group)
        if writes[prediction] or _serves(prediction, group):
            group.predictions.append(prediction)
        elif prediction.thresholds and not prediction.evaluated:
            group.decisions.append(prediction)


def _training_scripts(groups: Sequence[Group]) -> set[str]:
    return {place.files[0] for group in groups for place in group.places}


def _registered_by(registration: Registration, groups: Sequence[Group], files: Files) -> Group | None:
    """A script of its own registers the run of another: the nearest that logs to MLflow, if no other is as near."""
    logged = [
        group
        for group in groups
        if not group.registry and any("mlflow" in files.legible(path) for path in group.places[0].files)
    ]
    nearest = best_by(logged, lambda group: closeness(registration.site.path, group.places[0].site.path))
    return nearest[0] if len(nearest) == 1 and not registered_as(registration.name, groups) else None


def _registered_by_hand(
    predictions: Sequence[Prediction], groups: Sequence[Group], files: Files
) -> Iterator[tuple[str, Group]]:
    """A folder loads one name that no code registers. It is the one model logged there or in the stage before."""
    training = _training_scripts(groups)
    loaded: dict[str, set[str]] = defaultdict(set)
    tables: dict[str, set[str]] = defaultdict(set)
    for each in predictions:
        name = None if each.model.is_pretrained else each.model.registry
        if name and each.place.files[0] not in training and not registered_as(name, groups):
            loaded[folder_of(each.place)].add(name)
            tables[name] |= tables_of(each.origins)
    unnamed = [group for group in groups if not group.registry]
    logged = [group for group in unnamed if _LOGS.search(files.legible(group.places[0].site.path))]
    for folder, (name, *others) in loaded.items():
        near = [group for group in unnamed if folder_of(group.places[0]) == folder]
        if not near and len(tables) == 1:
            stages = [group for group in logged if _are_stages(folder, folder_of(group.places[0]))]
            near = [group for group in stages if tables[name] and tables[name] <= group.tables]
        if len(near) == 1 and not others and near[0] in logged:
            yield name, near[0]


def _are_stages(*folders: str) -> bool:
    """Of one project, as `src/train` and `src/predict` are."""
    return len(set(map(posixpath.dirname, folders))) == 1 and not telling(map(posixpath.basename, folders))


def _sharing_its_tables(prediction: Prediction, groups: Sequence[Group]) -> list[Group]:
    """A model that was lost on the way to a prediction is one that is fitted nearby, on the same tables."""
    if is_identified(prediction.model):
        return []
    folders, tables = set(map(posixpath.dirname, prediction.place.files)), tables_of(prediction.origins)
    return [group for group in groups if tables & group.tables and folders & training_folders(group)]


def _owner(prediction: Prediction, groups: Sequence[Group]) -> Group | None:
    model, path = prediction.model, prediction.place.site.path
    if found := next((group for group in groups if model in group.members), None):
        return found
    if model.place:
        found_at = [group for group in groups if any(each.site == model.place.site for each in group.places)]
        return found_at[0] if found_at else None
    if model.registry:
        return next(iter(registered_as(model.registry, groups)), None)

    def distance(group: Group) -> int:
        return -max(closeness(path, place.site.path) for place in group.places or [group.predictions[0].place])

    usable = [group for group in groups if group.places or group.predictions]
    if saved := [group for group in usable if shared_path(model, group)]:
        return min(best_by(saved, partial(shared_path, model)), key=distance)
    if model.is_pretrained and model.artifacts:
        return None
    for group in usable:
        if any(each.place.site == prediction.place.site for each in group.predictions):
            return group
    if not is_identified(model) and (found := _called_alike(prediction, usable)):
        return found
    # With nothing to go by, it is the one model that is fitted in its folder or file, unless saved by another name.
    folder = folder_of(prediction.place)
    near = [group for group in usable if folder in training_folders(group)]
    near = [group for group in near if not (model.artifacts and any(each.artifacts for each in group.members))]
    if model.is_pretrained:
        return None
    if len(near) == 1:
        return near[0]
    beside = [group for group in near if any(place.site.path == path for place in group.places)]
    return _saved_alike(prediction, usable) or (beside[0] if len(beside) == 1 else None)


def _saved_alike(prediction: Prediction, groups: Sequence[Group]) -> Group | None:
    """Where a run completes the name that is saved or the one that is loaded, the words of both must agree."""
    loaded = prediction.model.kept_as
    scored = _SCORED.fullmatch(stem(prediction.place.files[0]))
    wanted = subject_words(
        " ".join([*map(_end, loaded), held_in(prediction.variable) or "", scored[1] if scored else ""])
    )

    def may_be(group: Group) -> bool:
        saved = [name for fit in group.members for name in fit.kept_as]
        is_open = any(HOLE in _end(name) for name in (*loaded, *saved))
        spelled = " ".join([*saved, name_of(group), group.label or "", *group.places[0].files])
        return bool(loaded and saved) and is_open and wanted <= subject_words(spelled)

    fitting = [group for group in groups if group.places and may_be(group)]
    fitting = [group for group in fitting if not group.places[0].site.path.endswith(".ipynb")] or fitting
    return fitting[0] if len(fitting) == 1 else None


def _end(path: str) -> str:
    """A file's name with its folder, and without its extension or the `v` of a version."""
    end = "/".join(re.split("/+", posixpath.splitext(path)[0])[-2:])
    return re.sub(f"(?<![A-Za-z])[Vv]{HOLE}", HOLE, end)


def _called_alike(prediction: Prediction, groups: Sequence[Group]) -> Group | None:
    """Where only a run knows which model is loaded, the variable that holds it is the last clue."""
    if not (wanted := held_in(prediction.variable)):
        return None
    fitted = [group for group in groups if group.places and wanted in (held_in(name_of(group)), name_of(group))]
    scoring = (group for group in groups if not group.places and subject(group) == wanted)
    return fitted[0] if len(fitted) == 1 else next(scoring, None)


def _serves(prediction: Prediction, group: Group) -> bool:
    """A job that predicts with the model that it has just fitted is usually only testing it."""
    if not prediction.model.place:
        return True
    if prediction.place.step != prediction.model.place.step:
        return True
    trained_on = {origin.source for each in group.members for origin in each.origins}
    return not prediction.evaluated and any(origin.source not in trained_on for origin in prediction.origins)
