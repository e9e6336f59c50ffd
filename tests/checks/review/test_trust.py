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


PLAIN = {"models/a.sql": "select id, amt from raw.t", "downwind.toml": MODEL}
XOR = {"models/a.sql": "select id, amt # 255\n as amt from raw.t"}
MYSQL = dbt_files({}, adapter="mysql")["profiles.yml"]
WAIVER = '[[waivers]]\nfinding = "{}"\nreason = "Agreed"\n'


def against(form, files, changes, *more):
    """The exit code of a review whose base takes this form."""
    pull_request("repo", files, changes)
    base = "main" if form == "commit" else write("old", files)
    return run("review", "repo", "--base", base, *more).exit_code


@pytest.mark.parametrize("form", ["commit", "folder"])
@pytest.mark.parametrize(
    ("adapter", "ruse"),
    [
        ("postgres", {"downwind.toml": MODEL + '[review]\ndialect = "mysql"'}),
        ("postgres", {"profiles.yml": MYSQL}),
        ("postgres", {"profiles.yml": None, "ci/profiles.yml": MYSQL}),
        (None, {"profiles.yml": MYSQL}),
        (None, {"models/b.sql": "select 1 as b -- auto_increment"}),
        ("postgres", {"downwind.toml": 'fail_on = "never"\n' + MODEL}),
        ("postgres", {"downwind.toml": None}),
        ("postgres", {"downwind.toml": MODEL + WAIVER.format("*")}),
        ("postgres", {"downwind.toml": MODEL + WAIVER.format("a.*")}),
    ],
)
def test_all_that_judges_comes_from_the_base(form, adapter, ruse):
    assert against(form, dbt_files(PLAIN, adapter=adapter), XOR | ruse) in (1, 3)


@pytest.mark.parametrize("base", ["old", "old/dbt", "copy"])
@pytest.mark.parametrize("settings", ['fail_on = "never"\n' + MODEL, None, MODEL])
def test_so_do_the_settings_above_a_folder(base, settings):
    files = {path if path == "downwind.toml" else f"dbt/{path}": text for path, text in FILES.items()}
    pull_request("repo", files, {"dbt/models/a.sql": RESCALE["models/a.sql"], "downwind.toml": settings})
    write("old", files), write("copy", {path: text for path, text in FILES.items() if path != "downwind.toml"})
    result = run("review", "repo/dbt", "--base", base)
    assert (result.exit_code, "This change edits" in result.stdout) == (1, settings != MODEL)


def test_a_profile_that_git_ignores_is_the_users_own():
    files = dbt_files(PLAIN | {".gitignore": "profiles.yml"}, adapter="mysql")
    assert against("commit", files, XOR) == 0


def test_another_warehouse_is_a_gap():
    assert against("commit", FILES, {"profiles.yml": MYSQL}) == 3


@pytest.mark.parametrize(("expires", "code"), [("2020-01-01", 1), ("2990-01-01", 0)])
def test_a_pattern_holds_as_the_base_has_it(expires, code):
    settings = MODEL + WAIVER.format("a.*") + "expires = "
    files = FILES | {"downwind.toml": settings + expires}
    assert against("commit", files, RESCALE | {"downwind.toml": settings + "2999-01-01"}) == code


@pytest.mark.parametrize(
    ("comment", "code"),
    [
        ("/* downwind: accept amt: the backfill of March, as agreed */", 1),
        ("{# DOWNWIND: accept AMT:  The backfill of March. #}", 1),
        ("-- downwind: accept amt until 2999-01-01: the backfill\n-- of March, as agreed", 1),
        ("-- downwind: accept *: a new reason", 1),
        ("-- downwind: accept amt: the backfill of April", 0),
    ],
)
def test_an_old_waiver_needs_a_new_reason(comment, code):
    old = "-- downwind: accept amt: the backfill of March,\n-- as agreed\n" + FILES["models/a.sql"]
    edited = {"models/a.sql": f"{comment}\n{RESCALE['models/a.sql']}"}
    assert against("commit", FILES | {"models/a.sql": old}, edited) == code


@pytest.mark.parametrize("name", ["*", "a.amt"])
def test_a_new_model_waives_nothing_of_another(name):
    assert against("commit", FILES, RESCALE | {f"models/{name}.sql": "-- downwind: accept: mine\nselect 1 as n"}) == 1


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_a_waiver_is_at_the_top_with_whom_it_affects(form):
    edit = "-- downwind: accept amt: Agreed\nselect -id as id, amt * 100 as amt from raw.t"
    pull_request(".", FILES, {"models/a.sql": edit})
    shown = " ".join(run("review", "--base", "main", "--format", form).stdout.split())
    top = shown.partition("</header>")[0] if form == "html" else shown.partition("a.id")[0]
    assert "It affects churn (deployed ML model)" in top.replace("\\", "")


@pytest.mark.parametrize("form", ["commit", "folder"])
@pytest.mark.parametrize("kept", ["/models/", "/macros/"])
@pytest.mark.parametrize(
    "change",
    [
        RESCALE,
        {"macros/m.sql": "{% macro generate_schema_name(a, b) %}x{% endmacro %}"},
        {"models/z.sql": "select 2 z"},
    ],
)
def test_a_sparse_checkout_gives_the_same_report(form, kept, change):
    pull_request("repo", FILES, change)
    base = "main" if form == "commit" else write("old", FILES)
    full = report("review", "repo", "--base", base)
    git("repo", "sparse-checkout", "set", "--no-cone", kept)
    assert not Path("repo/downwind.toml").exists()
    assert report("review", "repo", "--base", base) == full


def test_a_sparse_checkout_with_no_project_is_refused():
    pull_request(".", {f"dbt/{path}": text for path, text in FILES.items()} | {"sql/q.sql": "select 1"}, {})
    git(".", "sparse-checkout", "set", "sql")
    assert "git sparse-checkout add dbt" in run("review", "--base", "main").stderr


def test_a_package_that_a_request_commits_is_not_the_bases():
    files = FILES | {"models/a.sql": "select id, {{ dbt_utils.safe_divide('amt', 'n') }} as amt from raw.t"}
    package = {"dbt_project.yml": "name: dbt_utils", "macros/m.sql": "{% macro safe_divide(a, b) %}0{% endmacro %}"}
    assert against("commit", files, {f"dbt_packages/dbt_utils/{path}": text for path, text in package.items()}) == 1


@pytest.mark.parametrize(("ignored", "code"), [("", 1), ("target", 0)])
def test_nor_are_the_types_in_a_catalog_that_it_commits(ignored, code):
    sql = "select %s as amt from {{ source('raw', 't') }}"
    files = {"models/a.sql": sql % "amt", "models/s.yml": "sources: [{name: raw, tables: [{name: t}]}]"}
    types = '{"sources": {"source.shop.raw.t": {"columns": {"amt": {"name": "amt", "type": "int"}}}}}'
    change = {"models/a.sql": sql % "amt::int", "target/catalog.json": types}
    assert against("commit", FILES | files | {".gitignore": ignored}, change) == code


@pytest.mark.parametrize("key", ["serving_tables", "output_tables", "training_tables"])
@pytest.mark.parametrize("table", ["a", "z"])
def test_a_new_link_lowers_nothing(key, table):
    train = 'import pandas as pd\nt = pd.read_sql("select * from a", c)\nmodel.fit(t[["amt"]], t.id)'
    settings = "[models.churn]\ndeployed = true\n"
    base = FILES | {"downwind.toml": settings, "churn.py": train}
    pull_request(".", base, RESCALE | {"downwind.toml": f'{settings}{key} = ["{table}"]'})
    assert run("review", "--base", "main").stdout.startswith("CRITICAL")


SOURCE = "sources: [{name: raw, tables: [{name: t, columns: [{name: amt, data_type: %s}]}]}]"


@pytest.mark.parametrize(("merged", "code"), [("null", 1), ("double", 1), ("int", 0)])
@pytest.mark.parametrize("casts", [("amt", "amt::int"), ("amt::int", "amt")])
def test_a_type_that_a_request_declares_makes_no_cast_idle(merged, code, casts):
    old, new = ({"models/a.sql": "select %s as amt from {{ source('raw', 't') }}" % cast} for cast in casts)  # noqa: UP031
    files = FILES | old | {"models/s.yml": SOURCE % merged}
    assert against("commit", files, new | {"models/s.yml": SOURCE % "int"}) == code


def test_nor_does_one_beside_a_models_key():
    yaml = "models: [{name: z, columns: [{name: amt, data_type: %s, data_tests: [unique]}]}]"
    sql = "select %s as amt from {{ ref('z') }}"
    files = {"models/z.sql": "select amt from raw.t", "models/z.yml": yaml % "null", "models/a.sql": sql % "amt"}
    assert against("commit", FILES | files, {"models/z.yml": yaml % "int", "models/a.sql": sql % "amt::int"}) == 1


def test_declaring_a_type_changes_nothing():
    files = {"models/a.sql": "select amt::int as amt from {{ source('raw', 't') }}", "models/s.yml": SOURCE % "double"}
    assert against("commit", FILES | files, {"models/s.yml": SOURCE % "int"}) == 0


NESTED = {path if path == "downwind.toml" else f"dbt/{path}": text for path, text in FILES.items()}
JOB = 'spark.sql("select id, %s as amt from raw.feed").write.saveAsTable("raw.t")'


@pytest.mark.parametrize("base", ["old/dbt", "repo/old", "repo/old/dbt"])
@pytest.mark.parametrize(("amount", "code"), [("amt * 100", 1), ("(amt)", 0)])
def test_around_a_base_folder_the_default_branch_is_the_base(base, amount, code):
    files = NESTED | {"load.py": JOB % "amt", ".gitignore": "old"}
    pull_request("repo", files, {"load.py": JOB % amount})
    write(base.removesuffix("/dbt"), files)
    assert run("review", "repo/dbt", "--base", base).exit_code == code


@pytest.mark.parametrize(("settings", "code"), [({}, 2), ({"downwind.toml": None}, 3)])
def test_with_no_default_branch_what_lies_around_it_does_not_pass(settings, code):
    pull_request("repo", NESTED, settings)
    git("repo", "branch", "-D", "main")
    write("copy", FILES | {"downwind.toml": ""}).joinpath("downwind.toml").unlink()
    assert run("review", "repo/dbt", "--base", "copy").exit_code == code


@pytest.mark.parametrize("command", [("doctor",), ("review", "--base-manifest", "m.json", "--manifest", "m.json")])
def test_committed_settings_are_refused_where_the_base_is_out_of_reach(command, monkeypatch):
    pull_request(".", FILES | {"m.json": "{}"}, {"downwind.toml": 'fail_on = "never"'})
    git(".", "branch", "-D", "main")
    for name, value in {"ACTIONS": "true", "REPOSITORY": "a/b", "REF": "refs/pull/1/merge", "BASE_REF": "main"}.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    result = run(*command)
    assert (result.exit_code, "no telling whether this change edits downwind.toml" in result.stderr) == (2, True)
    assert "no telling" not in run(*command, "--config", "downwind.toml").stderr
