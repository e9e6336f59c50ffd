"""A property, against real dbt: an edit that changes what dbt would run is never reviewed as no change."""

import json
import random
import re
import subprocess

import downwind
from tests.support import needs
from tests.support.repos import dbt_files, write

FILES = dbt_files(
    {
        "packages.yml": "packages: [{local: tools}]",
        "tools/dbt_project.yml": "name: tools\nvars: {rate: 11}",
        "tools/macros/m.sql": "{% macro scaled(x) %}{{ x }} * 12{% endmacro %}",
        "tools/models/rated.sql": "select {{ var('rate') }} as rate",
        "macros/m.sql": "{% macro fee(x) %}{{ tools.scaled(x) }} + {{ var('fee') }} + 13{% endmacro %}",
        "seeds/codes.csv": "code,weight\na,14\n",
        "snapshots/history.yml": "snapshots:\n- name: history\n  relation: ref('staged')\n"
        "  config: {unique_key: id, strategy: timestamp, updated_at: at15}",
        "models/sources.yml": "sources: [{name: raw, schema: landing16, tables: [{name: t, identifier: t17}]}]",
        "models/properties.yml": "models:\n- name: staged\n  description: The 18 orders.\n"
        "  config: {meta: {cut: 19}, post_hook: 'delete from {{ this }} where id = 20', retention: 21}",
        "models/staged.sql": "-- Rule 22.\nselect id, at15, {{ fee('amt') }} as amt from {{ source('raw', 't') }}\n"
        "where amt > {{ config.get('meta', {}).get('cut', 0) }} and id > {{ env_var('LOW', '23') }}",
        "models/daily.sql": "{{ config(materialized='incremental', unique_key='k24', alias='daily25') }}\n"
        "select id{% for n in range(26) %}, amt + {{ n }} as a{{ n }}{% endfor %} from {{ ref('staged') }}",
        "models/last.sql": "select id, 27 as n from {{ ref('daily') }} join {{ ref('codes') }} on weight = 28",
        "analyses/look.sql": "select 29",
        "models/e.yml": "exposures: [{name: e, type: dashboard, owner: {name: o}, depends_on: [\"ref('daily')\"]}]",
    },
    settings="vars: {fee: 30}\nmodels: {shop: {+sql_header: 'set timezone = 31', +schema: s32}}",
)
COMPILE = """
import sys
from dbt.cli.main import dbtRunner
for folder in sys.argv[1:]:
    where = ["--project-dir", folder, "--profiles-dir", folder]
    done = dbtRunner().invoke(["compile", "--quiet", "--no-populate-cache", *where])
    assert done.success, done.exception
"""


def edits(chance, how_many):
    """Each changes one number, wherever it stands."""
    places = [(path, found) for path, text in FILES.items() for found in re.finditer(r"\d\d", text)]
    for path, found in chance.sample(places, how_many):
        yield {path: FILES[path][: found.start()] + str(chance.randrange(40, 99)) + FILES[path][found.end() :]}


def what_dbt_runs(folder):
    nodes = json.loads((folder / "target/manifest.json").read_text())["nodes"]
    return {
        name: (
            re.sub(r"--.*|\s+", "", node.get("compiled_code") or node["checksum"]["checksum"]),
            {key: value for key, value in node["config"].items() if key != "meta"},
        )
        for name, node in nodes.items()
        if node["resource_type"] != "analysis"
    }


def test_an_edit_that_dbt_would_act_on_is_never_no_change(tmp_path):
    def project(name, edit):
        files = FILES | edit
        installed = {f"dbt_packages/{path}": text for path, text in files.items() if path.startswith("tools/")}
        return write(tmp_path / name, files | installed)

    tried = list(edits(random.Random(13), 14))
    base, heads = project("base", {}), [project(f"head{number}", edit) for number, edit in enumerate(tried)]
    subprocess.run([needs.tool("dbt", "python"), "-c", COMPILE, base, *heads], check=True, capture_output=True)
    acted_on = [
        (edit, head) for edit, head in zip(tried, heads, strict=True) if what_dbt_runs(head) != what_dbt_runs(base)
    ]
    reports = [(edit, downwind.review(head, base=base)) for edit, head in acted_on]
    assert len(acted_on) >= 8
    assert [edit for edit, got in reports if not (got.changes or got.findings or got.gaps)] == []
