"""Connecting by a target of profiles.yml, and with arguments beside the URL."""

import json
import re
from pathlib import Path

import pytest
import sqlglot
from sqlalchemy import make_url

from downwind.config import load_config
from downwind.errors import ConfigError, WarehouseError
from downwind.project.warehouses import open_warehouses
from downwind.support.secrets import redact
from tests.support.cli import run
from tests.support.databases import Database
from tests.support.repos import commit, pull_request, two_folders, write

PROJECT = {"dbt_project.yml": "name: shop\nprofile: shop\n", ".gitignore": "*.duckdb\n"}


def profile(name="shop", **prod):
    unused = {"type": "postgres", "host": "{{ env_var('NEVER_SET') }}"}
    return json.dumps({name: {"target": "dev", "outputs": {"dev": unused, "prod": prod}}})


def reading(name, **more):
    """A profile whose database says which it is."""
    path = Path(f"{name}.duckdb").resolve()
    Database("duckdb", f"duckdb:///{path}").create("who", {"name": [name]})
    return profile(type="duckdb", path=str(path), **more)


def ask(sql="select name from who", url="dbt:prod", base=None, near=None):
    with open_warehouses(load_config(near=near), url and {"w": url}, base) as warehouses:
        return warehouses.get("w").run(sqlglot.parse_one(sql)).rows[0][0]


def test_profiles_are_looked_for_in_dbts_order(monkeypatch):
    write(Path.home(), {".dbt/profiles.yml": reading("home")})
    write("transform", PROJECT)
    assert ask() == "home"
    write("transform", {"profiles.yml": "\ufeff" + reading("project") + "\r\n", "ci/profiles.yml": reading("chosen")})
    assert ask() == "project"
    monkeypatch.setenv("DBT_PROFILES_DIR", "ci")
    assert ask() == "chosen"


def test_a_profile_can_be_named_where_there_is_no_project():
    write(Path.home(), {".dbt/profiles.yml": reading("home")})
    assert ask(url="DBT:shop/prod") == "home"
    with pytest.raises(WarehouseError, match="dbt:PROFILE/TARGET"):
        ask()


def test_a_path_starts_from_the_project_and_doctor_tries_it():
    write("transform", PROJECT | {"profiles.yml": profile(type="duckdb", path="shop.duckdb")})
    write(".", {"downwind.toml": '[warehouses]\nduckdb = "dbt:prod"'})
    assert "no database file" in run("doctor").stdout
    Database("duckdb", "duckdb:///transform/shop.duckdb").execute("select 1")
    assert re.search(r"warehouse duckdb\W+answers", run("doctor").stdout)


def test_no_profile_is_used_unless_it_is_asked_for():
    write(".", PROJECT | {"profiles.yml": reading("project")})
    with pytest.raises(WarehouseError, match="No warehouse is given"):
        open_warehouses(load_config()).find("duckdb", "main.who")


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_postgres_target_with_variables_a_role_and_arguments_beside_it(database, monkeypatch):
    database.execute("create role analyst")
    monkeypatch.setenv("DB_PORT", str(make_url(database.url).port))
    target = {"type": "postgres", "host": "127.0.0.1", "user": "postgres", "dbname": "postgres", "role": "analyst"}
    target |= {"port": "{{ env_var('DB_PORT') | as_number }}", "pass": "{{ env_var('UNSET', 'a${b}@/') }}"}
    settings = '[warehouses.w]\nURL = "dbt:prod"\narguments = { application_name = "at ${DB_PORT}" }'
    write(".", PROJECT | {"profiles.yml": profile(**target), "downwind.toml": settings})
    said = ask("select current_setting('role') || ' ' || current_setting('application_name')", url=None)
    assert said == f"analyst at {make_url(database.url).port}"


@pytest.mark.parametrize("database", ["mysql"], indirect=True)
def test_a_mysql_target(database):
    url = make_url(database.url)
    target = {"server": url.host, "port": url.port, "username": url.username, "password": url.password}
    write(".", PROJECT | {"profiles.yml": profile(type="mariadb", schema=database.schema, **target)})
    database.create("who", {"name": ["mariadb"]})
    assert ask() == "mariadb"


@pytest.mark.parametrize(
    ("text", "url", "problem"),
    [
        (profile(type="duckdb"), "dbt:prdo", "no target 'prdo'.*prod"),
        (profile(type="duckdb"), "dbt:", "Choose dev or prod"),
        (profile("other"), "dbt:prod", "no profile 'shop'"),
        (profile(type="duckdb"), "dbt:prod", "no local file"),
        (profile(type="duckdb", path="md:shop?token=hunter22"), "dbt:prod", "no local file"),
        (profile(type="exasol"), "dbt:prod", "`type: exasol`.*give a URL"),
        (profile(type="trino", method="kerberos"), "dbt:prod", "`method: kerberos`"),
        (profile(type="postgres", dbname="d"), "dbt:prod", "has no host"),
        (profile(type="postgres", dbname="d", host="h", port="hunter22"), "dbt:prod", "is no number"),
        (profile(type="databricks", host="h", session_properties="hunter22"), "dbt:prod", "are no mapping"),
        (profile(type="postgres", dbname="{{ env_var('UNSET') | int }}"), "dbt:prod", r"needs \$UNSET"),
        (profile(type="postgres", dbname="d", password="{{ hunter22"), "dbt:prod", "cannot be rendered"),
        ("shop: {password: *hunter22}", "dbt:prod", "not valid YAML"),
        (b"\xff\xfa hunter22", "dbt:prod", "not UTF-8"),
        ("shop: [1]", "dbt:prod", "no target 'prod'"),
    ],
)
def test_a_target_that_cannot_be_used_says_why_and_quotes_no_secret(text, url, problem):
    write(".", PROJECT | {"profiles.yml": text})
    with pytest.raises(WarehouseError, match=problem) as raised:
        ask(url=url)
    assert "hunter22" not in str(raised.value)


def test_secrets_are_masked_wherever_they_were_given(monkeypatch):
    monkeypatch.setenv("FROM_QUERY", "in+the/query=&x")
    key = {"private_key": "in-the-profile", "project_id": "not-a-secret"}
    settings = '[warehouses.w]\nurl = "dbt:prod"\narguments = { refresh_token = "in-the-arguments" }'
    text = profile(type="bigquery", method="service-account-json", keyfile_json=key)
    write(".", PROJECT | {"profiles.yml": text, "downwind.toml": settings})
    warehouses = open_warehouses(load_config(), {"q": "snowflake://me@acme?private_key=${FROM_QUERY}"})
    warehouses.get("w"), warehouses.get("q")
    assert redact("in-the-profile in-the-arguments in+the/query=&x not-a-secret") == "*** *** *** not-a-secret"


def test_a_table_of_settings_is_checked():
    write(".", {"downwind.toml": '[warehouses.w]\nurl = "sqlite://"\nargumnets = {}'})
    with pytest.raises(ConfigError, match=r"warehouses\.w\.argumnets.*arguments"):
        load_config()


class TestPullRequests:
    def test_an_edited_profile_is_read_as_the_base_has_it(self, monkeypatch):
        pull_request(".", PROJECT | {"profiles.yml": reading("base")}, {"profiles.yml": reading("head")})
        assert (ask(base="main"), ask()) == ("base", "head")
        monkeypatch.setenv("GITHUB_BASE_REF", "main")
        assert ask() == "base"

    def test_a_new_profile_does_not_hide_the_one_at_home(self):
        pull_request(".", PROJECT, {"profiles.yml": reading("head")})
        with pytest.raises(WarehouseError, match="not in the base"):
            ask(base="main")
        write(Path.home(), {".dbt/profiles.yml": reading("home")})
        assert ask(base="main") == "home"

    def test_the_base_names_the_profile(self):
        both = json.loads(reading("reader")) | {"admin": json.loads(reading("admin"))["shop"]}
        write(Path.home(), {".dbt/profiles.yml": json.dumps(both)})
        pull_request(".", PROJECT, {"dbt_project.yml": "name: shop\nprofile: admin\n"})
        assert ask(base="main") == "reader"

    def test_a_file_that_git_does_not_track_is_the_users_own(self):
        pull_request(".", PROJECT, {"models/a.sql": "select 1"})
        write(".", {"profiles.yml": reading("own")})
        assert ask(base="main") == "own"

    def test_a_new_link_is_not_followed(self, monkeypatch):
        pull_request(".", PROJECT, {})
        Path("ci").symlink_to("dbt_packages/other")
        commit(".", {})
        write(".", {"dbt_packages/other/profiles.yml": reading("package")})
        monkeypatch.setenv("DBT_PROFILES_DIR", "ci")
        with pytest.raises(WarehouseError, match="not in the base"):
            ask(base="main")

    @pytest.mark.parametrize("base", ["", "base"])
    def test_with_no_base_commit_only_a_profile_from_outside_counts(self, base):
        _, head = two_folders(".", PROJECT, {"profiles.yml": reading("head")})
        write(Path.home(), {".dbt/profiles.yml": reading("home")})
        assert ask(url="dbt:shop/prod", base=base, near=head) == "home"
