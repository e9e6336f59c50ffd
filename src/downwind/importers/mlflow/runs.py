"""Reads what a training run logged about its data."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from downwind.catalog.facts import DataSource, LoggedInput, is_held_out
from downwind.importers.aspects import public
from downwind.importers.mlflow.client import DatasetInput, KeyValue, MlflowRun, as_dict
from downwind.importers.signatures import columns_of, parsed
from downwind.support.nested import objects, text
from downwind.support.secrets import redact

_QUERY = re.compile(r"\s*\(?\s*(select|with)\s", re.IGNORECASE)
_ABOUT_DATA = re.compile(r"label|target|table|data|input|train", re.IGNORECASE)
_ABOUT_SECRETS = re.compile(r"token|secret|passw|pwd|key|credential", re.IGNORECASE)
_LONGEST_HINT = 300
_CUT = "..."  # how Feast ends a tag that was too long for MLflow


def inputs_of(family: Sequence[MlflowRun]) -> list[LoggedInput]:
    """Those of a run and its parents, up to the first that logged data to learn from."""
    found: set[LoggedInput] = set()
    for run in family:
        found.update(map(logged_input, run.inputs.dataset_inputs))
        if not all(is_held_out(each.context) for each in found):
            break
    return sorted(found, key=repr)


def logged_input(logged: DatasetInput) -> LoggedInput:
    dataset, context = logged.dataset, as_dict(logged.tags).get("mlflow.data.context", "")
    columns = columns_of(objects(parsed(dataset.schema), "mlflow_colspec"))
    return LoggedInput(public(dataset.name), context, _source(dataset.source_type, parsed(dataset.source)), columns)


def hints(pairs: Mapping[str, str]) -> dict[str, str]:
    """Not every tag and parameter, since people put anything in them."""
    return {
        key: public(value)
        for key, value in pairs.items()
        if _ABOUT_DATA.search(key) and not _ABOUT_SECRETS.search(key) and not key.startswith("mlflow.")
        if len(value) <= _LONGEST_HINT
    }


def code_of(tagged: Sequence[tuple[KeyValue, ...]]) -> tuple[str | None, str | None]:
    """The script and the commit from the first set of tags that names either."""
    for tags in map(as_dict, tagged):
        script, commit = tags.get("mlflow.source.name", ""), tags.get("mlflow.source.git.commit")
        if script or commit:
            return public(script) or None, commit or None
    return None, None


def feast_features(tags: Mapping[str, str]) -> tuple[str, ...]:
    """`feast.feature_service` is not used: Feast fills it with any service that has the requested features."""
    references = tags.get("feast.feature_refs", "")
    if references.endswith(_CUT):
        views = tags.get("feast.feature_views", "").split(",")
        return tuple(f"{view}:*" for view in views if view and not view.endswith(_CUT))
    return tuple(sorted({reference.strip() for reference in references.split(",") if ":" in reference}))


def _source(source_type: str, fields: Any) -> DataSource:
    """MLflow has no source class for a SQL table, so teams write their own; these are the usual field names."""

    def first(*keys: str) -> str | None:
        return next(filter(None, (text(fields, key) for key in keys)), None) if isinstance(fields, dict) else None

    platform = source_type.lower() or None
    if table := first("table", "table_name", "delta_table_name", "table_id", "full_table_name", "relation", "view"):
        qualifiers = [first("database", "catalog", "project", "project_id"), first("schema", "dataset", "dataset_id")]
        return DataSource(platform, table=".".join(filter(None, [*qualifiers[: max(0, 2 - table.count("."))], table])))
    place = first("sql", "query", "uri", "url", "path", "location")
    if place and _QUERY.match(place):
        return DataSource(platform, query=redact(place))
    return DataSource(platform, path=public(place) if place else None)
