"""`[models.NAME]`, and the gap for live models that are linked to nothing."""

from contextlib import closing
from pathlib import Path

import pytest

from downwind.catalog.embedded import EmbeddedCatalog
from downwind.checks.freshness.watched.scope import scope_of
from downwind.config import load_config
from downwind.lineage import Graph, Note
from downwind.support.urns import dataset_urn
from tests.support.cli import report
from tests.support.ml import Stack, logged
from tests.support.repos import dbt_files, two_folders


@pytest.fixture
def stack():
    stack = Stack()
    stack.table("fleet.marts.trips", "km stops city late")
    stack.table("fleet.marts.live", "km stops city")
    return stack


def declare(text):
    Path("downwind.toml").write_text(text)


def complaints(stack):
    with closing(EmbeddedCatalog(stack.save())) as catalog:
        doubts = list(Graph(catalog, load_config()).doubts((), ()))
    notes = [doubt.text for doubt in doubts if isinstance(doubt, Note)]
    return [f"{gap.reason} {gap.hint}" for gap in doubts if not isinstance(gap, Note)], notes


def test_a_declaration_links_and_narrows(stack):
    stack.version("eta")
    declare("""[models.eta]
        training_tables = ["marts.trips"]
        serving_tables = "live"
        columns = ["KM"]
        label = "late"
        deployed = true""")
    hit = stack.hits("trips", "late")["eta_1"]
    assert (hit.usage, hit.severity, hit.certain) == ("trained", "critical", True)
    assert (hit.paths[0][-1].evidence, hit.paths[0][-1].confidence) == ("declared in downwind.toml", None)
    assert stack.usage("live", "km") == {"eta_1": "inference"}
    assert stack.hits("trips", "city") == stack.hits("live", "city") == {}
    assert complaints(stack) == ([], [])


def test_a_declaration_beats_an_inference_and_keeps_what_the_catalog_states(stack):
    stated = stack.table("fleet.raw.weather", "rain")
    stack.version("eta", inputs=[stack.reference("live"), stated], stage="production")
    declare('[models.eta]\ntraining_tables = ["trips"]\ndeployed = false')
    assert stack.usage("marts.live") == {}
    assert stack.usage("trips") == stack.usage("weather") == {"eta_1": "trained"}
    assert stack.hits("trips")["eta_1"].deployed is False


def test_a_declared_label_settles_which_column_it_is(stack):
    stack.imported("eta", logged("df", "km stops late", table="trips"), signature="km")
    declare('[models.eta]\nlabel = "late"')
    assert (list(stack.hits("trips", "late")), stack.hits("trips", "stops")) == (["eta_1"], {})


def test_a_version_has_the_last_word_and_only_one_is_deployed(stack):
    for number in (1, 2, 10):
        stack.version("eta", number)
    declare("""[models."eta/1"]
        training_tables = ["live"]
        [models.eta]
        training_tables = ["trips"]
        deployed = true""")
    assert {name: hit.deployed for name, hit in stack.hits("trips").items()} == {"eta_2": None, "eta_10": True}
    assert list(stack.hits("live")) == ["eta_1"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ('[models.eta]\ntraining_tables = ["marts.trps"]', "marts.trps, and no table has that name"),
        ('[models.eta]\ntraining_tables = ["trips"]\ncolumns = ["stop"]', "Did you mean stops?"),
        ('[models.eta]\ntraining_tables = ["trips"]\nlabel = "tardy"', "the column tardy"),
        ('[models.eta]\ntraining_tables = ["twice"]', "fits 2 tables"),
        ("[models.etta]\ndeployed = true", "Did you mean eta?"),
    ],
)
def test_a_declaration_that_matches_nothing_is_a_gap(stack, settings, said):
    stack.version("eta")
    stack.table("fleet.a.twice")
    stack.table("fleet.b.twice")
    declare(settings)
    ((gap,), _) = complaints(stack)
    assert said in gap
    assert len(stack.report("trips").gaps) == 1


def test_a_model_in_no_registry_is_followed_and_noted(stack):
    stack.version("eta")
    declare('[models.etta]\ntraining_tables = ["trips"]')
    assert stack.usage("trips") == {"etta": "trained"}
    assert "Did you mean eta?" in complaints(stack)[1][0]


EXPOSURE = """exposures:
  - {name: eta, type: ml, owner: {email: dispatch@example.com}, depends_on: ["ref('live')"]}"""
FILES = {
    "models/rides.sql": "select 1 as km, 2 as stops, true as late",
    "models/trips.sql": "select km, stops, late from {{ ref('rides') }}",
    "models/live.sql": "select 3 as km, 4 as stops",
    "models/exposures.yml": EXPOSURE,
}


def reviewed(changes, *options):
    base, head = two_folders(Path("pr"), dbt_files(FILES), changes)
    return report("review", head, "--base", base, *options)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"models/rides.sql": "select 9 as km, 2 as stops, true as late"}, [("eta", "trained", "critical")]),
        ({"models/rides.sql": "select 1 as km, 9 as stops, true as late"}, []),
        ({"models/live.sql": "select 9 as km, 4 as stops"}, [("eta", "inference", "high")]),
        ({"models/live.sql": "select 3 as km, 9 as stops"}, []),
    ],
)
def test_declarations_work_in_a_review_with_no_catalog(changes, expected):
    declare('[models.eta]\ntraining_tables = ["trips"]\ncolumns = ["km"]\nlabel = "late"\ndeployed = true')
    found = reviewed(changes)
    assert [(i["name"], i["usage"], i["severity"]) for i in found["impacts"] if i["type"] == "mlModel"] == expected
    assert found["gaps"] == []


@pytest.mark.parametrize(
    ("sql", "settings", "gaps"),
    [
        ("select 3 as km", "", 1),
        ("select 3 as km,\n  4 as stops -- tidied", "", 0),
        ("select 3 as km", '[models."fraud*"]\nignore = true\n[models.demand]\ntraining_tables = ["trips"]', 0),
    ],
)
def test_live_models_linked_to_nothing_are_one_gap_on_a_real_change(sql, settings, gaps):
    stack = Stack()
    for table in ("rides", "trips", "live"):
        stack.table(f"warehouse.analytics.{table}", platform="duckdb")
    stack.version("fraud", inputs=[stack.reference("df")], stage="production")
    stack.version("demand", inputs=[dataset_urn("s3", "lake/extract_csv")], stage="production")
    stack.version("sketch")
    declare(settings)
    found = reviewed({"models/live.sql": sql}, "--catalog", stack.save())["gaps"]
    assert len(found) == gaps
    assert all(gap["reason"].endswith("demand_1 and fraud_1.") for gap in found)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("eta/2", ["eta_2"]),
        ("ETA_1", ["eta_1"]),
        ("eta", ["eta_1", "eta_2"]),
        ("e*/2", ["eta_2"]),
        ("urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,eta,PROD)", ["eta_1", "eta_2"]),
    ],
)
def test_freshness_and_the_settings_name_models_alike(stack, name, expected):
    for model, number in [("eta", 1), ("eta", 2), ("fare", 2)]:
        stack.version(model, number)
    declare(f'[models."{name}"]\nignore = true')
    with closing(EmbeddedCatalog(stack.save())) as catalog:
        graph = Graph(catalog, load_config())
        assert [model.asset.name for model in graph.models if model.ignored] == expected
        assert [start.name for start in scope_of(graph, [name]).inputs] == expected
