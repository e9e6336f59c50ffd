"""Ordinary edits to SQL scripts and SQLMesh models, above a deployed model that trains on `ml.features`.

In the files of `edits`, `=== DIALECT` starts a base, and may name after a bar a file that the model reads instead.
`--- PATH` starts a file. `>>> VERDICT` starts an edit of that base, with its own files and with `~~~ |OLD| => |NEW|`.
`<Q>` stands for QUERY, whose `note` the model does not use, and `<NL>` for the end of a line.
"""

import re
from pathlib import Path

import pytest

from downwind import review
from tests.support.repos import two_folders

QUERY = (
    "select user_id, sum(amount) as spend, count(*) as visits, max(gone) as churned, max(note) as note "
    "from raw.orders where status = 'paid' group by user_id"
)
TRAIN = """import pandas as pd, joblib
from sklearn.linear_model import LogisticRegression
from db import con
df = {}
model = LogisticRegression().fit(df[["spend", "visits"]], df["churned"])
joblib.dump(model, "churn.joblib")
"""
FROM_TABLE = 'pd.read_sql("select spend, visits, churned from ml.features", con)'


def files_in(text):
    sections = (section.partition("\n") for section in re.split(r"(?m)^--- ", text)[1:])
    return {
        title.removesuffix(" is deleted"): None if title.endswith(" is deleted") else body
        for title, _, body in sections
    }


def repository_of(title, files):
    dialect, _, path = title.partition(" | ")
    stated = "" if dialect == "sqlmesh" else f'[review]\ndialect = "{dialect}"\n'
    train = TRAIN.format(f'pd.read_csv("{path}")' if path else FROM_TABLE)
    return {"downwind.toml": f'{stated}[models."*"]\ndeployed = true\n', "ml/train.py": train} | files


def changes_of(edit, files):
    edited = dict(files)
    for old, new in re.findall(r"(?ms)^~~~ \|(.*?)\| => \|(.*?)\|$", edit.replace("<NL>", "\n")):
        assert any(old in text for text in edited.values()), old
        edited = {path: text.replace(old, new) for path, text in edited.items()}
    return edited | files_in(edit)


def cases():
    for path in sorted(Path(__file__).with_name("edits").iterdir()):
        text = path.read_text().replace("<Q>", QUERY)
        for found in re.finditer(r"(?ms)^(===|>>>) (.*?)\n(.*?)(?=^===|^>>>|\Z)", text):
            mark, title, body = found.groups()
            if mark == "===":
                base, files = title, files_in(body)
            else:
                line = text.count("\n", 0, found.start()) + 1
                yield pytest.param(repository_of(base, files), changes_of(body, files), title, id=f"{path.name}:{line}")


def verdict(files, changes):
    base, head = two_folders(".", files, changes)
    report = review(head, base=base)
    if any(finding.severity in ("high", "critical") for finding in report.findings):
        return "fails"
    return "gap" if report.gaps else "passes"


@pytest.mark.parametrize(("files", "changes", "expected"), list(cases()))
def test_an_edit_gets_its_verdict(files, changes, expected):
    assert verdict(files, changes) == expected


@pytest.mark.parametrize("dialect", ["postgres", "tsql"])
@pytest.mark.parametrize(
    "sql",
    [
        *("\\", "\\set", "if", "else", "create procedure", "create function if not exists", "create procedure p as $$"),
        *("rename table", "copy into @s from", "export data", "unload ()", "delete from", "create stream", "select @"),
    ],
)
def test_a_statement_that_breaks_off_harms_no_table(dialect, sql):
    files = repository_of(dialect, {"a.sql": f"insert into ml.features {QUERY}"})
    assert verdict(files, {"b.sql": sql}) != "fails"


@pytest.mark.parametrize(
    ("files", "changes", "words"),
    [
        ({"a.sql": "create table ml.features (spend int)"}, {"a.sql": None}, "so these stay: ml.features"),
        ({"tests/a.sql": "select 1"}, {"tests/a.sql": "select 2"}, "for tests was not compared: tests/a.sql"),
    ],
)
def test_a_note_says_what_was_passed_over(files, changes, words):
    base, head = two_folders(".", files, changes)
    assert words in " ".join(review(head, base=base).notes)
