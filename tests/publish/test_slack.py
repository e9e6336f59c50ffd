import json
from contextlib import closing

import pytest
from msgspec.structs import replace

from downwind.catalog.embedded import EmbeddedCatalog
from downwind.config import Config
from downwind.errors import ServiceError, WriteRefusedError
from downwind.publish.slack import notify
from tests.support import reports
from tests.support.http import Reply

STALE, CONFIG = reports.freshness_report(), Config(catalog_ui="https://datahub.acme.test")
[FINDING] = STALE.findings
FRESH = reports.with_findings(STALE)


def stale(**changes):
    return reports.with_findings(STALE, replace(FINDING, **changes))


@pytest.fixture
def catalog(tmp_path):
    with closing(EmbeddedCatalog(tmp_path / "catalog.db", create=True)) as opened:
        yield opened


@pytest.fixture
def headlines(slack, catalog):
    """What Slack is told of these reports, one after another."""

    def of(*series):
        for report in series:
            notify(report, catalog, CONFIG)
        return [message["text"].removeprefix("downwind freshness: ") for message in slack.messages]

    return of


def test_a_message_says_who_is_hit_and_what_to_do(slack, catalog):
    assert notify(STALE, catalog, CONFIG) == ["Posted to Slack: 1 new finding (critical)."]
    [text] = slack.texts
    assert "*Critical:* staging_trips is 9 days behind raw_trips" in text
    assert "`fare_model`: trained on it, deployed, owned by pricing <https://datahub.acme.test/mlModels/" in text
    assert "Check the job" in text


def test_a_finding_is_told_once_then_resolved_once_and_can_come_back(headlines, slack):
    later = stale(title="staging_trips is 10 days behind raw_trips")
    new = "1 new finding (critical)"
    assert headlines(FRESH, STALE, later, FRESH, FRESH, STALE) == [new, "1 resolved", new]
    assert "*Resolved:* staging_trips is 9 days" in slack.texts[1]


def test_only_a_scope_that_was_checked_can_resolve(headlines):
    outage = replace(FRESH, gaps=(reports.GAP,), checked=())
    elsewhere = replace(FRESH, checked=(reports.urn("zones"),))
    assert headlines(STALE, outage, elsewhere, STALE) == ["1 new finding (critical)"]


def test_a_finding_is_told_again_only_when_it_is_worse_than_ever(headlines):
    series = [stale(severity=severity) for severity in ("medium", "low", "medium", "high")]
    assert headlines(*series) == ["1 new finding (medium)", "1 new finding (high)"]


def test_a_waiver_keeps_a_finding_quiet_and_does_not_resolve_it(headlines):
    waived = stale(waiver=reports.WAIVER)
    assert headlines(waived, STALE, waived) == ["1 new finding (critical)"]


def test_each_request_and_each_webhook_has_a_memory_of_its_own(slack, catalog, export):
    notify(reports.review_report(), catalog, CONFIG, origin="acme/dbt#1")
    assert notify(reports.clean_report(), catalog, CONFIG, origin="acme/dbt#2") == ["Nothing new for Slack."]
    export({"SLACK_WEBHOOK_URL": f"{slack.webhook}2"})
    notify(reports.review_report(), catalog, CONFIG, origin="acme/dbt#1")
    assert ["`acme/dbt#1`" in text for text in slack.texts] == [True, True]


def test_a_failed_post_is_sent_by_the_next_run_and_hides_the_webhook(slack, catalog):
    slack.replies = [Reply("channel_is_archived", 410)]
    with pytest.raises(ServiceError, match="410: channel_is_archived") as raised:
        notify(STALE, catalog, CONFIG)
    notify(STALE, catalog, CONFIG)
    assert len(slack.messages) == 1
    assert "hidden0part" not in str(raised.value) + str(list(catalog.every_version()))


def test_a_rate_limit_is_waited_out(slack, waits):
    slack.replies = [Reply("rate_limited", 429, {"Retry-After": 1})]
    notify(STALE, None, CONFIG)
    assert (len(slack.messages), waits) == (1, [1])


def test_runs_at_the_same_time_keep_each_others_memory(slack, catalog, monkeypatch):
    other, write = replace(stale(id="other", scope="other"), checked=("other",)), catalog.write

    def write_second(proposals):
        monkeypatch.setattr(catalog, "write", write)
        notify(other, catalog, CONFIG)
        write(proposals)

    monkeypatch.setattr(catalog, "write", write_second)
    for report in (STALE, STALE, other):
        notify(report, catalog, CONFIG)
    assert len(slack.messages) == 2


def test_it_warns_when_it_cannot_remember(slack, catalog, monkeypatch):
    def refuse(proposals):
        raise WriteRefusedError("The token may only read.")

    monkeypatch.setattr(catalog, "write", refuse)
    for memory in (None, catalog):
        assert "post it again" in notify(STALE, memory, CONFIG)[1]


def test_a_missing_webhook_is_named(export):
    export({"SLACK_WEBHOOK_URL": ""})
    with pytest.raises(ServiceError, match="SLACK_WEBHOOK_URL is not set"):
        notify(STALE, None, CONFIG)


def test_hundreds_of_findings_make_one_message_that_counts_the_rest(slack, catalog):
    notify(reports.huge_report(2000, findings=400), catalog, CONFIG)
    notify(reports.clean_report(), catalog, CONFIG)
    new, resolved = slack.texts
    assert new.count("is dropped") + int(new.split()[-2]) == 400
    assert resolved.count("is dropped") + int(resolved.split()[-2]) == 400


@pytest.mark.parametrize("text", [*reports.HOSTILE, "<" * 5000])
def test_nobody_can_be_mentioned(slack, catalog, text):
    notify(reports.hostile_report(text), catalog, Config(), origin=text)
    [message] = slack.messages
    assert "<" not in json.dumps(message)
    assert all(block["text"]["verbatim"] for block in message["blocks"])


def test_a_replay_of_an_earlier_day_resolves_nothing(headlines):
    assert headlines(STALE, replace(FRESH, as_of="2026-01-01T00:00:00+00:00"), STALE) == ["1 new finding (critical)"]
