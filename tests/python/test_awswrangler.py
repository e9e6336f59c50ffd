"""The AWS SDK for pandas, called as its own signatures allow."""

import pytest

from tests.python.running import columns, events_of

START = "import awswrangler as wr\n"
ROWS = START + 'rows = wr.athena.read_sql_table("trips", "raw")[["km"]]\n'


@pytest.mark.parametrize(
    "code",
    [
        'wr.athena.read_sql_table("trips", "raw")',
        'wr.athena.read_sql_table(database="raw", table="trips")',
        'wr.redshift.read_sql_table("trips", con, "raw")',
        'wr.postgresql.read_sql_table("trips", con, schema="raw")',
        'wr.s3.read_parquet_table("trips", "raw")',
    ],
)
def test_a_table_is_read_from_its_database(code):
    assert [read.tables for read in events_of(START + code).reads] == [("raw.trips",)]


@pytest.mark.parametrize(
    ("code", "dialect"),
    [
        ('wr.athena.read_sql_query(SQL, "raw")', "athena"),
        ('wr.athena.get_query_results(wr.athena.start_query_execution(sql=SQL, database="raw"))', "athena"),
        ('wr.redshift.unload(SQL, "s3://lake/tmp/", con)', "redshift"),
        ("wr.data_api.redshift.read_sql_query(SQL, con)", "redshift"),
        ("wr.sqlserver.read_sql_query(SQL, con)", "tsql"),
    ],
)
def test_a_query_is_in_the_dialect_of_its_service(code, dialect):
    events = events_of(f'{START}SQL = "select km from raw.trips"\nmodel.fit({code}, labels)')
    assert [(read.tables, read.dialect) for read in events.reads] == [(("raw.trips",), dialect)]
    assert len(events.fits) == 1


@pytest.mark.parametrize(
    "code",
    [
        'wr.s3.to_parquet(rows, "s3://lake/f/", dataset=True, database="ml", table="features")',
        'wr.s3.to_csv(df=rows, dataset=True, database="ml", table="features")',
        'wr.athena.to_iceberg(rows, "ml", "features")',
        'wr.redshift.to_sql(rows, con, "features", "ml")',
        'wr.redshift.copy(df=rows, path="s3://lake/tmp/", con=con, table="features", schema="ml")',
        'wr.s3.to_parquet(rows, "s3://lake/f/")\nwr.redshift.copy_from_files("s3://lake/f/", con, "features", "ml")',
    ],
)
def test_a_write_names_its_table_and_what_it_holds(code):
    writes = events_of(ROWS + code).writes
    assert [(write.table, columns(write.origins)) for write in writes] == [("ml.features", ["raw.trips.km"])]


def test_a_table_is_made_from_a_query():
    events = events_of(START + 'wr.athena.create_ctas_table("select km from raw.trips", "raw", "features", "ml")')
    assert [write.table for write in events.writes] == ["ml.features"]


def test_files_in_s3_hand_their_rows_on():
    code = 'wr.s3.to_parquet(rows, "s3://lake/f/")\nwr.s3.read_parquet("s3://lake/f/").to_sql("copy", con)'
    assert [columns(write.origins) for write in events_of(ROWS + code).writes] == [["raw.trips.km"]]
