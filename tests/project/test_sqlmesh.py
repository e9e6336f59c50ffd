"""SQLMesh projects."""

import re

import pytest

from tests.project.test_graph import TRAIN, models, reviewed

CONFIG = "model_defaults:\n  dialect: duckdb\nvariables:\n  per_km: 1000\n  source: raw\n"
HEAD = "MODEL (\n  name staging.trips, -- the rides\n  kind FULL,\n  cron '@daily'\n);\n"
QUERY = "select id, meters / 1000 as km, stops, minutes from raw.trips"
MACRO = (
    'from sqlmesh import macro\n\n@macro()\ndef to_km(evaluator, column):\n    """In km."""\n    return column / 1000\n'
)
JINJA = "JINJA_QUERY_BEGIN;\nselect id, {{ km('meters') }} as km, stops, minutes from raw.trips;\nJINJA_END;"
PYTHON = """from sqlmesh import model

@model("ml.features", columns={"km": "double", "minutes": "int"}, description="Rides")
def execute(context, **kwargs):
    return context.fetchdf(f"select * from {context.resolve_table('staging.trips')}").dropna()
"""
FILES = {
    "config.yaml": CONFIG,
    "models/a.sql": HEAD + QUERY,
    "models/b.sql": "MODEL (name ml.features, kind VIEW);\nselect km, minutes from staging.trips",
    "macros/units.py": MACRO,
    "macros/units.sql": "{% macro km(column) %}{{ column }} / 1000{% endmacro %}",
    "ml/eta.py": TRAIN.format("ml.features"),
}


def with_km(expression, before=""):
    return HEAD + before + QUERY.replace("meters / 1000 as km", expression)


def test_models_go_by_their_declared_names():
    got = reviewed(FILES, {"models/a.sql": with_km("meters / 1609 as km")})
    assert (got["affected_columns"], models(got), got["gaps"]) == (["ml.features.km", "staging.trips.km"], ["eta"], [])
    assert got["changes"][0]["location"] == {"file": "models/a.sql", "line": 6}


@pytest.mark.parametrize(
    "text",
    [
        with_km("meters / @per_km as km").replace("raw.", "@{source}."),
        with_km("meters / @VAR('per_km', 1) as km"),
        with_km("@scaled(meters) as km", "@DEF(size, 1000);\n@DEF(scaled, x -> x / @size);\n"),
        with_km("@EACH([m], x -> meters / 1000 as k@{x}), @IF(@per_km = 1, 0 as never)"),
        with_km("@IF(@source = 'raw', meters / 1000, 0) as km"),
        HEAD + JINJA,
        HEAD + QUERY + ";\nAUDIT (name has_km);\nselect * from @this_model where km is null",
        HEAD.replace("FULL", "VIEW").replace("@daily", "@hourly") + QUERY + ";\ngrant select on staging.trips to ml",
    ],
)
def test_a_refactor_is_clean(text):
    assert reviewed(FILES, {"models/a.sql": text})["status"] == "clean"


@pytest.mark.parametrize(
    ("model", "path", "old", "new"),
    [
        (with_km("meters / @per_km as km"), "config.yaml", "1000", "1609"),
        (with_km("@to_km(meters) as km"), "macros/units.py", "1000", "1609"),
        (HEAD + JINJA, "macros/units.sql", "1000", "1609"),
        (with_km("@SAFE_DIV(meters, 1000) as km"), "models/a.sql", "1000", "1609"),
        (with_km("@IF(@gateway = 'prod', meters / 1000, 0) as km"), "models/a.sql", "1000", "1609"),
    ],
)
def test_an_edit_is_followed_through_macros(model, path, old, new):
    files = FILES | {"models/a.sql": model}
    got = reviewed(files, {path: files[path].replace(old, new)})
    assert (got["affected_columns"], models(got), got["gaps"]) == (["ml.features.km", "staging.trips.km"], ["eta"], [])


def test_the_kind_decides_the_rows():
    incremental = HEAD.replace("FULL", "INCREMENTAL_BY_TIME_RANGE (time_column day, lookback 3)")
    text = incremental + QUERY.replace("id,", "day,") + " where day between @start_ds and @end_ds"
    got = reviewed(FILES | {"models/a.sql": text}, {"models/a.sql": text.replace("lookback 3", "lookback 1")})
    assert (models(got), got["gaps"]) == (["eta"], [])


@pytest.mark.parametrize(
    ("changes", "reached"),
    [
        ({"models/b.py": PYTHON.replace("dropna()", "fillna(0)")}, ["eta"]),
        ({"models/a.sql": with_km("meters / 1609 as km")}, ["eta"]),
        ({"models/b.py": PYTHON.replace("    return", '    """Whole rows."""\n    return')}, []),
    ],
)
def test_a_python_model_changes_as_a_whole(changes, reached):
    files = {path: text for path, text in FILES.items() if path != "models/b.sql"} | {"models/b.py": PYTHON}
    got = reviewed(files, changes)
    assert (models(got), got["gaps"]) == (reached, [])


def test_a_seed_is_compared_by_column():
    seed = "MODEL (name staging.trips, kind SEED (path '../seeds/trips.csv'))"
    files = FILES | {"models/a.sql": seed, "seeds/trips.csv": "km,minutes\n1,2\n3,4\n"}
    got = reviewed(files, {"seeds/trips.csv": "km,minutes\n1,2\n5,4\n"})
    assert got["affected_columns"] == ["ml.features.km", "staging.trips.km"]


def test_a_blueprint_is_a_table_for_each():
    text = "MODEL (name @zone.trips, blueprints ((zone := staging), (zone := other)));\n" + QUERY
    got = reviewed(FILES | {"models/a.sql": text}, {"models/a.sql": text.replace("1000", "1609")})
    assert got["affected_columns"] == ["ml.features.km", "other.trips.km", "staging.trips.km"]


@pytest.mark.parametrize(
    "changes",
    [
        {"models/a.sql": HEAD + "@UNION('all', raw.trips, raw.rides)"},
        {"config.yaml": CONFIG + "before_all: ['delete from raw.trips']\n"},
        {"models/c.sql": "MODEL (name @unset.c);\nselect 1 as n"},
    ],
)
def test_what_is_not_read_is_a_gap(changes):
    assert reviewed(FILES, changes)["gaps"]


TEMPLATED = """\
gateways:
  prod:
    connection:
      token: {{ env_var('TOKEN') }}
      user: {{ user() }}
{% if env_var('CI') %}
default_gateway: ci
{% endif %}
""" + CONFIG.replace("1000", "{{ env_var('PER_KM', 1000) }}")
UNBRANCHED = re.sub("(?s){% if.*endif %}", "", TEMPLATED)


@pytest.mark.parametrize(
    ("config", "old", "new", "reached", "gaps"),
    [
        (UNBRANCHED, "TOKEN", "KEY", [], 0),
        (UNBRANCHED, "1000", "1609", ["eta"], 0),
        (UNBRANCHED, "PER_KM", "PER_MILE", [], 1),
        (TEMPLATED, ": ci", ": test", [], 1),
    ],
)
def test_settings_are_a_template(config, old, new, reached, gaps):
    files = FILES | {"config.yaml": config, "models/a.sql": with_km("meters / @per_km as km")}
    got = reviewed(files, {"config.yaml": config.replace(old, new)})
    assert (models(got), len(got["gaps"])) == (reached, gaps)


def test_settings_in_python_name_the_dialect():
    config = "config = Config(model_defaults=ModelDefaultsConfig(dialect='tsql'), variables={'per_km': 1000})"
    files = {path: text for path, text in FILES.items() if path != "config.yaml"} | {"config.py": config}
    assert reviewed(files, {"models/a.sql": with_km("[meters] / @per_km as [km]")})["status"] == "clean"


def test_a_macro_that_lists_columns_is_expanded():
    macro = 'from sqlmesh import macro\nKEPT = ["id", "stops"]\n@macro()\ndef kept(_):\n    return [*KEPT, "minutes"]\n'
    text = HEAD + "select @EACH(@kept(), c -> coalesce(@c, 0) as @c), meters / 1000 as km from raw.trips"
    files = FILES | {"models/a.sql": text, "macros/lists.py": macro}
    got = reviewed(files, {"macros/lists.py": macro.replace(', "stops"', "")})
    assert (got["affected_columns"], models(got), got["gaps"]) == (["staging.trips.stops"], [], [])


def test_a_new_macro_changes_no_python_model_that_has_the_same_names():
    files = {path: text for path, text in FILES.items() if path != "models/b.sql"} | {"models/b.py": PYTHON}
    macro = MACRO.replace("to_km", "other") + "context = kwargs = 1\n"
    assert reviewed(files, {"macros/other.py": macro})["status"] == "clean"


def python_model(imports, step):
    files = {path: text for path, text in FILES.items() if path != "models/b.sql"}
    return files | {"models/b.py": f"{imports}\n{PYTHON.replace('dropna()', step)}"}


@pytest.mark.parametrize(
    ("imports", "step", "old", "new", "reached"),
    [
        ("", "assign(owner=1)", "owner=1", "owner=2", ["eta"]),
        ("from numpy import floor as whole", "apply(whole)", "floor", "ceil", ["eta"]),
        ("import numpy as lib", "apply(lib.round)", "numpy", "cupy", ["eta"]),
        ("if True:\n    from numpy import floor", "apply(floor)", "numpy", "cupy", ["eta"]),
        ("from numpy import floor", "apply(floor)", "import floor", "import ceil as up, floor", []),
        ("", "dropna()", 'description="Rides"', 'description="Trips", owner="ml"', []),
    ],
)
def test_a_python_model_depends_on_its_arguments_and_imports(imports, step, old, new, reached):
    files = python_model(imports, step)
    got = reviewed(files, {"models/b.py": files["models/b.py"].replace(old, new)})
    assert (models(got), got["gaps"]) == (reached, [])


@pytest.mark.parametrize(("old", "reached"), [("1000", ["eta"]), ("60", [])])
@pytest.mark.parametrize(
    ("path", "imports", "value"),
    [
        ("macros/sizes.py", "from macros.sizes import PER_KM as SIZE", "SIZE"),
        ("models/sizes.py", "from .sizes import PER_KM", "PER_KM"),
        ("common/sizes.py", "from common import sizes", "sizes.PER_KM"),
        ("common/__init__.py", "import common", "common.PER_KM"),
    ],
)
def test_a_python_model_depends_on_what_it_uses_of_other_files(path, imports, value, old, reached):
    files = python_model(imports, f"div({value})") | {path: "PER_KM = 1000\nPER_HOUR = 60\n"}
    got = reviewed(files, {path: files[path].replace(old, "1609")})
    assert (models(got), got["gaps"]) == (reached, [])


def test_a_macro_depends_on_what_it_uses_of_other_files():
    macro = "from common.sizes import PER_KM as SIZE\n" + MACRO.replace("1000", "SIZE")
    files = FILES | {"models/a.sql": with_km("@to_km(meters) as km"), "macros/units.py": macro}
    got = reviewed(files | {"common/sizes.py": "PER_KM = 1000"}, {"common/sizes.py": "PER_KM = 1609"})
    assert models(got) == ["eta"]


@pytest.mark.parametrize(("old", "gaps"), [("live", 1), ("spare", 0)])
def test_another_gateways_value_in_a_name_is_a_gap(old, gaps):
    config = CONFIG + "gateways:\n  dev: {}\n  prod:\n    variables: {source: live, unused: spare}\n"
    files = FILES | {"config.yaml": config, "models/a.sql": HEAD + QUERY.replace("raw.", "@{source}.")}
    got = reviewed(files, {"config.yaml": config.replace(old, "archive")})
    assert (models(got), len(got["gaps"])) == ([], gaps)


@pytest.mark.parametrize(
    ("statement", "reached"),
    [("update staging.trips set km = km * 1000", ["eta"]), ("grant select on staging.trips to ml", [])],
)
def test_the_statements_around_a_seed_decide_its_rows(statement, reached):
    seed = "MODEL (name staging.trips, kind SEED (path '../seeds/trips.csv'));\n"
    files = FILES | {"models/a.sql": seed, "seeds/trips.csv": "km,minutes\n1,2\n3,4\n"}
    got = reviewed(files, {"models/a.sql": f"{seed}@INSERT_SEED();\n{statement};"})
    assert (models(got), got["gaps"]) == (reached, [])


DELETE = "delete from staging.trips where km < 0;\n"


@pytest.mark.parametrize(
    ("text", "reached"),
    [
        (f"{QUERY};\n{DELETE}", ["eta"]),
        (f"{DELETE}{QUERY};\nON_VIRTUAL_UPDATE_BEGIN;\ngrant select on @this_model to ml;\nON_VIRTUAL_UPDATE_END;", []),
    ],
)
def test_a_statement_runs_before_the_query_or_after_it(text, reached):
    assert models(reviewed(FILES | {"models/a.sql": HEAD + DELETE + QUERY}, {"models/a.sql": HEAD + text})) == reached


@pytest.mark.parametrize(("word", "gaps"), [("live", 1), ("scratch", 0), ("robot", 0)])
def test_another_database_for_production_is_a_gap(word, gaps):
    gateways = "gateways: {dev: {connection: {database: scratch}}, prod: {connection: {database: live, user: robot}}}"
    got = reviewed(FILES | {"config.yaml": CONFIG + gateways}, {"config.yaml": CONFIG + gateways.replace(word, "x")})
    assert len(got["gaps"]) == gaps


@pytest.mark.parametrize(("word", "reached"), [("dropna", ["eta"]), ("head", [])])
def test_a_python_model_imports_from_a_src_folder(word, reached):
    helpers = "def tidy(rows):\n    return rows.dropna()\n\ndef peek(rows):\n    return rows.head()\n"
    files = {path: text for path, text in FILES.items() if path != "models/b.sql"} | {"src/shop/rows.py": helpers}
    files["models/b.py"] = "from shop.rows import tidy\n" + PYTHON.replace("dropna()", "pipe(tidy)")
    assert models(reviewed(files, {"src/shop/rows.py": helpers.replace(word, "ffill")})) == reached
