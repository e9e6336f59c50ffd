"""What a run that translates tells of each write."""

from downwind.python.plans.plan import Target
from tests.python.running import writes_of


def test_a_query_on_a_view_is_one_piece_of_sql():
    write = writes_of("""
spark.table("raw.trips").createOrReplaceTempView("trips")
spark.sql("select km from trips").write.saveAsTable("clean.trips")
""")["clean.trips"]
    assert write.query.reads == {Target("raw.trips")}
    assert "trips as (select * from raw.trips)" in write.query.text
    assert len(write.query.sites) == write.query.text.count("\n") + 1


def test_a_file_is_a_target_and_a_hidden_table_is_none():
    writes = writes_of("""
import pandas as pd
trips = pd.read_csv("data/trips.csv")
trips[["km"]].to_parquet(f"{root}/clean.parquet")
trips.to_sql(name, connection)
trips.to_sql(f"{name}", connection)
""")
    assert list(writes) == ["*/clean.parquet", None]
    assert writes["*/clean.parquet"].query.reads == {Target("data/trips.csv", is_path=True)}
