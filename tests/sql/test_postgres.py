"""PostgreSQL's syntax that sqlglot does not read by itself."""

import pytest

from downwind.sql.compare.analysis import compare_queries


def compared(sql, old, new):
    return compare_queries("m", sql, sql.replace(old, new), "postgres")


@pytest.mark.parametrize("operator", ["<%", "%>", "<<%", "<<->", "<#>", "<=>", ">>=", "&&&", "~="])
def test_an_operator_of_an_extension_is_compared(operator):
    analysis = compared(f"select a {operator} 'b' as x, '<%' as y from t", f"a {operator}", "a %>>")
    assert ([edit.place.column for edit in analysis.edits], analysis.gaps) == (["x"], ())


WALK = """with recursive r(a, b) as (select a, b from s union all select s.a, s.b from r join s on s.a = r.b)
search depth first by a, b set place cycle a, b set looped using path %s select a, place, looped from r"""


@pytest.mark.parametrize("more", ["", ", other as (select 1)"])
@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [("cycle a, b", "cycle a", [None, "looped"]), ("by a, b", "by a", ["place"]), ("using path", "using way", [])],
)
def test_the_cycle_and_the_search_of_a_recursion_are_compared(more, old, new, edited):
    analysis = compared(WALK % more, old, new)
    assert ([edit.place.column for edit in analysis.edits], analysis.gaps) == (edited, ())
