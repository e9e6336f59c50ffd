import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from downwind.catalog.embedded import EmbeddedCatalog
from downwind.cli.delivery import Delivery
from downwind.cli.watching import Stop, Watch
from downwind.config import Config
from downwind.errors import CatalogError, ConfigError
from tests.support import cli, reports
from tests.support.catalogs import Builder
from tests.support.datahub import datahub
from tests.support.glossary import ORIGINAL, REDEFINED, defined, glossary
from tests.support.http import Reply
from tests.support.shop import incidents

STALE = reports.freshness_report()
FRESH = reports.with_findings(STALE)
BLIND = replace(FRESH, gaps=(reports.GAP,), checked=())


def events(output):
    """`drift new high` for each line."""
    return [line.partition(" ")[2].partition(":")[0] for line in output.splitlines()]


@pytest.fixture
def polls(capsys):
    """The events that are printed when a check gives these reports, or raises these errors, in turn."""

    def of(*outcomes, **delivery):
        def check(**_):
            if isinstance(outcome, Exception):
                raise outcome
            return outcome

        watch = Watch("it", check, glossary().save(), Config(), Delivery(**delivery))
        for outcome in outcomes:  # noqa: B007
            watch.poll(Stop())
        return [event.removeprefix("it ") for event in events(capsys.readouterr().out)]

    return of


@pytest.fixture
def between_rounds(monkeypatch):
    """Each pause does the next of these things instead. After the last, the watch is interrupted."""

    def plan(*steps):
        remaining = [*steps, lambda: signal.raise_signal(signal.SIGINT)]
        monkeypatch.setattr("downwind.cli.watching.sleep", lambda seconds: remaining.pop(0)())

    return plan


def nothing():
    pass


def test_only_changes_are_printed(polls):
    assert polls(FRESH, FRESH, STALE, STALE, FRESH, FRESH) == ["watching", "new critical", "resolved"]


def test_a_gap_is_told_once_and_resolves_nothing(polls):
    assert polls(STALE, BLIND, BLIND, STALE) == ["watching", "new critical", "not checked", "checked again"]


@pytest.mark.parametrize("error", [CatalogError("It is down."), ConfigError("Its token changed."), KeyError("fault")])
def test_a_failure_is_told_once_and_forgets_nothing(polls, error):
    assert polls(STALE, error, error, STALE) == ["watching", "new critical", "cannot run", "running again"]


def test_a_wrong_setting_ends_the_first_round(polls):
    with pytest.raises(ConfigError):
        polls(ConfigError("No such thing."))


def test_a_post_that_failed_is_sent_in_the_next_round(polls, slack):
    slack.replies = [Reply("", 503)]
    polls(STALE, STALE, STALE, notify=True)
    assert len(slack.messages) == 1


def test_a_write_is_finished_before_stopping_unless_asked_twice():
    done, stop = [], Stop()
    with stop.listening():
        with stop.deferred():
            signal.raise_signal(signal.SIGTERM)
            done.append("write")
            signal.raise_signal(signal.SIGTERM)
            done.append("second write")
        done.append("next round")
    assert done == ["write"]


def test_an_edit_and_its_revert_are_followed_in_an_embedded_catalog(between_rounds, slack):
    path = glossary().save()

    def define(definition):
        with closing(EmbeddedCatalog(path)) as catalog:
            catalog.write([defined(definition)])

    between_rounds(lambda: define(REDEFINED), nothing, lambda: define(ORIGINAL), nothing)
    result = cli.run("watch", "--catalog", path, "--write", "--notify")
    assert (result.exit_code, events(result.stdout)) == (0, ["drift watching", "drift new high", "drift resolved"])
    assert (incidents(path), len(slack.messages)) == (["RESOLVED"], 2)
    assert "Freshness is not watched" in result.stderr


def test_an_edit_during_an_outage_of_datahub_is_found_after_it(between_rounds, monkeypatch):
    monkeypatch.setattr("downwind.support.retry.pause", lambda seconds: None)
    with datahub() as hub:
        hub.load(glossary().proposals)
        hub.interfere = lambda request: Reply("", 503)
        between_rounds(lambda: hub.load([defined(REDEFINED)]), lambda: setattr(hub, "interfere", lambda request: None))
        result = cli.run("watch", "--catalog", hub.url)
    assert events(result.stdout) == ["drift cannot run", "drift running again", "drift new high"]


def test_a_table_that_stalls_and_catches_up_is_followed(between_rounds, tmp_path):
    build = Builder()
    columns = {"loaded_at": "TIMESTAMP"}
    raw = build.table("main.raw", columns, platform="sqlite")
    build.model("fares", trained_on=[build.table("main.mart", columns, [raw], platform="sqlite")], deployed=True)
    (tmp_path / "downwind.toml").write_text(
        '[warehouses]\nsqlite = "sqlite:///warehouse.db"\n[freshness]\nmax_age = "2w"'
    )

    def load(table, days):
        with closing(sqlite3.connect("warehouse.db")) as db, db:
            db.execute(f"CREATE TABLE IF NOT EXISTS {table} (loaded_at TIMESTAMP)")
            db.executemany(f"INSERT INTO {table} VALUES (datetime('now', ?))", [(f"{day} days",) for day in days])

    earlier, lately = range(-20, -8), range(-8, 1)
    load("raw", earlier)
    load("mart", earlier)
    between_rounds(lambda: load("raw", lately), nothing, lambda: load("mart", lately))
    result = cli.run("watch", "--catalog", build.save())
    expected = [
        "drift watching",
        "drift not checked",
        "freshness watching",
        "freshness new critical",
        "freshness resolved",
    ]
    assert events(result.stdout) == expected, result.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly(number):
    command = [Path(sys.executable).with_name("downwind"), "watch", "--only", "drift", "--catalog", glossary().save()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        first = process.stdout.readline()
        process.send_signal(number)
        assert (process.communicate(timeout=60), process.returncode) == (("", "Stopped.\n"), 0)
    assert "drift watching" in first


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--interval", "0s"], "a second"),
        (["--interval", "soon"], "duration"),
        (["--notify"], "SLACK"),
        ([], "catalog"),
    ],
)
def test_what_waiting_cannot_mend_is_refused_at_the_start(options, said):
    result = cli.run("watch", *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert said in result.stderr
