"""From what a connector says that a run read, to the real table."""

import pytest

from downwind.support.urns import dataset_urn
from tests.support.ml import Stack

TRIPS = "trip_id km stops late"


@pytest.fixture
def stack():
    stack = Stack()
    stack.table("fleet.marts.trips", f"{TRIPS} city _loaded_at")
    return stack


def last_hop(stack, table="marts.trips", column="km"):
    return stack.hits(table, column)["eta_1"].paths[0][-1]


@pytest.mark.parametrize(
    ("name", "columns", "confidence", "said"),
    [
        ("fleet.marts.trips", "", 0.95, "full name"),
        ('"FLEET"."MARTS"."TRIPS"', "", 0.95, "full name"),
        ("marts.trips", "", 0.8, "fits only fleet.marts.trips"),
        ("trips", TRIPS, 0.9, "has all its columns"),
        ("trips.parquet", "", 0.7, "file named after"),
        ("sandbox.ana.trips", TRIPS, 0.6, "last name and the columns"),
        ("train_df", f"{TRIPS} city", 0.7, "same 5 columns"),
        ("train_df", TRIPS, 0.6, "only fleet.marts.trips has all 4 columns"),
    ],
)
def test_each_kind_of_evidence_is_shown_on_the_path(stack, name, columns, confidence, said):
    stack.version("eta", inputs=[stack.reference(name, columns)])
    hop = last_hop(stack)
    assert hop.confidence == confidence
    assert said in hop.evidence


@pytest.mark.parametrize(
    ("platform", "name"),
    [
        ("file", "...data.trips.parquet"),
        ("file", "s3.lake.exports.trips.snappy.parquet"),
        ("s3", "lake/exports/trips_csv"),
        ("s3", "lake/trips/dt=2026-01-01/part-00000.parquet"),
        ("s3", "lake/trips/train"),
        ("gcs", "lake/Trips_2026-01-31.csv.gz"),
        ("file", r"C:\exports\trips.csv"),
        ("snowflake", "TRIPS"),
        ("bigquery", "fleet:marts.trips"),
    ],
)
def test_files_and_partial_names(stack, platform, name):
    stack.version("eta", inputs=[dataset_urn(platform, name)])
    assert stack.usage("fleet.marts.trips", "km") == {"eta_1": "trained"}


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("train_df", "km stops"),
        ("train_df", "km stops late"),
        ("train_df", "trip_id km stops tipped"),
        ("old_trips", ""),
        ("sandbox.ana.trips", ""),
        ("trips", "traveller hotel nights fare"),
    ],
)
def test_similar_names_link_nothing(stack, name, columns):
    stack.version("eta", inputs=[stack.reference(name, columns)])
    assert stack.hits("fleet.marts.trips") == {}


def test_a_few_columns_of_a_wide_table_link_nothing():
    stack = Stack()
    stack.table("fleet.marts.everything", f"{TRIPS} a b c d e")
    stack.version("eta", inputs=[stack.reference("train_df", TRIPS)])
    assert stack.hits("everything") == {}


@pytest.mark.parametrize("name", ["trips", "train_df"])
def test_two_tables_that_fit_are_never_a_guess(stack, name):
    stack.table("fleet.staging.trips", f"{TRIPS} city")
    stack.version("eta", inputs=[stack.reference(name, TRIPS)])
    assert stack.hits("marts.trips") == stack.hits("staging.trips") == {}


def test_a_change_to_either_of_two_tables_that_fit_is_no_all_clear(stack):
    stack.table("fleet.backup.trips", f"{TRIPS} city")
    stack.table("fleet.marts.cities", "city")
    stack.version("eta", inputs=[stack.reference("trips", TRIPS)])
    (gap,) = stack.report("marts.trips").gaps
    assert (gap.subject, "eta_1 may read it" in gap.reason) == ("fleet.marts.trips", True)
    assert stack.report("marts.cities").gaps == ()


def test_nor_is_a_change_to_either_of_two_sources_of_a_view(stack):
    stack.table("fleet.backup.trips", f"{TRIPS} city")
    stack.view("rides", "km stops pace", source=dataset_urn("file", "data.trips.parquet"))
    stack.version("eta", inputs=[stack.reference("frame", f"{TRIPS} pace")])
    assert [gap.subject for gap in stack.report("marts.trips").gaps] == ["fleet.marts.trips"]


def test_another_version_settles_which_copy_was_read(stack):
    stack.table("fleet.backup.trips", f"{TRIPS} city")
    stack.version("eta", inputs=[stack.reference("train_df", f"{TRIPS} city")])
    stack.version("eta", 2, inputs=[stack.reference("fleet.marts.trips")])
    assert (sorted(stack.hits("marts.trips")), stack.hits("backup.trips")) == (["eta_1", "eta_2"], {})
    assert last_hop(stack).confidence == 0.6


def test_a_copy_in_another_environment_is_passed_over(stack):
    stack.table("fleet.dev.trips", f"{TRIPS} city", env="DEV")
    stack.version("eta", inputs=[stack.reference("trips", TRIPS)])
    assert (stack.usage("marts.trips"), stack.usage("dev.trips")) == ({"eta_1": "trained"}, {})


def test_features_settle_a_file_stem_that_fits_two_tables(stack):
    stack.table("fleet.scratch.trips", "id note")
    features = stack.view("rides", "km city", source=dataset_urn("file", "data.trips.parquet"))
    stack.version("eta", mlFeatures=features)
    assert (list(stack.hits("marts.trips", "km")), stack.hits("scratch.trips")) == (["eta_1"], {})


def test_an_unlinked_model_with_no_marker_is_noted_unless_another_version_is_the_live_one(stack):
    stack.version("eta")
    assert any("No table is linked to eta_1" in note for note in stack.report("marts.trips").notes)
    stack.version("eta", 2, inputs=[stack.reference("fleet.marts.trips")], stage="production")
    assert stack.report("marts.trips").notes == ()


def test_columns_settle_a_name_that_fits_two_tables(stack):
    stack.table("fleet.raw.trips", "trip_id metres stops")
    stack.version("eta", inputs=[stack.reference("trips", TRIPS)])
    assert (stack.usage("marts.trips"), stack.usage("raw.trips")) == ({"eta_1": "trained"}, {})


def test_a_table_loaded_from_the_file_is_not_its_source():
    stack, file = Stack(), dataset_urn("s3", "lake/trips.csv")
    stack.table("fleet.raw.trips", TRIPS, parents=[file])
    stack.version("eta", inputs=[file])
    assert (stack.usage(file), stack.usage("raw.trips")) == ({"eta_1": "trained"}, {})


def test_the_phantom_that_the_connector_materialises_is_passed_over(stack):
    phantom = stack.table("trips", TRIPS, **{"mlflow.data.context": "training"})
    reference = stack.reference("trips", TRIPS)
    stack.add(reference, upstreamLineage={"upstreams": [{"dataset": phantom, "type": "COPY"}]})
    stack.version("eta", inputs=[reference])
    assert stack.usage("marts.trips", "km") == {"eta_1": "trained"}


def test_the_logged_schema_narrows_the_columns(stack):
    stack.version("eta", inputs=[stack.reference("trips", TRIPS)])
    assert stack.hits("trips", "late")["eta_1"].certain
    assert stack.hits("trips", "city") == {}


def test_a_logged_column_that_the_table_lacks_may_come_from_any(stack):
    stack.version("eta", inputs=[stack.reference("fleet.marts.trips", "km city_is_oslo late")])
    assert stack.hits("trips", "km")["eta_1"].certain
    assert not stack.hits("trips", "city")["eta_1"].certain


def test_a_connectors_feature_goes_by_its_namesake_or_else_by_the_unclaimed_columns(stack):
    km, halts = stack.view("pace", "km halts", dataset_urn("file", "...data.trips.parquet"))
    stack.version("by_km", mlFeatures=[km])
    stack.version("by_halts", mlFeatures=[halts])
    assert list(stack.hits("trips", "km")) == ["by_km_1"]
    assert list(stack.hits("trips", "stops")) == ["by_halts_1"]


def test_a_stated_feature_source_is_narrowed_too(stack):
    (km,) = stack.view("pace", "km", dataset_urn("snowflake", "fleet.marts.trips"))
    stack.version("eta", mlFeatures=[km])
    assert (list(stack.hits("trips", "km")), stack.hits("trips", "city")) == (["eta_1"], {})


def test_a_topic_is_not_the_table_of_the_same_name(stack):
    stack.version("eta", mlFeatures=stack.view("pace", "km", dataset_urn("kafka", "trips")))
    assert stack.hits("fleet.marts.trips") == {}


def test_a_training_set_that_a_view_and_its_source_cover(stack):
    stack.view("pace", "km halts", dataset_urn("file", "data.trips.parquet"))
    stack.version("eta", inputs=[stack.reference("frame", "trip_id km halts late")])
    assert stack.usage("trips", "stops") == stack.usage("trips", "late") == {"eta_1": "trained"}


def test_an_exposure_is_how_the_live_version_is_served(stack):
    live = stack.table("fleet.marts.live_trips", "trip_id km stops city")
    stack.version("eta", 1, [stack.reference("trips", TRIPS)])
    stack.version("eta", 2, [stack.reference("trips", TRIPS)], stage="production")
    stack.exposure("eta", [live])
    assert stack.usage("live_trips", "km") == {"eta_2": "inference"}
    assert "dispatch@example.com" in stack.report("live_trips", "km").findings[0].owners
    assert stack.report("live_trips", "city").impacts == ()


@pytest.mark.parametrize(
    ("name", "info"),
    [("ETA", {}), ("eta_batch_scoring", {}), ("arrivals", {"externalUrl": "https://mlflow.example/#/models/eta"})],
)
def test_ways_that_an_exposure_names_its_model(stack, name, info):
    stack.version("eta")
    stack.exposure(name, [dataset_urn("snowflake", "fleet.marts.trips")], **info)
    assert stack.usage("trips") == {"eta_1": "unknown"}


def test_an_exposure_that_mentions_one_model_is_tied_to_it(stack):
    stack.version("late_risk")
    stack.exposure("alerts", [dataset_urn("snowflake", "fleet.marts.trips")], description="Scored by late_risk.")
    assert list(stack.hits("trips")) == ["late_risk_1"]


def test_an_exposure_of_no_known_model_is_a_model(stack):
    stack.version("eta")
    stack.exposure("fraud", [dataset_urn("snowflake", "fleet.marts.trips")], maturity="high")
    (fraud,) = stack.report("trips", "km").impacts
    assert (fraud.name, fraud.type, fraud.deployed, fraud.severity) == ("fraud", "mlModel", True, "high")
    assert fraud.owners == ("dispatch@example.com",)


def test_inference_only_is_not_claimed_while_a_training_input_is_unknown(stack):
    live = stack.table("fleet.marts.live_trips", "km")
    stack.version("eta", inputs=[stack.reference("trips", TRIPS), stack.reference("weather", "rain wind")])
    stack.exposure("eta", [live])
    assert stack.usage("live_trips", "km") == {"eta_1": "unknown"}


def test_the_logged_schema_also_narrows_a_link_that_the_connector_states(stack):
    reference = stack.reference("fleet.marts.trips", TRIPS)
    copied = {"dataset": dataset_urn("snowflake", "fleet.marts.trips"), "type": "COPY"}
    stack.version("eta", inputs=[stack.add(reference, upstreamLineage={"upstreams": [copied]})])
    assert last_hop(stack).evidence is None
    assert stack.hits("trips", "city") == {}
