"""Turns registered models, their versions and the runs that trained them into proposals."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, TypeVar
from urllib.parse import quote

from downwind.catalog import Proposal
from downwind.catalog.facts import DataSource, LoggedInput, ModelFacts, facts_proposal
from downwind.config import Config
from downwind.importers import aspects
from downwind.importers.mlflow import runs
from downwind.importers.mlflow.client import (
    Client,
    LoggedModel,
    MlflowRun,
    RegisteredModel,
    Version,
    as_dict,
    run_id_of,
)
from downwind.importers.signatures import columns_of
from downwind.support.progress import progress
from downwind.support.secrets import redact
from downwind.support.urns import platform_urn

_PLATFORM = "mlflow"
_WORKERS = 8
_PARENT = "mlflow.parentRunId"
_OWNER_TAGS = ("owner", "owners", "team")

K = TypeVar("K")
V = TypeVar("V")


def read_mlflow(uri: str, config: Config) -> list[Proposal]:
    with closing(Client(uri)) as client:
        models = {model.name: model for model in client.registered_models()}
        versions = [version for version in client.versions() if version.name in models]
        signatures = _each("Reading signatures", client.signature, versions)
        logged = _each("Reading logged models", client.logged_model, versions)
        run_ids = {version: run_id_of(version, logged[version]) for version in versions}
        found = _with_parents(client, set(filter(None, run_ids.values())))

    environment = (config.lineage.environment or "PROD").upper()
    origin, proposals = f"mlflow:{client.url}", list[Proposal]()
    for model in models.values():
        proposals += _group(model, origin, environment)
    for run_id in sorted(found.keys() & set(run_ids.values())):
        proposals += _run(found[run_id], origin)
    for version in versions:
        model, family = models[version.name], _family(run_ids[version], found)
        urn = platform_urn("mlModel", _PLATFORM, f"{version.name}_{version.version}", environment)
        proposals += _version(urn, version, model, family[:1], client.url, environment)
        proposals.append(facts_proposal(urn, _facts(version, model, logged[version], family, signatures[version])))
    return proposals


def _each(description: str, fetch: Callable[[K], V], keys: Collection[K]) -> dict[K, V]:
    fetched, pool = {}, ThreadPoolExecutor(_WORKERS)
    try:
        with progress(description, len(keys)) as advance:
            for key, value in zip(keys, pool.map(fetch, keys), strict=True):
                fetched[key] = value
                advance(1)
    finally:
        pool.shutdown(cancel_futures=True)
    return fetched


def _with_parents(client: Client, wanted: set[str]) -> dict[str, MlflowRun]:
    found: dict[str, MlflowRun | None] = {}
    while wanted:
        found |= _each("Reading runs", client.run, sorted(wanted))
        wanted = {as_dict(run.data.tags).get(_PARENT, "") for run in found.values() if run} - {"", *found}
    return {run_id: run for run_id, run in found.items() if run}


def _family(run_id: str | None, found: Mapping[str, MlflowRun]) -> list[MlflowRun]:
    """A run, then its parents. A search over parameters logs its data once, on the parent."""
    family: list[MlflowRun] = []
    while run_id and run_id in found and found[run_id] not in family:
        family.append(found[run_id])
        run_id = as_dict(family[-1].data.tags).get(_PARENT)
    return family


def _facts(
    version: Version, model: RegisteredModel, logged: LoggedModel, family: list[MlflowRun], signature: Mapping[str, Any]
) -> ModelFacts:
    pairs = as_dict(model.tags)
    for run in reversed(family):
        pairs |= as_dict(run.data.params) | as_dict(run.data.tags)
    pairs |= as_dict(logged.data.params) | as_dict(logged.info.tags) | as_dict(version.tags)
    inputs = runs.inputs_of(family)
    if query := pairs.get("feast.entity_df_query"):
        inputs.append(LoggedInput("Feast entity query", "training", DataSource(query=redact(query))))
    script, commit = runs.code_of([*(run.data.tags for run in family), logged.info.tags])
    return ModelFacts(
        aliases=tuple(sorted(alias.alias for alias in model.aliases if alias.version == version.version)),
        stage=None if version.current_stage == "None" else version.current_stage,
        inputs=tuple(inputs),
        signature=columns_of(signature.get("inputs")),
        outputs=columns_of(signature.get("outputs")),
        hints=runs.hints(pairs),
        feast_project=pairs.get("feast.project"),
        feast_features=runs.feast_features(pairs),
        script=script,
        commit=commit,
    )


def _group(model: RegisteredModel, origin: str, environment: str) -> Iterator[Proposal]:
    urn = platform_urn("mlModelGroup", _PLATFORM, model.name, environment)
    properties = {"name": model.name, "description": model.description or None}
    return aspects.entity(urn, origin, properties, ownership=aspects.ownership(_owners(as_dict(model.tags))))


def _version(
    urn: str, version: Version, model: RegisteredModel, trained_by: list[MlflowRun], url: str, environment: str
) -> Iterator[Proposal]:
    tags = as_dict(model.tags) | as_dict(version.tags)
    properties = {
        "description": version.description or None,
        "externalUrl": f"{url}/#/models/{quote(version.name, safe='')}/versions/{version.version}",
        "version": {"versionTag": version.version},
        "groups": [platform_urn("mlModelGroup", _PLATFORM, model.name, environment)],
        "trainingJobs": [_run_urn(run) for run in trained_by],
    }
    return aspects.entity(urn, f"mlflow:{url}", properties, ownership=aspects.ownership(_owners(tags)))


def _run(run: MlflowRun, origin: str) -> Iterator[Proposal]:
    started = int(run.info.start_time) if str(run.info.start_time).isdecimal() else 0
    return aspects.entity(
        _run_urn(run),
        origin,
        {"name": run.info.run_name or run.info.run_id, "created": aspects.STAMP | {"time": started}},
        subTypes={"typeNames": ["ML Training MlflowRun"]},
        dataPlatformInstance=aspects.platform(_PLATFORM),
    )


def _run_urn(run: MlflowRun) -> str:
    key = json.dumps({"id": run.info.run_id, "orchestrator": _PLATFORM}, separators=(",", ":"))
    return f"urn:li:dataProcessInstance:{hashlib.md5(key.encode(), usedforsecurity=False).hexdigest()}"


def _owners(tags: Mapping[str, str]) -> list[str]:
    return [name for key, value in tags.items() if key.lower() in _OWNER_TAGS for name in value.split(",")]
