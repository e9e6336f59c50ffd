"""A pull request that edits downwind.toml is not judged by its own edit."""

from pathlib import Path

import pytest

from downwind.checks.review import locate
from tests.support.cli import report, run
from tests.support.repos import commit, dbt_files, git, pull_request, write

MODEL = '[models.churn]\ntraining_tables = ["a"]\ndeployed = true\n'
FILES = dbt_files(
    {"models/a.sql": "select id, amt from raw.t", "models/z.sql": "select 1 as z", "downwind.toml": MODEL}
)
RESCALE = {"models/a.sql": "select id, amt * 100 as amt from raw.t"}


@pytest.mark.parametrize(
    "settings",
    [
        None,
        "",
        'fail_on = "never"\n' + MODEL,
        MODEL + "ignore = true",
        MODEL + 'columns = ["id"]',
        MODEL.replace("true", "false"),
        MODEL.replace('"a"', '"z"'),
        MODEL + '[severity]\ntrained_deployed_model = "low"',
    ],
)
@pytest.mark.parametrize("head", [(), ("--head", "feature")])
def test_a_request_cannot_weaken_its_review(settings, head):
    pull_request(".", FILES, RESCALE | {"downwind.toml": settings})
    result = run("review", "--base", "main", *head)
    assert (result.exit_code, result.stdout.split(":")[0]) == (1, "CRITICAL")
    assert "This change edits downwind.toml" in result.stdout


def test_nor_with_a_nearer_file():
    files = {path if path == "downwind.toml" else f"dbt/{path}": text for path, text in FILES.items()}
    pull_request(".", files, {"dbt/models/a.sql": RESCALE["models/a.sql"], "dbt/downwind.toml": 'fail_on = "never"'})
    assert run("review", "--base", "main").exit_code == 1


def test_nor_through_a_link():
    pull_request(".", FILES | {"conf/real.toml": MODEL}, {"downwind.toml": None})
    Path("downwind.toml").symlink_to("conf/real.toml")
    commit(".", {})
    git(".", "branch", "--force", "main")
    commit(".", RESCALE | {"conf/real.toml": ""})
    assert run("review", "--base", "main").exit_code == 1


def test_nor_by_replacing_the_links_in_the_code():
    train = 'import pandas as pd\nt = pd.read_sql("select * from a", c)\nmodel.fit(t[["amt"]], t.id)'
    base = FILES | {"downwind.toml": "", "churn.py": train}
    pull_request(".", base, RESCALE | {"downwind.toml": MODEL.replace('"a"', '"z"')})
    assert report("review", "--base", "main")["impacts"][0]["name"] == "churn"


def test_new_links_and_waivers_count():
    waiver = '[[waivers]]\nfinding = "a.amt"\nreason = "Agreed"'
    pull_request(".", FILES | {"downwind.toml": ""}, RESCALE | {"downwind.toml": MODEL + waiver})
    (finding,) = report("review", "--base", "main")["findings"]
    assert (finding["severity"], finding["waiver"]["reason"]) == ("critical", "Agreed")


def test_no_address_and_no_outside_folder_comes_from_the_head():
    head = """catalog = "http://127.0.0.1:1"
    warehouses = {duckdb = "duckdb:///x"}
    narration = {enabled = true, model = "m", url = "http://127.0.0.1:1"}
    code = {paths = [".."]}"""
    pull_request(".", FILES, {"downwind.toml": head})
    config = locate(None, None, "main", None).config
    assert (config.catalog, config.warehouses, config.narration.url, config.code.paths) == (None, {}, None, None)


def test_nor_when_a_requests_job_loads_the_catalog():
    pull_request(".", FILES, {"downwind.toml": 'catalog = "http://127.0.0.1:1"'})
    job = {"CI_MERGE_REQUEST_IID": "1", "CI_PROJECT_PATH": "a/b", "CI_MERGE_REQUEST_DIFF_BASE_SHA": "main"}
    assert ".downwind/catalog.db" in run("catalog", "load", "--dbt", ".", env=job).stderr


@pytest.mark.parametrize("command", ["freshness", "drift", "doctor", "impact orders"])
def test_nor_when_it_runs_any_other_command(command):
    pull_request(
        ".", FILES, {"downwind.toml": 'catalog = "elsewhere.db"\n[warehouses]\nduckdb = "duckdb:///elsewhere"'}
    )
    job = {"CI_MERGE_REQUEST_IID": "1", "CI_PROJECT_PATH": "a/b", "CI_MERGE_REQUEST_DIFF_BASE_SHA": "main"}
    assert "elsewhere" in run(*command.split()).output

    said = run(*command.split(), env=job).output

    assert "elsewhere" not in said
    assert "This change edits downwind.toml" in said


def test_the_request_that_adds_the_settings_may_name_the_project():
    files = {f"{folder}/{path}": text for folder in "pq" for path, text in FILES.items() if path != "downwind.toml"}
    pull_request(".", files, {"downwind.toml": '[review]\nproject = "q"'})
    assert report("review", "--base", "main")["folder"] == "q"


@pytest.mark.parametrize("how", ["given", "uncommitted"])
def test_the_users_own_file_is_obeyed(how):
    lax = {"downwind.toml": 'fail_on = "never"\n' + MODEL}
    pull_request(".", FILES, RESCALE | (lax if how == "given" else {}))
    write(".", lax)
    assert run("review", "--base", "main", *(["--config", "downwind.toml"] if how == "given" else [])).exit_code == 0
