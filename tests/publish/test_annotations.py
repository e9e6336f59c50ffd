from collections import Counter

import pytest
from msgspec.structs import replace

from downwind.publish.job import annotate
from downwind.report import SEVERITIES, Location
from tests.support import reports

[FINDING] = reports.review_report().findings


@pytest.fixture
def annotations(export, capsys):
    export({"GITHUB_ACTIONS": "true"})

    def of(*findings):
        annotate(replace(reports.clean_report(), findings=findings))
        printed = capsys.readouterr()
        assert printed.out == ""
        return printed.err.splitlines()

    return of


def test_a_finding_is_shown_on_its_line(annotations):
    odd = replace(FINDING, location=Location("a,b.sql", 7), title="x::int", explanation="50% off", advice=("Mend.",))
    assert annotations(odd) == ["::error file=a%2Cb.sql,line=7,title=x%3A%3Aint::50%25 off%0AMend."]


def test_a_finding_without_a_place_is_shown_on_the_job(annotations):
    assert annotations(replace(FINDING, location=None, severity="low"))[0].startswith("::notice title=")


def test_a_waived_finding_is_not_shown(annotations):
    assert annotations(replace(FINDING, waiver=reports.WAIVER)) == []


def test_no_more_are_sent_than_github_shows(annotations):
    lines = annotations(*[replace(FINDING, severity=severity) for severity in SEVERITIES] * 30)
    assert Counter(line.split()[0] for line in lines) == {"::error": 10, "::warning": 10, "::notice": 10}


def test_hostile_text_stays_inside_one_command(annotations):
    [line] = annotations(reports.hostile_report().findings[0])
    assert line.isprintable()
    assert line.split("::")[1].count(",") == 2


def test_nothing_is_printed_outside_github(capsys):
    annotate(reports.review_report())
    assert capsys.readouterr().err == ""
