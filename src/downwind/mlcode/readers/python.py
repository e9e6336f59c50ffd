"""The models in Python code, gathered from the fits and the predictions that the interpreter saw."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial

from msgspec import Struct, field

from downwind.mlcode.naming import held_in, name_from_path, subject_of
from downwind.mlcode.queries import columns_behind
from downwind.mlcode.readers import scoring
from downwind.mlcode.records import Code, CodeModel, ColumnRoles, Read, Role, RowFilter, Unread
from downwind.python.effects.settings import rewired
from downwind.python.effects.storage import file_name
from downwind.python.events import CodePlace, Events, FitColumns, FittedModel, Origin, Prediction, Registration, Write
from downwind.python.source.codebase import ROOT, Codebase, closeness
from downwind.python.source.names import telling
from downwind.python.tracing import Tracer
from downwind.python.values.basic import HOLE, Text, hashed
from downwind.repository.files import Files, joined, stem
from downwind.repository.sites import Site
from downwind.support.regexes import regex

_COLUMN = regex(rf"[^\n{HOLE}]{{1,128}}")


class _Group(Struct):
    """The fits of one model, or the loaded model that stands for them, and its uses."""

    members: list[FittedModel]
    predictions: list[Prediction] = field(default_factory=list)
    decisions: list[Prediction] = field(default_factory=list)  # that have a threshold, and no data of their own
    registered: list[FittedModel] = field(default_factory=list)  # as other scripts speak of it, by name
    lesser: list[FittedModel] = field(default_factory=list)  # runs of the same fit whose data is less well known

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
        return _tables(origin for each in self.members for origin in each.origins)


def read_python(files: Files, candidates: Sequence[str], paths: Sequence[str]) -> Code:
    """Trace the `candidates`, which hold a trigger word. Imports, SQL and settings are looked for among `paths`."""
    codebase = Codebase(files, paths)
    tracer = Tracer(codebase)
    unread = [Unread(file.path, file.reason, hint=file.hint) for file in tracer.follow(sorted(candidates))]
    return Code(tuple(_models(tracer.events, codebase)), tuple(unread))


def rewired_roles(old: CodeModel, new: CodeModel, base: Files, head: Files) -> tuple[bool, bool]:
    """Whether its training, and its scoring, take a value from another setting than before, whatever the defaults."""

    def digests(model: CodeModel, files: Files) -> tuple[set[str], set[str]]:
        codebase = Codebase(files, files.under(""))
        tracer = Tracer(codebase, unknown)
        tracer.follow(sorted({*model.scripts, model.site.path}))
        found = [each for each in _models(tracer.events, codebase) if not set(each.sites).isdisjoint(model.sites)]
        return {each.digest for each in found}, {each.scoring_digest for each in found}

    if not (unknown := rewired(old.settings, new.settings)):
        return False, False
    before, after = digests(old, base), digests(new, head)
    return before[0] != after[0], before[1] != after[1]


def _models(events: Events, codebase: Codebase) -> list[CodeModel]:
    writes: dict[Prediction, list[Write]] = defaultdict(list)
    for write in events.writes:
        for prediction in write.predictions:
            writes[prediction].append(write)

    groups = _grouped_fits(events.fits)
    _add_registered_names(groups, events, codebase.files)
    _add_predictions(groups, events, writes)
    groups = [group for group in groups if group.places or group.predictions]
    for registration in events.registrations:
        for group in _named(registration.name, groups):
            group.registered.append(FittedModel(releases=list(registration.releases)))
    models = [_record(group, name, writes, codebase) for group, name in zip(groups, _names(groups), strict=True)]
    return sorted(models, key=lambda model: (model.site, model.name))


def _grouped_fits(fits: Sequence[FittedModel]) -> list[_Group]:
    groups: list[_Group] = []
    informative = _informative(fits)
    left_out = set(fits).difference(informative)
    for fit in sorted(informative, key=_rank):
        if group := next((group for group in groups if _is_same(fit, group)), None):
            group.members.append(fit)
        else:
            groups.append(_Group([fit]))
    for group in groups:
        sites = {place.site for place in group.places}
        group.lesser = [fit for fit in left_out if fit.place and fit.place.site in sites and not fit.place.guessed]
    return groups


def _add_registered_names(groups: Sequence[_Group], events: Events, files: Files) -> None:
    for registration in events.registrations:
        if not registration.releases and (group := _registered_by(registration, groups, files)):
            group.registered.append(FittedModel(registry=registration.name))
    for name, group in list(_registered_by_hand(events.predictions, groups, files)):
        group.registered.append(FittedModel(registry=name))


def _add_predictions(groups: list[_Group], events: Events, writes: Mapping[Prediction, Sequence[Write]]) -> None:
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
        if place.guessed and place.site in fitted and not _is_identified(model):
            continue
        if sharing := _sharing_its_tables(prediction, groups):
            for each in sharing:
                each.predictions.append(prediction)
            continue
        group = _owner(prediction, groups)
        if group is None:
            if model.place or not (_is_identified(model) or _is_stored(prediction.origins)):
                continue
            group = _Group([model])
            groups.append(group)
        if writes[prediction] or _serves(prediction, group):
            group.predictions.append(prediction)
        elif prediction.thresholds and not prediction.evaluated:
            group.decisions.append(prediction)


def _training_scripts(groups: Sequence[_Group]) -> set[str]:
    return {place.files[0] for group in groups for place in group.places}


def _is_identified(model: FittedModel) -> bool:
    return bool(model.place or model.registry or model.artifacts or model.is_pretrained)


def _named(registry: str, groups: Sequence[_Group]) -> list[_Group]:
    return [group for group in groups if _last(group.registry or "").lower() == _last(registry).lower()]


def _registered_by(registration: Registration, groups: Sequence[_Group], files: Files) -> _Group | None:
    """A script of its own registers the run of another: the nearest that logs to MLflow, if no other is as near."""
    logged = [
        group
        for group in groups
        if not group.registry and any("mlflow" in files.legible(path) for path in group.places[0].files)
    ]
    nearest = _best(logged, lambda group: closeness(registration.site.path, group.places[0].site.path))
    return nearest[0] if len(nearest) == 1 and not _named(registration.name, groups) else None


def _registered_by_hand(
    predictions: Sequence[Prediction], groups: Sequence[_Group], files: Files
) -> Iterator[tuple[str, _Group]]:
    """Where a folder logs one model with no name, and loads one name that no code registers, the two are one."""
    training = _training_scripts(groups)
    loaded: dict[str, set[str]] = defaultdict(set)
    for each in predictions:
        name = None if each.model.is_pretrained else each.model.registry
        if name and each.place.files[0] not in training and not _named(name, groups):
            loaded[_folder(each.place)].add(name)
    for folder, (name, *others) in loaded.items():
        near = [group for group in groups if not group.registry and _folder(group.places[0]) == folder]
        if len(near) == 1 and not others and "log_model" in files.legible(near[0].places[0].site.path):
            yield name, near[0]


def _best(groups: Sequence[_Group], score: Callable[[_Group], int]) -> list[_Group]:
    most = max(map(score, groups), default=0)
    return [group for group in groups if score(group) == most]


def _informative(fits: Sequence[FittedModel]) -> list[FittedModel]:
    """A fit may be reached in several ways. Those that know less than another about its data are left out."""

    def knowledge(fit: FittedModel) -> tuple[bool, bool, bool]:
        return bool(_tables(fit.origins)), bool(fit.origins), not (fit.place and fit.place.guessed)

    best: dict[Site | None, tuple[bool, bool, bool]] = {}
    for fit in fits:
        site = fit.place.site if fit.place else None
        best[site] = max(best.get(site, knowledge(fit)), knowledge(fit))
    # A script that certainly reads a table that it leaves open is a gap, whatever other scripts do.
    return [
        fit
        for fit in fits
        if fit.place and (knowledge(fit)[:2] == (True, True) or knowledge(fit) == best[fit.place.site] or _is_open(fit))
    ]


def _is_open(fit: FittedModel) -> bool:
    return bool(fit.place and not fit.place.guessed and fit.place.files[1:] and _is_stored(fit.origins))


def _rank(fit: FittedModel) -> tuple[bool, bool, bool, bool]:
    """The first fit of a model gives it its place and name."""
    assert fit.place
    return fit.place.site.path.endswith(".ipynb"), not _tables(fit.origins), not fit.registry, fit.place.guessed


def _tables(origins: Iterable[Origin]) -> frozenset[str]:
    return frozenset(_last(name).lower() for origin in origins for name in origin.source.tables)


def _last(name: str) -> str:
    """The catalog and schema often differ between the environments of one job."""
    return name.rpartition(".")[2]


def _is_stored(origins: Iterable[Origin]) -> bool:
    return any(not origin.source.is_file for origin in origins)


def _is_same(fit: FittedModel, group: _Group) -> bool:
    if fit.registry and group.registry:
        return _last(fit.registry) == _last(group.registry)
    assert fit.place
    if _learns_something_else(fit, group):
        return False
    if _shared_path(fit, group) and any(telling([stem(name)]) for name in _file_names(fit)):
        return True
    return _is_of_the_same_job(fit.place, group) or _is_a_variant(fit, group) or _is_a_notebooks_copy(fit, group)


def _learns_something_else(fit: FittedModel, group: _Group) -> bool:
    assert fit.place
    tables = _tables(fit.origins)
    has_other_label = bool(fit.label and group.label and fit.label != group.label)
    # A notebook that tries one fit again, with one more table joined, is still after the same model.
    is_a_retry = fit.place.files == group.places[0].files and fit.place.site.path.endswith(".ipynb")
    is_nested = tables <= group.tables or tables >= group.tables
    has_other_tables = bool(tables and group.tables and tables != group.tables) and not (is_a_retry and is_nested)
    return has_other_label or has_other_tables or _is_another_step(fit.place, group.places[0])


def _is_another_step(place: CodePlace, other: CodePlace) -> bool:
    """A step of a pipeline may also be run as a script."""
    return place.step != other.step and (bool(place.step and other.step) or place.site != other.site)


def _is_of_the_same_job(place: CodePlace, group: _Group) -> bool:
    """As a search and the refit after it are."""
    return any(place.site == other.site or place.files[0] == other.files[0] for other in group.places)


def _is_a_variant(fit: FittedModel, group: _Group) -> bool:
    """Another script of the same folder and name, on the same tables."""
    assert fit.place
    is_beside = (
        bool(group.tables) and _tables(fit.origins) == group.tables and _folder(fit.place) == _folder(group.places[0])
    )
    return is_beside and _name(_Group([fit])) == _name(group)


def _is_a_notebooks_copy(fit: FittedModel, group: _Group) -> bool:
    """A notebook often repeats a script's model."""
    assert fit.place
    path, other = fit.place.site.path, group.places[0].site.path
    is_notebook = path.endswith(".ipynb") or "notebook" in path + other
    return is_notebook and (bool(_tables(fit.origins) & group.tables) or stem(path) == stem(other))


def _folder(place: CodePlace) -> str:
    return posixpath.dirname(place.site.path)


def _sharing_its_tables(prediction: Prediction, groups: Sequence[_Group]) -> list[_Group]:
    """A model that was lost on the way to a prediction is one that is fitted nearby, on the same tables."""
    if _is_identified(prediction.model):
        return []
    folders, tables = set(map(posixpath.dirname, prediction.place.files)), _tables(prediction.origins)
    return [group for group in groups if tables & group.tables and folders & _training_folders(group)]


def _training_folders(group: _Group) -> set[str]:
    return {posixpath.dirname(file) for place in group.places for file in place.files}


def _owner(prediction: Prediction, groups: Sequence[_Group]) -> _Group | None:
    model, path = prediction.model, prediction.place.site.path
    if found := next((group for group in groups if model in group.members), None):
        return found
    if model.place:
        found_at = [group for group in groups if any(each.site == model.place.site for each in group.places)]
        return found_at[0] if found_at else None
    if model.registry:
        return next(iter(_named(model.registry, groups)), None)

    def distance(group: _Group) -> int:
        return -max(closeness(path, place.site.path) for place in group.places or [group.predictions[0].place])

    usable = [group for group in groups if group.places or group.predictions]
    if saved := [group for group in usable if _shared_path(model, group)]:
        return min(_best(saved, partial(_shared_path, model)), key=distance)
    if model.is_pretrained and model.artifacts:
        return None
    for group in usable:
        if any(each.place.site == prediction.place.site for each in group.predictions):
            return group
    if not _is_identified(model) and (found := _called_alike(prediction, usable)):
        return found
    # With nothing to go by, it is the one model that is fitted in its folder, unless that is saved by another name.
    folder = _folder(prediction.place)
    near = [group for group in usable if folder in _training_folders(group)]
    near = [group for group in near if not (model.artifacts and any(each.artifacts for each in group.members))]
    return near[0] if len(near) == 1 and not model.is_pretrained else None


def _called_alike(prediction: Prediction, groups: Sequence[_Group]) -> _Group | None:
    """Where only a run knows which model is loaded, the variable that holds it is the last clue."""
    if not (subject := held_in(prediction.variable)):
        return None
    fitted = [group for group in groups if group.places and subject in (held_in(_name(group)), _name(group))]
    scoring = (group for group in groups if not group.places and _subject(group) == subject)
    return fitted[0] if len(fitted) == 1 else next(scoring, None)


def _subject(scoring: _Group) -> str | None:
    return None if _is_identified(scoring.members[0]) else held_in(scoring.predictions[0].variable)


def _shared_path(model: FittedModel, group: _Group) -> int:
    """How many parts two paths that they are kept at end with alike. Where a path starts often differs by script."""
    names = _file_names(model)
    theirs = {path for each in group.members if names & _file_names(each) for path in each.artifacts}
    pairs = ([one.split("/")[::-1], other.split("/")[::-1]] for one in model.artifacts for other in theirs)
    return max((1 + len(posixpath.commonprefix(pair)) for pair in pairs), default=0)


def _serves(prediction: Prediction, group: _Group) -> bool:
    """A job that predicts with the model that it has just fitted is usually only testing it."""
    if not prediction.model.place:
        return True
    if prediction.place.step != prediction.model.place.step:
        return True
    trained_on = {origin.source for each in group.members for origin in each.origins}
    return not prediction.evaluated and any(origin.source not in trained_on for origin in prediction.origins)


def _names(groups: Sequence[_Group]) -> list[str]:
    """Namesakes are told apart by their variant, else by their label, else by a table."""
    plain = [_name(group) for group in groups]
    names = list(plain)
    for detail in (_variant, lambda group: group.label, lambda group: min(group.tables, default=None)):
        counts = Counter(names)
        details = [detail(group) for group in groups]
        for index, (name, group) in enumerate(zip(list(names), groups, strict=True)):
            rivals = {its for each, its in zip(plain, details, strict=True) if each == plain[index]}
            if counts[name] > 1 and not group.registry and len(rivals) > 1 and (word := details[index]):
                names[index] = word if detail is _variant else f"{name}_{word}"
    return names


def _variant(group: _Group) -> str | None:
    return next((stem(each.variant) for each in group.members if each.variant), None)


def _name(group: _Group) -> str:
    place = group.places[0] if group.places else group.predictions[0].place
    if name := group.registry or next((each.step for each in group.places if each.step), None):
        return name
    if not group.places and (name := _subject(group)):
        return name
    path = place.site.path
    saved = [stem(name) or name for each in group.members for name in sorted(_file_names(each))]
    by_path = name_from_path(place.files[0])
    candidates = [*map(subject_of, reversed(place.functions)), stem(path), by_path]
    # A model that is only loaded is best known by its file.
    return telling([*candidates, *saved] if group.places else [*saved, *candidates]) or by_path


def _record(group: _Group, name: str, writes: Mapping[Prediction, Sequence[Write]], codebase: Codebase) -> CodeModel:
    written = [write for each in group.predictions for write in writes[each]]
    places = group.places + [each.place for each in group.predictions + group.decisions]
    trained = [origin for each in group.members for origin in each.origins]
    served = [origin for each in group.predictions for origin in each.origins]
    sources = {origin.source for origin in trained + served}
    files = {path for place in places for path in (*place.files, *place.opened)}
    files.update(path for each in group.members for path in each.helpers)
    scored = {each.digest for each in group.predictions}
    scored.update(digest for each in group.predictions + group.decisions for digest in each.thresholds)
    scored.update(f"{write.table} {write.digest}" for write in written)
    label = group.label
    return CodeModel(
        name=name,
        site=places[0].site,
        fits=bool(group.places),
        registered=group.registry is not None,
        files=tuple(sorted(files | {each.site.path for each in sources})),
        node=group.places[0].node if group.places else None,
        reads=(
            *reads_from("training", trained, [each.columns for each in group.members]),
            *reads_from("serving", served),
        ),
        prepared=(
            *(("training", each.prepared) for each in group.members if each.prepared),
            *(("serving", each.prepared) for each in group.predictions if each.prepared),
        ),
        paths=(*_paths("training", trained), *_paths("serving", served)),
        handed_over=tuple(sorted({path for each in group.members for path in each.handed_over})),
        label=label if label and _COLUMN.fullmatch(label) else None,
        outputs={write.table: write.site for write in reversed(written) if write.table},
        unnamed=tuple(sorted({each.site for each in sources if not (each.tables or each.is_file)})),
        digest=hashed(*sorted({each.digest for each in (*group.members, *group.lesser)})) if group.places else "",
        is_partial=any(each.is_foreign for each in sources),
        scoring_digest=hashed(*sorted(scored)) if scored else "",
        artifacts=_artifacts(group, places[0].site.path, codebase),
        elsewhere=_first_in_each_file(group.places or places)[1:],
        scored_at=_first_in_each_file([each.place for each in group.predictions]) if group.places else (),
        scripts=tuple(dict.fromkeys(place.files[0] for place in places)),
        settings=tuple(name for asked in dict.fromkeys(place.settings for place in places) for name in asked),
        uses=(
            *scoring.releases([*group.members, *group.registered, *(each.model for each in group.predictions)]),
            *scoring.scoring(group.members, group.predictions, writes, codebase.files),
        ),
        filters=tuple(sorted({found for each in group.members for found in _filters(each.filters)})),
    )


def _filters(origins: Iterable[Origin]) -> Iterator[RowFilter]:
    """A name that a query gives stands for the columns behind it."""
    for origin in origins:
        name, source = origin.column or "", origin.source
        names = columns_behind(name, source.query, source.dialect) if name and source.query else [name]
        yield from (RowFilter(each if _COLUMN.fullmatch(each) else "*", origin.only_if_null) for each in names)


def _first_in_each_file(places: Sequence[CodePlace]) -> tuple[Site, ...]:
    first: dict[str, Site] = {}
    for place in places:
        first.setdefault(place.site.path, place.site)
    return tuple(first.values())


def _file_names(model: FittedModel) -> frozenset[str]:
    return _names_of(*model.artifacts)


@lru_cache(maxsize=2**10)  # each fit and each prediction is held against every other
def _names_of(*paths: str) -> frozenset[str]:
    return frozenset(name for path in paths if (name := file_name(Text(path))))


def _artifacts(group: _Group, user: str, codebase: Codebase) -> tuple[str, ...]:
    models = [*group.members, *(each.model for each in group.predictions)]
    found = []
    for path in (path for model in models for path in model.artifacts if HOLE not in posixpath.basename(path)):
        written = joined(path.removeprefix(f"{ROOT}/"))
        is_relative = not re.search(rf"^[/~]|:|{HOLE}", written)
        found += codebase.locate(path, user) or ([written] if is_relative else [])
    return tuple(dict.fromkeys(found))


def reads_from(role: Role, origins: Iterable[Origin], fits: Sequence[FitColumns] = ()) -> list[Read]:
    by_read: dict[tuple[Site, str, str], list[Origin]] = defaultdict(list)
    for origin in origins:
        if origin.source.tables:
            by_read[origin.source.site, origin.source.table or "", origin.source.query or ""].append(origin)
    return [_read(role, by_read[key], fits) for key in sorted(by_read)]


def _paths(role: Role, origins: Iterable[Origin]) -> list[Read]:
    by_path: dict[str, list[Origin]] = defaultdict(list)
    for origin in sorted(origins, key=lambda origin: origin.source.site):
        if origin.source.path:
            by_path[origin.source.path].append(origin)
    return [_read(role, by_path[path], ()) for path in sorted(by_path)]


def _roles(sources: Collection[object], fits: Sequence[FitColumns]) -> ColumnRoles:
    """Of the first fit whose label comes from this read. After a join, each side may seem to have every column."""
    for fit in fits:
        label, features = ([each for each in side if each.source in sources] for side in (fit.label, fit.features))
        if label and {each.column for each in label} == {each.column for each in fit.label}:
            all_but = next((tuple(sorted(each.but)) for each in features if not each.column), None)
            return ColumnRoles(_columns(label), _columns(features), all_but)
    return ColumnRoles((), ())


def _columns(origins: Iterable[Origin]) -> tuple[str, ...]:
    return tuple(sorted({each.column for each in origins if each.column and _COLUMN.fullmatch(each.column)}))


def _read(role: Role, origins: Sequence[Origin], fits: Sequence[FitColumns]) -> Read:
    source = origins[0].source
    columns = {origin.column for origin in origins if origin.column}
    hidden = [origin.but for origin in origins if origin.column is None]
    is_open = bool(hidden) or not all(map(_COLUMN.fullmatch, columns))
    dropped = frozenset.intersection(*hidden) if hidden else frozenset()
    named = sorted(
        (pair for each in {origin.source for origin in origins} for pair in each.named.items()), reverse=True
    )
    layouts = [origin.source.layout for origin in origins]
    return Read(
        role,
        source.site,
        source.table or source.path,
        source.query,
        source.dialect,
        None if is_open else tuple(sorted(columns)),
        tuple(sorted(filter(_COLUMN.fullmatch, dropped - columns))),
        {column: site for column, site in sorted(dict(named).items()) if _COLUMN.fullmatch(column)},
        takes_new=bool(dropped),
        places=tuple(sorted({place for layout in layouts for place in layout.places}, key=str)),
        needs_column_order=role == "serving" and any(layout.needs_column_order for layout in layouts),
        needs_row_order=any(layout.needs_row_order for layout in layouts),
        renames_all=any(layout.is_renamed for layout in layouts),
        roles=_roles({origin.source for origin in origins}, fits) if fits else None,
    )
