from pathlib import Path

import pytest

from downwind.catalog import find_catalog
from downwind.config import load_config
from downwind.errors import ConfigError


def load(text, encoding="utf-8"):
    Path("downwind.toml").write_bytes(text.encode(encoding))
    return load_config()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("fail_no = 'high'", "unknown setting fail_no. Did you mean fail_on?"),
        ("[linage]", "unknown setting linage. Did you mean lineage?"),
        ("[models.churn]\ntraining_table = ['a']", "models.churn.training_table. Did you mean training_tables?"),
        ("[lineage]\nzzz = 1", "The settings here are max_hops, platform"),
        ("_folder = '/'", "unknown setting _folder"),
        ("fail_on = 'severe'", "fail_on cannot be 'severe'. Use "),
        ("[lineage]\nmax_hops = 'ten'", "Expected `int`, got `str` (at lineage.max_hops)"),
        ("[[waivers]]\nfinding = 'a'\nreason = ' '", "A waiver needs a reason"),
        ("fail_on = 'low'\nFail-On = 'high'", "fail_on is set twice"),
        ("fail_on = ", "is not valid TOML"),
        pytest.param("a = " + "[" * 200_000, "nested too deeply", id="deep"),
    ],
)
def test_a_mistake_is_named(text, said):
    with pytest.raises(ConfigError) as raised:
        load(text)
    assert said in str(raised.value)
    assert "downwind.toml" in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(encoding):
    clean = load("fail_on = 'low'\n[models.'Café']\ntraining_tables = ['a']\n")
    assert load("Fail-On = 'LOW'\r\n[Models.'Café']\r\ntraining_tables = 'a'\r\n", encoding) == clean


def test_the_nearest_file_inside_the_repository_is_used(monkeypatch):
    load("fail_on = 'low'")
    Path("repo/.git").mkdir(parents=True)
    Path("repo/deep").mkdir()
    monkeypatch.chdir("repo/deep")
    assert load_config().fail_on == "high"
    Path("../downwind.toml").write_text("catalog = 'data/c.db'")
    assert find_catalog(None, load_config()) == Path("../data/c.db").resolve()


def test_the_catalog_is_the_option_then_the_setting_then_the_server_then_the_default(monkeypatch):
    assert find_catalog(None, load("")) is None
    Path(".downwind").mkdir()
    Path(".downwind/catalog.db").touch()
    assert find_catalog(None, load("")) == Path(".downwind/catalog.db").resolve()
    monkeypatch.setenv("DATAHUB_GMS_URL", "http://127.0.0.1:1")
    assert find_catalog(None, load("")) == "http://127.0.0.1:1"
    assert find_catalog(None, load("catalog = 'http://127.0.0.1:2'")) == "http://127.0.0.1:2"
    assert find_catalog("mine.db", load("catalog = 'other.db'")) == "mine.db"
