"""On whole projects, a comment or a new column that nothing reads changes no column anywhere.

`REAL_PROJECTS` lists more dbt projects to try, as paths in git checkouts with `:` between them. They are cloned first.
"""

import os
import random
import re
import shutil
import zlib
from pathlib import Path

import pytest

from downwind import review
from tests.support.repos import git, repository

ROOT = Path(__file__).parents[2]
OWN = [ROOT / "src/downwind/demo/project", ROOT / "benchmarks/accuracy/shop/project"]
PROJECTS = [*OWN, *map(Path, filter(None, os.environ.get("REAL_PROJECTS", "").split(":")))]
EDITED = 8  # models in each project
LAST_FROM = re.compile(r"(?ims)^(select\b(?:(?!^select\b).)*?)[\s,]*^(from\b(?:(?!^select\b).)*)\Z")
# In these a new column is not unread, or this way of adding one is not SQL.
READS_ALL = re.compile(r"\b(?:distinct|union|group by|contract)\b|\{%|--|select \*\s*$", re.IGNORECASE)


@pytest.fixture(params=PROJECTS, ids=lambda path: path.parent.name)
def project(request, tmp_path):
    if request.param in OWN:
        shutil.copytree(request.param, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("downwind.toml"))
        return repository(tmp_path, {})
    root = Path(git(request.param, "rev-parse", "--show-toplevel").strip())
    git(tmp_path, "clone", "-q", "--shared", str(root), ".")
    return tmp_path / request.param.resolve().relative_to(root)


def edit_some(project, change):
    paths = sorted(project.glob("models/**/*.sql"))
    edits = [(path, text) for path in paths if (text := change(path.read_text()))]
    assert edits
    for path, text in random.Random(0).sample(edits, min(EDITED, len(edits))):
        path.write_text(text)


def test_a_comment_changes_nothing(project):
    edit_some(project, lambda sql: f"-- Why.\n{{# And how. #}}\n{sql}")
    report = review(project, base="HEAD")
    assert (report.changes, report.affected_columns, report.findings, report.gaps) == ((), (), (), ())


def test_a_new_column_changes_no_other(project):
    def with_column(sql):
        is_plain = LAST_FROM.search(sql) and not READS_ALL.search(sql)
        return is_plain and LAST_FROM.sub(rf"\1, 1 as unread_{zlib.crc32(sql.encode())}\n\2", sql)

    edit_some(project, with_column)
    report = review(project, base="HEAD")
    assert {change.kind for change in report.changes} == {"added"}
    # Only a reader's `*` can make anything of it, in a union, say, or under a contract.
    assert {finding.rule for finding in report.findings} <= {"column-added"}
    assert report.findings or not report.affected_columns
