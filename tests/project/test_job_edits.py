r"""Ordinary edits to jobs in many styles, each above a deployed model.

A file of `job_edits` starts with the table and the columns that the model learns from. `--- PATH` starts a file of the
job, and `>>> VERDICT` an edit. There, `head |OLD| => |NEW|` changes the head and `base` both revisions, with `\n` for
the end of a line, and `move OLD NEW` renames a file. An edit that `fails` names the model.
"""

import re
from pathlib import Path

import pytest

from downwind import review
from tests.support.repos import two_folders

TRAIN = """import mlflow, pandas as pd
from sklearn.ensemble import RandomForestClassifier
rows = pd.read_sql("select {} from {}", connection)
model = RandomForestClassifier().fit(rows[{!r}], rows[{!r}])
mlflow.sklearn.log_model(model, "m", registered_model_name="churn")
mlflow.MlflowClient().set_registered_model_alias("churn", "champion", 1)
"""


def cases():
    for path in sorted(Path(__file__).with_name("job_edits").iterdir()):
        start, *edits = re.split(r"(?m)^>>> ", path.read_text())
        line = start.count("\n") + 1
        for edit in edits:
            verdict, *steps = edit.splitlines()
            yield pytest.param(start, steps, verdict, id=f"{path.name}:{line}")
            line += 1 + len(steps)


def revisions(files, steps):
    sides = {"base": dict(files), "head": dict(files)}
    for step in steps:
        kind, _, rest = step.partition(" ")
        if kind == "move":
            old, new = rest.split()
            sides["head"] |= {new: sides["head"][old], old: None}
            continue
        old, new = rest[1:-1].replace(r"\n", "\n").split("| => |")
        for side in (sides[name] for name in {kind, "head"}):
            assert any(old in (text or "") for text in side.values()), old
            side.update({path: text.replace(old, new) for path, text in side.items() if text})
    return sides["base"], sides["head"]


@pytest.mark.parametrize(("start", "steps", "expected"), list(cases()))
def test_an_edit_gets_its_verdict(start, steps, expected):
    title, *parts = re.split(r"(?m)^--- (\S+)\n", start)
    table, *columns = title.split()
    files, changes = revisions(dict(zip(parts[::2], parts[1::2], strict=True)), steps)
    train = TRAIN.format(", ".join(columns), table, columns[:-1], columns[-1])
    base, head = two_folders(".", {"downwind.toml": "", "ml/train.py": train} | files, changes)
    report = review(head, base=base)
    if any(impact.type == "mlModel" for impact in report.impacts):
        assert expected == "fails"
    else:
        assert expected == ("gap" if report.gaps else "passes")
        assert all(finding.severity in ("info", "low") for finding in report.findings)
