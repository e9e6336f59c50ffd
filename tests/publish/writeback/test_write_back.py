"""Each promise of write-back, on every kind of catalog."""

import pytest
from msgspec.structs import replace

from downwind.catalog import Proposal
from downwind.report import Gap, Hop, Waiver
from downwind.support.urns import dataset_urn, type_of
from tests.support.datahub.catalogs import kinds, opened
from tests.support.writeback import ANA, STALE, Scene

PULL_12, PULL_13 = "github.com/acme/dbt#12", "github.com/acme/dbt#13"
PENDING = "downwind-pending-change"


@pytest.fixture(params=kinds("1.7.1"))
def scene(request, monkeypatch):
    with opened(request.param, monkeypatch) as catalog:
        if not getattr(catalog, "has_documents", True):
            pytest.skip("These tests read documents, which this server does not have.")
        yield Scene(catalog)


def test_a_finding_becomes_an_incident_a_tag_and_a_document(scene):
    found = scene.finding("churn", "fraud")
    outcome = scene.write(found)
    incident, document = scene.incident(found), scene.document(found)
    assert not outcome.failures
    assert (incident["type"], incident["priority"], incident["status"]["state"]) == ("FRESHNESS", 0, "ACTIVE")
    assets = [scene.table, scene.models["churn"], scene.models["fraud"]]
    assert incident["entities"] == (assets if getattr(scene.catalog, "shows_model_incidents", True) else assets[:1])
    assert "Models at risk: `churn` and `fraud`." in incident["description"]
    assert [scene.tags(name) for name in ("churn", "fraud", "ltv")] == [["Tier1", STALE], [STALE], []]
    assert scene.value(f"urn:li:tag:{STALE}", "tagProperties")["name"] == STALE
    assert [link["asset"] for link in document["relatedAssets"]] == assets
    assert all(words in document["contents"]["text"] for words in (found.title, *found.advice, "churn", "fraud"))


@pytest.mark.parametrize(
    ("check", "kind", "severity", "expected"),
    [
        ("review", "DATA_SCHEMA", "critical", ("DATA_SCHEMA", None, 0)),
        ("review", "FIELD", "high", ("FIELD", None, 1)),
        ("owners", None, "medium", ("CUSTOM", "Owners", 2)),
        ("drift", "Definition drift", "low", ("CUSTOM", "Definition drift", 3)),
    ],
)
def test_type_and_priority(scene, check, kind, severity, expected):
    found = scene.finding("churn", incident_type=kind, severity=severity)
    scene.write(found, check=check)
    incident = scene.incident(found, check)
    assert (incident["type"], incident.get("customType"), incident["priority"]) == expected


def test_a_dry_run_prints_the_same_plan_and_writes_nothing(scene):
    for findings in ([scene.finding("churn", "fraud")], []):
        with scene.expecting_no_write():
            planned = scene.write(*findings, dry_run=True).steps
        assert planned
        assert planned == scene.write(*findings).steps


def test_a_second_run_writes_nothing_though_time_and_wording_move(scene):
    found = scene.finding("churn")
    scene.write(found)
    later = replace(found, title="orders is 9 days behind", explanation="Other words.", after="2026-03-09")
    with scene.expecting_no_write():
        assert scene.write(later).steps == []
    scene.write()
    with scene.expecting_no_write():
        assert scene.write().steps == []


def test_a_clean_first_run_writes_nothing(scene):
    with scene.expecting_no_write():
        scene.write()


def test_when_the_cause_is_gone_all_is_taken_back(scene):
    found = scene.finding("churn")
    scene.write(found)
    scene.write()
    assert scene.incident(found)["status"]["state"] == "RESOLVED"
    assert scene.incident(found)["status"]["stage"] == "FIXED"
    assert scene.document(found)["status"]["state"] == "UNPUBLISHED"
    assert scene.tags("churn") == ["Tier1"]


def test_a_cause_that_returns_reopens_the_same_incident(scene):
    found = scene.finding("churn")
    scene.write(found)
    created = scene.incident(found)["created"]["time"]
    scene.write()
    scene.write(found)
    assert scene.incident(found)["status"].keys() == {"state", "lastUpdated"}
    assert (scene.state(found), scene.incident(found)["created"]["time"]) == ("ACTIVE", created)
    assert scene.document(found)["status"]["state"] == "PUBLISHED"
    assert STALE in scene.tags("churn")


def test_a_tag_stays_while_another_finding_needs_it(scene):
    one, other = scene.finding("churn", "fraud"), scene.finding("fraud", scope="payments")
    scene.write(one, other)
    scene.write(checked=[one.scope])
    assert (scene.tags("churn"), scene.tags("fraud")) == (["Tier1"], [STALE])
    assert (scene.state(one), scene.state(other)) == ("RESOLVED", "ACTIVE")


def test_a_model_that_is_no_longer_reached_loses_the_tag(scene):
    scene.write(scene.finding("churn", "fraud"))
    scene.write(found := scene.finding("churn"))
    assert scene.tags("fraud") == []
    assert "fraud" not in scene.incident(found)["description"]


def test_a_gap_or_a_run_on_other_models_resolves_nothing(scene):
    scene.write(scene.finding("churn", "fraud"))
    with scene.expecting_no_write():
        scene.write(checked=[], gaps=[Gap("orders", "The probe timed out.", "Try again.")])
        scene.write(checked=["another table"])
        scene.write(check="drift")


def test_a_gap_does_not_shrink_a_finding(scene):
    scene.write(found := scene.finding("churn", "fraud"))
    scene.write(scene.finding("churn", severity="low"), checked=[])
    assert (scene.tags("fraud"), scene.incident(found)["priority"]) == ([STALE], 0)
    assert "fraud" in scene.document(found)["contents"]["text"]


def test_closing_one_pull_request_leaves_another_with_the_same_change(scene):
    found = scene.finding("fraud", rule="column-dropped")
    for origin in (PULL_12, PULL_13):
        scene.write(found, check="review", origin=origin)
    scene.write(check="review", origin=PULL_12)
    assert [scene.state(found, "review", origin) for origin in (PULL_12, PULL_13)] == ["RESOLVED", "ACTIVE"]
    assert scene.tags("fraud") == [PENDING]
    assert PULL_13 in scene.incident(found, "review", PULL_13)["title"]
    scene.write(check="review", origin=PULL_13)
    assert scene.tags("fraud") == []


def test_a_merged_pull_request_is_cleaned_up_once_a_person_resolves_it(scene):
    found = scene.finding("fraud", rule="column-dropped")
    scene.write(found, check="review", origin=PULL_12)
    scene.resolve_by_hand(found, "review", PULL_12)
    scene.write(check="review", origin=PULL_13)
    assert scene.tags("fraud") == []
    scene.write(found, check="review", origin=PULL_12)
    assert scene.state(found, "review", PULL_12) == "RESOLVED"


def test_a_waived_finding_is_not_written_and_is_taken_back(scene):
    found = scene.finding("fraud")
    waived = replace(found, waiver=Waiver(reason="A planned pause", source="downwind.toml"))
    with scene.expecting_no_write():
        scene.write(waived)
    scene.write(found)
    scene.write(waived)
    status = scene.incident(found)["status"]
    assert (status["stage"], status["message"]) == ("NO_ACTION_REQUIRED", "Waived in downwind.toml: A planned pause")
    assert scene.tags("fraud") == []


def test_a_persons_assignees_and_notes_are_kept(scene):
    scene.write(found := scene.finding("churn"))
    theirs = {"assignees": [{"actor": ANA["actor"], "assignedAt": ANA}], "title": "Vendor outage", "priority": 2}
    status = {"state": "ACTIVE", "stage": "INVESTIGATION", "message": "Vendor called", "lastUpdated": ANA}
    scene.edit(found, status=status, description=f"{scene.incident(found)['description']}\n\nSee ticket 7.", **theirs)

    scene.write(scene.finding("churn", "fraud"))
    updated = scene.incident(found)
    assert updated["status"] == status
    assert updated["description"].endswith("See ticket 7.")
    assert updated["description"].count("Models at risk") == 1
    assert "fraud" in updated["description"]

    scene.write()
    resolved = scene.incident(found)
    assert (resolved["status"]["state"], resolved["status"]["message"]) == ("RESOLVED", "Vendor called")
    assert theirs.items() <= resolved.items()


def test_a_rewritten_description_stays_below_the_new_one(scene):
    scene.write(found := scene.finding("churn"))
    scene.edit(found, description="All my own words.")
    scene.write(scene.finding("churn", "fraud"))
    ours, theirs = scene.incident(found)["description"].split("\n\n---\n\n")
    assert ("fraud" in ours, theirs) == (True, "All my own words.")


def test_a_document_that_a_person_edited_keeps_its_text(scene):
    scene.write(found := scene.finding("churn"))
    edited = scene.document(found) | {"contents": {"text": "Our post-mortem."}}
    scene.catalog.write([Proposal(scene.urn("document", found), "documentInfo", edited)])
    scene.write(scene.finding("churn", "fraud"))
    assert scene.document(found)["contents"]["text"] == "Our post-mortem."
    assert {"asset": scene.models["fraud"]} in scene.document(found)["relatedAssets"]


@pytest.mark.parametrize("change", [{"severity": "high"}, {"after": "a - b"}])
def test_what_a_person_resolved_reopens_only_when_the_finding_changes(scene, change):
    found = scene.finding("churn", rule="column-redefined")
    scene.write(found, check="review")
    scene.resolve_by_hand(found, "review")
    with scene.expecting_no_write():
        scene.write(found, check="review")
    scene.write(replace(found, **change), check="review")
    status = scene.incident(found, "review")["status"]
    assert (status["state"], status["message"]) == ("ACTIVE", "Known")


def test_a_persons_resolution_does_not_hide_the_next_occurrence(scene):
    scene.write(found := scene.finding("churn"))
    scene.resolve_by_hand(found)
    scene.write()
    assert scene.incident(found)["status"]["lastUpdated"] == ANA
    scene.write(found)
    assert scene.state(found) == "ACTIVE"


@pytest.mark.parametrize("state", ["ACTIVE", "RESOLVED"])
def test_an_incident_that_another_tool_rewrote_keeps_its_state_until_the_cause_is_gone(scene, state):
    scene.write(found := scene.finding("churn"))
    scene.edit(found, created=ANA, status={"state": state, "lastUpdated": ANA})
    scene.write(found)
    assert scene.state(found) == state
    scene.edit(found, created=ANA)
    scene.write()
    assert scene.state(found) == "RESOLVED"


def test_what_a_person_reopened_stays_open(scene):
    scene.write(found := scene.finding("churn"))
    scene.write()
    scene.edit(found, status={"state": "ACTIVE", "lastUpdated": ANA})
    with scene.expecting_no_write():
        scene.write()


def test_nothing_of_others_is_touched(scene):
    theirs = {"type": "FRESHNESS", "entities": [scene.table], "created": ANA}
    theirs["status"] = {"state": "ACTIVE", "lastUpdated": ANA}
    by_hand = {"tags": [{"tag": f"urn:li:tag:{STALE}"}, {"tag": "urn:li:tag:pii", "context": "scanner"}]}
    others = [Proposal(f"urn:li:incident:{scene.own}", "incidentInfo", theirs)]
    others.append(Proposal(scene.models["fraud"], "globalTags", by_hand))
    scene.catalog.write(others)
    scene.write(scene.finding("fraud"))
    scene.write()
    for proposal in others:
        stored = scene.catalog.read([proposal.urn])[proposal.urn][proposal.aspect]
        assert (stored.value, stored.version) == (proposal.value, 1)


def test_a_model_that_is_in_no_catalog_is_named_but_not_created(scene):
    scene.models["declared"] = declared = f"urn:li:mlModel:(urn:li:dataPlatform:downwind,{scene.own},PROD)"
    scene.write(found := scene.finding("declared"))
    assert scene.catalog.read([declared]) == {}
    assert scene.incident(found)["entities"] == [scene.table]
    assert "declared" in scene.incident(found)["description"]
    assert scene.document(found)["relatedAssets"] == [{"asset": scene.table}]


def test_a_finding_about_nothing_in_the_catalog_leaves_no_stray_entity(scene):
    found = replace(scene.finding(), datasets=())
    assert scene.write(found).steps == []
    assert (scene.incident(found), scene.document(found)) == (None, None)


def test_a_tag_that_a_connector_erased_comes_back(scene):
    scene.write(found := scene.finding("fraud"))
    scene.catalog.write([Proposal(scene.models["fraud"], "globalTags", {"tags": [{"tag": "urn:li:tag:v2"}]})])
    assert len(scene.write(found).steps) == 1
    assert scene.tags("fraud") == ["v2", STALE]


def test_a_cause_that_the_catalog_lacks_is_recorded_on_the_first_table_that_it_has(scene):
    found = scene.finding("churn")
    stops = [dataset_urn("dbt", f"{scene.own}.ephemeral"), scene.table, scene.models["churn"]]
    path = tuple(Hop(urn=urn, name=urn, type=type_of(urn), by="table") for urn in stops)
    scene.write(replace(found, datasets=(), impacts=(replace(found.impacts[0], paths=(path,)),)))
    assert [urn for urn in scene.incident(found)["entities"] if type_of(urn) == "dataset"] == [scene.table]
    assert [link["asset"] for link in scene.document(found)["relatedAssets"]] == stops[1:]


@pytest.mark.parametrize(("check", "state"), [("review", "ACTIVE"), ("drift", "RESOLVED")])
def test_other_sql_reopens_what_a_person_resolved_and_a_reworded_definition_does_not(scene, check, state):
    found = replace(scene.finding("churn"), before="one", after="two")
    scene.write(found, check=check)
    scene.resolve_by_hand(found, check)
    scene.write(replace(found, after="three"), check=check)
    assert scene.state(found, check) == state


def test_a_replay_of_an_earlier_day_takes_nothing_back(scene):
    scene.write(scene.finding("churn", "fraud"))
    with scene.expecting_no_write():
        scene.write(as_of="2026-01-01T00:00:00+00:00")
        scene.write(scene.finding("churn", severity="low"), as_of="2026-01-01T00:00:00+00:00")


def test_a_finding_from_the_future_does_not_have_to_wait_for_it(scene):
    scene.write(found := scene.finding("churn"), as_of="2199-01-01T00:00:00+00:00")
    scene.write(as_of="2198-01-01T00:00:00+00:00")
    assert scene.state(found) == "RESOLVED"
