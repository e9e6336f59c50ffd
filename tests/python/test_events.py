"""What the interpreter tells of code, whether or not it holds a model."""

import pytest

from tests.python.running import columns, events_of


@pytest.mark.parametrize(
    "code",
    [
        'import pandas as pd\npd.read_sql_table("trips", db)[["km"]].to_sql("features", db)',
        'spark.table("trips").select("km").write.mode("overwrite").saveAsTable("features")',
        'session.table("trips").select("km").write.save_as_table("features")',
        'import polars as pl\npl.read_database("select * from trips", db).select("km").write_database("features")',
    ],
    ids=["pandas", "Spark", "Snowpark", "Polars"],
)
def test_a_job_with_no_model_reads_and_writes(code):
    events = events_of(code)
    assert [read.tables for read in events.reads] == [("trips",)]
    assert [(write.table, columns(write.origins)) for write in events.writes] == [("features", ["trips.km"])]
    assert events.fits == events.predictions == []


def test_a_write_says_which_predictions_it_holds():
    events = events_of(
        'rows = spark.table("trips").toPandas()\n'
        'rows["eta"] = model.fit(rows[["km"]], rows.minutes).predict(rows[["km"]])\n'
        'rows.to_sql("etas", db)'
    )
    assert [write.predictions for write in events.writes] == [tuple(events.predictions)]
    assert [prediction.model for prediction in events.predictions] == events.fits


def test_settings_in_json_are_no_model():
    events = events_of(
        'import json\njson.loads(text).transform(spark.table("trips"))\njson.loads(text)(spark.table("t"))'
    )
    assert events.predictions == []


@pytest.mark.parametrize(
    "statement",
    [
        'trips = Table("trips", MetaData(), schema="raw")\nquery = select(trips).where(trips.c.paid)',
        'trips = Table("trips", MetaData(), schema="raw")\nquery = select(trips.c.meters.label("km"))',
        "query = select(Trip).where(Trip.paid)",
        "query = Session(db).query(Trip).filter(Trip.paid).statement",
    ],
)
def test_a_statement_of_sqlalchemy_may_take_any_column_of_its_table(statement):
    events = events_of(
        "import pandas as pd\nfrom sqlalchemy import MetaData, Table, select\nfrom sqlalchemy.orm import Session\n"
        'class Trip(Base):\n    __tablename__ = "trips"\n    __table_args__ = {"schema": "raw"}\n'
        f'{statement}\npd.read_sql(query, db)[["km"]].to_sql("features", db)'
    )
    assert "raw.trips.*" in columns(events.writes[0].origins)


def test_pycaret_is_known_through_a_star():
    assert events_of('from pycaret.regression import *\nsetup(spark.table("trips"), target="fare")').fits


THROUGH_A_FILE = 'rows = pd.read_sql_table("trips", con)\nrows.to_csv("rides.csv"{})\nrows = pd.read_csv("rides.csv")'


@pytest.mark.parametrize(
    ("code", "option", "counts"),
    [
        ('rows = pd.read_sql("select km from trips", con{})', ', dtype={"km": "int"}', True),
        ('rows = pd.read_sql_table("trips", con{})', ', index_col="id"', True),
        ('rows = pd.read_sql_table("trips", con{})', ", index_col=None", False),
        (THROUGH_A_FILE, ', float_format="%.0f"', True),
        (THROUGH_A_FILE, ', mode="a"', True),
        (THROUGH_A_FILE, ', mode="w", compression="gzip"', False),
    ],
)
def test_a_fit_depends_on_the_options_that_alter_its_data(code, option, counts):
    before, after = (events_of(f"import pandas as pd\n{code.format(each)}\nmodel.fit(rows)") for each in ("", option))
    assert (before.fits[0].digest != after.fits[0].digest) == counts
