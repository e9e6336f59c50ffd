"""Runs each reader on its candidates, and makes one answer of theirs."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

from msgspec.structs import replace

from downwind.mlcode.candidates import CONFIG, DBT_MODELS, JOB_SETTINGS, PYTHON_CODE, R_CODE, STATEMENTS, Candidates
from downwind.mlcode.dbt import DbtProjects
from downwind.mlcode.deployment.owners import with_owners
from downwind.mlcode.deployment.uses import with_uses
from downwind.mlcode.literals import is_r
from downwind.mlcode.naming import first_telling, name_from_path, project_name
from downwind.mlcode.readers.managed import read_managed, with_templates
from downwind.mlcode.records import Code, CodeModel, Unread
from downwind.mlcode.untraced.jobs import Jobs, Part
from downwind.mlcode.untraced.mentions import mentions_in, unnamed_read
from downwind.repository.files import is_within, stem
from downwind.support.dotted_names import tail

MOST_CALLS = 300  # in one file that is not Python. The work on a file grows with the square of their number.


def read_all(picked: Candidates, declared: Mapping[str, str]) -> Code:
    files, dbt = picked.files, DbtProjects(picked.files, picked.paths)
    scripts = picked.found[PYTHON_CODE]
    python = Code()
    if scripts:  # most runs have none, and should not pay for loading the interpreter
        from downwind.mlcode.readers.python import read_python

        python = read_python(files, scripts, picked.paths)
    settings = [path for path in picked.found[JOB_SETTINGS] if not dbt.owns(path)]
    unread = list(python.unread)

    def within_limit(paths: Sequence[str], call: str) -> list[str]:
        crowded = [path for path in paths if len(re.findall(call, files.legible(path), re.MULTILINE)) > MOST_CALLS]
        unread.extend(Unread(path, f"has more than {MOST_CALLS} fits, predictions or reads") for path in crowded)
        return [path for path in paths if path not in crowded]

    settings = within_limit(settings, JOB_SETTINGS.trigger)
    models = list(python.models)
    nodes = [path for path in dbt.ml_models(picked.found[DBT_MODELS]) if picked.wanted(path)]
    if nodes or picked.found[STATEMENTS]:
        from downwind.mlcode.readers.statements import MODEL_CALLS, read_statements

        models += read_statements(picked, dbt, nodes, within_limit(picked.found[STATEMENTS], MODEL_CALLS))
    if in_r := [path for path in picked.found[R_CODE] if is_r(path, files.legible(path))]:
        from downwind.mlcode.readers.r import R_CALLS, read_r

        r = read_r(files, within_limit(in_r, R_CALLS))
        models += r.models
        unread += r.unread
    for name, job in declared.items():
        from downwind.mlcode.readers.declared import read_declared

        stated = read_declared(name, job, picked)
        unread += stated.unread
        for model in stated.models:
            models = _with_declared(model, job, models)
    jobs = Jobs(picked, dbt, models, unread)
    managed = [model for model, certain in read_managed(files, settings) if certain or not jobs.covers(model)]
    models, managed = with_templates(files, models, managed)
    models = [_well_named(_completed(model, jobs, models), picked) for model in models]
    by_path = {file.path: _with_mentions(file, jobs) for file in unread} | {file.path: file for file in picked.unseen()}
    models = with_owners(_with_their_scoring(with_uses([*models, *managed], picked, dbt)), files)
    return Code(
        tuple(sorted(_named_apart(models), key=lambda model: model.name)),
        tuple(by_path[path] for path in sorted(by_path)),
    )


def _with_declared(declared: CodeModel, job: str, models: Sequence[CodeModel]) -> list[CodeModel]:
    """It is the model of that name, and the one in its job that no registry names, if there is just one."""
    inside = [model for model in models if is_within(model.site.path, job) and not model.registered]
    same = [model for model in models if model.name.lower() == declared.name.lower() or [model] == inside]
    return [*(model for model in models if model not in same), reduce(CodeModel.combined, same, declared)]


def _completed(model: CodeModel, jobs: Jobs, models: Sequence[CodeModel]) -> CodeModel:
    role = "training" if model.fits else "serving"
    if not (model.unnamed or model.is_partial) and any(read.role == role for read in model.reads):
        return model
    job = jobs.of(model.site.path, model.files)
    found = mentions_in([_without_outputs(part, models) for part in job])
    mentions = {name: site for name, site in found.items() if name not in model.outputs}
    untraced = None if model.unnamed or model.reads else unnamed_read(job)
    return replace(model, mentions=mentions, unnamed=(untraced,) if untraced else model.unnamed)


def _without_outputs(part: Part, models: Sequence[CodeModel]) -> Part:
    """Settings that several jobs share name the table where each keeps its predictions. That is no sign of a read."""
    outputs = {tail(name) for model in models if part.path in model.files for name in model.outputs}
    if not (outputs and part.path.endswith(CONFIG)):
        return part
    return part._replace(literals=[each for each in part.literals if tail(each.text.lower()) not in outputs])


def _well_named(model: CodeModel, picked: Candidates) -> CodeModel:
    is_made_up = model.name == name_from_path(model.site.path) and not (model.registered or model.node)
    if not is_made_up or first_telling([model.name]):
        return model
    return replace(model, name=project_name(model.site.path, picked.files, picked.paths) or model.name)


def _with_their_scoring(models: Sequence[CodeModel]) -> list[CodeModel]:
    """A model that Python registers may be scored in SQL, which another reader finds."""
    kept = [model for model in models if model.fits]
    registered = {tail(model.name): index for index, model in enumerate(kept) if model.registered}
    for scoring in (model for model in models if not model.fits):
        if (index := registered.get(tail(scoring.name))) is None:
            kept.append(scoring)
        else:
            kept[index] = kept[index].combined(scoring)
    return kept


def _with_mentions(unread: Unread, jobs: Jobs) -> Unread:
    if not jobs.files.legible(unread.path):
        return unread
    job = jobs.of(unread.path, jobs.imported_by(unread.path))
    mentions = None if unnamed_read(job) else mentions_in(job)
    files = dict.fromkeys([*(part.path for part in job), *jobs.settings_of_importers(unread.path)])
    return replace(unread, mentions=mentions, files=tuple(path for path in files if path != unread.path))


def _named_apart(models: Sequence[CodeModel]) -> Iterator[CodeModel]:
    """Of models that share a name, one that has it from a registry or from dbt keeps it."""
    uses = Counter(model.name for model in models)
    taken = {name for name, count in uses.items() if count == 1}
    for model in sorted(models, key=lambda model: (not model.registered, not model.fits, model.site)):
        if uses[model.name] == 1:
            yield model
            continue
        name = next(name for name in _names_for(model) if name not in taken)
        taken.add(name)
        yield replace(model, name=name, registered=model.registered and name == model.name)


def _names_for(model: CodeModel) -> Iterator[str]:
    if model.registered or model.node:
        yield model.name
    folders = posixpath.dirname(model.site.path).split("/")
    places = [part for part in (*folders, stem(model.site.path)) if part and part != model.name]
    for start in reversed(range(len(places))):
        yield ".".join([*places[start:], model.name])
    yield model.name
    yield from (f"{model.name}_{number}" for number in range(2, 2**31))
