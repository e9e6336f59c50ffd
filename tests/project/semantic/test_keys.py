"""A key that is known raises no doubt, so each must shape a metric's query or be one that changes no figure."""

import pytest

from downwind.project.readers.dbt.semantic.queries import query_of
from downwind.project.readers.dbt.semantic.reading import INERT_KEYS, READ_KEYS, SemanticEntry, read_semantics

TIMES = [{"name": name, "type": "time"} for name in ("placed", "paid")]
KEYS = [{"name": name, "type": "foreign"} for name in ("buyer", "shop")]
MEASURES = [{"name": name, "agg": "sum"} for name in ("a", "b")]
MODEL = {"defaults": {"agg_time_dimension": "placed"}, "dimensions": TIMES, "entities": KEYS}
OWN = {"agg": "sum", "expr": "a", "semantic_model": "orders"}
PERCENTILE = OWN | {"agg": "percentile", "percentile": 0.5}
RATIO = {"type": "ratio", "numerator": "a", "denominator": "a"}
RUNNING = {"type": "cumulative", "measure": "a"}
FUNNEL = {"type": "conversion", "entity": "buyer"}
BY_MEASURES = FUNNEL | {"base_measure": "a", "conversion_measure": "a"}
BY_METRICS = FUNNEL | {"base_metric": "a", "conversion_metric": "a"}
EDITS = {
    "type": ({"measure": "a"}, "cumulative"),
    "filter": (OWN, "a > 1"),
    "time_granularity": (OWN | {"filter": "{{ TimeDimension('metric_time') }} > '2026-01-15'"}, "month"),
    "measure": ({"measure": "a"}, "b"),
    "expr": (OWN, "b"),
    "agg": (OWN, "max"),
    "agg_params": (PERCENTILE, {"percentile": 0.9}),
    "agg_time_dimension": (OWN, "paid"),
    "percentile": (PERCENTILE, 0.9),
    "percentile_type": (PERCENTILE, "discrete"),
    "non_additive_dimension": (OWN, {"name": "placed"}),
    "semantic_model": (OWN, "returns"),
    "join_to_timespine": (OWN, True),
    "fill_nulls_with": (OWN, 0),
    "window": (RUNNING, "7 days"),
    "grain_to_date": (RUNNING, "month"),
    "period_agg": (RUNNING, "last"),
    "entity": (BY_MEASURES, "shop"),
    "calculation": (BY_MEASURES, "conversions"),
    "constant_properties": (BY_MEASURES, [{"base_property": "shop", "conversion_property": "shop"}]),
    **dict.fromkeys(("numerator", "denominator"), (RATIO, "b")),
    **{key: ({"type": "cumulative", key: "a"}, "b") for key in ("metric", "input_metric")},
    **{
        key: ({"type": "derived", "expr": "a", key: ["a"]}, [{"name": "b", "alias": "a"}])
        for key in ("metrics", "input_metrics")
    },
    **dict.fromkeys(("base_measure", "conversion_measure"), (BY_MEASURES, "b")),
    **dict.fromkeys(("base_metric", "conversion_metric"), (BY_METRICS, "b")),
}


def sql_of(metric):
    entries = [
        SemanticEntry("semantic_models", "", MODEL | {"name": "orders", "model": "orders", "measures": MEASURES}),
        SemanticEntry("semantic_models", "", MODEL | {"name": "returns", "model": "returns"}),
        *(SemanticEntry("metrics", "", {"name": name, "measure": name}) for name in ("a", "b")),
        SemanticEntry("metrics", "", metric | {"name": "it"}),
    ]
    query = query_of("it", read_semantics(entries, str), "duckdb")
    assert not query.problem
    return query.template


@pytest.mark.parametrize("key", sorted(READ_KEYS))
def test_a_key_that_is_read_shapes_the_query(key):
    metric, value = EDITS[key]
    assert sql_of(metric) != sql_of(metric | {key: value})


@pytest.mark.parametrize("key", sorted(INERT_KEYS))
def test_an_inert_key_does_not(key):
    assert sql_of(OWN) == sql_of(OWN | {key: "other"})
