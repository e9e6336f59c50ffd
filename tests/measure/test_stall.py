import joblib
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from tests.measure.weather import FEATURES, Weather
from tests.support.cli import report, run

LABEL = "case when late > 15 then 1 else 0 end as late"


def stalled(settings=""):
    """The label has the name of a column upstream, and another unit."""
    weather = Weather(
        settings=settings, rows=40 * 24, files={"models/features.sql": FEATURES.replace("late", f"seen_at, {LABEL}")}
    )
    weather.database.execute(
        "create table staged as from readings where seen_at < '2026-02-01'",
        f"create table features as select id, airport, temp, wind, seen_at, {LABEL} from staged",
    )
    weather.write()


def test_the_cost_is_in_the_unit_of_the_label():
    stalled()
    (cost,) = report("freshness", "--cost", "--as-of", "2026-02-10T01:00")["costs"]
    assert (cost["metric"], cost["rows"], cost["stale_error"]) == ("error rate", 64, 0)


def test_the_cost_is_that_of_the_saved_model_where_there_is_one():
    stalled("predict = 'model.joblib'\n")
    joblib.dump(DecisionTreeClassifier().fit(pd.DataFrame({"temp": [1, 50]}), [0, 1]), "model.joblib")
    got = report("freshness", "--cost", "--as-of", "2026-02-10T01:00")
    assert "Estimate from refitting delay" in " ".join(got["findings"][0]["details"])
    assert (got["costs"][0]["metric"], got["costs"][0]["stale_error"]) == ("error rate", 0)


def test_without_the_sql_a_computed_label_gets_no_figure(tmp_path):
    stalled()
    assert run("catalog", "load", "--dbt", ".").exit_code == 0
    (tmp_path / "dbt_project.yml").unlink()
    got = report("freshness", "--cost", "--as-of", "2026-02-10T01:00")
    assert got["costs"] == []
    assert "Its label late is computed on the way" in " ".join(got["findings"][0]["details"])
