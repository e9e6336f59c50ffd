"""Models are rendered by real SQLMesh and by our reader, and both queries are run on DuckDB."""

import json
import os
import subprocess

import duckdb
import pytest

from downwind.project.readers.sqlmesh.project import MeshProject
from downwind.repository.folders import Folder
from tests.support.needs import tool
from tests.support.repos import write

CONFIG = """
gateways: {local: {connection: {type: duckdb}}}
model_defaults: {dialect: duckdb}
model_naming: {infer_names: true}
variables: {per_km: 1000, source: raw, zones: [a, b]}
"""
FROM = " from raw.trips"
QUERIES = {
    "variables": "select meters / @per_km as km, @VAR('per_km', 1) as unit from @{source}.trips",
    "definitions": f"@DEF(size, 1 + 1);\n@DEF(scaled, x -> x * @size);\nselect @scaled(meters + 1) as n{FROM}",
    "each_name": f"select @EACH([meters, fare], x -> coalesce(x, 0) as n_@{{x}}){FROM}",
    "each_value": f"select @EACH(@zones, z -> count(case when zone = z then 1 end) as in_@{{z}}){FROM}",
    "choice": f"select id, @IF(@source = 'raw', meters, 0) as n, @IF(@per_km = 1, 0 as never){FROM}",
    "logic": f"select id{FROM} where @AND(id > 0 or fare > 9, NULL, @OR(zone = 'a', fare is null))",
    "safely": f"select @SAFE_ADD(meters, fare) a, @SAFE_SUB(meters, fare) b, @SAFE_DIV(meters + 1, id - 1) c{FROM}",
    "no_brackets": f"select 8 / @SAFE_DIV(id, 2) as n{FROM} where id = 1 and @OR(fare > 99, zone = 'b')",
    "clauses": f"select id{FROM} @WHERE(true) id > 1 @ORDER_BY(true) id @LIMIT(true) 1",
    "jinja": f"JINJA_QUERY_BEGIN;\nselect {{{{ km('meters') }}}} / {{{{ var('per_km') }}}} as n{FROM};\nJINJA_END;",
    "python_list": f"select @EACH(@kept(), c -> coalesce(@c, 0) as @c){FROM}",
    "audited": f"select id{FROM};\nAUDIT (name has_id);\nselect * from @this_model where id is null",
}
FILES = {
    "config.yaml": CONFIG,
    "macros/units.sql": "{% macro km(column) %}{{ column }} * 2{% endmacro %}",
    "macros/lists.py": "from sqlmesh import macro\n@macro()\ndef kept(_):\n    return ['id', 'fare']\n",
    "models/blueprint.sql": "MODEL (name @area.trips, blueprints ((area := east, n := 1), (area := west, n := 2)));\n"
    f"select id + @n as id{FROM}",
    "models/shop/inferred.sql": f"MODEL (kind VIEW);\nselect id{FROM}",
    "models/off.sql": f"MODEL (name m.off, enabled false);\nselect id{FROM}",
    **{f"models/{name}.sql": f"MODEL (name m.{name}, kind FULL);\n{query}" for name, query in QUERIES.items()},
}
RENDER = """
import json, sys, sqlmesh
models = sqlmesh.Context(paths=".").models.values()
json.dump({each.name: each.render_query().sql("duckdb") for each in models}, open(sys.argv[1], "w"))
"""


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("mesh"), FILES)
    quiet = {"SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true", "MAX_FORK_WORKERS": "1", "HOME": str(folder)}
    ours = MeshProject("mesh", Folder(folder, ""), "config.yaml")
    subprocess.run(
        [tool("sqlmesh", "python"), "-c", RENDER, "out.json"], cwd=folder, env=os.environ | quiet, check=True
    )
    return ours, json.loads((folder / "out.json").read_text())


def result(sql):
    with duckdb.connect() as connection:
        rows = "(1, 'a', 500, 2), (2, 'b', null, null), (3, 'b', 900, 12)"
        connection.execute(
            f"create schema raw; create table raw.trips as from (values {rows}) t(id, zone, meters, fare)"
        )
        cursor = connection.execute(sql)
        return [column[0] for column in cursor.description], cursor.fetchall()


def test_the_models_have_the_same_names(rendered):
    ours, theirs = rendered
    assert sorted(ours.names()) == sorted(theirs)


@pytest.mark.parametrize("name", [*(f"m.{name}" for name in QUERIES), "east.trips", "west.trips"])
def test_a_model_gives_the_same_rows(rendered, name):
    ours, theirs = rendered
    assert result(ours.table(name).queries[0].sql) == result(theirs[name])
