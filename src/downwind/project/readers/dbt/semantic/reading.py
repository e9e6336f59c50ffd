"""From dbt's YAML or a manifest to records.

The older YAML has `semantic_models` with measures, and metrics with `type_params`. The current one puts
`semantic_model`, entities, dimensions and metrics on a model. A manifest is the older form with every default written.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from downwind.project.metrics import OWN_MEASURE
from downwind.project.readers.dbt.configuration.context import is_on
from downwind.project.readers.dbt.configuration.entries import YamlEntry
from downwind.project.readers.dbt.configuration.properties import columns_of, owners_in, tags_in
from downwind.project.readers.dbt.semantic.records import (
    Element,
    Interval,
    Measure,
    MetricInput,
    MetricSpec,
    NonAdditive,
    SavedQuery,
    SemanticModel,
    Semantics,
)
from downwind.repository.yamls import mapping, mappings, sequence
from downwind.support.regexes import regex

Yaml = dict[str, Any]


_ON_A_MODEL = regex(r"\b(?:semantic_model|time_spine)['\"]? *:")
_INTERVAL = regex(r"(\d{1,9}) +([a-z_]+?)s?")
# The keys of a metric that shape its query, those that only hold others, and those that change no figure.
READ_KEYS = frozenset(
    """type filter time_granularity measure metrics input_metrics input_metric metric numerator denominator expr window
    grain_to_date period_agg entity calculation base_measure base_metric conversion_measure conversion_metric
    constant_properties agg agg_params agg_time_dimension percentile percentile_type non_additive_dimension
    semantic_model join_to_timespine fill_nulls_with""".split()  # noqa: SIM905
)
_NESTED = ("type_params", "cumulative_type_params", "conversion_type_params", "metric_aggregation_params")
INERT_KEYS = frozenset({"label", "description", "config", "meta", "tags", "hidden", "group"})
_OF_A_MANIFEST = frozenset(
    """resource_type package_name path original_file_path unique_id fqn metadata unrendered_config sources depends_on
    refs created_at input_measures is_private datatype""".split()  # noqa: SIM905
)
_KNOWN = frozenset({"name", *READ_KEYS, *_NESTED, *INERT_KEYS, *_OF_A_MANIFEST})
_KNOWN_OF_INPUTS = frozenset(
    {"name", "alias", "filter", "offset_window", "offset_to_grain", "fill_nulls_with", "join_to_timespine"}
)
# The keys that name a metric's inputs, in order.
_INPUTS = (
    *("measure", "metric", "input_metric", "numerator", "denominator", "metrics", "input_metrics"),
    *("base_measure", "base_metric", "conversion_measure", "conversion_metric"),
)


class SemanticEntry(NamedTuple):
    section: str
    path: str
    value: Yaml


def is_semantic(entry: YamlEntry) -> bool:
    """Told without parsing it."""
    if entry.section == "models":
        return any(key in entry.text for key in ("semantic_model", "time_spine")) and bool(
            _ON_A_MODEL.search(entry.text)
        )
    return entry.section in ("semantic_models", "metrics", "saved_queries")


def read_semantics(entries: Iterable[SemanticEntry], table_of: Callable[[str], str]) -> Semantics:
    """`table_of` gives the project's name for `ref('orders')`."""
    found = Semantics()
    for section, path, value in entries:
        if not _is_enabled(value):
            continue
        if section == "semantic_models":
            _add_semantic_model(found, value, path, table_of(str(value.get("model"))))
        elif section == "models":
            _add_from_model(found, value, path, table_of(f"ref('{value['name']}')"))
        elif section == "metrics":
            models = tuple(table_of(str(each)) for each in sequence(value.get("model")) if each)
            _add_metric(found, value, path, models=models)
        else:
            found.saved_queries[str(value["name"])] = _saved_query(value, path)
    for entry in list(found.measures.values()):
        # A manifest may give a metric's own measure before the semantic model that has the default time.
        if not entry.time and (default := found.default_times.get(entry.semantic_model)):
            found.measures[entry.name] = replace(entry, time=default)
    return found


def _is_enabled(value: Yaml) -> bool:
    return bool(value.get("name")) and is_on(mapping(value.get("config")).get("enabled"), default=True)


def _add_semantic_model(found: Semantics, value: Yaml, path: str, table: str) -> None:
    name = str(value["name"])
    elements = map(_element, [*mappings(value.get("dimensions")), *mappings(value.get("entities"))])
    by_name = {element.name: element for element in elements}
    found.models[name] = SemanticModel(name, table, path, by_name, _name(value.get("primary_entity")))
    found.default_times[name] = _name(mapping(value.get("defaults")).get("agg_time_dimension"))
    for measure in mappings(value.get("measures")):
        called = _text(measure.get("name"))
        found.measures[called] = _measure(called, name, measure)
        if is_on(measure.get("create_metric")) and called not in found.metrics:
            _add_metric(found, {"name": called, "description": measure.get("description"), "measure": called}, path)


def _add_from_model(found: Semantics, value: Yaml, path: str, table: str) -> None:
    columns = columns_of(value)
    _add_spine(found, mapping(value.get("time_spine")), columns, path, table)
    stated = value.get("semantic_model")
    if not is_on(stated.get("enabled", True) if isinstance(stated, dict) else stated):
        return
    name, derived = _text(mapping(stated).get("name") or value["name"]), mapping(value.get("derived_semantics"))
    older = {
        "name": name,
        "primary_entity": value.get("primary_entity"),
        "defaults": value,
        "entities": [*_on_columns(columns, "entity"), *mappings(derived.get("entities"))],
        "dimensions": [*_on_columns(columns, "dimension"), *mappings(derived.get("dimensions"))],
    }
    _add_semantic_model(found, older, path, table)
    for metric in filter(_is_enabled, mappings(value.get("metrics"))):
        _add_metric(found, metric | {"semantic_model": name}, path)


def _add_spine(found: Semantics, spine: Yaml, columns: list[Yaml], path: str, table: str) -> None:
    if not (day := _text(spine.get("standard_granularity_column"))):
        return
    grain = next((_name(column.get("granularity")) for column in columns if column["name"] == day), "")
    found.spine = (table, day) if grain == "day" or not found.spine else found.spine
    custom = {
        _name(each.get("name")): _text(each.get("column_name") or each.get("name"))
        for each in mappings(spine.get("custom_granularities"))
    }
    if custom:
        name = "calendar_of_" + re.sub(r"\W", "_", table)
        elements = {own: Element(own, "categorical", column) for own, column in custom.items()}
        elements[day.lower()] = Element(day.lower(), "time", day, grain or "day")
        found.models[name] = SemanticModel(name, table, path, elements)
        found.calendars |= dict.fromkeys(custom, name)


def _on_columns(columns: list[Yaml], key: str) -> Iterator[Yaml]:
    for column in columns:
        if stated := column.get(key):
            own = {"name": column["name"], "expr": column["name"], "granularity": column.get("granularity")}
            yield own | (_stated(stated) if isinstance(stated, dict) else {"type": stated})


def _element(value: Yaml) -> Element:
    value = value | _stated(value.get("type_params"))
    kind, validity = _name(value.get("type")), mapping(value.get("validity_params"))
    marks = {
        "a partition": value.get("is_partition"),
        "the start of validity": validity.get("is_start"),
        "the end of validity": validity.get("is_end"),
    }
    grain = _name(value.get("time_granularity") or value.get("granularity") or "day") if kind == "time" else ""
    return Element(_name(value.get("name")), kind, _expr(value), grain, tuple(m for m in marks if is_on(marks[m])))


def _measure(name: str, semantic_model: str, value: Yaml) -> Measure:
    value = value | _stated(value.get("agg_params"))
    agg, percentile = _name(value.get("agg")), ""
    if agg == "percentile":
        is_discrete = is_on(value.get("use_discrete_percentile")) or _name(value.get("percentile_type")) == "discrete"
        agg = f"discrete_{agg}" if is_discrete else agg
        agg = f"approximate_{agg}" if is_on(value.get("use_approximate_percentile")) else agg
        percentile = _text(value.get("percentile"))
    non_additive = None
    if only := mapping(value.get("non_additive_dimension")):
        choice = _name(only.get("window_choice") or only.get("window_agg") or "min")
        entities = sorted(map(_name, sequence(only.get("window_groupings") or only.get("group_by"))))
        non_additive = NonAdditive(_name(only.get("name")), choice, tuple(entities))
    time = _name(value.get("agg_time_dimension"))
    return Measure(name, semantic_model, agg, _expr(value), time, percentile, non_additive)


def _add_metric(found: Semantics, stated: Yaml, path: str, models: tuple[str, ...] = ()) -> None:
    # A manifest lists the metrics that one depends on under the key that YAML has for a derived metric's inputs.
    value = {key: each for key, each in _stated(stated).items() if key != "metrics" or "unique_id" not in stated}
    for nested in _NESTED:
        value |= _stated(value.get(nested))
    name, kind = _text(value.get("name")), _name(value.get("type") or "simple")
    if value.get("agg") and "measure" not in value:
        own = OWN_MEASURE + name
        found.measures[own] = _measure(own, _text(value.get("semantic_model")), value)
        value["measure"] = {key: value[key] for key in ("fill_nulls_with", "join_to_timespine") if key in value}
        value["measure"]["name"] = own
    used = [(key, mapping(each) or {"name": each}) for key in _INPUTS for each in sequence(value.get(key))]
    unknown = {key: each for key, each in value.items() if key not in _KNOWN}
    unknown |= {key: each for _, one in used for key, each in _stated(one).items() if key not in _KNOWN_OF_INPUTS}
    config = mapping(value.get("config"))
    meta = mapping(value.get("meta")) | mapping(config.get("meta"))
    found.metrics[name] = MetricSpec(
        name,
        kind,
        path,
        _text(value.get("description")),
        _text(value.get("label")),
        inputs=tuple(_input(each, is_measure=key.endswith("measure")) for key, each in used),
        filters=_filters(value.get("filter")),
        grain="" if (grain := _name(value.get("time_granularity"))) == "day" else grain,
        expr="" if kind == "simple" else _text(value.get("expr")),
        window=_interval(value.get("window")),
        grain_to_date=_name(value.get("grain_to_date")),
        period_agg=_name(value.get("period_agg") or "first"),
        entity=_name(value.get("entity")),
        calculation=_name(value.get("calculation") or "conversion_rate"),
        constants=tuple(
            (_name(each.get("base_property")), _name(each.get("conversion_property")))
            for each in mappings(value.get("constant_properties"))
        ),
        owners=owners_in(meta),
        tags=tags_in(value, config),
        models=models,
        unknown=", ".join(sorted(f"{key}: {_as_written(each)}" for key, each in unknown.items())),
    )


def _input(value: Yaml, *, is_measure: bool) -> MetricInput:
    return MetricInput(
        _text(value.get("name")),
        is_measure,
        _text(value.get("alias")),
        _filters(value.get("filter")),
        _interval(value.get("offset_window")),
        _name(value.get("offset_to_grain")),
        _text(value.get("fill_nulls_with")),
        is_on(value.get("join_to_timespine")),
    )


def _saved_query(value: Yaml, path: str) -> SavedQuery:
    asked = mapping(value.get("query_params"))
    rows = [*sorted(map(_text, sequence(asked.get("group_by")))), *_filters(asked.get("where"))]
    if asked.get("limit"):
        rows += [*map(_text, sequence(asked.get("order_by"))), f"limit {asked['limit']}"]
    metrics = tuple(map(_text, sequence(asked.get("metrics"))))
    exports = (mapping(each.get("config")).get("alias") or each.get("name") for each in mappings(value.get("exports")))
    return SavedQuery(str(value["name"]), path, metrics, tuple(rows), tuple(map(str, exports)))


def _filters(stated: Any) -> tuple[str, ...]:
    listed = sequence(stated.get("where_filters") if isinstance(stated, dict) else stated)
    return tuple(sorted(filter(None, (_text(mapping(each).get("where_sql_template", each)) for each in listed))))


def _interval(stated: Any) -> Interval | None:
    """One that cannot be read keeps its text as a grain, which no query can be made of."""
    if isinstance(stated, dict):
        stated = f"{stated.get('count')} {stated.get('granularity') or stated.get('period')}"
    if written := _INTERVAL.fullmatch(_name(stated)):
        return Interval(int(written[1]), written[2])
    return Interval(1, _name(stated)) if stated else None


def _stated(value: Any) -> Yaml:
    return {key: each for key, each in mapping(value).items() if each is not None and each != [] and each != {}}


def _expr(value: Yaml) -> str:
    return _text(value.get("expr")) or _text(value.get("name"))


def _as_written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str, skipkeys=True)


def _name(value: Any) -> str:
    return _text(value).lower()


def _text(value: Any) -> str:
    return "" if value is None else re.sub("[\x01\x02]", "", str(value)).strip()  # which mark places in a query
