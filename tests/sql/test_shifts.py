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
