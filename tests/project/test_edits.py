import pytest

from downwind.project.readers.dbt.configuration.entries import entries_of
from downwind.project.readers.dbt.jinja.mentions import ANY_TABLE, mentions
from downwind.project.templates import sandbox
from downwind.repository import yamls
from tests.project.helpers import SOURCES, compared, project
from tests.support.repos import dbt_files

SETTINGS = "vars: {vat: 1.2, other: 1}\nmodels: {shop: {marts: {+materialized: view}}}\n"
PROPERTIES = (
    "models:\n  - name: plain\n    description: \"{{ doc('intro') }}\"\n  - name: taxed\n    description: Old.\n"
)
FILES = dbt_files(
    {
        "macros/money.sql": "{% macro gross(x) %}{{ rounded(x ~ ' * ' ~ var('vat')) }}{% endmacro %}\n"
        "{% macro rounded(x) %}{{ adapter.dispatch('rounded')(x) }}{% endmacro %}\n"
        "{% macro default__rounded(x) %}round({{ x }}){% endmacro %}\n"
        "{% macro unused() %}1{% endmacro %}",
        "models/plain.sql": "select gross, vat from {{ source('raw', 'orders') }}",
        "models/taxed.sql": "select {{ gross('net') }} as gross from {{ ref('plain') }}",
        "models/marts/report.sql": "select gross from {{ ref('taxed') }}",
        "models/sources.yml": SOURCES,
        "models/properties.yml": PROPERTIES,
        "models/docs.md": "{% docs intro %}Hello{% enddocs %}",
        "seeds/rates.csv": "code,rate\na,1\nb,2\n",
    },
    settings=SETTINGS,
)
ALL = {"plain", "taxed", "report", "rates"}
UTILS = "packages:\n  - package: dbt-labs/dbt_utils\n    version: 1.1.0\n"


def replaced(path, old, new):
    assert old in FILES[path]
    return {path: FILES[path].replace(old, new)}


@pytest.mark.parametrize(
    ("changes", "edited"),
    [
        ({"README.md": "Hello"}, set()),
        (replaced("dbt_project.yml", "1.2", "1.25"), {"taxed"}),
        (replaced("dbt_project.yml", "other: 1", "other: 2"), set()),
        (replaced("dbt_project.yml", "view", "table"), {"report"}),
        (replaced("macros/money.sql", "round({{", "floor({{"), {"taxed"}),
        (replaced("macros/money.sql", "%}1{%", "%}2{%"), set()),
        ({"macros/duck.sql": "{% macro duckdb__rounded(x) %}ceil({{ x }}){% endmacro %}"}, {"taxed"}),
        ({"macros/snow.sql": "{% macro snowflake__rounded(x) %}ceil({{ x }}){% endmacro %}"}, set()),
        ({"macros/names.sql": "{% macro generate_schema_name(name, node) %}x{% endmacro %}"}, ALL),
        ({"macros/names.sql": "{% macro generate_alias_name(name, node) %}{{ node.name }}{% endmacro %}"}, set()),
        (replaced("models/properties.yml", "Old", "New"), {"taxed"}),
        (replaced("models/properties.yml", "Old.", "'Old.'  # the same"), set()),
        (replaced("models/properties.yml", "description: Old.", "config: {enabled: false}"), {"taxed", "report"}),
        (replaced("models/properties.yml", "description: Old.", "config: {alias: t}"), {"taxed", "report"}),
        (replaced("models/docs.md", "Hello", "Goodbye"), {"plain"}),
        (replaced("models/sources.yml", "name: orders", "{name: orders, identifier: o}"), {"raw.orders", "plain"}),
        ({"models/taxed.sql": None}, {"taxed", "report"}),
        (replaced("seeds/rates.csv", "b,2", "b,3"), {"rates"}),
        (replaced("seeds/rates.csv", "a,1\nb,2", "b,2\na,1"), set()),
    ],
)
def test_exactly_the_tables_that_may_differ_are_edited(changes, edited):
    found = compared(FILES, changes)
    assert (found.edited, found.gaps) == (edited, ())
    for name in {*found.base.names(), *found.head.names()} - edited - {"rates"}:
        assert (found.base.table(name), found.base.node(name)) == (found.head.table(name), found.head.node(name))


def test_a_variable_whose_name_is_computed():
    files = FILES | {"models/odd.sql": "select {{ var('oth' ~ 'er') }}"}
    assert compared(files, replaced("dbt_project.yml", "other: 1", "other: 2")).edited == {"odd"}


def test_a_new_latest_version_edits_the_readers_that_are_not_pinned():
    versions = "models:\n- name: users\n  latest_version: 1\n  versions: [{v: 1}, {v: 2}]"
    files = {
        "models/users_v1.sql": "select 1 as plan",
        "models/users_v2.sql": "select 1 as tier",
        "models/users.yml": versions,
        "models/loose.sql": "select plan from {{ ref('users') }}",
        "models/pinned.sql": "select plan from {{ ref('users', v=1) }}",
    }
    found = compared(dbt_files(files), {"models/users.yml": versions.replace("version: 1", "version: 2")})
    assert "loose" in found.edited
    assert (found.head.table("loose").reads, found.head.table("pinned").reads) == ({"users_v2"}, {"users_v1"})


def test_a_source_is_the_same_table_under_another_name_or_with_none():
    renamed = replaced("models/sources.yml", "name: raw", "name: landing\n    schema: raw")
    found = compared(FILES, renamed | replaced("models/plain.sql", "'raw'", "'landing'"))
    assert all(found.base.table(name) == found.head.table(name) for name in found.edited)
    found = compared(FILES, {"models/sources.yml": None, "models/plain.sql": "select 1 from raw.orders"})
    assert found.head.resolve(("raw", "orders")) == "raw.orders"
    assert found.head.table("raw.orders") == found.base.table("raw.orders")


def test_a_deleted_macro_that_is_still_called_is_missing():
    assert compared(FILES, {"macros/money.sql": None}).head.table("taxed").lacks == {"the macro gross"}


@pytest.mark.parametrize(
    "code",
    [
        "select * from {{ ref('pla' ~ 'in') }}",
        "{% for name in ['plain'] %} select * from {{ ref(name) }} {% endfor %}",
        "{{ config(meta={'a': {'b': 1}}, x=ref('taxed')) }} select * from {{ var('input') }}",
        "select * from {{ wrapped() }}",
        "select * from ANALYTICS.PLAIN",
        "select * from {{ target.schema }}.plain",
    ],
)
def test_every_way_to_read_a_table_is_found(code):
    files = {"models/plain.sql": "select 1", "models/other.sql": "select 2", "models/reader.sql": code}
    files["macros/w.sql"] = "{% macro wrapped() %}{{ ref('plain') }}{% endmacro %}"
    shop = project(files, settings="vars: {input: \"{{ ref('plain') }}\"}")
    assert (shop.readers("plain"), shop.readers("other")) == (["reader"], [])


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (PROPERTIES + "    columns: [\n", "not valid YAML at line"),
        (f"```yaml\n{PROPERTIES}```", "not valid YAML at line 1"),
        ("just words", "does not hold keys"),
        ("models: " + "[" * 200_000, "nest"),
        (
            "a0: &a0 [" + "x" * 9999 + "]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "aliases",
        ),
    ],
    ids=["cut off", "fenced", "not a mapping", "deep", "aliases"],
)
def test_changed_yaml_that_cannot_be_read_is_a_gap(text, says):
    (gap,) = compared(FILES, {"models/properties.yml": text}).gaps
    assert gap.subject == "models/properties.yml"
    assert says in gap.reason


@pytest.mark.parametrize(("code", "gaps"), [("select {{ dbt_utils.f() }}", ["dbt_utils"]), ("select 1", [])])
def test_a_new_version_of_a_package_is_a_gap_if_it_is_used(code, gaps):
    found = compared(
        FILES | {"packages.yml": UTILS, "models/m.sql": code}, {"packages.yml": UTILS.replace("1.1", "1.2")}
    )
    assert [gap.subject for gap in found.gaps] == gaps


@pytest.mark.parametrize(
    "text",
    [
        "---\nversion: 2\n\nmodels:  # all\n  # first\n  - name: a\n    about: |\n      - name: no\n\n  - name: 'b'\n",
        "models:\n- columns:\n  - name: x\n  name: a\n-   name: b\nsources:\n",
        "base: &base {description: d}\nmodels:\n  - name: a\n    <<: *base\n  - name: b\n",
        '{"models": [{"name": "a"}, {"name": "b"}]}',
    ],
)
def test_cutting_a_file_into_entries_gives_what_parsing_it_gives(text):
    assert [entry.value for entry in entries_of(text, "p.yml")] == yamls.load(text, "p.yml")["models"]


def test_the_work_is_that_of_the_change_and_not_of_the_project():
    files = {
        f"models/m{n}.sql": f"{{{{ config(tags='t') }}}} select {n} from {{{{ ref('m{n // 2}') }}}}" for n in range(300)
    }
    files["models/all.yml"] = "models:\n" + "".join(f"  - name: m{n}\n    description: d{n}\n" for n in range(300))
    compiled, parsed = sandbox._prepared.cache_info().misses, yamls._load.cache_info().misses
    found = compared(dbt_files(files), {"models/m100.sql": "select 0"})
    assert (found.edited, found.head.readers("m100")) == ({"m100"}, ["m200", "m201"])
    assert sandbox._prepared.cache_info().misses - compiled < 15
    assert yamls._load.cache_info().misses - parsed < 15


@pytest.mark.parametrize(
    ("code", "subjects"),
    [
        ("{% materialization top, default %} {{ sql }} limit 1 {% endmaterialization %}", ["materialization top"]),
        (
            "{% macro prepare() %} create or replace function f(x) as x + 1 {% endmacro %}",
            ["a function that on-run-start creates"],
        ),
        ("{% macro prepare() %} grant usage on schema s1 to bi {% endmacro %}", []),
    ],
)
def test_an_edit_of_code_that_shapes_tables_from_outside_is_a_gap(code, subjects):
    files = dbt_files({"macros/m.sql": code, "models/m.sql": "select 1"}, settings="on-run-start: '{{ prepare() }}'")
    assert [gap.subject for gap in compared(files, {"macros/m.sql": code.replace("1", "2")}).gaps] == subjects
    assert compared(files, {"macros/m.sql": code.replace(" ", "  ")}).gaps == ()


def test_a_source_that_a_description_quotes_is_no_computed_one():
    assert ANY_TABLE not in mentions("""{{ config(description="dbt: source(''raw'', ''orders'')") }}""")
