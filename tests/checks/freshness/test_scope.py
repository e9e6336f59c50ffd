"""What is checked, and what is said when little can be."""

from datetime import timedelta

import pytest

from downwind.catalog.facts import TableFacts, facts_proposal
from downwind.errors import ConfigError, InputError
from tests.checks.freshness.pipelines import NOW, Pipeline, ago, events, moments, rollup
from tests.support.databases import database_file

LIMITS = {"loaded_at_field": "_loaded_at", "freshness_warn_after": "12h", "freshness_error_after": "2d"}


def test_a_model_that_is_not_deployed_is_checked_only_by_name():
    pipeline = Pipeline().add("raw", events(moments())).add("old", rollup(moments(9)), "raw")
    retired = pipeline.catalog.model("retired", trained_on=[pipeline.urns["old"]])
    pipeline.add("mart", rollup(moments()), "raw")
    assert pipeline.check("models.retired.deployed = false").is_clean
    assert pipeline.check("models.retired.deployed = false", "Retired").trouble == {"old": "stale!"}
    assert [impact.urn for impact in pipeline.report.impacts] == [retired]


def test_the_walk_goes_through_features_and_jobs():
    pipeline = Pipeline().add("raw", events(moments())).add("online", rollup(moments(9)))
    pipeline.catalog.job("load", [pipeline.urns["raw"]], [pipeline.urns["online"]])
    feature = pipeline.catalog.feature("sales", pipeline.urns["online"], "sales")
    pipeline.catalog.model("ranker", trained_on=[pipeline.urns["raw"]], features=[feature], deployed=True)
    (found,) = pipeline.check("", "ranker").report.findings
    assert found.subject == "online"
    assert "ranker" in [impact.name for impact in found.impacts]


def test_an_unknown_name_is_refused_with_the_nearest():
    with pytest.raises(InputError, match="Did you mean forecast"):
        Pipeline().chain().check("", "forcast")


@pytest.mark.parametrize("bad", [{"as_of": "03/04/2026"}, {"as_of": "soon"}, {"threshold": "1"}, {"max_age": "x"}])
def test_bad_options_are_refused(bad):
    with pytest.raises(ConfigError):
        Pipeline().chain().check(**bad)


def test_a_model_with_nothing_measured_is_a_gap():
    (gap,) = Pipeline().add("countries", {"code": ["NO"]}).check().report.gaps
    assert (gap.subject, gap.reason) == ("forecast", "Nothing was measured: countries seemed static.")


def test_a_source_with_too_little_history_is_not_called_fresh():
    pipeline = Pipeline().add("raw", events(moments(days=3))).check()
    assert pipeline.trouble == {"raw": "unchecked"}
    assert "too little history" in pipeline.report.gaps[0].reason
    assert pipeline.check(max_age="1d").is_clean


def test_a_rewritten_stamp_alone_proves_nothing():
    pipeline = Pipeline().add("raw", {"_loaded_at": [NOW] * 50})
    assert pipeline.check(max_age="1d").report.status == "incomplete"


def test_a_model_linked_to_no_table_is_a_gap():
    pipeline = Pipeline().chain()
    pipeline.catalog.model("loose", deployed=True)
    assert [gap.subject for gap in pipeline.check().report.gaps] == ["loose"]


def test_a_walk_that_is_cut_short_is_a_gap():
    assert "max_hops" in Pipeline().chain().check("lineage.max_hops = 2").report.gaps[0].hint


def test_a_platform_with_no_warehouse_is_a_gap_for_each_table():
    report = Pipeline().chain().check(warehouses={}).report
    assert (len(report.gaps), report.checked) == (3, ())
    assert "--warehouse sqlite=URL" in report.gaps[0].hint


def test_each_instance_needs_its_own_warehouse():
    pipeline, files = Pipeline(), {"eu": database_file(), "us": database_file()}
    for behind, (instance, database) in enumerate(files.items()):
        database.create("orders", events(moments(behind * 9)))
        pipeline.urns[instance] = pipeline.catalog.table(f"{instance}.main.orders", "id", platform="sqlite")
    names = ["eu.main.orders", "us.main.orders"]
    shared = pipeline.check("", *names, warehouses={"sqlite": files["eu"].url}, max_age="1d")
    assert [table.state for table in shared.tables] == ["unchecked", "unchecked"]
    apart = {f"sqlite.{instance}": database.url for instance, database in files.items()}
    assert [table.state for table in pipeline.check("", *names, warehouses=apart, max_age="1d").tables] == [
        "fresh",
        "stale",
    ]


def test_settings_that_fit_no_table_are_noted():
    assert "marts" in Pipeline().chain().check("freshness.tables.marts.static = true").report.notes[0]


@pytest.mark.parametrize(("hours", "severities"), [(1, []), (20, ["medium"]), (59, ["critical"])])
def test_dbts_limits_hold_its_loaded_at_field_against_the_clock(hours, severities):
    signups = [ago(days) for days in (700, 400, 300, 90, 61)]
    pipeline = Pipeline().add("raw", events(signups, "joined", _loaded_at=lambda t: ago(0, hours)), **LIMITS)
    assert [found.severity for found in pipeline.check().report.findings] == severities
    assert (pipeline["raw"].column, pipeline["raw"].lag_hours) == ("_loaded_at", hours)


def test_a_rewritten_loaded_at_field_does_not_hide_a_feed_that_stopped():
    pipeline = Pipeline().add("raw", events(moments(9), _loaded_at=lambda t: NOW), **LIMITS).check()
    assert (pipeline.trouble, pipeline["raw"].column) == ({"raw": "stale!"}, "sold_at")


def test_dbts_limits_are_found_where_the_importer_keeps_them():
    pipeline = Pipeline().add("raw", events(moments(5), _loaded_at=lambda t: t + timedelta(hours=1)))
    node = pipeline.catalog.table("main.raw", "id", platform="dbt")
    pipeline.catalog.add(node, siblings={"siblings": [pipeline.urns["raw"]], "primary": True})
    pipeline.catalog.proposals.append(facts_proposal(node, TableFacts(LIMITS)))
    assert (
        pipeline.check().report.findings[0].title == "raw has had no new rows for 5 days; dbt's error_after is 2 days"
    )


def test_dbts_limits_are_found_where_datahubs_connector_keeps_them():
    pipeline = Pipeline().add("raw", events(moments(5)))
    properties = {"dbt_freshness_test": "true", "error_after_count": "2", "error_after_period": "day"}
    about = {"type": "dbt Freshness", "entity": pipeline.urns["raw"]}
    info = {"type": "CUSTOM", "customProperties": properties, "customAssertion": about}
    pipeline.catalog.add("urn:li:assertion:a", assertionInfo=info)
    assert pipeline.check().trouble == {"raw": "stale!"}


@pytest.mark.parametrize("condition", ["stop_the_server(id) = 1", "id in (select id from salaries)"])
def test_a_filter_from_the_catalog_may_only_use_known_functions_on_the_table(condition):
    pipeline = Pipeline().add("raw", events(moments()), freshness_filter=condition).check()
    assert pipeline.trouble == {"raw": "unchecked"}
    assert "was not run" in pipeline.report.gaps[0].reason


def test_a_declared_table_that_matches_nothing_is_a_gap_for_a_named_model_too():
    report = Pipeline().chain().check('models.forecast.training_tables = ["mart", "gone"]', "forecast").report
    assert [gap.subject for gap in report.gaps] == ["models.forecast"]


def test_a_stall_whose_walk_was_cut_short_is_not_checked_in_full():
    pipeline = Pipeline().add("raw", events(moments())).add("staging", events(moments(9)), "raw")
    pipeline.add("mart", None, "staging").add("far", None, "mart")
    report = pipeline.check("lineage.max_hops = 1", "staging").report
    assert (len(report.findings), pipeline.urns["staging"] in report.checked) == (1, False)


def test_a_stall_in_a_named_table_may_reach_a_deployed_model_that_is_linked_to_nothing():
    pipeline = Pipeline().chain(9)
    pipeline.catalog.model("pricing", deployed=True)
    assert pipeline.check("", "staging").report.gaps[0].subject == "ML models"
