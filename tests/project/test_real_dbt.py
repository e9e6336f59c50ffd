"""The same project, read from its files and compiled by dbt."""

import shutil
import subprocess

import duckdb
import pytest

from downwind.config.settings import ReviewSettings
from downwind.errors import InputError
from downwind.project import open_project, open_revisions
from tests.project.helpers import flat
from tests.support import needs
from tests.support.repos import dbt_files, write

CROSS_DATABASE = [
    "dateadd('month', 2, 'day')",
    """datediff('day', "date '2025-03-01'", 'month')""",
    "date_trunc('month', 'day')",
    "last_day('day', 'month')",
    "concat(['word', 'word'])",
    "hash('word')",
    "length('word')",
    """position("'-'", 'word')""",
    """replace('word', "'a'", "'b'")""",
    "right('word', 2)",
    """split_part('word', "'-'", 2)""",
    "safe_cast('n', dbt.type_string())",
    "cast('n', dbt.type_numeric())",
    "cast_bool_to_text('n > 1')",
    "string_literal('x')",
    "array_append(dbt.array_construct([1, 2]), 'n')",
    "date(2024, 2, 3)",
]
SETTINGS = """
vars: {kinds: [card, cash], tools: {rate: 3}}
models:
  shop:
    +tags: all
    marts: {+schema: marts, +materialized: table, +meta: {owner: finance}}
    hidden: {+enabled: "{{ var('shown', false) | as_bool }}"}
"""
PROPERTIES = """
sources:
  - name: raw
    schema: "{{ env_var('NO_SUCH_VARIABLE', 'landing') }}"
    config: {loaded_at_field: at, freshness: {warn_after: {count: 6, period: hour}}}
    tables: [{name: orders, identifier: orders_v9, columns: [{name: id, data_type: int}]}]
models:
  - name: staged
    description: "{{ doc('staged') }}"
    config: {alias: stg, tags: [daily]}
    columns: [{name: id, description: The key., data_tests: [unique]}]
  - name: users
    latest_version: 1
    versions: [{v: 1}, {v: 2, defined_in: users_next}]
exposures:
  - {name: churn, type: ml, owner: {name: ML}, depends_on: ["ref('totals')", "ref('users', v=2)"]}
"""
FILES = dbt_files(
    {
        "packages.yml": "packages: [{local: tools}]",
        "tools/dbt_project.yml": "name: tools\nvars: {rate: 2}",
        "tools/macros/m.sql": "{% macro scaled(x) %}{{ return(adapter.dispatch('scaled', 'tools')(x)) }}{% endmacro %}"
        "{% macro default__scaled(x) %}{{ x }} * 10{% endmacro %}",
        "tools/models/rated.sql": "select {{ var('rate') }} as rate",
        "macros/m.sql": "{% macro duckdb__scaled(x) %}{{ x }} * 100{% endmacro %}"
        "{% macro factorial(n) %}{{ return(1 if n < 2 else n * factorial(n - 1)) }}{% endmacro %}",
        "seeds/codes.csv": "code\na\n",
        "snapshots/history.yml": "snapshots:\n- name: history\n  relation: ref('staged')\n"
        "  config: {unique_key: id, strategy: check, check_cols: all, schema: past}",
        "models/properties.yml": PROPERTIES,
        "models/docs.md": "{% docs staged %}\nOne row an order.\n{% enddocs %}",
        "models/staged.sql": "select id, kind, {{ tools.scaled('amt') }} as amt from {{ source('raw', 'orders') }}",
        "models/fleeting.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('staged') }}",
        "models/users.sql": "select {{ factorial(4) }} as id, '{{ target.name }}' as at from {{ ref('codes') }}",
        "models/users_next.sql": "select '{{ this.identifier }}' as me from {{ ref('tools', 'rated') }}",
        "models/hidden/old.sql": "select 1",
        "models/marts/totals.sql": """with kept as (select * from {{ ref('fleeting') }})
select
    {%- for kind in var('kinds') %}
    sum(case when kind = '{{ kind }}' then amt end) as {{ kind }},
    {%- endfor %}
    count(*) as n
from kept, {{ ref('users') }}""",
        "models/growing.sql": "{{ config(materialized='incremental', unique_key='id') }}\n"
        "select * from {{ ref('fleeting') }} {% if is_incremental() %} where id > 0 {% endif %}",
        "models/portable.sql": "select "
        + ", ".join(f"{{{{ dbt.{call} }}}}" for call in CROSS_DATABASE)
        + " from (select date '2024-01-31' as day, 'ab-cd' as word, 2 as n)",
    },
    settings=SETTINGS,
)


def dbt(folder, *arguments):
    done = subprocess.run([needs.tool("dbt", "dbt"), *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("dbt"), FILES)
    shutil.copytree(folder / "tools", folder / "dbt_packages/tools")
    dbt(folder, "compile")
    return folder


@pytest.fixture(scope="module")
def both(folder):
    return [open_project(path, ReviewSettings()) for path in (folder, folder / "target/manifest.json")]


def test_the_same_tables_in_the_same_places(both):
    ours, dbts = both
    assert ours.names() == dbts.names()
    assert (ours.name, ours.platform, ours.exposures) == (dbts.name, dbts.platform, dbts.exposures)
    for name in set(dbts.names()) - {"rated"}:  # dbt gives a package's paths from its own folder
        assert ours.node(name) == dbts.node(name)


def test_the_same_sql_reads_and_keys(both):
    for name in set(both[1].names()) - {"portable"}:
        ours, dbts = (side.table(name) for side in both)
        assert [flat(q.sql) for q in ours.queries[:1]] == [flat(q.sql.replace('"', "")) for q in dbts.queries]
        assert ours.reads == dbts.reads
        assert name == "codes" or ours.unique_keys == dbts.unique_keys  # a manifest does not hold a seed's values
        assert set(both[0].readers(name)) >= set(both[1].readers(name))


def test_cross_database_macros_give_the_same_values(both):
    ours, dbts = (duckdb.sql(side.table("portable").queries[0].sql).fetchall() for side in both)
    assert ours == dbts


def test_lines_of_compiled_sql_lead_back_to_the_file(both):
    (query,) = both[1].table("totals").queries
    assert query.source_lines[query.sql.split("\n").index("    count(*) as n")] == 6


def test_manifests_built_for_other_schemas_differ_only_where_the_code_does(folder, tmp_path):
    base = folder / "target/manifest.json"
    text = base.read_text().replace("analytics", "ci_42").replace("id > 0", "id >= 0")
    write(tmp_path, {"manifest.json": text})
    found = open_revisions(".", "main", None, ReviewSettings(), base_manifest=base, manifest=tmp_path / "manifest.json")
    assert found.head.node("staged").relation == found.base.node("staged").relation
    assert found.base.table("growing").settings != found.head.table("growing").settings
    assert found.edited == {"growing"}


@pytest.mark.parametrize(
    ("text", "says"),
    [('{"nodes": {', "not valid JSON"), ("[" * 200_000, "not valid JSON"), ("{}", "not a dbt manifest")],
    ids=["cut off", "deep", "other"],
)
def test_a_file_that_is_no_manifest(tmp_path, text, says):
    with pytest.raises(InputError, match=says):
        open_project(write(tmp_path, {"manifest.json": text}) / "manifest.json", ReviewSettings())
