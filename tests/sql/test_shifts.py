"""How far an edit moves the values that were there."""

import pytest

from downwind.sql.compare.analysis import compare_queries

CASES = "when d = 'a' then 'p' when d = 'b' then 'q'"


@pytest.mark.parametrize(
    ("cases", "shift"),
    [
        (f"{CASES} when d = 'c' then 'r'", "ADDS"),
        (f"when e > 1 then 'r' {CASES}", "ALTERS"),
        (CASES.replace("q", "z"), "ALTERS"),
    ],
)
def test_a_further_branch_of_a_case_only_fills_nulls(cases, shift):
    before, after = (f"select case {each} end as x from t" for each in (CASES, cases))
    assert [edit.shift.name for edit in compare_queries("t", before, after, "duckdb").edits] == [shift]


@pytest.mark.parametrize(
    ("before", "after", "shift"),
    [
        ("case when a > 0 then a end as x from t", "a as x from t", "ADDS"),
        ("a as x from t", "case when a > 0 then a end as x from t", "ALTERS"),
        ("round(a) as x from t", "x from u", "REREADS"),
        ("a as x from t", "7 as x from t", "ALTERS"),
    ],
)
def test_a_guard_that_goes_and_logic_that_moves_are_told_from_a_new_value(before, after, shift):
    edits = compare_queries("m", f"select {before}", f"select {after}", "duckdb").edits
    assert {edit.shift.name for edit in edits} == {shift}


@pytest.mark.parametrize(
    ("before", "after", "shift"),
    [
        ("a::bigint", "a::bigint::tinyint", "ALTERS"),
        ("a::bigint", "a::smallint", "ALTERS"),
        ("a::bigint", "a::bigint::int", "KEEPS"),
        ("a::tinyint", "a::smallint", "KEEPS"),
    ],
)
def test_a_cast_to_a_small_integer_may_alter_a_value(before, after, shift):
    edits = compare_queries("m", f"select {before} as x from t", f"select {after} as x from t", "duckdb").edits
    assert {edit.shift.name for edit in edits} == {shift}
