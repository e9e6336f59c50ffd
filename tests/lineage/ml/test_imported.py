"""What is known only when MLflow and Feast are read directly: sources, signatures, mappings and services."""

from pathlib import Path

import pytest

from downwind.catalog.facts import DataSource
from tests.support.ml import Stack, logged

FRAME = "trip_id:long city:string km stops:long tip late:boolean"
COLUMNS = ["trip_id", "city", "km", "stops", "tip", "late"]


@pytest.fixture
def stack():
    stack = Stack()
    stack.table("fleet.marts.trips", " ".join(COLUMNS))
    return stack


def used(stack, model="eta_1", table="marts.trips", columns=COLUMNS):
    """The columns that reach the model, with a `?` on those that only may."""
    hits = {column: stack.hits(table, column).get(model) for column in columns}
    return " ".join(column + ("" if hit.certain else "?") for column, hit in hits.items() if hit)


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"predicts": "bool"}, "km late"),
        ({"predicts": "<U8"}, "city km"),
        ({"predicts": "int64"}, "km stops? late?"),
        ({"predicts": "float64"}, "km stops? tip? late?"),
        ({}, "city? km stops? tip? late?"),
        ({"hints": {"target_col": "tip"}}, "km tip"),
        ({"hints": {"target": "prod"}, "predicts": "bool"}, "km late"),
    ],
)
def test_the_signature_and_the_label_count(stack, facts, expected):
    stack.imported("eta", logged("df", FRAME, table="fleet.marts.trips"), signature="km", **facts)
    assert used(stack) == expected


def test_an_input_of_another_version_is_not_the_label(stack):
    frame = logged("df", FRAME, table="fleet.marts.trips")
    stack.imported("eta", frame, signature="km", predicts="int64")
    stack.imported("eta", frame, number=2, signature="km stops")
    assert used(stack) == "km late"


def test_a_signature_of_engineered_columns_narrows_nothing(stack):
    stack.imported("eta", logged("df", "city km late", table="fleet.marts.trips"), signature="km city_is_oslo")
    assert used(stack) == "city km late"


def test_a_query_is_followed_by_column(stack):
    query = "with t as (select * from `fleet.marts.trips`) select km * 1000 as metres, late from t where city = 'Oslo'"
    stack.imported("eta", logged("df", "metres late:boolean", query=query), signature="metres")
    assert used(stack) == "city km late"


def test_a_query_that_does_not_parse_leaves_training_unknown(stack):
    stack.imported("eta", logged("df", query="select km from (fleet.ma..."))
    stack.exposure("eta", [stack.table("fleet.marts.live", "km")])
    assert (stack.usage("trips"), stack.usage("live")) == ({}, {"eta_1": "unknown"})


def test_the_source_is_believed_before_the_logged_name(stack):
    stack.table("fleet.raw.survey", "km late")
    stack.imported("eta", logged("trips", "km late", path="fleet.raw.survey"))
    assert (stack.usage("survey"), stack.usage("trips")) == ({"eta_1": "trained"}, {})


def test_a_test_set_that_is_not_found_leaves_training_known(stack):
    stack.imported("eta", logged("df", table="fleet.marts.trips"), logged("audit", context="eval", path="x.csv"))
    stack.exposure("eta", [stack.table("fleet.marts.live", "km")])
    assert stack.usage("live") == {"eta_1": "inference"}


@pytest.fixture
def pace(stack):
    source = (DataSource("file", path="../data/trips.parquet"),)
    columns = {"km": "km", "halts": "stops", "tip": "tip"}
    stack.view("pace", "km halts tip", sources=source, columns=columns, keys=("trip_id",), services={"s": ("km",)})
    stack.view("derived", "per_km", derived_from={"pace": ("halts",)}, services={"s": ("per_km",)})
    return stack


def test_feast_references_cross_a_field_mapping_and_find_the_label(pace):
    frame = logged("feast_training_data", "trip_id:long halts late:boolean", path="feast.get_historical_features")
    pace.imported("eta", frame, signature="halts", feast_features=("pace:halts", "pace:tip"))
    assert used(pace) == "trip_id stops late?"
    assert pace.usage("trips", "stops") == {"eta_1": "trained"}


def test_a_label_in_no_table_leaves_training_unknown(pace):
    pace.imported("eta", logged("frame", "halts rating"), signature="halts", feast_features=("pace:halts",))
    pace.exposure("eta", [pace.table("fleet.marts.live", "halts")])
    assert pace.usage("live", "halts") == {"eta_1": "unknown"}


@pytest.mark.parametrize("signature", ["km per_km", "pace__km derived__per_km"])
def test_a_service_serves_the_model_whose_signature_it_is(pace, signature):
    pace.table("fleet.raw.survey", "km per_km")
    pace.imported("eta", logged("df", table="fleet.raw.survey"), signature=signature)
    pace.imported("smaller", logged("df", table="fleet.raw.survey"), signature="km")
    assert pace.usage("trips", "stops") == {"eta_1": "inference"}
    assert pace.usage("trips", "tip") == {}


def test_a_view_on_a_query(stack):
    source = DataSource("bigquery", query="select trip_id, km / 1.6 as miles, tip from fleet.marts.trips")
    stack.view("pace", "miles tip", sources=(source,), columns={"miles": "miles", "tip": "tip"})
    stack.imported("eta", feast_features=("pace:miles",))
    assert used(stack) == "km"


def test_a_column_still_counts_when_the_catalog_was_loaded_after_it_was_dropped(stack):
    stack.imported("eta", logged("df", "km gone late:boolean", table="fleet.marts.trips"), signature="km gone")
    assert stack.usage("trips", "gone") == {"eta_1": "trained"}


@pytest.mark.parametrize("signature", ["", "km"])
def test_a_stated_label_counts_though_the_run_logged_only_features(stack, signature):
    stack.imported("eta", logged("X", "km", table="fleet.marts.trips"), signature=signature, hints={"label": "late"})
    assert used(stack) == "km late"


def test_the_entities_that_feast_was_given_are_found_by_their_columns(pace):
    pace.table("fleet.marts.reviews", "trip_id seen_at rating")
    frame = logged("frame", "trip_id:long seen_at:datetime rating halts")
    pace.imported("eta", frame, signature="halts", predicts="float64", feast_features=("pace:halts",))
    pace.exposure("eta", [pace.table("fleet.marts.live", "halts")])
    assert (pace.usage("reviews", "rating"), pace.usage("live")) == ({"eta_1": "trained"}, {"eta_1": "inference"})


def declare(*tables, more='label = "late"'):
    Path("downwind.toml").write_text(f"[models.eta]\ntraining_tables = {list(tables)}\n{more}")


def autologged(stack, columns, **facts):
    stack.imported("eta", logged("dataset", columns, "train"), signature=columns, **facts)


def test_an_engineered_feature_may_come_from_any_column_of_a_declared_table(stack):
    autologged(stack, "log_km tip")
    declare("trips")
    assert used(stack) == "trip_id? city? km? stops? tip late"


def test_plain_features_narrow_a_declared_table(stack):
    autologged(stack, "km tip")
    declare("trips")
    assert used(stack) == "km tip late"


def test_the_label_is_sought_in_a_declared_table_when_only_features_were_logged(stack):
    autologged(stack, "km tip")
    declare("trips", more="")
    assert used(stack) == "city? km stops? tip late?"


def test_a_parameter_names_the_table_that_autolog_does_not(stack):
    autologged(stack, "log_km tip", hints={"training_table": "marts.trips", "label": "late"})
    assert used(stack) == "trip_id? city? km? stops? tip? late?"


@pytest.mark.parametrize("more", ["", 'columns = ["km", "stars"]'])
@pytest.mark.parametrize(
    ("columns", "in_trips", "in_other"),
    [
        ("trip_id stars words", "trip_id? km late", "trip_id? stars"),
        ("id stars words", "trip_id? km late", "id? stars"),
        ("city stars _loaded_at", "trip_id? city? km late", "city? stars"),
    ],
)
def test_the_keys_that_join_declared_tables_may_count(stack, columns, in_trips, in_other, more):
    stack.table("fleet.marts.reviews", columns)
    autologged(stack, "km stars")
    declare("trips", "reviews", more=f'label = "late"\n{more}')
    assert (used(stack), used(stack, table="reviews", columns=columns.split())) == (in_trips, in_other)


def test_stacked_tables_are_not_joined(stack):
    stack.table("fleet.marts.old_trips", " ".join(COLUMNS))
    autologged(stack, "km")
    declare("marts.trips", "old_trips")
    assert used(stack) == "km late"


def test_any_column_may_count_of_a_declared_table_that_gives_no_feature(stack):
    stack.table("fleet.marts.audits", "trip_id is_fake")
    autologged(stack, "km")
    declare("trips", "audits")
    assert used(stack, table="audits", columns=["trip_id", "is_fake"]) == "trip_id? is_fake?"


def test_declaring_a_table_keeps_what_its_logged_query_says(stack):
    query = "select ln(km) as log_km, late from fleet.marts.trips where city = 'Oslo'"
    stack.imported("eta", logged("df", "log_km late:boolean", query=query), signature="log_km")
    declare("trips")
    assert used(stack) == "city km late"


@pytest.mark.parametrize("key", ["catalog_table", "checkout_table", "reservationsTable", "predictors_table"])
def test_a_parameter_is_read_by_whole_words(stack, key):
    stack.imported("eta", hints={key: "marts.trips"})
    assert stack.usage("trips") == {"eta_1": "trained"}


@pytest.mark.parametrize("key", ["log_table", "outputTable", "outputtable", "PREDICTIONS_TABLE", "scoring.table"])
def test_a_parameter_that_names_an_output_links_nothing(stack, key):
    stack.imported("eta", hints={key: "marts.trips"})
    assert stack.usage("trips") == {}


@pytest.fixture
def aliased(stack):
    facts = {"services": {"s": ("km",)}, "served_as": {"s": ("back:km", "out:km")}}
    stack.view("pace", "km", sources=(DataSource(table="fleet.marts.trips"),), columns={"km": "km"}, **facts)
    return stack


def test_a_service_that_takes_a_view_under_two_names(aliased):
    aliased.table("fleet.raw.survey", "out__km back__km")
    aliased.imported("eta", logged("df", table="fleet.raw.survey"), signature="out__km back__km")
    assert (aliased.usage("trips", "km"), aliased.usage("trips", "tip")) == ({"eta_1": "inference"}, {})


def test_a_run_that_asked_for_a_view_by_its_alias(aliased):
    aliased.imported("eta", signature="out__km", feast_features=("out:km",))
    assert aliased.usage("trips", "km") == {"eta_1": "trained"}


@pytest.mark.parametrize("asked", [(), ("pace:km", "derived:per_km", "verdicts:rating")])
def test_a_label_view_trains_the_model_of_its_service(pace, asked):
    pace.table("fleet.marts.reviews", "trip_id rating words")
    facts = {"columns": {"rating": "rating"}, "services": {"s": ("rating",)}, "holds_labels": True}
    pace.view("verdicts", "rating", sources=(DataSource(table="fleet.marts.reviews"),), **facts)
    pace.imported("eta", signature="km per_km", feast_features=asked)
    assert (pace.usage("reviews", "rating"), pace.usage("reviews", "words")) == ({"eta_1": "trained"}, {})
