from pathlib import Path

import pytest

import downwind
from downwind.config import Config
from downwind.config.settings import LineageSettings
from downwind.support.urns import dataset_urn, field_urn
from tests.support.catalogs import Builder


@pytest.fixture
def built():
    return Builder()


def reached(built, start, column=None):
    return {i.name: i for i in downwind.impact(start, column, catalog=built.save()).impacts}


def spelled(path):
    return " ".join(f"{hop.name}.{hop.column}" if hop.column else hop.name for hop in path)


def test_columns_are_followed_and_others_left_alone(built):
    raw = built.table("raw", "a b")
    mid = built.table("mid", "x y", lineage={"x": [(raw, "a")], "y": [(raw, "b")]})
    built.table("uses_x", "z", lineage={"z": [(mid, "x")]})
    built.table("uses_y", "z", lineage={"z": [(mid, "y")]})
    impacts = reached(built, "raw", "a")
    assert {name: i.columns for name, i in impacts.items()} == {"mid": ("x",), "uses_x": ("z",)}
    assert [spelled(path) for path in impacts["uses_x"].paths] == ["raw.a mid.x uses_x.z"]
    assert impacts["uses_x"].certain
    assert reached(built, field_urn(raw, "a")) == impacts


def test_without_column_lineage_the_link_is_by_table_and_says_may(built):
    raw = built.table("raw", "a")
    built.table("after", parents=[built.table("copy", parents=[raw])])
    by_column = reached(built, "raw", "a")["after"]
    assert ([hop.by for hop in by_column.paths[0]], by_column.certain) == (["cause", "table", "table"], False)
    assert reached(built, "raw")["after"].certain


def test_partial_column_lineage_does_not_clear_an_unexplained_namesake(built):
    raw = built.table("raw", "a b c")
    built.table("mid", "a b", lineage={"a": [(raw, "a")]})
    assert not reached(built, "raw", "b")["mid"].certain
    assert reached(built, "raw", "c") == {}


def test_column_lineage_on_a_job_crosses_it(built):
    source, target = built.table("source", "a b"), built.table("target", "x y")
    built.job("copy", [source], [target], lineage={"x": [(source, "a")]})
    impacts = reached(built, "source", "a")
    assert spelled(impacts["target"].paths[0]) == "source.a copy target.x"
    assert impacts["copy"].type == "dataJob"
    assert reached(built, "source", "b") == {}


def test_jobs_and_past_runs_do_not_blur_a_tables_own_column_lineage(built):
    source = built.table("source", "a b")
    target = built.table("target", "x", lineage={"x": [(source, "a")]})
    first = built.job("build", [source], [target])
    built.job("later", [built.table("other")], [built.table("unrelated")], after=[first])
    flow = {"dataProcessInstanceInput": {"inputs": [source]}, "dataProcessInstanceOutput": {"outputs": [target]}}
    built.add("urn:li:dataProcessInstance:1", **flow)
    assert reached(built, "source", "b") == {}
    assert reached(built, "source", "a")["target"].path_count == 1
    assert set(reached(built, "source")) == {"build", "target", "later", "unrelated"}
    assert not reached(built, "source")["unrelated"].certain


def test_a_chart_is_reached_by_the_fields_it_shows(built):
    table = built.table("sales", "total region")
    built.dashboard("board", [built.chart("totals", [table], [(table, "total")])])
    built.chart("only_fields", fields=[(table, "total")])
    built.chart("map", [table], [(table, "region")])
    impacts = reached(built, "sales", "total")
    assert {name: i.severity for name, i in impacts.items()} == dict.fromkeys(
        ["totals", "board", "only_fields"], "medium"
    )
    assert set(reached(built, "sales")) == {"totals", "board", "only_fields", "map"}


def test_a_column_read_only_in_a_filter_is_found_in_the_catalogs_sql(built):
    users = built.table("db.users", "id plan is_test")
    built.table(
        "db.real", "id", lineage={"id": [(users, "id")]}, sql="select id * 2 as id from db.users where not is_test"
    )
    assert reached(built, "users", "is_test")["real"].paths[0][-1].by == "rows"
    assert "* 2" in reached(built, "users", "id")["real"].paths[0][-1].expression
    assert reached(built, "users", "plan") == {}


def test_sql_that_cannot_be_read_clears_only_what_it_does_not_mention(built):
    users = built.table("db.users", "id plan is_test")
    built.table("db.real", "id", lineage={"id": [(users, "id")]}, sql="select id from {{ ref('users') }} where is_test")
    assert not reached(built, "users", "is_test")["real"].certain
    assert reached(built, "users", "plan") == {}


def test_a_hop_shows_the_catalogs_expression(built):
    raw, mid = built.table("raw", "a"), dataset_urn("snowflake", "mid")
    edge = {"upstreams": [field_urn(raw, "a")], "downstreams": [field_urn(mid, "b")], "transformOperation": "a + 1"}
    built.add(mid, upstreamLineage={"upstreams": [{"dataset": raw}], "fineGrainedLineages": [edge]})
    assert reached(built, "raw", "a")["mid"].paths[0][-1].expression == "a + 1"


def test_a_struct_and_its_fields_differ_together(built):
    path = "[version=2.0].[type=struct].buyer.[type=string].zip"
    raw = built.table("raw", {path: "string", "id": "int"})
    built.table("mid", "zip", lineage={"zip": [(raw, path)]})
    assert set(reached(built, "raw", "buyer")) == set(reached(built, "raw", "buyer.zip")) == {"mid"}


def test_columns_match_in_any_case_unless_both_spellings_exist(built):
    zones, both = built.table("zones", "ZoneId"), built.table("both", "Id id")
    built.table("reader", "a b", lineage={"a": [(zones, "zoneid")], "b": [(both, "Id")]})
    assert set(reached(built, "zones", "ZONEID")) == set(reached(built, "both", "Id")) == {"reader"}
    assert reached(built, "both", "id") == {}


def test_siblings_are_one_table_even_when_only_one_says_so(built):
    raw = built.table("raw")
    node, table = built.table("shop.ORDERS", parents=[raw], platform="dbt"), built.table("shop.orders")
    built.add(table, siblings={"siblings": [node], "primary": False})
    built.dashboard("board", datasets=[table])
    impacts = reached(built, "raw")
    assert (set(impacts), impacts["ORDERS"].siblings) == ({"ORDERS", "board"}, (table,))
    assert set(reached(built, node)) == set(reached(built, "orders")) == {"board"}


def test_soft_deleted_assets_are_skipped(built):
    gone = built.add(built.table("gone", parents=[built.table("raw")]), status={"removed": True})
    built.table("beyond", parents=[gone])
    assert reached(built, "raw") == {}


@pytest.mark.parametrize("is_read", [True, False])
@pytest.mark.parametrize("who_says", ["model", "table"])
def test_a_deleted_dbt_model_whose_table_is_still_read_is_a_gap(built, is_read, who_says):
    model, table = built.table("orders", parents=[built.table("raw")], platform="dbt"), built.table("orders", "id")
    built.add(model, status={"removed": True})
    one, other = (model, table) if who_says == "model" else (table, model)
    built.add(one, siblings={"siblings": [other], "primary": one == model})
    if is_read:
        built.model("churn", trained_on=[table], deployed=True)
    gaps = downwind.impact("raw", catalog=built.save()).gaps
    assert [gap.subject for gap in gaps if "marked as deleted" in gap.reason] == ["orders"] * is_read


def test_types_never_heard_of_are_listed(built):
    raw = built.table("raw")
    built.feature("f", raw)
    built.job("job", [raw], ["urn:li:hologram:7"])
    built.add("urn:li:metric:(dbt,sales)", metricUpstreams={"datasetUpstreams": [{"destinationUrn": raw}]})
    assert {i.type for i in reached(built, "raw").values()} == {"mlFeature", "dataJob", "hologram", "metric"}


def test_a_cycle_ends_and_keeps_the_paths_out_of_it(built):
    raw, b = built.table("raw"), dataset_urn("snowflake", "b")
    a = built.table("a", parents=[raw, b])
    built.table("b", parents=[a])
    built.table("end", parents=[raw, b])
    impacts = reached(built, "raw")
    assert [spelled(path) for path in impacts["end"].paths] == ["raw end", "raw a b end"]
    assert set(reached(built, "a")) == {"b", "end"}


def test_a_ladder_of_forty_diamonds_is_counted_not_listed(built):
    rung = built.table("rung0")
    for n in range(1, 41):
        rung = built.table(f"rung{n}", parents=[built.table(f"{side}{n}", parents=[rung]) for side in "lr"])
    last = reached(built, "rung0")["rung40"]
    assert (last.path_count, len(set(last.paths))) == (2**40, 3)


@pytest.mark.parametrize(
    ("cap", "status"), [(2, ["Lineage was not followed past here, 2 steps from the cause."]), (3, [])]
)
def test_the_hop_cap_is_a_gap_only_when_something_lies_beyond(built, cap, status):
    table = built.table("t0")
    for n in (1, 2, 3):
        table = built.table(f"t{n}", parents=[table])
    config = Config(lineage=LineageSettings(max_hops=cap))
    assert [gap.reason for gap in downwind.impact("t0", catalog=built.save(), config=config).gaps] == status


def test_the_same_catalog_in_any_order_gives_the_same_report(built):
    raw = built.table("raw")
    built.table("end", parents=[built.table(name, parents=[raw]) for name in "dcbae"])
    forward = downwind.impact("raw", catalog=built.save())
    built.proposals.reverse()
    assert downwind.impact("raw", catalog=built.save(Path("reversed.db"))) == forward


@pytest.mark.parametrize("stub", [{}, {"status": {"removed": False}}])
def test_a_table_that_a_reader_spells_in_upper_case_is_the_same_table(built, stub):
    built.table("db.s.orders", "id", parents=[built.table("db.raw.events", "id")])
    shouted = built.add(dataset_urn("snowflake", "DB.S.ORDERS"), **stub)
    built.chart("sales", [shouted])
    built.model("churn", trained_on=[shouted])
    assert set(reached(built, "events")) == {"orders", "sales", "churn"}
    assert set(reached(built, "orders")) == set(reached(built, shouted)) == {"sales", "churn"}


def test_two_tables_with_schemas_that_differ_only_by_case_stay_apart(built):
    built.table("db.orders", "id")
    built.chart("sales", [built.table("DB.ORDERS", "id")])
    assert reached(built, "db.orders") == {}


@pytest.mark.parametrize("select", ["buyer", "buyer.zip"])
def test_a_view_that_reads_a_struct_is_reached_by_its_field(built, select):
    orders = built.table("db.orders", "id buyer buyer.zip", platform="bigquery")
    built.table("db.v", parents=[orders], sql=f"select {select} as b from db.orders", platform="bigquery")
    assert set(reached(built, "orders", "buyer.zip")) == {"v"}


def test_a_calculated_field_is_followed_inside_its_table(built):
    raw, view = built.table("raw", "amount"), dataset_urn("snowflake", "view")
    built.table("view", "amount total", [raw], {"amount": [(raw, "amount")], "total": [(view, "amount")]})
    built.chart("totals", [view], [(view, "total")])
    assert spelled(reached(built, "raw", "amount")["totals"].paths[0]) == "raw.amount view.amount view.total totals"


def test_a_column_derived_from_a_whole_table_may_come_from_any_of_it(built):
    raw, mid = built.table("raw", "a"), dataset_urn("snowflake", "mid")
    entry = {"upstreamType": "DATASET", "upstreams": [raw], "downstreams": [field_urn(mid, "total")]}
    built.add(mid, upstreamLineage={"upstreams": [{"dataset": raw}], "fineGrainedLineages": [entry]})
    impact = reached(built, "raw", "a")["mid"]
    assert (impact.columns, impact.certain) == (("total",), False)


def test_a_column_of_unknown_origin_is_named_in_a_note(built):
    raw = built.table("raw", "id amount")
    built.table("mid", "id revenue", lineage={"id": [(raw, "id")]})
    assert "no column lineage for mid.revenue" in downwind.impact("raw", "amount", catalog=built.save()).notes[-1]
