"""The models in Python code, gathered from the fits and the predictions that the interpreter saw."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from downwind.mlcode.identity.fits import grouped_fits
from downwind.mlcode.identity.groups import Group, distinct_names, registered_as
from downwind.mlcode.identity.scoring import add_predictions, add_registered_names
from downwind.mlcode.queries import columns_behind
from downwind.mlcode.readers import scoring
from downwind.mlcode.records import Code, CodeModel, ColumnRoles, Read, Role, RowFilter, Unread
from downwind.python.effects.settings import rewired
from downwind.python.events import CodePlace, Events, FitColumns, FittedModel, Origin, Prediction, Write
from downwind.python.source.codebase import ROOT, Codebase
from downwind.python.tracing import Tracer
from downwind.python.values.basic import HOLE, hashed
from downwind.repository.files import Files, joined
from downwind.repository.sites import Site
from downwind.support.regexes import regex

_COLUMN = regex(rf"[^\n{HOLE}]{{1,128}}")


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
            prediction.model.is_trial = False  # a search whose predictions are kept is a model

    groups = grouped_fits(events.fits)
    add_registered_names(groups, events, codebase.files)
    add_predictions(groups, events, writes)
    groups = [group for group in groups if group.places or group.predictions]
    for registration in events.registrations:
        for group in registered_as(registration.name, groups):
            group.registered.append(FittedModel(releases=list(registration.releases)))
    models = [
        _record(group, name, writes, codebase) for group, name in zip(groups, distinct_names(groups), strict=True)
    ]
    return sorted(models, key=lambda model: (model.site, model.name))


def _record(group: Group, name: str, writes: Mapping[Prediction, Sequence[Write]], codebase: Codebase) -> CodeModel:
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
        is_partial=any(each.is_foreign for each in sources) or group.has_idle_helpers,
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


def _artifacts(group: Group, user: str, codebase: Codebase) -> tuple[str, ...]:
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
