"""The tables that jobs write, in the commands other than `review`."""

from datetime import UTC, datetime, timedelta

import duckdb
import pytest

from downwind import freshness, impact, replay
from tests.project.test_python_jobs import SELECT, TRAIN
from tests.support.cli import run
from tests.support.repos import commit, repository, write

FILES = {
    "downwind.toml": "",
    "jobs/clean.py": f"spark.sql({SELECT!r}).withColumn('loaded_at', expr('now()')).write.saveAsTable('clean.trips')",
    "jobs/marts.py": "spark.table('clean.trips').filter('km > 0').write.saveAsTable('marts.trips')",
    "train.py": TRAIN,
}
NOW = datetime(2026, 3, 10, tzinfo=UTC)


def test_impact_goes_through_two_jobs():
    write(".", FILES)
    reached = {each.name for each in impact("clean.trips", column="km").impacts}
    assert reached == {"marts.trips", "train"}
    assert "train" not in {each.name for each in impact("clean.trips", column="tip").impacts}


def test_doctor_links_the_model_to_the_table_of_a_job():
    write(".", FILES)
    result = run("doctor")
    assert result.exit_code == 0, result.output
    assert "1 of 1 model linked" in result.output
    assert "marts.trips: fare and km" in result.output


@pytest.mark.parametrize(("behind", "blamed"), [(None, []), ("marts", ["marts.trips"]), ("clean", ["clean.trips"])])
def test_freshness_names_the_first_table_that_stopped(tmp_path, behind, blamed):
    write(".", FILES)
    with duckdb.connect(tmp_path / "w.duckdb") as connection:
        days = 0
        for schema in ("raw", "clean", "marts"):
            days = 5 if schema == behind else days
            times = (
                f"range(timestamp '2026-01-20', timestamp '{NOW - timedelta(days):%F}', interval 1 hour) t(loaded_at)"
            )
            values = "hash(loaded_at) as id, 1 + hour(loaded_at) as meters, meters as km, km as tip, km as fare"
            connection.execute(
                f"create schema {schema}; create table {schema}.trips as select *, {values} from {times}"
            )
    report = freshness("train", warehouses={"sql": f"duckdb:///{tmp_path}/w.duckdb"}, as_of=NOW)
    assert ([each.subject for each in report.findings], report.gaps) == (blamed, ())


def test_replay_finds_the_commit_that_changed_a_feature(tmp_path):
    folder = repository(tmp_path / "shop", FILES)
    harmful = FILES["jobs/clean.py"].replace("/ 1000", "/ 1609")
    commit(folder, {"jobs/clean.py": harmful}, "Use miles")
    commit(
        folder, {"jobs/marts.py": FILES["jobs/marts.py"].replace("filter('km > 0')", "where(col('km') > 0)")}, "Tidy"
    )
    told = replay(folder, commits=2)
    assert [(each.subject, each.models, len(each.findings)) for each in told.commits] == [
        ("Tidy", (), 0),
        ("Use miles", ("train",), 1),
    ]
