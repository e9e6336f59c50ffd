"""An edit to a job that was not followed is a gap only if it could pass through that job."""

import pytest

from downwind import review
from tests.project.helpers import scratch
from tests.support.repos import dbt_files, two_folders

FIT = 'import pandas as pd\nfrom sklearn.svm import SVC\nrows = {}\nSVC().fit(rows[["km"]], rows["fare"])\n'
ON_A_TABLE = {"ml/eta.py": FIT.format('pd.read_sql("select km, fare from marts.trips", connection)')}
DEPLOYED = {"downwind.toml": "[models.eta]\ndeployed = true"}


def reviewed(files, old="1000", new="1609"):
    changes = {path: text.replace(old, new) for path, text in files.items() if old in text}
    assert changes
    base, head = two_folders(scratch(), {"downwind.toml": ""} | ON_A_TABLE | files, changes)
    return review(head, base=str(base))


def findings(report):
    return [(finding.rule, finding.severity) for finding in report.findings]


JOB = "import sys, units\nunits.load().write.saveAsTable(sys.argv[1])\nclient.load_table_from_uri(uri, table)"
LOAD = "\ndef load(): return {}\n"


@pytest.mark.parametrize(
    "units",
    [
        "def other(): return 1000" + LOAD.format("rows"),
        "import os\nLIMIT = os.getenv('LIMIT', 1000)" + LOAD.format("rows"),
        "from airflow import task\n@task\ndef other(): return 1000" + LOAD.format("rows"),
        "class Chart:\n  width = 1000" + LOAD.format("rows"),
    ],
)
def test_an_edit_that_no_write_can_depend_on_is_no_gap(units):
    assert reviewed({"job.py": JOB, "units.py": units}).status == "clean"


@pytest.mark.parametrize(
    "units",
    [
        "RATE = 1000\ndef km(): return RATE" + LOAD.format("km()"),
        "class Km:\n  def transform(self): return 1000" + LOAD.format("Pipeline(Km())"),
        "spark.conf.set('rate', 1000)" + LOAD.format("rows"),
        "done = spark.conf.set('rate', 1000)" + LOAD.format("rows"),
        "STEPS = []\ndef step(f): STEPS.append(f)\n@step\ndef km(): return 1000" + LOAD.format("STEPS"),
        "def km(): return 1000" + LOAD.format("globals()[name]()"),
        "@udf\ndef km(m): return m / 1000" + LOAD.format("spark.sql('select km(m) from t')"),
    ],
)
def test_an_edit_that_a_write_may_depend_on_is_a_gap(units):
    assert reviewed({"job.py": JOB, "units.py": units}).gaps


def test_the_arguments_of_a_script_count_wherever_they_stand():
    flow = "@flow\ndef daily(): run('python job.py --days 1000')"
    assert reviewed({"job.py": "rows.write.saveAsTable('t')", "flow.py": flow}).gaps


def test_rows_from_an_unknown_package_still_change_their_table():
    report = reviewed({"job.py": "import api\napi.fetch(1000).to_sql('trips', engine, schema='marts')"})
    assert ("eta" in [impact.name for impact in report.impacts], report.gaps) == (True, ())


SAVE = {"report.R": 'write.csv(m / 1000, "out/trips.csv")'}


def test_a_file_that_nothing_reads_is_a_low_finding():
    report = reviewed(SAVE)
    assert (findings(report), report.gaps) == ([("files-changed", "low")], ())


@pytest.mark.parametrize(
    "readers",
    [
        {"load.R": 'dbWriteTable(con, "trips", read.csv("out/trips.csv"))'},
        {"load.py": 'import pandas as pd\npd.read_csv("out/trips.csv").to_sql("trips", engine)'},
        {"load.sql": "create table trips as select * from read_csv('out/trips.csv')"},
        {
            "tidy.R": 'write.csv(read.csv("out/trips.csv"), "tidy.csv")',
            "load.R": 'dbWriteTable(con, "trips", read.csv("tidy.csv"))',
        },
    ],
)
@pytest.mark.parametrize("save", [SAVE, {"report.R": "write.csv(m / 1000, commandArgs()[1])"}])
def test_a_file_that_a_table_is_built_from_is_a_gap(save, readers):
    [gap] = reviewed(save | readers).gaps
    assert "may read one of its files" in gap.reason


@pytest.mark.parametrize(
    "files",
    [
        SAVE | {"ml/eta.py": FIT.format('pd.read_csv("out/trips.csv")')},
        {"ml/prepare.R": "write.csv(m / 1000, commandArgs()[1])", "ml/eta.py": FIT.format("pd.read_csv(sys.argv[1])")},
    ],
)
def test_a_file_that_a_model_may_read_names_the_model(files):
    report = reviewed(files)
    assert (findings(report), report.gaps) == ([("ml-code-changed", "medium")], ())


def test_a_file_that_a_deployed_model_reads_by_name_fails_the_check():
    report = reviewed(SAVE | {"ml/eta.py": FIT.format('pd.read_csv("out/trips.csv")')} | DEPLOYED)
    assert (report.outcome("high"), report.gaps) == ("failed", ())


WRAPPER = """from dagster_dbt import dbt_assets
@dbt_assets(select="trips")
def built(context, dbt):
    given = {"rate": 1000}
    yield from dbt.cli(["build", "--vars", json.dumps(given)], context=context).stream()
"""


@pytest.mark.parametrize(("old", "new", "gaps"), [('"trips"', '"trips zones"', 0), ("1000", "1609", 1)])
def test_code_that_runs_dbt_counts_only_for_the_variables_that_it_gives(old, new, gaps):
    files = dbt_files({"models/trips.sql": "select 1 as km, 2 as fare", "dagster/assets.py": WRAPPER})
    assert len(reviewed(files, old, new).gaps) == gaps


@pytest.mark.parametrize(("schema", "gaps"), [("public", 0), ("analytics", 1)])
def test_a_function_that_is_not_read_is_a_gap_only_on_the_table_that_it_names(schema, gaps):
    function = f"create function f() returns int as $$ select max(km) from {schema}.trips $$ language sql"
    model = "select m / 1000 as km, fare from raw.trips"
    assert len(reviewed(dbt_files({"models/trips.sql": model, "sql/f.sql": function})).gaps) == gaps


ASSETS = {
    "assets.py": "from dagster import asset, asset_check\n@asset\ndef trips(raw): return raw\n"
    "@asset_check(asset=trips)\ndef is_short(trips): return trips.km < 500",
    "jobs.py": "from dagster import job\n@job(tags={'retries': 3})\ndef nightly(): pass",
    "defs.py": "from dagster import Definitions\nfrom assets import trips\nfrom jobs import nightly\n"
    "defs = Definitions(assets=[trips], jobs=[nightly])",
}


@pytest.mark.parametrize("old", ["500", "3"])
def test_code_that_only_names_an_asset_writes_nothing(old):
    assert reviewed(ASSETS, old, "7").status == "clean"


DAGSTER = """import dagster as dg, pandas as pd
from pathlib import Path
from sklearn.svm import SVC
PAGES = 11
hourly = dg.FreshnessPolicy.cron("13 * * * *")
class Api(dg.ConfigurableResource):
    def fetch(self): return get(14)
def tidy(rows): rows.dropna(thresh=15, inplace=True)
def other(rows): return rows.head(16)
@dg.asset(freshness_policy=hourly, group_name="team17", io_manager_key="lake18")
def trips(api: Api):
    rows = pd.DataFrame(api.fetch(PAGES))
    tidy(rows)
    return rows
@dg.asset
def zones(api: Api):
    return other(pd.DataFrame(api.zones(19)))
@dg.asset
def eta(trips):
    return SVC(C=20).fit(trips[["km"]], trips["fare"])
@dg.op
def doubled(context, rows): return rows * 21
@dg.graph_asset
def fares(trips): return doubled(trips)
defs = dg.Definitions(assets=dg.link([trips, zones, eta, fares], Path("src22")), resources={"api": Api(region=23)})
"""


@pytest.mark.parametrize(
    ("old", "changed"),
    [
        *((old, {"trips"}) for old in ("11", "15", "18")),
        *((old, {"trips", "zones"}) for old in ("14", "23")),
        *((old, {"zones"}) for old in ("16", "19")),
        *((old, set()) for old in ("13", "17", "20", "22")),
        ("21", {"fares"}),
    ],
)
def test_an_asset_whose_rows_python_makes_changes_only_with_the_code_that_it_uses(old, changed):
    report = reviewed({"assets.py": DAGSTER}, old, "99")
    edited = {change.model for change in report.changes}
    assert (edited - ({"fares"} if "trips" in changed else set()), report.gaps) == (changed, ())


@pytest.mark.parametrize(
    ("module", "loader"),
    [("assets.py", "modules([assets])"), ("assets/rides.py", "package_module(assets)")],
)
@pytest.mark.parametrize(("old", "changed"), [("1000", ["trips"]), ("daily", [])])
def test_the_resources_of_assets_that_are_loaded_from_modules(module, loader, old, changed):
    files = {"shop/__init__.py": "", f"shop/{module}": "import dagster as dg\n" + FETCHED}
    files |= {"shop/assets/__init__.py": ""} if "/" in module else {}
    files["shop/definitions.py"] = (
        f"import dagster as dg\nfrom shop import assets\nfound = dg.load_assets_from_{loader}\n"
        "job = dg.define_asset_job('all', description='daily')\n"
        "defs = dg.Definitions(assets=found, jobs=[job], resources={'api': Api(pages=1000)})"
    )
    report = reviewed(files, old, "other")
    assert ([change.model for change in report.changes], report.gaps) == (changed, ())


FETCHED = "@dg.asset\ndef trips(config): return pd.DataFrame(fetch(config.pages))\n"
GIVEN_TO_ASSETS = {
    "a factory": "def make(pages):\n    @dg.asset\n    def trips(): return pd.DataFrame(fetch(pages))\n"
    "    return trips\ndefs = dg.Definitions(assets=[make(1000)])",
    "a job": FETCHED + "job = dg.define_asset_job('all', config={'pages': 1000})",
    "a schedule": FETCHED + "@dg.schedule(job=job)\ndef daily(): return dg.RunRequest(run_config={'pages': 1000})",
    "a graph": "@dg.op\ndef pull(context): return pd.read_sql('select * from t', db).head(context.op_config)\n"
    "@dg.graph_asset(config={'pull': 1000})\ndef trips(): return pull()",
}


@pytest.mark.parametrize("giver", GIVEN_TO_ASSETS)
def test_an_asset_changes_with_what_it_is_given(giver):
    report = reviewed({"assets.py": f"import dagster as dg, pandas as pd\n{GIVEN_TO_ASSETS[giver]}"})
    assert {change.model for change in report.changes} == {"trips"}


def test_a_table_that_is_returned_beside_a_model_is_a_gap():
    both = "@dg.multi_asset(outs=outs)\ndef both(zones):\n    return zones.head(1000), SVC().fit(zones, zones.y)"
    assert reviewed({"assets.py": f"import dagster as dg\nfrom sklearn.svm import SVC\n{both}"}).gaps


@pytest.mark.parametrize(("prefix", "gaps"), [("['lake', 'RAW']", 0), ("'other'", 1)])
def test_a_source_is_the_asset_whose_prefix_is_its_schema(prefix, gaps):
    asset = f"from dagster import asset\n@asset(key_prefix={prefix})\ndef rides(): return fetch(1000)"
    project = {
        "models/sources.yml": "sources: [{name: raw, tables: [{name: rides}]}]",
        "models/trips.sql": "{{ config(schema='marts') }} select km, fare from {{ source('raw', 'rides') }}",
    }
    report = reviewed(dbt_files(project) | {"pipeline/assets.py": asset})
    assert (len(report.gaps), "trips.km" in report.affected_columns) == (gaps, not gaps)


@pytest.mark.parametrize(("name", "status"), [("ONLY", "clean"), ("OTHER", "findings")])
def test_a_job_that_reads_a_setting_can_move(name, status):
    job = "import os\nspark.table('raw.trips').filter(os.getenv('ONLY', 'km > 0')).write.saveAsTable('marts.trips')"
    moved = {"job.py": None, "jobs/trips.py": job.replace("ONLY", name)}
    base, head = two_folders(scratch(), ON_A_TABLE | {"job.py": job}, moved)
    assert review(head, base=str(base)).status == status


def test_a_table_of_arrow_is_saved_as_a_file():
    job = "import pyarrow.parquet as pq\npq.write_table(fetch(1000), 'trips.parquet')"
    assert findings(reviewed({"job.py": job})) == [("files-changed", "low")]


def test_the_format_of_an_unknown_date_reads_no_column():
    joins = "from raw.trips t left join raw.zones z on z.zone_id = t.zone"
    model = "select t.fare, date('{{ dates.now().strftime(\"%Y-%m\") }}') - t.day as km, z.name " + joins
    report = reviewed(dbt_files({"models/trips.sql": model}), ", z.name " + joins, " from raw.trips t")
    assert report.affected_columns == ("trips.name",)


TRIPS = """import importlib, os, sys, yaml
import pandas as pd
{}
rows = pd.read_sql("select * from raw.trips", connection)
{}
rows.to_sql("trips", connection, schema="marts")
"""
STEP = 'def to_km(rows):\n    rows["km"] = rows["meters"] / 1000\n    return rows\n'


@pytest.mark.parametrize(
    "files",
    [
        {
            "job.py": TRIPS.format("import steps\nfrom registry import STEPS", "for step in STEPS: rows = step(rows)"),
            "registry.py": "STEPS = []\ndef step(function):\n    STEPS.append(function)\n    return function\n",
            "steps.py": f"from registry import step\n@step\n{STEP}",
        },
        {
            "job.py": TRIPS.format(
                'chosen = yaml.safe_load(open("job.yml"))', 'rows = importlib.import_module(chosen["in"]).to_km(rows)'
            ),
            "job.yml": "in: steps",
            "steps.py": STEP,
        },
        {
            "job.py": TRIPS.format(
                f"STEPS = []\ndef step(function):\n    STEPS.append(function)\n    return function\n@step\n{STEP}",
                "for each in STEPS: rows = each(rows)",
            )
        },
        {
            "job.py": TRIPS.format("import steps\nfrom registry import STEPS", 'rows = STEPS["km"](rows)'),
            "registry.py": "STEPS = {}",
            "steps.py": f'from registry import STEPS\n{STEP}STEPS["km"] = to_km',
        },
        {
            "job.py": TRIPS.format("", 'rows = importlib.import_module(f"steps.{sys.argv[1]}").to_km(rows)'),
            "steps/metric.py": STEP,
        },
    ],
)
def test_code_that_a_job_finds_only_when_it_runs_is_never_clean(files):
    assert reviewed(files).status != "clean"


def test_a_file_in_a_lake_may_be_any_source():
    files = dbt_files({"models/trips.sql": "select km, fare from raw.trips"})
    assert reviewed(files | {"load.R": 'write_parquet(m / 1000, "s3://lake/raw/trips/part.parquet")'}).gaps


@pytest.mark.parametrize(("source", "broken"), [("raw.zones", ()), ("raw.areas", ("names",))])
def test_a_query_that_reads_its_namesake_may_not_be_the_table_that_others_read(source, broken):
    files = {"zones.sql": f"select id from {source}", "names.sql": "select id, 1000 as name from zones"}
    assert reviewed(files, "1000 as name", "name").broken_models == broken


@pytest.mark.parametrize(("source", "broken"), [("raw.zones", ()), ("raw.areas", ("names",))])
def test_nor_need_it_have_a_column_that_would_be_ambiguous(source, broken):
    joined = {"names.sql": "select trip from zones, (select 1 as trip) t"}
    base, head = two_folders(scratch(), {"zones.sql": f"select id, trip from {source}"}, joined)
    assert review(head, base=str(base)).broken_models == broken


FOLDERS = {f"sql/t{n}/{name}": "" for n in range(12) for name in ("query.sql", "schema.yaml", "metadata.yaml")}
DEPLOY = 'for name in ("schema.yaml", "metadata.yaml"):\n    client.load_table_from_uri(name, input())'
RUN = 'spark.sql(open({}).read()).write.saveAsTable("marts.trips")'
DESCRIBED = """\
owners: [ann]
mask:
  description: none
fields:
- name: id
- name: day
- name: km
  type: FLOAT
  description: How far
"""


@pytest.mark.parametrize(
    ("name", "old", "new", "is_gap"),
    [
        ("metadata", "ann", "bo", False),
        ("metadata", "fields:", "where: km > 1\nfields:", True),
        ("schema", "How far", "Kilometres\n- name: fare\n  type: FLOAT", False),
        ("metadata", "description: none", "description: hash", True),
        ("schema", "FLOAT", "INTEGER", True),
        ("schema", "- name: id\n- name: day", "- name: day\n- name: id", True),
        ("schema", "FLOAT", "INTEGER\n- name: fare\n  type: FLOAT", True),
    ],
)
def test_what_only_describes_one_of_many_tables_is_no_edit_to_the_tool_that_deploys_them(name, old, new, is_gap):
    report = reviewed(FOLDERS | {f"sql/t0/{name}.yaml": DESCRIBED, "deploy.py": DEPLOY}, old, new)
    assert bool(report.gaps) is is_gap


@pytest.mark.parametrize(
    "files",
    [
        {
            "run.py": 'from lib import save\nsave("t0")',
            "lib.py": "def save(name): " + RUN.format('f"sql/{name}/query.sql"'),
        },
        {"sql/t0/run.py": "from pathlib import Path\n" + RUN.format('Path(__file__).parent / "query.sql"')},
    ],
)
def test_a_query_with_many_namesakes_is_known_by_its_folder(files):
    report = reviewed(FOLDERS | files | {"sql/t0/query.sql": "select meters / 1000 as km, fare from raw.trips"})
    assert [impact.name for impact in report.impacts if impact.type == "mlModel"] == ["eta"]


def test_a_tables_first_metadata_may_change_it():
    files = {path: text for path, text in FOLDERS.items() if path != "sql/t0/metadata.yaml"} | {"deploy.py": DEPLOY}
    base, head = two_folders(scratch(), files, {"sql/t0/metadata.yaml": "where: km > 1"})
    assert review(head, base=str(base)).gaps


def test_a_new_column_in_a_schema_with_no_query_may_shift_what_is_loaded():
    files = FOLDERS | {"raw/t/schema.yaml": DESCRIBED, "deploy.py": DEPLOY}
    assert reviewed(files, "- name: day", "- name: zone\n- name: day").gaps


def test_a_column_that_two_sources_document_is_ambiguous():
    sources = "sources: [{name: raw, tables: [{name: a, columns: [{name: id}]}, {name: b, columns: [{name: id}]}]}]"
    joined = {"models/m.sql": "select id from {{ source('raw', 'a') }}, {{ source('raw', 'b') }}"}
    base, head = two_folders(scratch(), dbt_files({"models/s.yml": sources, "models/x.sql": "select 1 as n"}), joined)
    assert review(head, base=str(base)).broken_models == ("m",)


def test_a_digest_of_code_is_not_shown():
    job = 'import units\ncursor.execute("insert into marts.trips values (%s)", [units.km() / 1000])'
    (finding,) = reviewed({"load.py": job}).findings
    assert ("Python" in finding.title, finding.before, finding.after) == (True, None, None)


def test_a_module_that_shapes_the_predictions_is_part_of_the_model():
    score = """import joblib, pandas as pd, units
trips = pd.read_sql("select km from marts.trips", connection)
trips["eta"] = units.minutes(joblib.load("eta.pkl").predict(trips))
trips.to_sql("etas", connection)
"""
    report = reviewed({"ml/score.py": score, "ml/units.py": "def minutes(eta): return eta / 1000"})
    assert (findings(report), report.gaps) == ([("ml-code-changed", "medium")], ())


def test_a_file_with_no_name_is_none_of_another_format():
    files = {"a.R": "write_parquet(m / 1000, path)", "load.R": 'dbWriteTable(con, "trips", read.csv("trips.csv"))'}
    assert findings(reviewed(files)) == [("files-changed", "low")]


@pytest.mark.parametrize(("table", "gaps"), [("public.trips", 0), ("trips", 1)])
def test_a_reader_of_a_querys_namesake_counts_only_where_the_model_may_be_built(table, gaps):
    model = "select m / 1000 as km from raw.trips"
    extracts = {"extract/trips.sql": "select km from app.rides", "extract/long.sql": f"select km from {table}"}
    assert len(reviewed(dbt_files({"models/trips.sql": model} | extracts)).gaps) == gaps


TO_TRIPS = ".write.saveAsTable('marts.trips')\n"
TRIPS = "spark.table('raw.trips')"


@pytest.mark.parametrize(
    "rows",
    [
        "session.table('raw.trips').agg(udaf(Km)('m'))",
        "session.table('raw.trips').agg(udaf(Alias)('m'))",
        f"Step().transform({TRIPS})",
        "spark.sql(open('q.txt').read().format(km=km))",
        "spark.sql(Template(open('q.txt').read()).render({'km': km}))",
    ],
)
def test_a_library_may_call_any_method_of_what_it_is_given(rows):
    units = "class Km:\n  def finish(self): return 1000\nclass Base(Km): pass\nclass Step(Base, Transformer): pass"
    job = f"from units import Km, Step, Km as Alias\nkm = Km()\n{rows}{TO_TRIPS}"
    assert reviewed({"job.py": job, "units.py": units}).status != "clean"


@pytest.mark.parametrize("module", ["steps", "statistics"])
@pytest.mark.parametrize("lookup", ["getattr({}, sys.argv[1])", "globals()[sys.argv[1]]"])
def test_a_function_that_is_picked_by_name_is_a_gap_and_a_new_one_is_not(module, lookup):
    steps = "RATE = 1000\ndef km(df): return df.withColumn('km', df.m / RATE)\n# end\n"
    job = f"{lookup.format(module)}({TRIPS}){TO_TRIPS}"
    files = {"job.py": f"import sys\n{steps}{job}"}
    if "getattr" in lookup:
        files = {"job.py": f"import sys, {module}\n{job}", f"{module}.py": steps}
    assert reviewed(files).gaps
    assert reviewed(files, "# end", "def other(df): return df").status == "clean"


@pytest.mark.parametrize(
    ("base", "more"),
    [
        ("extends: prod.yml", ""),
        ("rate: 1", "from dynaconf import Dynaconf\nc = Dynaconf(settings_files=['conf/*.yml'])\n"),
    ],
)
def test_settings_that_are_opened_out_of_sight_are_not_passed_over(base, more):
    job = "import yaml\ndef load(name): return yaml.safe_load(open(f'conf/{name}.yml'))\nc = load('base')\n"
    job += f"{more}{TRIPS}.limit(c['rate']){TO_TRIPS}"
    assert reviewed({"job.py": job, "conf/base.yml": base, "conf/prod.yml": "rate: 1000"}).gaps


def test_data_that_goes_to_a_hidden_table_is_a_gap():
    job = "import sys, pandas as pd\npd.read_csv('data/rates.csv').to_sql(sys.argv[1], engine)"
    assert reviewed({"job.py": job, "data/rates.csv": "rate\n1000"}).gaps


@pytest.mark.parametrize(
    "settings",
    [
        "task: {python_callable: job.load, op_kwargs: {policy_id: 1000}}",
        "task: {_target_: job.load, timeout: 1000}",
        "steps: {build: {python_callable: job.load, args: [1000]}}",
    ],
)
def test_an_argument_counts_whatever_it_is_called(settings):
    assert reviewed({"job.py": f"def load(n): {TRIPS}.limit(n){TO_TRIPS}", "tasks.yml": settings}).gaps


STARTED = {
    "scripts/job.py": f"import sys\n{TRIPS}.limit(sys.argv[1]){TO_TRIPS}",
    "dag.py": """from airflow import DAG
def days(): return 7
# top
with DAG('daily'):
    start = EmptyOperator(task_id='start')
    load = BashOperator(task_id='load', bash_command=f'python scripts/job.py {days()}')
    start >> load  # end
""",
}


@pytest.mark.parametrize(
    ("old", "new", "is_gap"),
    [
        ("# top", "from datetime import timedelta\ndef other(): return timedelta(1)", False),
        ("  # end", "\n    done = EmailOperator(task_id='done')\n    load >> done", False),
        ("start >> load", "done = EmptyOperator(task_id='done')\n    start >> load >> done", False),
        ("return 7", "return 30", True),
        ("# top", "def again(): run('python scripts/job.py 30')", True),
        ("start >> load", "load >> start >> other", True),
    ],
)
def test_an_edit_beside_the_start_of_a_script(old, new, is_gap):
    assert reviewed(STARTED, old, new).status == ("incomplete" if is_gap else "clean")


def test_setting_up_a_log_changes_nothing():
    log = "import logging\nlogging.basicConfig(level=10)\nlog = logging.getLogger(__name__)\nlog.info(datetime.now())"
    assert reviewed({"job.py": "# log\nclient.load_table_from_uri(uri, table)"}, "# log", log).status == "clean"
