"""Rules of the code itself that no linter holds."""

import ast
from collections import defaultdict

from tests.support.docs import ROOT


def test_a_class_name_has_one_meaning():
    homes = defaultdict(list)
    for path in (ROOT / "src/downwind").rglob("*.py"):
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(path.name)
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
