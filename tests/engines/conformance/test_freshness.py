"""`freshness` gives the same verdicts on every engine. Tables are few, as a query takes some of them a second."""

import json
from datetime import UTC, datetime

import pytest

from tests.checks.freshness.pipelines import NOW, Pipeline, ago, events, moments, rollup
from tests.checks.freshness.test_databases import SPELLINGS
from tests.checks.freshness.test_rules import sales
from tests.engines.conformance.values import values
from tests.support.cli import report
from tests.support.repos import write

FORMATS = ("zoned", "epoch seconds", "text with an offset", "12-hour text")


def test_each_way_to_spell_time_gives_the_same_lag(database):
    pipeline = Pipeline(database).add("raw", events(moments(days=30)))
    names = [f"t{place}" for place in range(len(FORMATS))]
    for name, spelling in zip(names, FORMATS, strict=True):
        pipeline.add(name, events(moments(9, days=30), "sold_at", SPELLINGS[spelling]), "raw")
    pipeline.add("mart", rollup(moments(9, days=30)), *names).check()
    assert pipeline.report.gaps == ()
    assert pipeline.trouble.items() >= dict.fromkeys(names, "stale!").items()
    for name in names:
        assert datetime.fromisoformat(pipeline[name].newest) == moments(9)[-1].replace(tzinfo=UTC)
        assert (pipeline[name].lag_hours, pipeline[name].missing_rows) == (9 * 24, 9 * 8)


def test_a_time_is_found_by_its_type_whatever_it_is_called(database):
    pipeline = Pipeline(database).add("raw", events(moments(days=20)))
    pipeline.add("staging", events(moments(9, days=20), "x"), "raw")
    pipeline.add("mart", rollup(moments(9, days=20)), "staging").check()
    assert (pipeline["staging"].column.lower(), pipeline.trouble) == ("x", {"staging": "stale!", "mart": "stale"})


@pytest.mark.parametrize("database", ["bigquery"], indirect=True)
def test_a_time_in_text_is_found_whatever_it_is_called(database):
    pipeline = Pipeline(database).add("raw", events(moments(days=20)))
    pipeline.add("staging", events(moments(9, days=20), "x", SPELLINGS["12-hour text"]), "raw")
    pipeline.add("mart", rollup(moments(9, days=20)), "staging").check()
    assert (pipeline["staging"].column, pipeline.trouble) == ("x", {"staging": "stale!", "mart": "stale"})


@pytest.mark.parametrize("database", ["snowflake"], indirect=True)
def test_a_table_that_was_made_in_quotes_and_lower_case_is_found(database):
    database.create("events", events(moments(9, days=30)))
    database.execute(f'create table {database.schema}."raw" as select * from {database.name("events")}')
    pipeline = Pipeline(database).add("raw", None).check()
    assert (pipeline.report.gaps, pipeline.trouble) == ((), {"raw": "stale!"})


def test_an_empty_load_is_found_beside_columns_of_every_type(database):
    odd = "An odd one" if database.kind == "bigquery" else 'An "odd" `%s`'
    numbers = {"n": lambda t: t.hour or None, odd: lambda t: t.hour}
    database.create("numbers", events(moments(days=40), **numbers))
    typed = [f"{sql} as {name}" for name, sql in values(database.kind, "n").items()]
    wide = [f"amount + {n} as f{n}" for n in range(60)]
    database.create_as("raw", f"select t.*, {', '.join(typed + wide)} from {database.name('numbers')} as t")
    pipeline = Pipeline(database).add("raw", None)
    pipeline.add("mart", rollup(t for t in moments(days=40) if t.date() != ago(4).date()), "raw").check()
    assert not pipeline.report.gaps, pipeline.report.gaps[0].reason
    assert pipeline.trouble == {"mart": "2026-03-06"}


def test_a_lost_segment_and_a_dead_column_are_found_and_the_queries_offered_run(database):
    def is_kept(row):
        return not (row["region"] == "east" and datetime(2026, 2, 20) <= row["sold_at"] <= datetime(2026, 2, 23))

    pipeline = Pipeline(database).add("raw", sales()).add("mart", sales(is_kept, weight=lambda _: None), "raw")
    logic = {"viewLanguage": "SQL", "viewLogic": f"select * from {database.name('raw')}"}
    pipeline.catalog.add(pipeline.urns["mart"], viewProperties=logic)
    found = pipeline.check()["mart"].anomalies
    assert [(each.rule, each.since) for each in found] == [("row-count", "2026-02-20"), ("dead-column", "2026-03-05")]
    assert pipeline.report.gaps == ()
    database.execute(*(anomaly.query for anomaly in found))


@pytest.mark.parametrize("database", ["trino"], indirect=True)
def test_the_command_connects_by_a_dbt_target_and_reads_past_the_year_zero(database, trino_port):
    pipeline = Pipeline(database).add("raw", events(moments(days=20)))
    staging = events(moments(9, days=20), born=lambda t: t.date().replace(1980))
    staging["born"][-1] = staging["born"][1] = "0000-01-01"
    pipeline.add("staging", staging, "raw")
    target = {"type": "trino", "host": "127.0.0.1", "port": trino_port, "user": "test", "database": "memory"}
    write(".", {"dbt_project.yml": "profile: p", "profiles.yml": json.dumps({"p": {"outputs": {"prod": target}}})})
    found = report("freshness", "--catalog", pipeline.save(), "--warehouse", "trino=dbt:prod", "--as-of", NOW)
    assert ([each["title"] for each in found["findings"]], found["gaps"]) == (["staging is 9 days behind raw"], [])
