"""The keys of dbt's YAML and config that downwind knows. An edit to any other is a gap.

A key is known if it is compared, or if it cannot change a table's rows or values.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from downwind.repository.yamls import mapping, mappings

# The known keys of a mapping, each with those of its own value. None means that whatever is below is known.
Keys = Mapping[str, "Keys | None"]


def _any(names: str) -> Keys:
    return dict.fromkeys(names.split())


_ABOUT = _any("name description meta tags docs config tests data_tests")
_COLUMN = {**_ABOUT, **_any("data_type constraints quote policy_tags granularity include exclude dimension entity")}
_TABLE = {**_ABOUT, "columns": _COLUMN, **_any("constraints access group deprecation_date latest_version relation")}
_SEMANTIC = _any("semantic_model primary_entity agg_time_dimension derived_semantics metrics")
_ELEMENT = _any("name description label config type expr")
_MEASURE = _any("agg agg_params agg_time_dimension non_additive_dimension create_metric")
_MODEL = {**_TABLE, **_SEMANTIC, "time_spine": None, "versions": {**_TABLE, **_any("v defined_in")}}
_LOADED = _any("loader loaded_at_field loaded_at_query freshness quoting")
_SOURCE_TABLE = {**_TABLE, **_LOADED, "identifier": None, "external": _any("location")}

PROPERTIES: Keys = {
    **dict.fromkeys(("models", "seeds", "snapshots"), _MODEL),
    "sources": {**_ABOUT, **_LOADED, **_any("database project catalog schema dataset"), "tables": _SOURCE_TABLE},
    "metrics": None,  # one with an unknown key is compared as written
    "semantic_models": {
        **_any("name description label config model primary_entity"),
        "defaults": _any("agg_time_dimension"),
        "entities": {**_ELEMENT, "role": None},
        "dimensions": {**_ELEMENT, "is_partition": None, "type_params": _any("time_granularity validity_params")},
        "measures": {**_ELEMENT, **_MEASURE},
    },
    **_any("version anchors exposures macros analyses groups unit_tests data_tests saved_queries functions"),
}
PROJECT: Keys = {
    **_any(
        """name version config-version profile require-dbt-version vars dispatch models seeds snapshots sources
        model-paths source-paths seed-paths data-paths snapshot-paths macro-paths docs-paths analysis-paths test-paths
        asset-paths target-path log-path clean-targets packages-install-path modules-path query-comment dbt-cloud
        function-paths
        restrict-access tests data_tests unit_tests exposures analyses saved-queries on-run-start on-run-end"""
    ),
    "flags": _any(
        """send_anonymous_usage_stats use_colors partial_parse printer_width fail_fast debug log_format log_level
        warn_error warn_error_options version_check write_json static_parser cache_selected_only populate_cache
        source_freshness_run_project_hooks state_modified_compare_more_unrendered_values validate_macro_args
        require_generic_test_arguments_property require_resource_names_without_spaces allow_jinja_file_extensions"""
    ),
}
_COMPARED = """
    enabled materialized database schema alias project dataset catalog target_database target_schema contract vars
    pre_hook post_hook sql_header unique_key incremental_strategy incremental_predicates predicates lookback begin
    merge_update_columns merge_exclude_columns partition_by partitions event_time batch_size column_types delimiter
    strategy updated_at check_cols invalidate_hard_deletes hard_deletes dbt_valid_to_current
    snapshot_meta_column_names
"""
# About a table, or about how it is stored and built.
_HARMLESS = """
    owner meta tags docs description group access grants grant_access_to persist_docs labels labels_from_meta freshness
    loaded_at_field loaded_at_query full_refresh on_schema_change on_configuration_change concurrent_batches
    cluster_by clustered_by liquid_clustered_by auto_liquid_cluster buckets zorder sort sort_type dist bind backup
    indexes unlogged transient secure copy_grants copy_partitions automatic_clustering query_tag query_tags
    snowflake_warehouse tmp_relation_type databricks_compute databricks_tags tblproperties file_format location_root
    require_partition_filter kms_key_name priority job_execution_timeout_seconds static_analysis store_failures
    severity as_columnstore submission_method cluster_id python_version packages target_lag
"""
CONFIG = frozenset(f"{_COMPARED} {_HARMLESS}".split())
MATERIALIZATIONS = frozenset({"view", "table", "incremental", "ephemeral", "materialized_view", "snapshot", "seed"})
# Tools that schedule or watch dbt keep their own settings in a model's config, where dbt ignores them.
_OF_OTHER_TOOLS = ("airflow_", "cosmos_", "dagster_", "datafold_", "elementary", "prefect_", "re_data_")


def is_known_config(key: str) -> bool:
    return key in CONFIG or str(key).startswith(_OF_OTHER_TOOLS)


def unknown_edits(before: Any, after: Any, known: Keys | None, where: str = "") -> Iterator[str]:
    """The dotted path of each unknown key at which two values differ. Members of lists are paired by name."""
    if known is None or before == after:
        return
    if isinstance(before, list) or isinstance(after, list):
        old, new = ({str(m.get("name", m.get("v", ""))): m for m in mappings(side)} for side in (before, after))
        for name in sorted(new):  # a table that goes is reported as such, whatever its keys were
            yield from unknown_edits(old.get(name), new[name], known, f"{where}{name}.")
        return
    old, new = mapping(before), mapping(after)
    for key in sorted(old.keys() | new.keys(), key=str):
        if key in known:
            yield from unknown_edits(old.get(key), new.get(key), known[key], f"{where}{key}.")
        elif not where and str(key).startswith("x-"):
            continue  # by custom it holds anchors, which are compared where they are used
        elif old.get(key) != new.get(key):
            yield f"{where}{key}"
