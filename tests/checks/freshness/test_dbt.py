"""What dbt and Feast say about freshness, from a checkout with no catalog and from their importers."""

import json
from pathlib import Path

import pytest

from downwind import freshness
from tests.checks.freshness.pipelines import NOW, Pipeline, events, moments
from tests.support.cli import report, run
from tests.support.databases import database_file
from tests.support.repos import write

DAY = {"error_after": {"count": 1, "period": "day"}}


def reported(source, *statements, behind=0, more=None):
    """`mart` copies the source `raw.feed`, whose settings are `source`."""
    database = database_file("duckdb")
    database.create("feed", events(moments(behind, days=20)))
    database.execute("create table mart as from feed", *statements)
    sources = {"sources": [{"name": "raw", "schema": "main", "tables": [{"name": "feed", **source}]}]}
    files = {
        "dbt_project.yml": "name: p\nprofile: p\n",
        "profiles.yml": "p: {target: t, outputs: {t: {type: duckdb, path: db.duckdb, schema: main}}}",
        "models/sources.yml": json.dumps(sources),
        "models/mart.sql": "select * from {{ source('raw', 'feed') }}",
    }
    write(".", files | (more or {}))
    return freshness("mart", warehouses={"duckdb": database.url}, as_of=NOW)


def checked(*arguments, **options):
    got = reported(*arguments, **options)
    return [finding.title for finding in got.findings], [gap.reason for gap in got.gaps]


@pytest.mark.parametrize(
    "setting",
    [
        {"loaded_at_query": "select max(sold_at) from {{ this }} where id < 130"},
        {"loaded_at_field": "sold_at - interval 90 hour"},
    ],
)
def test_the_age_is_what_dbt_would_get(setting):
    titles, gaps = checked({"config": {"freshness": DAY, **setting}})
    assert (titles, gaps) == (["raw.feed has had no new rows for 3.8 days; dbt's error_after is 1 day"], [])


@pytest.mark.parametrize("query", ["select stop()", "select {{ latest() }}", "select 1", "from read_text('a')"])
def test_a_query_that_cannot_be_honoured_is_a_gap(query):
    titles, (gap,) = checked({"config": {"freshness": DAY, "loaded_at_query": query}})
    assert (titles, gap.partition(".")[0]) == ([], "dbt's freshness limits were not applied")


def test_a_limit_comes_from_the_environment_or_is_a_gap(monkeypatch):
    limit = {"error_after": {"count": "{{ env_var('FEED_HOURS') | int }}", "period": "hour"}}
    source = {"config": {"freshness": limit, "loaded_at_field": "sold_at"}}
    assert "error_after could not be worked out" in checked(source, behind=0.5)[1][0]
    monkeypatch.setenv("FEED_HOURS", "6")
    assert checked(source, behind=0.5) == (
        ["raw.feed has had no new rows for 12 hours; dbt's error_after is 6 hours"],
        [],
    )


def test_the_root_project_overrides_a_package():
    table = {
        "name": "feed",
        "config": {"loaded_at_field": "sold_at", "freshness": {"error_after": {"count": 9, "period": "day"}}},
    }
    more = {
        "dbt_project.yml": f"name: p\nprofile: p\nsources: {json.dumps({'vendor': {'+freshness': DAY}})}",
        "packages.yml": "packages: [{local: vendor}]",
        "vendor/dbt_project.yml": "name: vendor",
        "vendor/models/sources.yml": json.dumps({"sources": [{"name": "raw", "schema": "main", "tables": [table]}]}),
        "models/sources.yml": "version: 2",
    }
    assert checked({}, behind=2, more=more)[0] == [
        "raw.feed has had no new rows for 2 days; dbt's error_after is 1 day"
    ]


@pytest.mark.parametrize("location", ["{name}.parquet", "read_parquet(['*.parquet'], union_by_name = true)"])
def test_a_parquet_source_is_read_from_its_files(location):
    moved = "copy feed to 'feed.parquet'", "drop table feed", "delete from mart where sold_at > '2026-03-06 12:00'"
    assert checked({"meta": {"external_location": location}}, *moved) == (["mart is 4 days behind raw.feed"], [])


def test_remote_files_are_a_gap():
    assert "not on this machine" in checked({"meta": {"external_location": "s3://lake/feed.parquet"}})[1][0]


@pytest.mark.parametrize(
    ("until", "titles"), [("10", []), ("04", ["The online store of shop.sales is 6.5 days behind raw"])]
)
def test_a_feast_view_must_be_materialised(until, titles):
    pipeline = Pipeline().add("raw", events(moments()))
    view = {
        "spec": {
            "name": "sales",
            "features": [{"name": "amount"}],
            "batchSource": {"trinoOptions": {"table": "main.raw"}},
        },
        "meta": {"materializationIntervals": [{"endTime": f"2026-03-{until}T00:00:00Z"}]},
    }
    Path("registry.json").write_text(json.dumps({"project": "shop", "featureViews": [view]}))
    pipeline.catalog.model("ranker", features=["urn:li:mlFeature:(shop.sales,amount)"], deployed=True)
    arguments = pipeline.arguments()
    assert run("catalog", "load", "--feast", "registry.json", *arguments[:2]).exit_code == 0
    got = report("freshness", *arguments)
    assert [finding["title"] for finding in got["findings"]] == titles
    assert [impact["name"] for impact in got["impacts"] if impact["type"] == "mlModel"] == ["ranker"] * len(titles)


def test_a_filter_on_a_variable_with_no_value_is_not_run():
    sql = "select * from {{ source('raw', 'feed') }} where sold_at > '{{ var('day') }}'::date"
    got = reported({}, more={"models/mart.sql": sql})
    assert (got.status, "unknown_" in repr(got)) == ("clean", False)


def test_a_summary_is_dated_by_its_last_event_and_not_its_first():
    summary = (
        "select id % 50 as customer, min(sold_at) as first_sold_at, max(sold_at) as last_sold_at,"
        " date_diff('day', min(sold_at), max(sold_at)) as days from {} group by 1"
    )
    more = {"models/mart.sql": summary.format("{{ source('raw', 'feed') }}")}
    assert checked({}, "create or replace table mart as " + summary.format("feed"), more=more) == ([], [])


@pytest.mark.parametrize(
    "value", ["{{ env_var('REGION') }}", "{{ env_var('REGION', 'south') }}", '{{ var("region") }}', "{{ region() }}"]
)
def test_an_unknown_variable_never_reaches_a_query(value, monkeypatch):
    monkeypatch.setenv("REGION", "north")
    rules = DAY | {"filter": f"'north' = '{value}'"}
    titles, (gap,) = checked({"config": {"freshness": rules, "loaded_at_field": "sold_at"}})
    assert (titles, gap.partition(" whose")[0]) == ([], "Its freshness filter depends on a variable")


def test_a_filter_takes_a_number_from_the_environment(monkeypatch):
    monkeypatch.setenv("LAST_ID", "130")
    rules = DAY | {"filter": "id < {{ env_var('LAST_ID', 9999) }}"}
    (title,), gaps = checked({"config": {"freshness": rules, "loaded_at_field": "sold_at"}})
    assert ("no new rows for 3.8 days" in title, gaps) == (True, [])


def test_the_error_of_a_loaded_at_query_quotes_no_row():
    query = "select cast(min('row ' || id) as timestamp) from {{ this }}"
    _, (gap,) = checked({"config": {"freshness": DAY, "loaded_at_query": query}})
    assert gap.endswith("failed the query with ConversionException.")
