"""The data, the settings and the code that measure a request come from the base, whatever form that takes."""

import shutil
from pathlib import Path

import pytest

from tests.measure.weather import STEPS, Measured, Weather
from tests.support.cli import report
from tests.support.repos import git, pull_request, write

ON_POSTGRES = pytest.mark.parametrize("database", ["postgres"], indirect=True)
EDIT = (" temp,", " temp + 1 as temp,")


def measured(*arguments):
    return Measured(report("review", *arguments, "--measure"))


def commit(root, file, name):
    shutil.copy(file, root / name)
    git(root, "add", "--force", name)
    git(root, "commit", "--message", "Add data")


def with_committed_warehouse(weather):
    """A request, and the file of which its base has a copy."""
    file = Path(weather.database.url.partition(":///")[2])
    settings = weather.files["downwind.toml"].replace(str(file), "data.db")
    root = pull_request(Path("repo").resolve(), weather.files | {"downwind.toml": settings}, weather.edit(*EDIT))
    git(root, "switch", "main")
    commit(root, file, "data.db")
    shutil.copytree(root, "old", ignore=shutil.ignore_patterns(".git"))
    git(root, "switch", "-")
    git(root, "rebase", "main")
    return root, file


@pytest.mark.parametrize("database", ["duckdb", "sqlite"], indirect=True)
@pytest.mark.parametrize("base", ["main", "old"])
def test_a_request_does_not_edit_the_warehouse_that_judges_it(database, base):
    root, file = with_committed_warehouse(Weather(database))
    assert measured(root, "--base", base).column()["changed"] == 200
    database.execute("update readings set temp = null")
    commit(root, file, "data.db")
    got = measured(root, "--base", base)
    assert (got["measurements"], got.severity) == ([], "critical")
    assert "data.db may differ from the base's" in got.notes


def test_a_request_adds_no_journal_to_the_warehouse():
    root, _ = with_committed_warehouse(Weather())
    Path("empty").touch()
    commit(root, "empty", "data.db.wal")
    assert "data.db.wal may differ" in measured(root, "--base", "main").notes


def test_a_request_does_not_edit_a_file_that_a_view_reads():
    weather = Weather(files={"ids.csv": "n\n1\n2\n"})
    root = pull_request(Path("repo").resolve(), weather.files, weather.edit(*EDIT) | {"ids.csv": "n\n1\n"})
    weather.database.execute(
        "alter table readings rename to every",
        f"create view readings as from every where id in (from read_csv('{root}/ids.csv'))",
    )
    assert "ids.csv may differ" in measured(root, "--base", "main").notes


def in_subfolder(weather, outside):
    """A request whose project is in transform/, and a copy of its base."""
    files = {name if name == "downwind.toml" else f"transform/{name}": text for name, text in weather.files.items()}
    files["scoring.py"] = STEPS
    edit = {f"transform/{name}": text for name, text in weather.edit(*EDIT).items()}
    write("old", files)
    shutil.copytree("old/transform", "project_only")
    return pull_request(Path("repo").resolve(), files, edit | outside) / "transform"


@pytest.mark.parametrize("base", ["old", "old/transform", "project_only"])
def test_code_outside_the_project_is_held_to_a_base_folder(base):
    weather = Weather(settings="predict = 'scoring:predict'\n")
    project = in_subfolder(weather, {"scoring.py": f"open({str(Path.cwd() / 'ran')!r}, 'w')\n{STEPS}"})
    got = measured(project, "--base", base, "--config", project.parent / "downwind.toml")
    assert got.effect["method"] == ("proxy" if base == "project_only" else "model")
    assert not Path("ran").exists()


@pytest.mark.parametrize("base", ["old", "old/transform"])
def test_code_that_a_base_folder_has_too_is_run(base):
    project = in_subfolder(Weather(settings="predict = 'scoring:predict'\n"), {})
    assert measured(project, "--base", base).effect["method"] == "model"


@pytest.mark.parametrize(("base", "rows"), [("old", {200}), ("old/transform", {200}), ("project_only", set())])
def test_settings_outside_the_project_are_held_to_a_base_folder(base, rows):
    project = in_subfolder(Weather(), {"downwind.toml": Weather(rows=10).files["downwind.toml"]})
    assert {table["rows_before"] for table in measured(project, "--base", base)["measurements"]} == rows


@ON_POSTGRES
def test_a_superuser_measures_only_if_the_base_allows_it(database):
    weather, url = Weather(database), f"postgres={database.url}"
    allowing = weather.edit("[measure]\n", "[measure]\nallow_superuser = true\n", "downwind.toml")
    got = weather.review(weather.edit(*EDIT) | allowing, "--warehouse", url)
    assert (got["measurements"], "superuser" in got.notes) == ([], True)
    weather.files |= allowing
    assert weather.review(weather.edit(*EDIT), "--warehouse", url).column()["changed"] == 200


@ON_POSTGRES
@pytest.mark.parametrize("role", ["postgres", "pg_read_server_files"])
def test_a_member_of_a_mighty_role_counts_as_a_superuser(database, role):
    database.execute(f"create role in_{role} login noinherit in role {role}")
    url = database.url.replace("postgres@", f"in_{role}@")
    assert "superuser" in Weather(database).with_temp("temp + 1", "--warehouse", f"postgres={url}").notes


@ON_POSTGRES
@pytest.mark.parametrize(
    "call", ["('PG_VERSION'::text).pg_read_file", "(select f.PG_READ_FILE from unnest(array['PG_VERSION']) as f)"]
)
def test_a_dotted_call_is_a_call(database, call):
    got = Weather(database).with_temp(f"temp + length({call})")
    assert (got["measurements"], "a call of pg_read_file" in got.notes) == ([], True)


@ON_POSTGRES
def test_a_column_that_only_sounds_like_such_a_function_is_measured(database):
    assert Weather(database).with_temp("temp + (select t.url from (select 1 as url) as t)").column()["changed"] == 200
