"""Clean is earned: each changed file is compared, known to be unrelated, or a gap."""

from pathlib import Path

import pytest

from tests.support.cli import report, run
from tests.support.repos import commit, dbt_files, git, pull_request, repository, write

A, B = "select id, amt from raw.t", "select id, amt from {{ ref('a') }}"
FILES = dbt_files({"models/a.sql": A, "models/b.sql": B})
DEV = {"profiles.yml": FILES["profiles.yml"].replace("prod", "dev")}
DROP = {"models/a.sql": "select id from raw.t"}


def reviewed(head, more=None, *arguments, files=FILES):
    pull_request(".", files | (more or {}), head)
    return report("review", "--base", "main", *arguments)


def subjects(got):
    return [gap["subject"] for gap in got["gaps"]]


@pytest.mark.parametrize(
    "path", ["policies/p.sql", "models/c.sql.tpl", "rules.yml", "defs/x.sqlx", "models/rows.csv", "macros/m.py"]
)
def test_a_file_that_no_reader_knows_is_a_gap_until_it_is_excluded(path):
    got = reviewed({path: "x: 1"})
    assert (subjects(got), got["files"]) == ([path], [{"path": path, "status": "gap"}])
    assert "`exclude` under [review]" in got["gaps"][0]["hint"]
    write(".", {"downwind.toml": f'[review]\nexclude = ["{path}"]'})
    assert report("review", "--base", "main")["status"] == "clean"


@pytest.mark.parametrize(
    "path",
    ["README.md", "analyses/a.sql", ".github/workflows/ci.yml", "docker-compose.yml", "app/main.py", "k8s/job.yml"],
)
def test_a_file_that_cannot_affect_data_is_clean(path):
    got = reviewed({path: "x: 1"})
    assert (got["status"], got["files"]) == ("clean", [{"path": path, "status": "unrelated"}])


def test_a_file_that_dbt_is_told_to_ignore_is_clean():
    got = reviewed({"models/old1.sql": "select (", "models/old2.sql": A}, {".dbtignore": "old[0-9].sql\n!old2.sql"})
    assert ([file["status"] for file in got["files"]], got["gaps"]) == (["unrelated", "compared"], [])


def test_the_verdict_says_what_was_covered():
    pull_request(".", FILES, {"models/a.sql": A.replace("select", "SELECT"), "README.md": "x"})
    assert "(2 changed files, 1 table compared; 0 ML models known)." in " ".join(
        run("review", "--base", "main").stdout.split()
    )


@pytest.mark.parametrize(
    ("path", "text", "key"),
    [
        ("models/p.yml", "models: [{name: a, masking: full}]", "models.a.masking"),
        ("models/p.yml", "policies: [{name: eu}]", "policies"),
        ("models/p.yml", "models: [{name: a, config: {row_filter: eu}}]", "the config row_filter"),
        ("models/a.sql", "{{ config(partition_expiration_days=3) }}" + A, "the config partition_expiration_days"),
        ("models/a.sql", "{{ config(materialized='ours') }}" + A, "the config materialized"),
        ("dbt_project.yml", FILES["dbt_project.yml"] + "quoting: {identifier: true}", "quoting"),
        ("dbt_project.yml", FILES["dbt_project.yml"] + "models: {+sampled: 10}", "the config sampled"),
    ],
)
def test_an_edit_of_an_unknown_key_is_a_gap(path, text, key):
    (gap,) = reviewed({path: text})["gaps"]
    assert (gap["subject"], gap["reason"]) == (path, f"It edits {key}, whose effect downwind does not know.")


@pytest.mark.parametrize(("config", "status"), [("tags: [t]", "clean"), ("alias: z", "findings")])
def test_a_key_that_holds_anchors_counts_where_they_are_used(config, status):
    properties = "x-common:\n  - &usual {%s}\nmodels: [{name: b, config: *usual}]"
    got = reviewed({"models/p.yml": properties % config}, {"models/p.yml": properties % "tags: []"})
    assert (got["status"], got["gaps"]) == (status, [])


def test_known_keys_that_change_no_rows_are_clean():
    properties = "models: [{name: a, description: x, config: {tags: [t], cluster_by: id, materialized: table}}]"
    assert reviewed({"models/p.yml": properties})["status"] == "clean"


@pytest.mark.parametrize(("arguments", "status", "noted"), [((), "compared", False), (("dbt",), "excluded", True)])
def test_sql_outside_the_project_is_left_out_only_if_the_project_was_named(arguments, status, noted):
    got = reviewed({"db/v.sql": "select 1"}, None, *arguments, files={f"dbt/{p}": t for p, t in FILES.items()})
    assert (got["files"][0]["status"], any("db/v.sql" in note for note in got["notes"])) == (status, noted)


def test_a_dbt_project_is_found_however_deep_it_lies():
    got = reviewed({f"a/b/c/d/{p}": t for p, t in DROP.items()}, files={f"a/b/c/d/{p}": t for p, t in FILES.items()})
    assert (got["gaps"], [change["kind"] for change in got["changes"]]) == ([], ["dropped"])


def test_beside_sql_scripts_code_that_writes_tables_is_a_gap():
    head = {"load.py": "frame.to_sql(name, engine)", "util.py": "x = 1"}
    assert subjects(reviewed(head, files={"m.sql": "create table m as select a from t"})) == ["load.py"]


JOB = {"job.py": "from units import km\nframe.withColumn('km', km).writeTo(name).append()", "units.py": "km = 1"}


@pytest.mark.parametrize("beside", [FILES, {}], ids=["dbt", "no SQL"])
@pytest.mark.parametrize(
    ("head", "gaps"),
    [
        ({"units.py": "km = 2"}, ["units.py"]),
        ({"job.py": None}, ["job.py"]),
        ({"job.py": "import units", "units.py": "km = 2"}, ["job.py"]),
        ({"units.py": "km = 1  # of a trip", "app.py": "import units"}, []),
    ],
)
def test_an_edit_of_a_job_that_hides_its_table_is_a_gap(beside, head, gaps):
    got = reviewed(head, JOB, files=beside)
    assert (subjects(got), got["status"] == "clean") == (gaps, not gaps)


def test_an_edit_of_a_job_rebuilds_no_dbt_model():
    assert not reviewed({"units.py": "km = 2"}, JOB)["rebuild"]["select"]


def test_ml_code_does_not_excuse_a_write():
    train = "from sklearn.svm import SVC\nt = spark.table('a').toPandas()\nSVC().fit(t[['id']], t['amt'])\n"
    base, head = ({"train.py": f"{train}(t * {factor}).to_sql('scaled', engine)"} for factor in (1, 2))
    assert {change["model"] for change in reviewed(head, base)["changes"]} == {"scaled"}


NESTED = {f"dbt/{path}": text for path, text in FILES.items()}


@pytest.mark.parametrize(("job", "status"), [("job.py", "excluded"), ("sql/job.py", "gap")])
def test_a_module_outside_a_named_folder_of_scripts_counts_if_its_job_is_inside(job, status):
    files = {"sql/m.sql": "select 1 as a", job: JOB["job.py"], "units.py": "km = 1"}
    assert reviewed({"units.py": "km = 2"}, None, "sql", files=files)["files"][0]["status"] == status


def test_naming_a_dbt_project_leaves_no_job_out():
    assert subjects(reviewed({"units.py": "km = 2"}, JOB, "dbt", files=NESTED)) == ["units.py"]


@pytest.mark.parametrize(("more", "gaps"), [(DROP, [".downwind/catalog.db"]), ({}, [])])
def test_a_request_cannot_remove_the_catalog_that_judges_it(more, gaps):
    assert subjects(reviewed({".downwind/catalog.db": None} | more, {".downwind/catalog.db": "x"})) == gaps


def test_data_that_is_the_same_in_two_folders_has_not_changed():
    for side in ("base", "head"):
        write(side, {"job.py": "read('rates.parquet').to_sql('t')", "rates.parquet": b"\xff\x00"})
    assert report("review", "head", "--base", "base")["files"] == []


def test_two_folders_are_compared_beyond_their_dbt_projects():
    write("base", NESTED | JOB)
    write("head", NESTED | JOB | {"units.py": "km = 2", "dbt/models/a.sql": DROP["models/a.sql"]})
    got = report("review", "head", "--base", "base")
    assert (subjects(got), got["broken_models"]) == (["units.py"], ["b"])


@pytest.mark.parametrize(
    ("old", "new", "gaps"),
    [("* 2", "* 3", ["n.sql"]), ("Words", "Other words", []), ("1 as a", "1 AS a", []), ("km = 1", "km = 2", ["u.py"])],
)
def test_the_other_cells_of_a_sql_notebook_are_a_job(old, new, gaps):
    cells = ["-- MAGIC %md Words", "-- MAGIC %run ./u", "create table t as select 1 as a;"]
    cells += ["-- MAGIC %python\n-- MAGIC (x * 2).to_sql(name, engine)"]
    files = {
        "n.sql": "-- Databricks notebook source\n" + "\n\n-- COMMAND ----------\n\n".join(cells),
        "u.py": "# Databricks notebook source\nkm = 1",
    }
    assert subjects(reviewed({path: text.replace(old, new) for path, text in files.items()}, files=files)) == gaps


def test_a_named_folder_with_no_sql_and_no_code_is_a_mistake():
    pull_request(".", {"m.sql": A, "docs/a.md": "a"}, {"m.sql": "select 1"})
    assert "no dbt_project.yml, SQL files or code" in " ".join(run("review", "docs", "--base", "main").stderr.split())


@pytest.mark.parametrize("head", [{"b.sql": B + " where amt > 0"}, {"a.sql": DROP["models/a.sql"]}])
def test_a_ref_in_a_script_is_never_clean(head):
    assert subjects(reviewed(head, files={"a.sql": A, "b.sql": B})) == ["b.sql"]


@pytest.mark.parametrize(
    "branch",
    [
        "{% if env_var('CENTS', false) %}@{% endif %}",
        "{% if 'prod' in env_var('ENV', 'dev') %}@{% endif %}",
        "{% if env_var('ENV', 'dev').startswith('prod') %}@{% endif %}",
        "{% if env_var('N', '1') | int > 3 %}@{% endif %}",
        "{% set e = env_var('ENV', 'dev') | length %}{% if e == 1 %}+ 1{% elif e == 2 %}@{% endif %}",
        "{% if env_var('A', '') %}{% if env_var('B', '') %}@{% endif %}{% endif %}",
        "{{ '@' if target.database == 'live' else '' }}",
        "{% if is_live() %}@{% endif %}",
        "{{ when(env_var('ENV', 'dev'), '@') }}",
        "{% set t = target.name %}{% if t == 'live' %}@{% endif %}",
        "{% if var('cents', false) %}@{% endif %}",
    ],
)
def test_an_edit_in_a_branch_that_defaults_skip_is_found(branch):
    macros = """{% macro is_live() %}{{ return(target.schema.endswith('live')) }}{% endmacro %}
    {% macro when(env, sql) %}{% if env[:4] == 'prod' %}{{ sql }}{% endif %}{% endmacro %}"""
    before, after = (f"select id, amt {branch.replace('@', factor)} as amt from raw.t" for factor in ("* 2", "* 9"))
    got = reviewed({"models/a.sql": after}, DEV | {"models/a.sql": before, "macros/m.sql": macros})
    assert (got["affected_columns"], got["gaps"]) == (["a.amt", "b.amt"], [])


def test_an_edit_of_the_condition_alone_is_found():
    sql = "select id, amt {% if env_var('ENV', 'dev') == 'prod' %}* 2{% endif %} as amt from raw.t"
    assert reviewed({"models/a.sql": sql.replace("prod", "live")}, {"models/a.sql": sql})["findings"]


@pytest.mark.parametrize(
    ("enabled", "settings", "broken"),
    [
        ("var('on', false)", "", ["b"]),
        ("target.type == 'snowflake'", "", ["b"]),
        ("false", "", []),
        ("var('on', true)", "[review]\nvars = {on = false}", []),
    ],
)
def test_a_model_that_only_defaults_switch_off_is_compared(enabled, settings, broken):
    config = f"{{{{ config(enabled={enabled}) }}}}\n"
    base = {"models/a.sql": config + A, "models/b.sql": config + B, "downwind.toml": settings}
    assert reviewed({"models/a.sql": config + DROP["models/a.sql"]}, base)["broken_models"] == broken


def test_switching_a_model_off_is_still_deleting_it():
    on = "{{ config(enabled=var('on', true)) }}" + A
    assert reviewed({"models/a.sql": on.replace("true", "false")}, {"models/a.sql": on})["broken_models"] == ["b"]


def test_an_edit_of_the_definition_for_another_warehouse_is_a_gap():
    other = "{{ config(enabled=target.type == 'snowflake') }}" + A
    assert subjects(reviewed({"models/s/a.sql": other + " where id > 1"}, {"models/s/a.sql": other})) == [
        "models/s/a.sql"
    ]


@pytest.mark.parametrize(
    ("sql", "hint"), [("select id from {{ ref('ordres') }}", "orders"), ("select {{ in_pense('1') }} as p", "in_pence")]
)
def test_a_new_name_that_resolves_to_nothing_is_a_gap(sql, hint):
    base = {
        "packages.yml": "packages: [{package: elementary-data/elementary, version: 0.16.0}]",
        "macros/m.sql": "{% macro in_pence(x) %}{{ x }} * 100{% endmacro %}",
        "models/orders.sql": A,
    }
    (gap,) = reviewed({"models/c.sql": sql}, base)["gaps"]
    assert (gap["subject"], gap["hint"]) == ("c", f"Did you mean {hint}?")


def test_a_macro_of_a_declared_package_is_no_mistake():
    base = {"packages.yml": "packages: [{package: calogica/dbt_date, version: 1.0.0}]"}
    assert (
        reviewed({"models/c.sql": "select {{ dbt_date.today() }} as d, {{ dateadd('day', 1, 'd') }} as e"}, base)[
            "gaps"
        ]
        == []
    )


def test_yaml_that_was_already_broken_may_hide_an_exposure():
    assert subjects(reviewed(DROP, {"models/e.yml": "exposures:\n- name: x\n\ttype: ml"})) == ["models/e.yml"]


def test_a_submodule_may_hide_a_reader(tmp_path, monkeypatch):
    shared = repository(tmp_path / "shared", {"c.sql": B})
    monkeypatch.chdir(repository(tmp_path / "main", FILES))
    git(".", "-c", "protocol.file.allow=always", "submodule", "add", shared, "models/shared")
    commit(".", {})
    write(".", DROP)
    assert subjects(report("review", "--base", "main")) == ["models/shared"]


def test_model_paths_may_be_a_template():
    project = FILES["dbt_project.yml"] + """model-paths: ["{{ env_var('MODELS', 'models') }}"]"""
    assert reviewed(DROP, {"dbt_project.yml": project})["broken_models"] == ["b"]


def test_a_reader_whose_template_fails_before_its_ref_is_a_gap():
    assert subjects(reviewed(DROP, {"models/b.sql": "{{ 1 / 0 }}" + B})) == ["b"]


def test_a_reader_in_another_encoding_is_a_gap_and_not_garbage():
    (gap,) = reviewed(DROP, {"models/b.sql": f"-- 売上\n{B}".encode("shift_jis")})["gaps"]
    assert (gap["reason"], gap["hint"]) == ("models/b.sql is not UTF-8 at line 1.", "Save it as UTF-8.")


@pytest.mark.parametrize("tail", [" join u" * 50_000, " from" * 50_000, " where a::" + "array<" * 50_000], ids=len)
def test_a_long_chain_is_a_gap_and_kills_nothing(tail):
    assert "nested more than" in reviewed({"models/a.sql": A + tail})["gaps"][0]["reason"]


@pytest.mark.parametrize("ignored", [".env\n", ""])
@pytest.mark.parametrize("base", ["main", "../base"])
def test_a_link_never_shows_a_file_that_is_not_committed(tmp_path, monkeypatch, ignored, base):
    files = FILES | {".gitignore": ignored, "seeds/s.csv": "id\n1\n"}
    write(tmp_path / "base", files)
    monkeypatch.chdir(pull_request(tmp_path / "head", files, {"seeds/s.csv": None}))
    Path("seeds/s.csv").symlink_to("../.env")
    commit(".", {})
    write(".", {".env": "KEY=hunter2\n"})
    output = run("review", "--base", base, "--format", "json").stdout
    assert ("hunter2" in output, "not committed" in output) == (False, True)


CALLS = "select id, {{ m() }} as amt from raw.t"
HOOK = FILES["dbt_project.yml"] + "on-run-end: ['{{ m() }}']"


def macro(body, name="m"):
    return f"{{% macro {name}() %}}{body}{{% endmacro %}}"


@pytest.mark.parametrize(
    "files",
    [
        {"models/a.sql": CALLS, "macros/m.sql": macro("amt {% if var('p', false) %}* @{% endif %}")},
        {
            "models/a.sql": "select id, amt {% if var('p', false) %}* {{ var('rate') }}{% endif %} as amt from raw.t",
            "dbt_project.yml": FILES["dbt_project.yml"] + "vars: {rate: @}",
        },
        {"models/a.sql": "select id, amt * {{ {'dev': 1, 'prod': @}[env_var('E', 'dev')] }} as amt from raw.t"},
        {"models/s.yml": """sources: [{name: r, schema: "{{ 's@' if env_var('E', 'd') == 'p' else 's' }}"}]"""},
        {"dbt_project.yml": HOOK, "macros/m.sql": macro("delete from b where amt > @")},
        {"models/a.sql": CALLS, "macros/m.sql": macro("{% do run_query('delete from b where amt > @') %}amt")},
        {"macros/m.sql": macro("select * from t limit @", "duckdb__create_view_as")},
        {"macros/m.sql": "{% materialization view, default %}limit @{% endmaterialization %}"},
        {"profiles.yml": FILES["profiles.yml"].replace("analytics", "analytics@")},
    ],
)
def test_an_edit_that_no_default_rendering_shows_is_not_clean(files):
    base, head = ({path: text.replace("@", digit) for path, text in files.items()} for digit in "23")
    assert reviewed(head, base)["status"] != "clean"


def test_unknown_keys_of_a_new_table_are_no_gap():
    new = "sources: [{name: r, tables: [{name: t, external: {file_format: csv}}]}]\nmodels: [{name: c, team: x}]"
    assert reviewed({"models/n.yml": new, "models/c.sql": A})["status"] == "clean"
