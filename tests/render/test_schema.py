import json

import pytest
from jsonschema import Draft202012Validator

from downwind.render import render
from downwind.render.schema import report_schema
from tests.support.needs import ROOT
from tests.support.reports import CHECKS, hostile_report

DOCS = ROOT / "docs"
VALIDATOR = Draft202012Validator(report_schema())


def test_the_published_schema_is_that_of_the_types():
    published = json.loads((DOCS / "report.schema.json").read_text(encoding="utf-8"))
    assert published == json.loads(json.dumps(report_schema())), (
        "run: python -m downwind.render.schema > docs/report.schema.json"
    )
    Draft202012Validator.check_schema(published)


@pytest.mark.parametrize("check", CHECKS)
def test_each_report_is_valid_and_a_damaged_one_is_not(check):
    report = json.loads(render(hostile_report(check=check), "json"))
    VALIDATOR.validate(report)
    VALIDATOR.validate(report | {"added_in_a_later_release": 1})
    assert not VALIDATOR.is_valid(report | {"status": "fine"})
    assert not VALIDATOR.is_valid({name: value for name, value in report.items() if name != "gaps"})


def test_the_schema_describes_every_type():
    assert [name for name, kind in report_schema()["$defs"].items() if not kind.get("description")] == []
