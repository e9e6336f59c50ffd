"""Where the URL and the token come from, and that the client leaves no trace."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from downwind.catalog.datahub import connect
from downwind.catalog.datahub_settings import configured_url
from downwind.errors import CatalogError, ConfigError, MissingExtraError
from tests.support.datahub import datahub

TOKEN = "a-long-enough-token"


@pytest.fixture
def guarded():
    with datahub(token=TOKEN) as hub:
        yield hub


def save(text, encoding="utf-8"):
    (Path.home() / ".datahubenv").write_bytes(text.encode(encoding))


def signs_in(url=None):
    with closing(connect(url)) as catalog:
        return catalog.search("dataset") == []


def test_variables(guarded, monkeypatch):
    save("not even: [yaml")
    monkeypatch.setenv("DATAHUB_GMS_URL", f"{guarded.url}/")
    monkeypatch.setenv("DATAHUB_GMS_TOKEN", f"{TOKEN}\n")
    assert signs_in()
    assert signs_in(guarded.url)


def test_host_and_port_variables(monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_HOST", "gms")
    monkeypatch.setenv("DATAHUB_GMS_PORT", "8080")
    assert configured_url() == "http://gms:8080"


def test_a_token_variable_alone_goes_with_the_given_url(guarded, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_TOKEN", TOKEN)
    assert signs_in(guarded.url)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file(guarded, encoding):
    save(f"gms:\r\n  server: {guarded.url}\r\n  token: {TOKEN}\r\n  extra_headers: {{X-Team: ml}}\r\n", encoding)
    assert signs_in()
    assert guarded.requests[-1].headers["X-Team"] == "ml"


@pytest.mark.parametrize("kept_in", ["variables", "file"])
def test_a_token_is_not_sent_to_another_server(guarded, hub, monkeypatch, kept_in):
    if kept_in == "file":
        save(f"gms: {{server: '{hub.url}', token: {TOKEN}}}")
    else:
        monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
        monkeypatch.setenv("DATAHUB_GMS_TOKEN", TOKEN)
    with pytest.raises(CatalogError, match="401"):
        signs_in(guarded.url)
    assert not any(request.headers["Authorization"] for request in guarded.requests)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"gms: [token: {TOKEN}", "not YAML"),
        ("gms: {}", "gms.server"),
        ("gms: {server: 'localhost:8080'}", "not the URL"),
        ("gms: {server: 'URL', timeout_sec: soon}", "gms.timeout_sec"),
        ("gms: {server: 'URL', token: 'tokén'}", "no token has"),
    ],
)
def test_a_bad_file_is_explained(hub, text, words):
    save(text.replace("URL", hub.url))
    with pytest.raises(ConfigError, match=words) as raised:
        connect(None)
    assert TOKEN not in str(raised.value)


def test_nothing_configured(monkeypatch):
    assert configured_url() is None
    save("gms: {server: 'http://gms:8080'}")
    monkeypatch.setenv("DATAHUB_SKIP_CONFIG", "true")
    with pytest.raises(ConfigError, match="DATAHUB_GMS_URL"):
        connect(None)


def test_a_missing_client_names_the_extra(hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "datahub.ingestion.graph.client", None)
    with pytest.raises(MissingExtraError, match=r"\[datahub\]"):
        connect(hub.url)


def test_the_client_is_imported_late_with_telemetry_off_and_leaves_home_alone(hub):
    script = f"""
import os, sys
from downwind.catalog.datahub import connect
from downwind.catalog.datahub_settings import configured_url
configured_url()
assert "datahub" not in sys.modules
before = dict(os.environ)
connect({hub.url!r}).search("dataset")
assert not sys.modules["datahub.telemetry.telemetry"].telemetry_instance.enabled
assert os.environ == before
"""
    environment = {name: os.environ[name] for name in ("HOME", "PATH")}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True, timeout=120)
    assert list(Path.home().iterdir()) == []
