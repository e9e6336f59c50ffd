"""`downwind findings`, on both kinds of catalog."""

import json

import pytest
from msgspec.structs import replace

from downwind.catalog.records import read_records
from tests.support import cli
from tests.support.datahub.catalogs import kinds, opened
from tests.support.http import Reply
from tests.support.shop import incidents
from tests.support.writeback import STALE, Scene

PULL_12, PULL_13 = "github.com/acme/dbt#12", "github.com/acme/dbt#13"


@pytest.fixture(params=[kind for kind in kinds("1.0.0", "1.7.0") if kind != "live"])
def scene(request, monkeypatch):
    with opened(request.param, monkeypatch) as catalog:
        yield Scene(catalog, "shop")


def findings(scene, *arguments):
    return cli.run("findings", *arguments, "--catalog", scene.catalog.location)


def listed(scene, *arguments):
    return json.loads(findings(scene, *arguments, "--format", "json").stdout)["findings"]


def days(finding):
    return [finding[name] and int(finding[name][8:10]) for name in ("first_seen", "last_seen", "resolved_at")]


def test_a_finding_is_listed_through_its_life(scene):
    assert "No finding is recorded" in findings(scene).stdout
    scene.write(found := scene.finding("fraud"))
    assert scene.write(found).steps == []
    [one] = listed(scene)
    assert (one["id"], one["state"], one["title"], days(one)) == (found.id, "open", found.title, [3, 4, None])
    assert (one["models"], one["assets"]) == ([scene.models["fraud"]], [scene.table])
    assert "first seen 2026-03-03 09:30 UTC · last seen 2026-03-04 09:30 UTC" in findings(scene).stdout

    scene.write()
    assert listed(scene) == []
    [one] = listed(scene, "--all")
    assert (one["state"], one["resolution"], days(one)) == ("resolved", "downwind no longer finds this.", [3, 4, 5])
    assert "Rerun the load." in findings(scene, "show", found.id.upper()).stdout

    scene.write(found)
    assert [days(one) for one in listed(scene, "--all")] == [[3, 6, None]]


def test_the_worst_comes_first_and_filters_narrow(scene):
    scene.write(scene.finding(severity="low"))
    scene.write(scene.finding(rule="dropped"), check="review", origin=PULL_12)
    assert [one["check"] for one in listed(scene)] == ["review", "freshness"]
    assert [one["check"] for one in listed(scene, "list", "--check", "Freshness")] == ["freshness"]
    assert [one["check"] for one in listed(scene, "--origin", PULL_12)] == ["review"]
    assert findings(scene, "--check", "fresh").exit_code == 2


def test_resolving_holds_until_the_cause_ends_and_returns(scene):
    scene.write(found := scene.finding("fraud"))
    done = findings(scene, "resolve", found.id, "-m", "Backfilled.", "--format", "json")
    assert (json.loads(done.stdout)["resolution"], scene.state(found), scene.tags("fraud")) == (
        "Backfilled.",
        "RESOLVED",
        [],
    )
    with scene.expecting_no_write():
        assert "resolved already" in findings(scene, "resolve", found.id).stderr
    scene.write(found)
    assert (scene.state(found), listed(scene)) == ("RESOLVED", [])

    findings(scene, "resolve", found.id)
    scene.write()
    scene.write(found)
    assert (scene.state(found), scene.tags("fraud"), len(listed(scene))) == ("ACTIVE", [STALE], 1)


def test_an_id_that_two_requests_share_needs_its_origin(scene):
    for origin in (PULL_12, PULL_13):
        scene.write(found := scene.finding("fraud"), check="review", origin=origin)
    refused = findings(scene, "resolve", found.id)
    assert (refused.exit_code, "Add --origin" in refused.stderr) == (2, True)
    findings(scene, "resolve", found.id, "--origin", PULL_13)
    assert ([one["origin"] for one in listed(scene)], scene.tags("fraud")) == ([PULL_12], ["downwind-pending-change"])
    assert f"Did you mean {found.id}?" in findings(scene, "show", found.id[:-1]).stderr


def test_a_finding_with_no_incident_is_kept_too(scene):
    scene.write(found := replace(scene.finding(), datasets=()))
    assert [one["incident"] for one in listed(scene)] == [None]
    findings(scene, "resolve", found.id, "-m", "Dropped.")
    assert [(one["state"], one["resolution"]) for one in listed(scene, "--all")] == [("resolved", "Dropped.")]


def test_what_the_ledger_has_let_go_is_read_from_its_incident(scene, monkeypatch):
    monkeypatch.setattr("downwind.publish.writeback.cases._MOST_PAST", 1)
    for rule in ("first", "second"):
        scene.write(scene.finding("fraud", rule=rule))
    scene.write()
    assert len(read_records(scene.catalog, "writeback", ["freshness"])["freshness"].value["past"]) == 1
    seen = [(one["id"], one["severity"], days(one)) for one in listed(scene, "--all")]
    assert seen == [("second-shop-orders", "critical", [4, 4, 5]), ("first-shop-orders", "critical", [3, None, 4])]


@pytest.mark.parametrize(
    ("state", "severity", "left"),
    [
        ("open", "low", "ACTIVE"),
        ("abandoned", "high", "RESOLVED"),
        ("merged", "high", "ACTIVE"),
        ("merged", "low", "RESOLVED"),
    ],
)
def test_a_sweep_does_what_closing_would_have(forge, monkeypatch, state, severity, left):
    others = (forge.origin.replace("dbt", "other"), "branch fix#12")
    with opened("embedded", monkeypatch) as catalog:
        scene = Scene(catalog)
        for origin in (forge.origin, *others):
            scene.write(found := scene.finding("fraud", severity=severity), check="review", origin=origin)
        forge.state = state
        findings(scene, "sweep", "--dry-run")
        assert scene.state(found, "review", forge.origin) == "ACTIVE"
        assert findings(scene, "sweep").exit_code == 0
        assert [scene.state(found, "review", origin) for origin in (forge.origin, *others)] == [
            left,
            "ACTIVE",
            "ACTIVE",
        ]
        assert len(forge.requests) == 2


def test_a_sweep_tells_slack_and_never_guesses(github, slack, repository):
    cli.run("review", "--write", "--notify")
    github.state, github.intercept = "abandoned", lambda request: Reply({"message": "Not Found"}, 404)
    failed = cli.run("findings", "sweep", "--notify")
    assert (failed.exit_code, incidents(repository / ".downwind/catalog.db")) == (2, ["ACTIVE"])
    github.intercept = lambda request: None
    assert (cli.run("findings", "sweep", "--notify").exit_code, len(slack.messages)) == (0, 2)


def test_a_sweep_outside_ci_says_what_it_needs():
    refused = cli.run("findings", "sweep")
    assert (refused.exit_code, "GITHUB_REPOSITORY" in refused.stderr) == (2, True)
