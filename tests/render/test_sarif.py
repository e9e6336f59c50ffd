import json

from msgspec.structs import replace

from downwind.render import render
from downwind.report import Location
from tests.support.reports import GAP, WAIVER, freshness_report, hostile_report, review_report


def run(report):
    log = json.loads(render(report, "sarif"))
    assert log["version"] == "2.1.0"
    (only,) = log["runs"]
    return only


def with_finding(**changes):
    report = review_report()
    return replace(report, findings=(replace(report.findings[0], **changes),))


def test_a_finding_is_a_result_at_its_line_under_its_rule():
    log = run(review_report())
    (result,) = log["results"]
    assert log["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "redefined"
    assert result["level"] == "error"
    assert "fare_model (trained on it, deployed as fare-api)" in result["message"]["text"]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]) == ("models/staging/stg_trips.sql", {"startLine": 7})


def test_the_fingerprint_survives_a_move_and_the_path_is_a_uri():
    (moved,) = run(with_finding(location=Location("my models/ä#.sql", 0)))["results"]
    assert moved["partialFingerprints"] == run(review_report())["results"][0]["partialFingerprints"]
    place = moved["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]) == ("my%20models/%C3%A4%23.sql", {"startLine": 1})


def test_a_finding_with_no_file_still_has_the_location_that_github_demands():
    (location,) = run(freshness_report())["results"][0]["locations"]
    assert location["physicalLocation"]["artifactLocation"]["uri"] == "downwind.toml"
    assert location["logicalLocations"] == [{"fullyQualifiedName": "staging_trips"}]


def test_a_waiver_is_a_suppression_and_no_longer_an_error():
    (result,) = run(with_finding(waiver=WAIVER))["results"]
    assert result["suppressions"][0]["justification"].startswith(WAIVER.reason)
    assert (result["level"], result["message"]["text"][:8]) == ("note", "Waived: ")


def test_github_can_tell_findings_at_one_line_and_uploads_of_each_check_apart():
    hashes = {
        run(with_finding(id=name))["results"][0]["partialFingerprints"]["primaryLocationLineHash"] for name in "ab"
    }
    assert len(hashes) == 2
    reports = (freshness_report(), replace(review_report(), folder=""), replace(review_report(), folder="dbt/shop"))
    categories = [run(report)["automationDetails"]["id"] for report in reports]
    assert categories == ["downwind/freshness/", "downwind/review/", "downwind/review/dbt/shop/"]


def test_a_gap_is_a_notification():
    log = run(replace(review_report(), findings=(), gaps=(GAP,)))
    assert GAP.reason in log["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
    assert log["properties"]["status"] == "incomplete"


def test_a_name_is_neither_a_link_nor_a_placeholder():
    assert run(hostile_report("[a](b) {0}"))["results"][0]["message"]["text"].startswith(r"\[a\](b) {{0}}.")


def test_results_past_githubs_limit_are_counted():
    report = with_finding(impacts=())
    log = run(replace(report, findings=report.findings * 5003))
    assert len(log["results"]) == 5000
    assert log["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"] == "3 more findings are left out."
