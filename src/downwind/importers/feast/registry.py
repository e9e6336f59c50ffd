"""Finds and reads a Feast registry: a file, a SQL database, or the output of `feast registry-dump`.

A repository's Python definitions are never run, so what is read is what `feast apply` last recorded.
"""

import base64
import os
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import Struct, field

from downwind.errors import InputError
from downwind.importers.feast import wire
from downwind.support.files import decode, encoding_of, read_text, unreadable
from downwind.support.secrets import redact

SETTINGS_FILE = "feature_store.yaml"
_MAX_BYTES = 256 * 2**20
_DUMP_HINT = "Run `feast registry-dump > registry.json` in the repository, and give that file to --feast."
# Table -> its column of serialised messages, the message, and the list in a registry that it stands for.
_SQL_TABLES = {
    "feature_views": ("feature_view_proto", "FeatureView", "featureViews"),
    "stream_feature_views": ("feature_view_proto", "StreamFeatureView", "streamFeatureViews"),
    "on_demand_feature_views": ("feature_view_proto", "OnDemandFeatureView", "onDemandFeatureViews"),
    "feature_services": ("feature_service_proto", "FeatureService", "featureServices"),
    "label_views": ("feature_view_proto", "LabelView", "labelViews"),
}
_NEWER_TABLES = ("label_views",)  # a registry that an older Feast made has none


class _Message(Struct, frozen=True, rename="camel"):
    pass


class Feature(_Message, frozen=True):
    name: str = ""
    description: str = ""


class SourceOptions(_Message, frozen=True):
    """Where a source's data is. Each kind of source fills some of these."""

    uri: str | None = None
    path: str | None = None
    topic: str | None = None
    database: str | None = None
    schema: str | None = None
    table: str | None = None
    table_ref: str | None = field(default=None, name="table_ref")
    query: str | None = None
    configuration: str | None = None


class PushOptions(_Message, frozen=True):
    upstream_feature_view_names: tuple[str, ...] = ()


class SourceSpec(_Message, frozen=True):
    name: str = ""
    data_source_class_type: str = ""
    field_mapping: dict[str, str] = {}
    timestamp_field: str = ""
    created_timestamp_column: str = ""
    batch_source: "SourceSpec | None" = None
    push_options: PushOptions = PushOptions()
    file_options: SourceOptions | None = None
    bigquery_options: SourceOptions | None = None
    kafka_options: SourceOptions | None = None
    redshift_options: SourceOptions | None = None
    snowflake_options: SourceOptions | None = None
    spark_options: SourceOptions | None = None
    trino_options: SourceOptions | None = None
    athena_options: SourceOptions | None = None
    custom_options: SourceOptions | None = None

    def location(self) -> tuple[str, SourceOptions]:
        """The platform, by DataHub's name for it, and the place on it."""
        for platform in ("file", "bigquery", "kafka", "redshift", "snowflake", "spark", "trino", "athena"):
            if (options := getattr(self, f"{platform}_options")) is not None:
                return platform, options
        # Other stores keep JSON in `configuration`, and are named only by a class such as `....postgres_source.X`.
        module = self.data_source_class_type.rpartition(".")[0].rpartition(".")[2]
        return module.removesuffix("_source") or "unknown", _custom_options(self.custom_options)


class Projection(_Message, frozen=True):
    feature_view_name: str = ""
    feature_view_name_alias: str = ""
    feature_columns: tuple[Feature, ...] = ()


class OnDemandSource(_Message, frozen=True):
    feature_view: "RegistryView | None" = None
    feature_view_projection: Projection | None = None


class ViewSpec(_Message, frozen=True):
    """A feature view of any kind: batch, stream, on demand or label. Only a label view has a `source`."""

    name: str
    project: str = ""
    description: str = ""
    owner: str = ""
    features: tuple[Feature, ...] = ()
    entity_columns: tuple[Feature, ...] = ()
    batch_source: SourceSpec | None = None
    stream_source: SourceSpec | None = None
    source: SourceSpec | None = None
    source_views: tuple["ViewSpec", ...] = ()
    sources: dict[str, OnDemandSource] = {}
    aggregations: tuple[Any, ...] = ()
    feature_transformation: dict[str, Any] = {}


class MaterializationInterval(_Message, frozen=True):
    end_time: str = ""


class ViewMeta(_Message, frozen=True):
    materialization_intervals: tuple[MaterializationInterval, ...] = ()


class RegistryView(_Message, frozen=True):
    spec: ViewSpec
    meta: ViewMeta = ViewMeta()


class ServiceSpec(_Message, frozen=True):
    name: str
    project: str = ""
    features: tuple[Projection, ...] = ()


class FeatureService(_Message, frozen=True):
    spec: ServiceSpec


class Registry(_Message, frozen=True):
    """`project` is the one that the repository or the dump is about; a bare registry may hold several."""

    project: str = ""
    feature_views: tuple[RegistryView, ...] = ()
    stream_feature_views: tuple[RegistryView, ...] = ()
    on_demand_feature_views: tuple[RegistryView, ...] = ()
    label_views: tuple[RegistryView, ...] = ()
    feature_services: tuple[FeatureService, ...] = ()


class _RegistrySettings(Struct):
    path: str = ""
    registry_type: str = "file"


class _Settings(Struct):
    project: str
    registry: str | _RegistrySettings = field(default="data/registry.db")


def read_registry(path: Path) -> Registry:
    """`path` is a feature repository, its `feature_store.yaml`, a registry file or a dump of one."""
    if path.is_dir() or path.suffix.lower() in (".yaml", ".yml"):
        found = _from_repository(path / SETTINGS_FILE if path.is_dir() else path)
    else:
        found = _from_file(path)
    try:
        return msgspec.convert(found, Registry)
    except (msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{path} is not a Feast registry: {error}.", _DUMP_HINT) from error


def _from_repository(file: Path) -> dict[str, Any]:
    if not file.exists():
        raise InputError(f"{file} does not exist.", "Give --feast a feature repository or a registry file.")
    try:
        settings = msgspec.convert(yaml.safe_load(os.path.expandvars(read_text(file))), _Settings)
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        problem = getattr(error, "problem", None) or error  # PyYAML would quote the line, which may hold a password
        raise InputError(f"{file} is not a Feast configuration: {problem}.", "Correct the file.") from error
    registry = _RegistrySettings(settings.registry) if isinstance(settings.registry, str) else settings.registry
    if registry.registry_type == "sql":
        return _from_database(registry.path, file.parent) | {"project": settings.project}
    location = registry.path.removeprefix("file://")
    if registry.registry_type != "file" or "://" in location:
        raise InputError(f"The registry of {file} is neither a local file nor a SQL database.", _DUMP_HINT)
    if not (file.parent / location).is_file():
        raise InputError(
            f"The registry {file.parent / location} does not exist.",
            "Run `feast apply` first: downwind does not run feature definitions.",
        )
    return _from_file(file.parent / location) | {"project": settings.project}


def _from_file(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise unreadable(path, error) from error
    try:
        if len(data) > _MAX_BYTES:
            raise ValueError(f"it is larger than {_MAX_BYTES // 2**20} MiB")
        if data.startswith(b"SQLite format 3"):
            return _from_database(f"sqlite:///{path}", Path())
        if path.suffix.lower() == ".json" or data[:8].decode(encoding_of(data), errors="ignore").startswith("{"):
            found = msgspec.json.decode(decode(data, str(path)), type=dict[str, Any])
        else:
            found = wire.decode(data, "Registry")
        if not found.keys() & {"project", "registrySchemaVersion", "featureViews"}:
            raise ValueError("it names no project and no feature views")
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a Feast registry: {error}.", _DUMP_HINT) from error
    return found


def _from_database(url: str, folder: Path) -> dict[str, Any]:
    import sqlalchemy as sa

    found: dict[str, Any] = {}
    try:
        address = sa.make_url(url)
        if address.get_backend_name() == "sqlite":  # read-only, or a wrong path would create an empty database
            file = (folder / (address.database or "")).resolve()
            address = address.set(database=file.as_uri(), query={"mode": "ro", "uri": "true"})
        with sa.create_engine(address, poolclass=sa.NullPool).connect() as connection:
            for table, (column, message, key) in _SQL_TABLES.items():
                if table in _NEWER_TABLES and not sa.inspect(connection).has_table(table):
                    continue
                rows = connection.execute(sa.text(f"SELECT project_id, {column} FROM {table}"))
                found[key] = [
                    {"spec": wire.decode(bytes(data), message).get("spec", {}) | {"project": project}}
                    for project, data in rows
                ]
    except (sa.exc.SQLAlchemyError, ImportError, ValueError) as error:
        problem = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        raise InputError(redact(f"Cannot read the Feast registry at {url}: {problem}."), _DUMP_HINT) from error
    return found


def _custom_options(options: SourceOptions | None) -> SourceOptions:
    text = (options.configuration if options else None) or "{}"
    try:
        # A dump holds bytes in base64.
        return msgspec.json.decode(text if text.startswith("{") else base64.b64decode(text), type=SourceOptions)
    except ValueError:
        return SourceOptions()
