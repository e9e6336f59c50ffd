import gc
import subprocess
import sys
from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from downwind.errors import ConfigError, MissingExtraError
from downwind.support import urns
from downwind.support.durations import parse_duration
from downwind.support.extras import needs_extra
from downwind.support.runtime import tuned
from downwind.support.secrets import redact

NAMES = st.text("ab.,()␟ /é", min_size=1)


@given(NAMES, NAMES)
def test_any_name_survives_its_urn(table, column):
    dataset = urns.dataset_urn("hive", table, "DEV")
    assert (urns.name_of(dataset), urns.platform_of(dataset), urns.environment_of(dataset)) == (table, "hive", "DEV")
    assert urns.field_of(urns.field_urn(dataset, column)) == (dataset, column)


@given(st.sampled_from(["urn:li:dataset:", "urn:li:schemaField:(", "urn:li:dataJob:(urn:li:dataFlow:", ""]), NAMES)
def test_a_malformed_urn_never_raises(start, rest):
    for read in (urns.type_of, urns.name_of, urns.platform_of, urns.environment_of, urns.field_of):
        assert read(start + rest) is None or isinstance(read(start + rest), str | tuple)


def test_raw_punctuation_in_a_column_is_read():
    table = urns.dataset_urn("hive", "t")
    assert urns.field_of(f"urn:li:schemaField:({table},sum(a,b))") == (table, "sum(a,b)")
    assert urns.field_of(f"urn:li:schemaField:({table},max(a),min(b))") == (table, "max(a),min(b)")


@pytest.mark.parametrize(
    ("text", "hours"), [("1d", 24), ("90M", 1.5), (" 2 weeks ", 336), ("1d 12h", 36), ("0.5d", 12)]
)
def test_durations(text, hours):
    assert parse_duration(text) == timedelta(hours=hours)


@pytest.mark.parametrize("text", ["", "5", "d", "-1d", "1 month", "1d!", "999999999w"])
def test_what_is_no_duration(text):
    with pytest.raises(ConfigError):
        parse_duration(text)


@given(st.text("0123456789.dhw -e٣"))
def test_any_text_is_a_duration_or_a_clear_error(text):
    with suppress(ConfigError):
        assert parse_duration(text) >= timedelta()


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("postgresql://ana:p@ss/w@db:5432/x failed", "postgresql://ana:***@db:5432/x failed"),
        ("databricks://h?access_token=abc&catalog=c", "databricks://h?access_token=***&catalog=c"),
        ("in /some/folder", "in /some/folder"),
        ("refused the-token-itself", "refused ***"),
        ("http://localhost:8080/api and ana@example.com", "http://localhost:8080/api and ana@example.com"),
    ],
)
def test_secrets_are_masked(monkeypatch, text, masked):
    monkeypatch.setenv("SOME_TOKEN", "the-token-itself")
    monkeypatch.setenv("PWD", "/some/folder")
    assert redact(text) == masked


def test_a_missing_extra_names_its_install_command():
    with pytest.raises(MissingExtraError, match=r"pip install '\.\[trino\]'"), needs_extra("trino", "Trino"):
        __import__("no_such_driver")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has workers")
def test_workers_end_when_their_parent_is_killed():
    script = """if True:
        import os, time
        from downwind.support import parallel
        parallel._cores = lambda: 2
        parent = os.getpid()
        list(parallel.each_of(lambda _: os.getpid() == parent or (print(flush=True), time.sleep(600)), ["x"] * 99))
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill()
        # The pipe closes only when the last worker that holds it has ended.
        assert process.communicate(timeout=60)[0].strip() == b""


def test_a_check_gives_the_collector_its_settings_back_even_if_it_fails():
    before = gc.get_threshold(), list(gc.callbacks), gc.get_freeze_count()
    assert tuned(tuned(gc.get_threshold))() != before[0]
    with pytest.raises(ZeroDivisionError):
        tuned(divmod)(1, 0)
    assert (gc.get_threshold(), gc.callbacks, gc.get_freeze_count()) == before
