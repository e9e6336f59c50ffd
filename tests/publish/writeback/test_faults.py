"""Write-back among other writers, on older servers, and when it is refused or killed."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import count
from unittest.mock import patch

import pytest
from datahub.emitter.serialization_helper import post_json_transform, pre_json_transform
from datahub.metadata.schema_classes import ASPECT_NAME_MAP

from downwind.catalog import Proposal
from downwind.catalog.datahub import connect
from downwind.catalog.records import read_records, record_proposal
from tests.support.datahub import datahub
from tests.support.datahub.catalogs import opened
from tests.support.http import Reply
from tests.support.writeback import ANA, STALE, Scene

OPEN = ("ACTIVE", "PUBLISHED")
RECORD = "platformResourceInfo"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr("downwind.support.retry.pause", lambda seconds: None)
    monkeypatch.setattr("downwind.publish.writeback.apply._PAUSE_PER_ROUND", 0.01)


@contextmanager
def served(version="1.7.0"):
    with datahub(version) as hub, closing(connect(hub.url)) as catalog:
        scene = Scene(catalog, "shop")
        hub.requests.clear()
        yield hub, scene


@contextmanager
def before_writing(scene, aspect, act):
    """Runs `act` once, after write-back has read the catalog and just before it writes this aspect."""
    write, pending = scene.catalog.write, [act]

    def interrupted(proposals):
        if pending and proposals[0].aspect == aspect:
            pending.pop()()
        write(proposals)

    with patch.object(scene.catalog, "write", interrupted):
        yield
    assert not pending


@pytest.fixture(params=["embedded", "1.7.0"])
def scene(request, monkeypatch):
    with opened(request.param, monkeypatch) as catalog:
        yield Scene(catalog, "shop")


def test_a_concurrent_writers_tag_is_kept(scene):
    def tag(*names):
        tags = [*(scene.value(scene.models["fraud"], "globalTags") or {"tags": []})["tags"]]
        tags += [{"tag": f"urn:li:tag:{name}"} for name in names]
        scene.catalog.write([Proposal(scene.models["fraud"], "globalTags", {"tags": tags})])

    with before_writing(scene, "globalTags", lambda: tag("pii")):
        assert not scene.write(scene.finding("fraud")).failures
    assert scene.tags("fraud") == ["pii", STALE]
    with before_writing(scene, "globalTags", lambda: tag("gold")):
        scene.write()
    assert scene.tags("fraud") == ["pii", "gold"]


def test_an_assignee_added_at_the_last_moment_is_kept(scene):
    scene.write(found := scene.finding("fraud"))
    assignees = [{"actor": ANA["actor"], "assignedAt": ANA}]
    with before_writing(scene, "incidentInfo", lambda: scene.edit(found, assignees=assignees)):
        scene.write()
    assert (scene.state(found), scene.incident(found)["assignees"]) == ("RESOLVED", assignees)


def test_a_tag_that_another_run_comes_to_need_is_put_back(scene):
    scene.write(scene.finding("fraud"))
    with before_writing(scene, "globalTags", lambda: scene.write(scene.finding("fraud", scope="pay"), checked=[])):
        scene.write()
    assert scene.tags("fraud") == [STALE]


def test_a_tag_that_another_run_ceases_to_need_is_not_left_behind(scene):
    scene.write(scene.finding("fraud"))
    scene.catalog.write([Proposal(scene.models["fraud"], "globalTags", {"tags": []})])
    with before_writing(scene, "globalTags", scene.write):
        scene.write(checked=[])
    assert scene.tags("fraud") == []


def test_pull_requests_can_write_at_the_same_time():
    with served() as (hub, scene), ThreadPoolExecutor(4) as pool:
        found, origins = scene.finding("fraud", rule="column-dropped"), [f"#{number}" for number in range(4)]

        def run(origin, *findings):
            with closing(connect(hub.url)) as catalog:
                return Scene(catalog, "shop").write(*findings, check="review", origin=origin).failures

        assert not any(pool.map(run, origins, [found] * 4))
        assert {scene.state(found, "review", origin) for origin in origins} == {"ACTIVE"}
        assert scene.tags("fraud") == ["downwind-pending-change"]
        assert not any(pool.map(run, origins))
        assert {scene.state(found, "review", origin) for origin in origins} == {"RESOLVED"}
        assert scene.tags("fraud") == []


@pytest.mark.parametrize("next_run", ["the same", "a clean one"])
def test_a_run_killed_at_any_write_is_completed_by_the_next(next_run, tmp_path, monkeypatch):
    def after_kill_at(number):
        """The killed run resolves one finding, widens another and raises a third."""
        (folder := tmp_path / str(number)).mkdir()
        monkeypatch.chdir(folder)
        with opened("embedded", monkeypatch) as catalog:
            scene = Scene(catalog, "shop")
            run = partial(scene.write, as_of="2026-03-02T00:00:00+00:00")
            old = [scene.finding("churn", scope="a"), scene.finding("fraud", scope="b")]
            new = [scene.finding("fraud", "ltv", scope="b"), scene.finding("ltv", scope="c")]
            checked = [finding.scope for finding in (*old, *new)]
            run(*old, checked=checked)
            write, writes = catalog.write, count()

            def mortal(proposals):
                if next(writes) == number:
                    raise KeyboardInterrupt
                write(proposals)

            with patch.object(catalog, "write", mortal), suppress(KeyboardInterrupt):
                run(*new, checked=checked)
            findings = new if next_run == "the same" else []
            assert not run(*findings, checked=checked).failures
            with scene.expecting_no_write():
                run(*findings, checked=checked)
            shown = catalog.read(
                catalog.search("incident") + catalog.search("document"), ["incidentInfo", "documentInfo"]
            )
            live = {u for u, held in shown.items() for a in held.values() if a.value["status"]["state"] in OPEN}
            return next(writes), (live, [scene.tags(name) for name in scene.models], timeless(ledger(scene)))

    total, expected = after_kill_at(-1)
    assert total == 10
    assert len(expected[0]) == (4 if next_run == "the same" else 0)
    for number in range(total):
        assert after_kill_at(number)[1] == expected


def ledger(scene, check="freshness"):
    return read_records(scene.catalog, "writeback", [check])[check].value


def timeless(stored):
    """What is open and what is left to do, without the times at which runs got through."""
    entries = {key: entry | {"first_seen": "", "last_seen": ""} for key, entry in stored["open"].items()}
    return stored | {"open": entries, "past": None}


def test_clean_up_that_was_cut_short_is_finished_by_a_run_on_other_models(scene):
    def kill():
        raise KeyboardInterrupt

    scene.write(found := scene.finding("fraud"))
    with before_writing(scene, "incidentInfo", kill), pytest.raises(KeyboardInterrupt):
        scene.write()
    scene.write(checked=["another table"])
    assert (scene.state(found), scene.tags("fraud")) == ("RESOLVED", [])


@pytest.mark.parametrize(("version", "has_documents"), [("1.0.0", False), ("1.3.0", False), ("1.5.0.6", True)])
def test_an_older_server_is_sent_only_what_it_takes(version, has_documents):
    with served(version) as (hub, scene):
        found = scene.finding("fraud")
        assert not scene.write(found).failures
        assert len(hub.writes) == 4 + 2 * has_documents
        assert scene.incident(found)["entities"] == [scene.table]
        assert scene.tags("fraud") == [STALE]
        assert bool(scene.document(found)) == has_documents
        assert ("| Severity |" in scene.incident(found)["description"]) != has_documents
        assert not scene.write().failures
        assert (scene.state(found), scene.tags("fraud")) == ("RESOLVED", [])


def test_a_server_that_refuses_models_despite_its_version_gets_the_dataset_alone():
    with served("1.7.1") as (hub, scene):
        hub.storage.model.release = (1, 6)
        found = scene.finding("fraud")
        assert not scene.write(found).failures
        assert scene.incident(found)["entities"] == [scene.table]
        with scene.expecting_no_write():
            scene.write(found)


def test_a_lagging_index_changes_nothing():
    with served() as (hub, scene), hub.index.lagging():
        scene.write(found := scene.finding("fraud"))
        with scene.expecting_no_write():
            scene.write(found)
        scene.write()
        assert (scene.state(found), scene.tags("fraud")) == ("RESOLVED", [])


def test_a_refused_write_is_reported_and_made_up_later():
    with served() as (hub, scene):
        hub.unwritable = {"mlModel"}
        outcome = scene.write(found := scene.finding("fraud"))
        [failure] = outcome.failures
        assert all(words in failure for words in ("Tag shop_fraud", "403", "privileges"))
        assert scene.state(found) == "ACTIVE"
        hub.unwritable = set()
        assert scene.write(found).steps == [f"Tag shop_fraud with {STALE}"]

        hub.unwritable = {"incident"}
        assert scene.write().failures
        hub.unwritable = set()
        assert scene.write().steps == ["Resolve the incident on orders"]


def test_nothing_is_written_that_could_not_be_cleaned_up():
    with served() as (hub, scene):
        hub.unwritable = {"platformResource"}
        [failure] = scene.write(scene.finding("fraud")).failures
        assert "platformResource" in failure
        assert len(hub.writes) == 1


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_server_that_is_down_is_a_failure_and_no_exception(dry_run):
    with served() as (hub, scene):
        hub.interfere = lambda request: Reply("<html>Down</html>", 503)
        [failure] = scene.write(scene.finding("fraud"), dry_run=dry_run).failures
        assert "503" in failure


def test_endless_conflicts_end():
    with served() as (hub, scene), patch("downwind.publish.writeback.apply.sleep"):
        hub.interfere = lambda request: request.query.get("action") and Reply({"message": "Expected version 1"}, 422)
        [failure] = scene.write(scene.finding("fraud")).failures
        assert "keep changing" in failure


@pytest.mark.parametrize(("record", "words"), [({"format": 2, "open": []}, "Upgrade"), ({"open": []}, "damaged")])
def test_a_ledger_that_cannot_be_read_stops_the_run(scene, record, words):
    scene.catalog.write([record_proposal("writeback", "freshness", record)])
    with scene.expecting_no_write():
        [failure] = scene.write(scene.finding("fraud")).failures
    assert words in failure


def test_the_clients_classes_know_every_field_that_is_written():
    """A server drops an unknown field without a word."""
    with served() as (hub, scene):
        for check in ("review", "freshness", "drift"):
            scene.write(scene.finding("churn"), check=check)
            scene.write(check=check)
        sent = [request.json["proposal"] for request in hub.writes]
    assert len({proposal["aspectName"] for proposal in sent}) == 6
    for proposal in sent:
        value = json.loads(proposal["aspect"]["value"])
        typed = ASPECT_NAME_MAP[proposal["aspectName"]].from_obj(post_json_transform(value))
        assert typed.validate()
        assert pre_json_transform(typed.to_obj()) == value


def test_the_stored_format_stays_as_released():
    """Later releases must find, and leave alone, what this one wrote."""
    with served() as (_, scene):
        scene.write(scene.finding("fraud"))
        key, digest = "downwind-freshness-5cedcf7afa327e57da9142a74ebab68b", "d93b994b0622acee467677df5c25f339"
        entry = {"finding": "stale-shop-orders", "origin": "", "scope": "shop.orders", "subject": "orders"}
        entry |= {"severity": "critical", "digest": digest, "models": [scene.models["fraud"]]}
        entry |= {"since": "2026-03-03T09:30:00+00:00"}
        record = scene.value("urn:li:platformResource:downwind-writeback-d37985420b738554ca1d44a989de02c0", RECORD)
        # Optional fields that have been added since.
        entry |= {"title": "orders is 2 days behind", "first_seen": entry["since"], "last_seen": entry["since"]}
        released = {"format": 1, "open": {key: entry}, "ending": {}, "untagging": []}
        assert json.loads(record["value"]["blob"]) == released | {"past": {}}
        memo = json.loads(scene.value(f"urn:li:incident:{key}", "incidentInfo")["created"]["message"])
        assert memo.keys() == {"downwind", "digest", "title", "description", "priority", "message"}
        assert (memo["downwind"], memo["digest"]) == (1, digest)
        properties = scene.value(f"urn:li:document:{key}", "documentInfo")["customProperties"]
        assert properties.keys() == {"downwind_shows", "downwind_title", "downwind_text"}
