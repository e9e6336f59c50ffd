"""The configs that say how dbt fills an incremental model or a snapshot."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from downwind.project.nodes import NodeKind, RelationName
from downwind.project.readers.dbt.configuration.configs import NodeConfig
from downwind.project.readers.dbt.configuration.context import is_on
from downwind.project.templates.unknown import WORD
from downwind.repository.yamls import mapping, sequence
from downwind.sql.revision import OPAQUE_PREFIX, Query, Table

_MERGING = ("merge", "delete+insert")
_INCREMENTAL_SETTINGS = (
    "incremental_predicates",
    "predicates",
    "merge_update_columns",
    "merge_exclude_columns",
    "begin",
)
_STRATEGY_SETTINGS = {"insert_overwrite": ("partition_by", "partitions"), "microbatch": ("event_time", "batch_size")}
# By adapter, since those that share a dialect differ in this.
_DEFAULT_STRATEGIES = {
    **dict.fromkeys(("bigquery", "databricks", "snowflake"), "merge"),
    **dict.fromkeys(("duckdb", "postgres", "redshift"), "delete+insert"),
    "trino": "append",
}
# What does just what `append` does when there is no key. Other adapters refuse one of the two.
_APPENDING_WITHOUT_KEY = {
    **dict.fromkeys(("postgres", "redshift", "snowflake", "trino"), _MERGING),
    "databricks": ("merge",),
    "duckdb": ("delete+insert",),
}
_DEFAULT_PARTITIONING = {"data_type": "date", "granularity": "day"}
_APPENDING_BY_DEFAULT = ("athena", "hive", "presto", "spark", "trino")
# The others replace a batch by its partition or its key.
_BATCHING_BY_EVENT_TIME = ("databricks", "duckdb", "redshift", "snowflake")
_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


def row_settings(kind: NodeKind, config: NodeConfig, relation: RelationName, adapter: str) -> dict[str, str]:
    """What decides a table's rows beside its SQL. Configs that dbt treats alike give the same text."""
    if kind == "snapshot":
        # In another table its history starts again.
        settings = _snapshot_settings(config) | {"history table": ".".join(relation.parts).lower()}
    else:
        settings = _incremental_settings(config, adapter) if config.get("materialized") == "incremental" else {}
    return {key: _spelled(value) for key, value in settings.items() if value}


def _snapshot_settings(config: NodeConfig) -> dict[str, Any]:
    invalidates, hard_deletes = config.get("invalidate_hard_deletes"), config.get("hard_deletes")
    if invalidates is not None and hard_deletes is not None:  # which dbt refuses
        hard_deletes = f"{hard_deletes} beside invalidate_hard_deletes"
    elif is_on(invalidates):
        hard_deletes = "invalidate"
    return {
        **_watched_columns(config),
        "strategy": config.get("strategy"),
        "hard_deletes": None if hard_deletes == "ignore" else hard_deletes,
        "dbt_valid_to_current": config.get("dbt_valid_to_current"),
    }


def _watched_columns(config: NodeConfig) -> dict[str, list[str]]:
    """The order of a key goes into `dbt_scd_id`, and that of the checked columns into nothing."""
    checked = [] if config.get("strategy") == "timestamp" else sorted(_columns(config.get("check_cols")))
    return {key: _columns(config.get(key)) for key in ("unique_key", "updated_at")} | {"check_cols": checked}


def _incremental_settings(config: NodeConfig, adapter: str) -> dict[str, Any]:
    strategy = str(config.get("incremental_strategy") or _DEFAULT_STRATEGIES.get(adapter, ""))
    # With no key no row matches, though Databricks can still act on those that do not.
    is_keyless = not any(value for key, value in config.items() if key == "unique_key" or "not_matched" in str(key))
    if is_keyless and strategy in _APPENDING_WITHOUT_KEY.get(adapter, ()):
        strategy = "append"
    settings = {key: config.get(key) for key in (*_INCREMENTAL_SETTINGS, *_STRATEGY_SETTINGS.get(strategy, ()))}
    if adapter in _DEFAULT_STRATEGIES:  # not every other one knows the short name
        settings["incremental_predicates"] = settings.pop("predicates") or settings["incremental_predicates"]
    lookback = str(config.get("lookback", 1))
    return settings | {
        "materialized": "incremental",
        "incremental_strategy": strategy,
        "unique_key": None if strategy == "append" else _columns(config.get("unique_key")),
        "partition_by": _partitioning(settings.get("partition_by")),
        "lookback": None if lookback == "1" else lookback,
    }


def _columns(value: Any) -> list[str]:
    """dbt writes them into SQL without quotes, so the case of a plain name does not count."""
    return [name.lower() if name.isidentifier() else name for name in map(str, sequence(value))]


def _partitioning(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return _DEFAULT_PARTITIONING | {key: each for key, each in value.items() if key != "copy_partitions"}


def _spelled(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(sorted(f"{key}={each}" for key, each in value.items()))
    return ", ".join(sorted(map(str, sequence(value))))


def with_requirements(table: Table, kind: NodeKind, config: NodeConfig, dialect: str) -> Table:
    """With the columns that dbt needs to build it."""
    materialized, required = config.get("materialized", "view") if kind == "model" else kind, {}
    strategy = config.get("incremental_strategy") or ("append" if dialect in _APPENDING_BY_DEFAULT else "merge")
    if kind == "snapshot":
        keys = ("unique_key", "check_cols" if config.get("strategy") == "check" else "updated_at")
        required = {str(name): key for key in keys for name in sequence(config.get(key)) if name != "all"}
    elif materialized == "incremental" and strategy in _MERGING:
        required = dict.fromkeys(map(str, sequence(config.get("unique_key"))), "unique_key")
    elif is_microbatch(config) and dialect in _BATCHING_BY_EVENT_TIME:
        required = {str(config.get("event_time") or ""): "event_time"}
    return replace(
        table,
        required={name: key for name, key in required.items() if name.isidentifier() and not WORD.search(name)},
        has_contract=table.complete and materialized in ("view", "table", "incremental"),
        casts_to_contract=table.complete and materialized in ("table", "incremental"),
    )


def is_microbatch(config: NodeConfig) -> bool:
    return config.get("materialized") == "incremental" and config.get("incremental_strategy") == "microbatch"


def batch_of(parent: str, relation: str, event_time: str, code: str) -> Iterator[Query]:
    """The rows of a parent that one batch of a microbatch model sees, as a further query of that model."""
    called = re.escape(parent.rpartition(".")[2])
    if not re.search(rf"""['"]{called}['"]\s*\)\s*\.render\(""", code):
        sql = f"select 1 as dbt_batch from {relation} where {event_time} >= {OPAQUE_PREFIX}batch_start()"
        yield Query(sql, f"batch of {parent}", (1,))


def as_snapshot(sql: str, config: NodeConfig) -> str:
    """The query with the columns that dbt adds. Its lines keep their numbers."""
    watched = _watched_columns(config)
    inputs = ", ".join(name for names in watched.values() for name in names if name != "all")
    renamed = mapping(config.get("snapshot_meta_column_names"))
    names = [*_SNAPSHOT_COLUMNS, *(["dbt_is_deleted"] if config.get("hard_deletes") == "new_record" else [])]
    added = ", ".join(f"{OPAQUE_PREFIX}{name}({inputs}) as {renamed.get(name) or name}" for name in names)
    # A difference in any column then makes another version of a row.
    checked = f" where {OPAQUE_PREFIX}check_cols(*)" if "all" in watched["check_cols"] else ""
    return f"select *, {added} from ({sql}\n) as snapshotted{checked}"
