"""The syntax of newer Pythons gives the tree that its older spelling does."""

import ast
import inspect

import pytest

from downwind.python.source import newer
from downwind.python.source.parsing import tree_of


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ('f"https://{env["HOST"]}/a"', "f\"https://{env['HOST']}/a\""),
        ('"a" f"{f"{x["k"]!r:>{width}}"} {{b}}"', "f'''a{f\"{x['k']!r:>{width}}\"} {{b}}'''"),
        ('f"{"\\n".join(x) != "#"}"', 'f\'\'\'{"""\n""".join(x) != "#"}\'\'\''),
        ('rf"\\d\\{x["k"]=}"', "rf'\\d\\{x[\"k\"]=}'"),
        ('f"{x  # why\n}"', 'f"{x}"'),
        ('t"{x}" if y in"ab" else b"c" b"d"', 'f"{x}" if y in "ab" else b"cd"'),
        ("type Rows[T] = list[T]", "Rows = list[T]"),
        ("class A[T: dict[str, int]]:\n def f[\n  *U\n ](self): 'type A = 1'", "class A:\n def f(self): 'type A = 1'"),
        ("try: a\nexcept A, b.B: c", "try: a\nexcept (A, b.B): c"),
    ],
)
def test_the_tree_is_that_of_the_older_spelling(new, old):
    tree = newer.parse_newer(f"{new}\nlast")
    assert ast.dump(tree) == ast.dump(ast.parse(f"{old}\nlast"))
    assert tree.body[-1].lineno == new.count("\n") + 2


def test_older_code_keeps_its_tree():
    text = inspect.getsource(newer)
    assert ast.dump(newer.parse_newer(text)) == ast.dump(ast.parse(text))


@pytest.mark.parametrize("text", ['f"{x["k"]"', 'f"{x!z}"', "'a\nb'", 'f"{x:', "type = = 1", 'f"{' * 5000])
def test_what_no_python_takes_does_not_parse(text):
    assert tree_of(text) is None
