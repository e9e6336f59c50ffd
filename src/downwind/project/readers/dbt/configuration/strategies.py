"""The configs that say how dbt fills an incremental model or a snapshot."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from downwind.project.nodes import NodeKind
from downwind.project.readers.dbt.configuration.configs import NodeConfig
from downwind.project.templates.unknown import WORD
from downwind.repository.yamls import mapping, sequence
from downwind.sql.revision import OPAQUE_PREFIX, Query, Table

_ROW_SETTINGS = {
    "incremental": "materialized unique_key incremental_strategy incremental_predicates predicates "
    "merge_update_columns merge_exclude_columns lookback begin",
    "snapshot": "unique_key strategy updated_at check_cols invalidate_hard_deletes hard_deletes dbt_valid_to_current",
}
_STRATEGY_SETTINGS = {"insert_overwrite": ["partition_by", "partitions"], "microbatch": ["event_time", "batch_size"]}
_APPENDING_BY_DEFAULT = ("athena", "hive", "presto", "spark", "trino")
# The others replace a batch by its partition or its key.
_BATCHING_BY_EVENT_TIME = ("databricks", "duckdb", "redshift", "snowflake")
_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


def row_settings(kind: NodeKind, config: NodeConfig) -> dict[str, str]:
    keys = _ROW_SETTINGS.get(kind if kind == "snapshot" else str(config.get("materialized")), "").split()
    if "incremental_strategy" in keys:
        keys += _STRATEGY_SETTINGS.get(str(config.get("incremental_strategy")), [])
    return {key: _spelled(config[key]) for key in keys if config.get(key)}


def _spelled(value: Any) -> str:
    if isinstance(value, dict):
        return json.dumps(value, default=str)
    return ", ".join(sorted(map(str, sequence(value))))


def with_requirements(table: Table, kind: NodeKind, config: NodeConfig, dialect: str) -> Table:
    """With the columns that dbt needs to build it."""
    materialized, required = config.get("materialized", "view") if kind == "model" else kind, {}
    strategy = config.get("incremental_strategy") or ("append" if dialect in _APPENDING_BY_DEFAULT else "merge")
    if kind == "snapshot":
        keys = ("unique_key", "check_cols" if config.get("strategy") == "check" else "updated_at")
        required = {str(name): key for key in keys for name in sequence(config.get(key)) if name != "all"}
    elif materialized == "incremental" and strategy in ("merge", "delete+insert"):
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
    watched = ("unique_key", "updated_at", "check_cols")
    inputs = ", ".join(str(name) for key in watched for name in sequence(config.get(key)) if name != "all")
    renamed = mapping(config.get("snapshot_meta_column_names"))
    names = [*_SNAPSHOT_COLUMNS, *(["dbt_is_deleted"] if config.get("hard_deletes") == "new_record" else [])]
    added = ", ".join(f"{OPAQUE_PREFIX}{name}({inputs}) as {renamed.get(name) or name}" for name in names)
    # A difference in any column then makes another version of a row.
    checked = f" where {OPAQUE_PREFIX}check_cols(*)" if "all" in sequence(config.get("check_cols")) else ""
    return f"select *, {added} from ({sql}\n) as snapshotted{checked}"
