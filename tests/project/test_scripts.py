import duckdb
import pytest
import sqlglot

from downwind.config.settings import ReviewSettings
from downwind.project import open_project
from tests.project.helpers import columns_in, compared, flat, scratch
from tests.support.repos import write


def scripts(files, dialect="duckdb", **review):
    return open_project(write(scratch(), files), ReviewSettings(dialect=dialect, **review))


def outputs(query, dialect="duckdb"):
    tree = sqlglot.parse_one(query.sql, dialect=dialect)
    while tree.is_star:
        inner = tree.args["from_"].this
        if inner.alias_column_names:
            return inner.alias_column_names
        tree = inner.this
    return tree.named_selects


@pytest.mark.parametrize(
    ("dialect", "sql", "name"),
    [
        ("snowflake", "create or replace transient table db.m.t cluster by (a) as select a, b from s", "db.m.t"),
        ("snowflake", "create secure view m.t (a comment 'x', b) copy grants as (select x, y from s)", "m.t"),
        ("bigquery", "create table `my-p.m.t` partition by date(a) options(x='y') as select a, b from s", "my-p.m.t"),
        ("databricks", "insert overwrite table m.t partition (d = '{{ ds }}') select a, b from s", "m.t"),
        ("spark", "create table if not exists ${hivevar:db}.t using delta as select a, b from s", "{params_db}.t"),
        ("redshift", "create table m.t distkey(a) sortkey(b) as with c as (select 1) select a, b from c", "m.t"),
        ("postgres", "begin; create materialized view m.t as select a, b from s with no data; commit;", "m.t"),
        ("postgres", "with c as (select 1) insert into t (a, b) select x, y from c on conflict do nothing", "t"),
        ("trino", "create table h.m.t with (format = 'ORC') as select a, b from s", "h.m.t"),
        ("mysql", "create table `m`.`t` engine=InnoDB select a, b from s", "m.t"),
        ("tsql", "set nocount on\nGO\nselect a, b into [dbo].[T] from s\nGO\n", "dbo.t"),
        ("duckdb", "-- a query alone fills the table of the file's name\nselect a, b from s;", "job"),
    ],
)
def test_each_way_to_fill_a_table(dialect, sql, name):
    found = scripts({"job.sql": sql}, dialect)
    assert found.names() == [name]
    assert outputs(found.table(name).queries[0], dialect) == ["a", "b"]


def test_a_swap_of_two_tables_is_not_passed_over():
    assert scripts({"a.sql": "alter table a swap with b"}, "snowflake").table("a").problem


def test_lines_readers_and_names():
    found = scripts(
        {
            "a.sql": "drop table if exists m.a;\n\ncreate table m.a as\nselect x\nfrom raw.a;",
            "b.sql": "create view m.b as select x from M.A",
        }
    )
    assert found.table("m.a").queries[0].source_lines == (4, 5)
    assert (found.readers("m.a"), found.readers("m.b")) == (["m.b"], [])
    assert [found.resolve(parts) for parts in [("A",), ("db", "m", "a"), ("raw", "a")]] == ["m.a", "m.a", None]
    assert (found.node("m.b").materialized, found.node("m.b").relation.parts) == ("view", ("m", "b"))


def test_an_insert_goes_by_position_into_declared_columns():
    files = {"load.sql": "insert into t select y, x from s", "schema.sql": "create table t (a int primary key, b text)"}
    table = scripts(files).table("t")
    assert [(column.name, column.type) for column in table.columns] == [("a", "INT"), ("b", "TEXT")]
    assert (outputs(table.queries[0]), table.unique_keys) == (["a", "b"], ({"a"},))


def test_a_merge_is_the_rows_that_it_writes():
    merge = """merge into t using (select * from s) as new on t.id = new.id
        when matched and new.gone then delete
        when matched and not new.gone then update set amt = t.amt + new.amt
        when not matched then insert (id, amt) values (new.id, new.amt * 2)"""
    database = duckdb.connect()
    database.sql("create table t as from (values (1, 10), (2, 20)) v(id, amt)")
    database.sql("create table s as from (values (1, 1, true), (2, 2, false), (3, 3, false)) v(id, amt, gone)")
    written = {
        query.variant: database.sql(query.sql).fetchall() for query in scripts({"m.sql": merge}).table("t").queries
    }
    assert written == {"": [(3, 6)], "delete 1": [(1, 10)], "update 1": [(22,)]}


@pytest.mark.parametrize(
    ("dialect", "sql", "columns"),
    [
        ("postgres", "update t set a = s.x from s where s.id = t.key", {"x", "id", "key"}),
        ("postgres", "delete from t using s where s.id = t.key", {"*", "id", "key"}),
        ("bigquery", "merge t using s on t.key = s.id when not matched then insert row", {"*", "id", "key"}),
        ("databricks", "merge into t using s on t.key = s.id when matched then update set *", {"*", "id", "key"}),
        ("tsql", "merge t using s on t.k = s.id when not matched by source then delete", {"*", "id", "k"}),
    ],
)
def test_other_writes_keep_what_they_read(dialect, sql, columns):
    assert columns_in(scripts({"j.sql": sql}, dialect).table("t").queries[-1].sql, dialect) == columns


def test_temporary_tables_belong_to_their_script():
    script = """create temp table w as select 1 as x;
        insert into w select 2;
        create temp table v as select x * 10 as y from w;
        create table t as select sum(y) as total from v; drop table w;"""
    found = scripts({"a.sql": script, "b.sql": "create temp table w as select 9 as z"})
    (query,) = found.table("t").queries
    assert (found.names(), duckdb.sql(query.sql).fetchall()) == (["t"], [(30,)])
    assert len(query.source_lines) == query.sql.count("\n") + 1


def test_migrations_apply_in_their_order():
    files = {
        "V1__start.sql": "create table t (a int, b int, c int); alter table t owner to bi",
        "V2__more.sql": "alter table t add column d text, drop column a",
        "V10__again.sql": "alter table t rename column d to e; alter table t alter column b type bigint",
        "U10__again.sql": "drop table t",
    }
    columns = scripts(files, "postgres").table("t").columns
    assert [(c.name, c.type, c.contents) for c in columns] == [
        ("b", "BIGINT", "b"),
        ("c", "INT", "c"),
        ("e", "TEXT", "d"),
    ]


def test_a_table_from_elsewhere_exists_before_a_migration_touches_it():
    found = compared({"1.sql": "select 1"}, {"2.sql": "alter table m.t drop column a; drop table m.u"})
    assert found.edited == {"m.t", "m.u"}
    assert [found.base.table("m.u") is None, found.head.table("m.u") is None] == [False, True]
    assert flat(found.head.table("m.t").queries[0].sql).startswith("select * except (a) from (")


def test_a_renamed_table_leaves_its_old_name():
    found = compared({"1.sql": "create table m.t (a int)"}, {"2.sql": "alter table m.t rename to u"})
    assert (found.base.names(), found.head.names()) == (["m.t"], ["m.u"])


def test_a_column_that_a_job_still_fills_is_missing_once_dropped():
    files = {"1.sql": "create table t (a int, b int)", "job.sql": "insert into t (a, b) select 1, 2"}
    assert compared(files, {"2.sql": "alter table t drop column b"}).head.table("t").lacks == {"the column b"}


AIRFLOW = """create table {{ params.schema }}.daily_{{ ds_nodash }} as
select a, {{ params.rate }} * b as c from {{ var.value.raw }}.s
where day between '{{ macros.ds_add(ds, -7) }}' and date '{{ ds }}' and at < '{{ data_interval_end.isoformat() }}'
{% if params.strict %} and ok {% endif %}"""


def test_what_airflow_supplies_stays_symbolic():
    found = scripts({"t.sql": AIRFLOW}, vars={"schema": "m", "strict": False})
    (query,) = found.table("m.daily_{ds_nodash}").queries
    assert columns_in(query.sql) >= {"a", "b", "day"}


@pytest.mark.parametrize(
    ("old", "new", "edited"), [("-7", "-8", 1), ("and ok", "and not ok", 1), ("{{ ds }}", "{{ds}}", 0)]
)
def test_an_edit_of_a_template_shows(old, new, edited):
    assert len(compared({"t.sql": AIRFLOW}, {"t.sql": AIRFLOW.replace(old, new)}).edited) == edited


def test_a_variable_is_part_of_the_tables_that_use_it():
    script = "set cutoff = 5; create table a as select $cutoff as x; create table b as select 1 as y"
    assert compared({"j.sql": script}, {"j.sql": script.replace("5", "6")}, dialect="snowflake").edited == {"a"}


def test_a_moved_file_is_no_change():
    sql = "create table t as select 1 as a"
    assert compared({"t.sql": sql}, {"t.sql": None, "jobs/build.sql": sql}).edited == set()


@pytest.mark.parametrize(
    ("added", "gaps"),
    [
        ("; call refresh_all()", 1),
        ("; {% if %}", 1),
        ("; create procedure statistics() language sql as 'call refresh_all()'", 1),
        ("; grant select on t to bi; vacuum t", 0),
        ("; create catalog if not exists shop; create external volume shop.raw.files", 0),
    ],
)
def test_a_changed_statement_that_is_not_understood_is_a_gap(added, gaps):
    script = "call untouched(); create table t as select 1 as a"
    assert len(compared({"j.sql": script}, {"j.sql": script + added}).gaps) == gaps


@pytest.mark.parametrize("tag", ["$$", "$BODY$"])
def test_the_statements_of_a_routine_are_not_those_of_its_script(tag):
    routine = f"create function f() returns int as {tag} begin execute $q$x$q$; select 1 into n; end {tag}"
    assert scripts({"j.sql": f"{routine}; create table t as select 1 as a"}).names() == ["t"]


@pytest.mark.parametrize("sql", ["from raw.s", "create table t as from raw.s", "create view t as (from raw.s)"])
def test_a_query_may_start_with_from(sql):
    table = scripts({"t.sql": sql}).table("t")
    assert (table.problem, [flat(query.sql).strip("()") for query in table.queries]) == (None, ["from raw.s"])


def test_a_script_that_is_not_understood_is_no_matter_for_dbt():
    table = scripts({"t.sql": "from raw.s insert into a select 1 insert into b select 2"}, "hive").table("t.sql")
    assert "Check it and the dialect" in table.problem_hint


def test_a_folder_with_no_sql():
    assert scripts({"README": ""}).names() == []


def test_a_script_that_cannot_be_read_has_not_dropped_its_table():
    found = compared({"j.sql": "create table t as select 1 as a"}, {"j.sql": "create table t as {% if %}"})
    assert "does not parse" in found.head.table("t").problem
