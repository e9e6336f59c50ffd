import sys

import pytest

from downwind.sql.compare.analysis import analyse
from downwind.sql.compare.judging import judge
from downwind.sql.parse import parser as parsing
from downwind.sql.results import Edit, Effect, Place
from downwind.sql.revision import Column, Query, Table
from downwind.support import parallel as cores
from tests.sql.projects import Project, affected, review, source
from tests.sql.warehouse import SOURCES

STAGED = SOURCES | {"stg": "select id, fee, status from orders"}
NEW_FEE = {"stg": "select id, fee + 1 as fee, status from orders"}


def incremental(condition):
    full = "select id, fee from stg"
    return Table("m", (Query(full), Query(f"{full} where {condition}", "incremental")))


def seed(**contents):
    return Table("rates", columns=tuple(Column(name, None, digest) for name, digest in contents.items()), complete=True)


def test_an_edit_has_both_expressions_and_the_line_in_the_file():
    def model(total):
        sql = f"with t as (\nselect status,\n{total} as s\nfrom orders group by 1)\nselect coalesce(s, 0) as s from t"
        return Table("m", (Query(sql, source_lines=(4, 5, 9, 10, 11)),))

    analysis = review(SOURCES | {"m": model("sum(fee)")}, {"m": model("max(fee)")})

    assert analysis.edits == (Edit(Place("m", "s"), "redefined", None, "SUM(fee)", "MAX(fee)", 9),)


def test_an_effect_on_rows_names_the_clause():
    analysis = review(STAGED | {"m": "select id from stg where id > 0 and fee > 2"}, NEW_FEE)

    assert analysis.effects == (Effect(Place("stg", "fee"), Place("m", None), "rows", "fee > 2"),)


def test_an_incremental_filter_decides_rows():
    tables = STAGED | {"m": incremental("id > (select max(id) from m)")}

    analysis = review(tables, {"m": incremental("id >= (select max(id) from m)")})

    assert [(edit.place, edit.kind) for edit in analysis.edits] == [(Place("m", None), "rows")]
    assert not analysis.gaps


def test_a_column_that_a_model_reads_back_from_itself_decides_rows():
    assert "m.id" in affected(review(STAGED | {"m": incremental("id > (select max(fee) from m)")}, NEW_FEE))
    assert "m.id" not in affected(review(STAGED | {"m": incremental("id > (select max(id) from m)")}, NEW_FEE))


def test_a_setting_is_an_edit():
    before, after = (Table("m", (Query("select id from orders"),), settings={"unique_key": key}) for key in "ab")

    (edit,) = review(SOURCES | {"m": before}, {"m": after}).edits

    assert (edit.kind, edit.before, edit.after) == ("rows", "unique_key: a", "unique_key: b")


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (seed(code="1", rate="9"), {"rates.rate", "m.rate"}),
        (seed(code="8", rate="9"), {"rates.code", "rates.rate", "m.rate", "m.n"}),
        (seed(code="1", rate="2", note="3"), set()),
    ],
)
def test_a_seed_changes_by_its_contents(after, expected):
    tables = {"rates": seed(code="1", rate="2"), "m": "select max(rate) rate, count(*) n from rates"}

    assert affected(review(tables, {"rates": after})) == expected


def test_code_that_is_not_sql_depends_on_all_that_it_reads():
    tables = STAGED | {"py": Table("py", reads=frozenset({"stg"})), "m": "select score from py"}

    assert affected(review(tables, NEW_FEE)) == {"stg.fee", "m.score"}


def test_documentation_and_tests_are_no_edits():
    tables = {"a": source("a", "x", complete=False), "m": "select o.id from orders o left join a on a.x = o.id"}
    documented = source("a", "x int, y", complete=False, unique_keys=(frozenset("x"),))

    analysis = review(SOURCES | tables, {"a": documented, "m": tables["m"] + " "})

    assert (analysis.edits, analysis.affected_columns) == ((), ())


def test_a_declared_key_confines_a_change_to_the_optional_side():
    keyed = source("customers", "id, name", unique_keys=(frozenset({"id"}),))
    sql = "select o.id, name from orders o left join customers c on c.id = o.{}"

    analysis = review(SOURCES | {"customers": keyed, "m": sql.format("fee")}, {"m": sql.format("amount")})

    assert affected(analysis) == {"m.name"}


def test_a_deleted_model_breaks_its_readers():
    analysis = review(STAGED | {"m": "select id from stg", "later": "select * from m"}, {"stg": None})

    assert analysis.broken == {
        "later": ("it reads m, which will not build", True),
        "m": ("it reads stg, which is deleted", False),
    }


@pytest.mark.parametrize(
    "unreadable", ["select fee from from stg (", Table("m", reads=frozenset({"stg"}), problem="No.")]
)
def test_an_unreadable_model_is_a_gap_only_when_reached(unreadable):
    tables = STAGED | {"m": unreadable, "later": "select x from m", "other": "select id from orders"}

    assert not review(tables, {"other": "select id + 1 as id from orders"}).gaps
    reached = review(tables, NEW_FEE)
    assert [gap.subject for gap in reached.gaps] == ["m"]
    assert "later.x" in affected(reached)


def test_a_cycle_ends_and_hides_nothing():
    tables = {"a": "select x, y from b", "b": "select 1 as x, x as y from a"}

    analysis = review(tables, {"b": "select 2 as x, x as y from a"})
    assert {"a.x", "b.x", "b.y", "a.y"} <= affected(analysis)
    assert not analysis.gaps


def test_what_lies_below_a_cycle_is_judged_after_it():
    tables = {
        "a": "select x from b",
        "b": "select 1 as x, 1 as y from a",
        "c": "select x from a",
        "d": "select y from b",
    }

    analysis = review(tables, {"b": "select 2 as x, 1 as y from a"})

    assert "c.x" in affected(analysis)
    assert not {gap.subject for gap in analysis.gaps} & {"c", "d"}


def test_only_what_the_change_reaches_is_rendered():
    chain = {f"m{n}": f"select id from m{n - 1}" for n in range(1, 50)}
    base = Project(STAGED | chain | {"m0": "select id from stg", "aside": "select 1 as x"})
    head = base.edited(NEW_FEE)

    analyse(base, head, ["stg"])

    assert {*base.asked, *head.asked} == {"orders", "stg", "m0"}


def test_a_chain_of_two_thousand_models():
    chain = {f"m{n}": f"select * from m{n - 1}" for n in range(1, 2000)} | {"m0": "select fee from stg"}

    assert len(affected(review(STAGED | chain, NEW_FEE))) == 2001
    assert affected(review(STAGED | chain, {"m1999": "select -fee as fee from m1998"})) == {"m1999.fee"}


@pytest.mark.parametrize("step", ["select x * x + x as x from c{0}", "select a.x from c{0} a join c{0} b using (x)"])
def test_ctes_that_double_at_each_step(step):
    ctes = ", ".join(f"c{n + 1} as ({step.format(n)})" for n in range(150))
    sql = f"with c0 as (select fee as x from stg), {ctes} select x from c150"

    analysis = review(STAGED | {"m": sql}, NEW_FEE)

    assert "m.x" in affected(analysis)
    assert not analysis.gaps


@pytest.mark.parametrize(
    "sql",
    [
        "select " + "(" * 50_000 + "1" + ")" * 50_000,
        "select " + "not " * 50_000 + "true",
        "select 1" + " - 1" * 20_000,
        "select '" + "x" * parsing.LONGEST + "'",
        "select 1; select 2",
        "",
        "drop table m",
    ],
    ids=["brackets", "prefixes", "chain", "length", "two", "empty", "no query"],
)
def test_sql_past_the_limits_is_a_gap(sql):
    analysis = review({"m": "select 1 as x"}, {"m": sql})

    assert [gap.subject for gap in analysis.gaps] == ["m"]
    assert affected(analysis) == {"m.x"}


def test_a_declared_type_is_part_of_a_table_that_a_query_fills():
    def table(columns, complete=True):
        return source("m", columns, queries=(Query("select id, fee from orders"),), complete=complete)

    (edit,) = review(SOURCES | {"m": table("id int, fee int")}, {"m": table("id int, fee text")}).edits
    assert (edit.place.column, edit.kind, edit.to) == ("fee", "retyped", "TEXT")
    assert not review(SOURCES | {"m": table("id", complete=False)}, {"m": table("id bigint, fee bigint")}).edits


def test_an_edit_shows_the_expression_when_that_changed_and_macros_by_their_names():
    sql = "select {} as y from orders o left join customers c on c.id = o.id"

    (edit,) = review(SOURCES | {"m": sql.format("o.fee")}, {"m": sql.format("macro__utils__f(c.score)")}).edits

    assert (edit.before, edit.after) == ("o.fee", "utils.f(c.score)")


def test_another_source_is_one_edit():
    analysis = review(SOURCES | {"m": "select id, amount from orders"}, {"m": "select id, amount from refunds"})

    assert [(edit.kind, edit.before, edit.after) for edit in analysis.edits] == [("rows", "orders", "refunds")]


def test_keys_are_proved_only_when_the_answer_hinges_on_one():
    tables = STAGED | {
        "far": "select order_id, max(reason) as reason from refunds group by 1",
        "near": "select order_id, reason from far",
        "m": "select id, fee, reason from stg left join near on order_id = id",
    }
    base = Project(tables)

    def rendered(changes):
        head = base.edited(changes)
        return affected(analyse(base, head, changes)), "far" in head.asked

    assert rendered(NEW_FEE) == ({"stg.fee", "m.fee"}, False)
    assert rendered({"m": tables["m"].replace("= id", "= fee")}) == ({"m.reason"}, True)


FILTERED = {"stg": "select id, fee, status from orders where fee > 1"}
BESIDE = {"far": "select order_id, max(reason) as reason from refunds group by 1"}


def test_a_change_of_rows_leaves_the_other_parents_of_its_readers_unread():
    base = Project(STAGED | BESIDE | {"m": "select s.*, reason from stg s left join far on order_id = id"})
    head = base.edited(FILTERED)

    assert affected(analyse(base, head, FILTERED)) >= {"m.id", "m.fee", "m.status", "m.reason"}
    assert "far" not in head.asked


def test_so_does_a_reader_that_also_looks_up_the_same_change():
    totals = {"totals": "select status, sum(fee) as fees from stg group by 1"}
    joined = "select id, fees, reason from stg left join totals using (status) left join far on order_id = id"
    base = Project(STAGED | BESIDE | totals | {"m": joined})
    head = base.edited(FILTERED)

    assert affected(analyse(base, head, FILTERED)) >= {"m.id", "m.fees", "m.reason"}
    assert "far" not in head.asked


def test_another_change_that_is_only_looked_up_keeps_to_its_columns():
    tables = STAGED | BESIDE | {"m": "select id, reason from stg left join far on order_id = id"}
    edits = FILTERED | {"far": BESIDE["far"].replace("group by", "where order_id > 1 group by")}

    from_far = {effect.target for effect in review(tables, edits).effects if effect.source.table == "far"}

    assert from_far == {Place("m", "reason")}


OF_ONE_TYPE = {"stg": "select id, id as fee, status from orders"}


@pytest.mark.parametrize(
    "sql",
    [
        "select * from stg join far on order_id = id",
        "select reason, fee from far left join stg on order_id = id",
        "select reason, n from far left join (select id, count(*) as n from stg group by id) on order_id = id",
        "select reason from far left join (select distinct id from stg) on order_id = id",
        "select reason, (select max(fee) from stg) as most from far",
        "select reason from far where order_id in (select id from stg)",
        "select sum(fee) as fees from stg",
        "select * from far union all select id, status from stg",
        "select * exclude (fee) from stg natural full join far",
        "with unused as (select * from stg) select * from far",
        "select far.*, status from far join stg on order_id = id",
        "select reason, status from far natural join stg",
        "select reason from far natural join (select fee as order_id from stg)",
        "select reason, status from far join stg on order_id = fee",
        "select id, (select max(reason) from far where order_id = fee) as why from stg",
        "select id, (select max(fee) from far) as most from stg",
        "select order_id as fee, fee + 1 as more from far join stg on order_id = id",
        "select distinct far.*, fee from far join stg on order_id = id",
        "select reason, fee, count(*) as n from far join stg on order_id = id group by all",
        "select * from far union all select fee, status from stg",
        "select * from far union all by name select fee as order_id from stg",
        "select columns('.*e.*') from far join stg on order_id = id",
        "select stg, reason from far join stg on order_id = id",
        "select reason from (select * from far union all select fee, status from stg)",
    ],
)
@pytest.mark.parametrize("change", [FILTERED, OF_ONE_TYPE], ids=["rows", "column"])
def test_the_quick_ways_give_the_answer_of_the_full_comparison(monkeypatch, sql, change):
    tables = STAGED | BESIDE | {"m": sql, "below": "select * from m"}
    quick = review(tables, change)
    monkeypatch.setattr("downwind.sql.compare.analysis.judge", lambda name, sides, needs_types: judge(name, sides))

    assert quick == review(tables, change)


@pytest.mark.parametrize(
    ("dialect", "columns"),
    [
        ("snowflake", '"fee" as x'),
        ("postgres", '"Fee" as x'),
        ("postgres", "fee as due, due + 1 as x"),
    ],
)
def test_a_name_is_not_given_to_an_unread_parent_if_it_may_mean_a_changed_column(dialect, columns):
    tables = STAGED | BESIDE | {"m": f"select {columns} from stg join far on order_id = id"}

    assert "m.x" in affected(review(tables, OF_ONE_TYPE, dialect))


@pytest.mark.parametrize("columns", ["s.fee, f.reason", "s.status, f.*", "s.fee, max(reason) over () as reason"])
def test_a_change_to_a_column_leaves_the_other_parents_of_its_readers_unread(columns):
    base = Project(STAGED | BESIDE | {"m": f"select {columns} from stg s join far f on f.order_id = s.id"})
    head = base.edited(OF_ONE_TYPE)

    assert ("m.fee" in affected(analyse(base, head, OF_ONE_TYPE))) == ("fee" in columns)
    assert "far" not in head.asked


def test_an_alias_of_another_select_does_not_have_them_read():
    sql = "with f as (select order_id, reason as why from far) select s.fee, f.why as reason from stg s, f"
    base = Project(STAGED | BESIDE | {"m": sql})
    head = base.edited(OF_ONE_TYPE)

    assert affected(analyse(base, head, OF_ONE_TYPE)) == {"stg.fee", "m.fee"}
    assert "far" not in head.asked


def test_a_natural_join_to_a_table_of_unknown_columns_may_compare_any_column():
    tables = STAGED | {"m": "select status from stg natural join elsewhere.visits"}

    assert "m.status" in affected(review(tables, NEW_FEE))


def test_several_processes_give_the_answer_of_one(monkeypatch):
    def models(total):
        firsts = {f"a{n}": f"select status, {total} as s from stg where id > {n} group by 1" for n in range(6)}
        return firsts | {f"b{n}": f"select id, s from orders left join a{n} using (status)" for n in range(6)}

    changes = models("max(fee)") | {"a0": "select ((", "a1": None, "a2": models("sum(fee)")["a3"]}
    alone = review(STAGED | models("sum(fee)"), changes)
    monkeypatch.setattr(cores, "_PIECES_A_PROCESS", 1)
    monkeypatch.setattr(cores, "_cores", lambda: 2 if sys.platform == "linux" else 1)

    assert review(STAGED | models("sum(fee)"), changes) == alone
    assert {"b2.s", "b3.s"} <= affected(alone)
    assert "b2.id" not in affected(alone)


def test_a_list_of_columns_that_may_be_stale_proves_none_missing():
    tables = {"a": source("a", "x, y", may_have_more=True), "stg": "select * from a", "m": "select x, y from stg"}

    reads_more = review(tables, {"m": "select x, y, z from stg", "new": "select z from a"})
    assert (reads_more.broken, reads_more.affected_columns) == ({}, ())
    assert set(review(tables, {"stg": "select * exclude (y) from a"}).broken) == {"m"}
    assert set(review(tables | {"stg": "select x, y from a"}, {"m": "select z from stg"}).broken) == {"m"}


def test_a_column_may_now_come_from_an_opaque_macro():
    tables = SOURCES | {"a": "select id, fee as n from orders", "b": "select a.n, id from a"}

    analysis = review(tables, {"a": "select id, macro_columns__pivot(fee) from orders"})

    assert [(edit.place.column, edit.kind) for edit in analysis.edits] == [("n", "redefined")]
    assert (affected(analysis), analysis.broken) == ({"a.n", "b.n"}, {})


@pytest.mark.parametrize("test", ["2 = 3", "false", "2 in (3, 4)", "2 between 3 and 4"])
@pytest.mark.parametrize("has_settings", [False, True])
def test_a_branch_is_not_dead_if_a_variable_may_choose_it(test, has_settings):
    before, after = (
        Table("m", (Query(f"select case when {test} then {n} else 0 end as v", has_settings=has_settings),))
        for n in (1, 2)
    )

    assert affected(review({"m": before}, {"m": after})) == ({"m.v"} if has_settings else set())


def test_a_mention_that_is_no_read_makes_no_cycle():
    class Mentioning(Project):
        def readers(self, name):
            return {"a": ["b", "c"], "b": ["a", "c"], "c": ["b"]}[name]

    tables = {"a": "select 1 as x", "b": "select x from a", "c": "select 1 as y"}
    analysis = analyse(Mentioning(tables), Mentioning(tables | {"a": "select 2 as x"}), ["a"])

    assert (affected(analysis), analysis.gaps) == ({"a.x", "b.x"}, ())
