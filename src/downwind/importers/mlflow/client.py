"""MLflow's REST API. Of a model's files it fetches only `MLmodel`, which is YAML, so nothing is ever unpickled."""

import logging
import re
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
import yaml
from msgspec import Struct

from downwind.errors import ConfigError, ServiceError
from downwind.importers.aspects import public
from downwind.importers.mlflow import credentials
from downwind.support.http import Service, StatusError
from downwind.support.nested import objects, text

_API = "/api/2.0/mlflow"
_PAGE_SIZE = 1000  # the most that a search for registered models takes
_LONGEST_MLMODEL = 2**22
_LOGGED_MODEL = re.compile(r"models:/(m-[^/@]+)/?")
_RUN_IN_SOURCE = re.compile(r"^runs:/+([^/]+)|/([0-9a-f]{32})/artifacts(?:/|$)")
_MANAGED = {
    "Databricks": re.compile(r"databricks(?:-uc)?(?::.*)?", re.IGNORECASE),
    "SageMaker": re.compile(r"arn:aws[\w-]*:sagemaker:.*", re.IGNORECASE),
}

log = logging.getLogger(__name__)
T = TypeVar("T")


class KeyValue(Struct, frozen=True):
    key: str
    value: str = ""


class Alias(Struct, frozen=True):
    alias: str
    version: str


class RegisteredModel(Struct, frozen=True):
    name: str
    description: str = ""
    aliases: tuple[Alias, ...] = ()
    tags: tuple[KeyValue, ...] = ()


class Version(Struct, frozen=True):
    name: str
    version: str
    description: str = ""
    current_stage: str = "None"
    source: str = ""
    run_id: str = ""
    model_id: str = ""
    tags: tuple[KeyValue, ...] = ()


class Dataset(Struct, frozen=True):
    """`source` and `schema` are JSON, as text."""

    name: str = ""
    source_type: str = ""
    source: str = ""
    schema: str = ""


class DatasetInput(Struct, frozen=True):
    dataset: Dataset
    tags: tuple[KeyValue, ...] = ()


class _Info(Struct, frozen=True):
    run_id: str
    run_name: str = ""
    start_time: int | str = 0


class _Data(Struct, frozen=True):
    params: tuple[KeyValue, ...] = ()
    tags: tuple[KeyValue, ...] = ()


class _Inputs(Struct, frozen=True):
    dataset_inputs: tuple[DatasetInput, ...] = ()


class MlflowRun(Struct, frozen=True):
    info: _Info
    data: _Data = _Data()
    inputs: _Inputs = _Inputs()


class _ModelInfo(Struct, frozen=True):
    source_run_id: str = ""
    tags: tuple[KeyValue, ...] = ()


class LoggedModel(Struct, frozen=True):
    """From MLflow 3, `log_model` keeps its parameters and tags here, and not on the run."""

    info: _ModelInfo = _ModelInfo()
    data: _Data = _Data()


def run_id_of(version: Version, logged: LoggedModel) -> str | None:
    """A version may name its run only through its logged model, or in the path of its files."""
    in_source = _RUN_IN_SOURCE.search(version.source)
    return version.run_id or logged.info.source_run_id or (in_source[1] or in_source[2] if in_source else None)


def as_dict(pairs: tuple[KeyValue, ...]) -> dict[str, str]:
    return {pair.key: pair.value for pair in pairs}


class Client:
    def __init__(self, uri: str) -> None:
        self.url = public(uri.strip()).rstrip("/")
        if not self.url:
            raise ConfigError("The URL of the MLflow server is empty.", "Set the variable that should hold it.")
        if host := next((host for host, spelling in _MANAGED.items() if spelling.fullmatch(self.url)), None):
            raise ConfigError(
                f"{self.url!r} is MLflow managed by {host}, whose way of signing in is not supported.",
                "Load its models through DataHub's connector, or declare them under [models.NAME] in the settings.",
            )
        if not self.url.lower().startswith(("http://", "https://")):
            raise ConfigError(
                f"{self.url!r} is not the URL of an MLflow server.",
                "For a local store, run `mlflow server --backend-store-uri URI` and give the URL that it prints.",
            )
        try:
            headers = credentials.headers(uri.strip())
        except ValueError:
            raise ConfigError("The address of MLflow is not a URL.", "Give one such as http://host:5000.") from None
        hints = {401: credentials.HINT, 403: credentials.HINT, 404: "Check that this is an MLflow tracking server."}
        self._service = Service("MLflow", self.url, headers=headers, hints=hints, verify=credentials.tls())

    def close(self) -> None:
        self._service.close()

    def registered_models(self) -> list[RegisteredModel]:
        """The only search that gives aliases: the one for versions leaves them out."""
        return self._convert(list(self._search("registered-models", "registered_models")), list[RegisteredModel])

    def versions(self) -> list[Version]:
        # The default order is by last update, in which an edit between two pages would hide a version.
        found = self._search("model-versions", "model_versions", order_by=["name ASC", "version_number ASC"])
        return self._convert(list(found), list[Version])

    def run(self, run_id: str) -> MlflowRun | None:
        """None for a run that was deleted for good, or that these credentials may not see."""
        reply = self._unless_gone("a training run", f"{_API}/runs/get", run_id=run_id)
        return self._convert(reply.get("run"), MlflowRun) if isinstance(reply, dict) else None

    def logged_model(self, version: Version) -> LoggedModel:
        """Empty for a version that names none, or whose logged model is gone."""
        in_source = _LOGGED_MODEL.fullmatch(version.source)
        if not (model_id := version.model_id or (in_source and in_source[1])):
            return LoggedModel()
        reply = self._unless_gone("a logged model", f"{_API}/logged-models/{quote(model_id, safe='')}")
        return self._convert(next(iter(objects(reply, "model")), {}), LoggedModel)

    def signature(self, version: Version) -> dict[str, Any]:
        """Empty when the model has none, or the server cannot reach its files."""
        where = {"name": version.name, "version": version.version, "path": "MLmodel"}
        try:
            written = self._service.request("GET", "/model-versions/get-artifact", params=where).text
            document = yaml.safe_load(written) if len(written) <= _LONGEST_MLMODEL else None
        except (StatusError, yaml.YAMLError, ValueError, RecursionError) as error:
            reason = error.detail if isinstance(error, StatusError) else "its MLmodel file is not YAML"
            log.warning("No signature for %s version %s: %s.", version.name, version.version, reason)
            return {}
        return next(iter(objects(document, "signature")), {})

    def _search(self, path: str, key: str, **options: Any) -> Iterator[Any]:
        params, seen = {"max_results": _PAGE_SIZE, **options}, set()
        while True:
            page = self._convert(self._service.json("GET", f"{_API}/{path}/search", params=params), dict[str, Any])
            if page.keys() - {key, "next_page_token"} and key not in page:
                raise self._not_mlflow(f"it has no {key}")
            yield from self._convert(page.get(key, []), list[Any])
            if not (token := text(page, "next_page_token")):
                return
            if token in seen:
                raise self._not_mlflow("its pages go round in a circle")
            seen.add(token)
            params["page_token"] = token

    def _unless_gone(self, what: str, path: str, **params: str) -> Any:
        try:
            return self._service.json("GET", path, params=params)
        except StatusError as error:
            if error.status not in (403, 404) or error.rate_limited:
                raise
            log.warning("MLflow would not give %s: %s.", what, error.detail)
            return None

    def _convert(self, reply: Any, shape: type[T]) -> T:
        try:
            return msgspec.convert(reply, shape)
        except msgspec.ValidationError as error:
            raise self._not_mlflow(str(error)) from error

    def _not_mlflow(self, problem: str) -> ServiceError:
        message = f"The answer from {self.url} is not MLflow's: {problem}."
        return ServiceError(message, "Check that this is an MLflow tracking server.")
