"""What to rebuild, and that dbt builds the same tables from it as from `state:modified+`."""

import shutil
import subprocess
from pathlib import Path

import duckdb

import downwind
from downwind.report.review import Rebuild
from tests.checks.review.test_review import edited, review
from tests.support import needs
from tests.support.cli import run
from tests.support.repos import dbt_files, two_folders, write

STAGING = "models/stg.sql"
TABLE, INCREMENTAL = "{{ config(materialized='table') }}", "{{ config(materialized='incremental', unique_key='id') }}"
NEW_ONLY = "{% if is_incremental() %} where id not in (select id from {{ this }}) {% endif %}"
FILES = {
    "seeds/pay.csv": "id,amount,tax\n1,10,1\n2,20,3\n",
    STAGING: TABLE + "select id, amount, tax from {{ ref('pay') }}",
    "models/taxes.sql": TABLE + "select id, tax from {{ ref('stg') }}",
    "models/tax_view.sql": "select tax from {{ ref('stg') }}",
    "models/tax_log.sql": INCREMENTAL + "select id, tax from {{ ref('taxes') }}" + NEW_ONLY,
    "models/inlined.sql": "{{ config(materialized='ephemeral') }} select id, amount from {{ ref('stg') }}",
    "models/ledger.sql": INCREMENTAL + "select id, amount from {{ ref('inlined') }}" + NEW_ONLY,
    "models/everything.sql": TABLE + "select * from {{ ref('stg') }}",
}
SCALED = edited(STAGING, "amount,", "amount * 2 as amount,", FILES)
WIDER = edited(STAGING, "tax", "tax, 1 as one", FILES)
SCALED_REBUILD = Rebuild(select=("everything", "inlined", "ledger", "stg"), full_refresh=("ledger",))
DESCENDANTS = ("everything", "inlined", "ledger", "stg", "tax_log", "tax_view", "taxes")


def rebuild(changes, files=FILES, **options):
    return review(changes, files, **options).rebuild


def test_only_what_reads_the_column_is_rebuilt():
    assert rebuild(SCALED) == SCALED_REBUILD


def test_a_new_column_goes_through_a_star_and_through_code_that_is_not_sql():
    files = FILES | {"models/frame.py": "def model(dbt, session):\n    return dbt.ref('stg')"}
    files["models/after.sql"] = "select * from {{ ref('frame') }}"
    assert rebuild(WIDER, files) == Rebuild(select=("after", "everything", "frame", "stg"))


def test_a_refactor_is_still_run_and_an_ephemeral_one_by_its_readers():
    assert rebuild({STAGING: FILES[STAGING] + " where true"}) == Rebuild(select=("stg",))
    assert rebuild(edited("models/inlined.sql", "id, amount", "id, (amount)", FILES)).select == ("inlined", "ledger")


def test_a_new_test_is_run_with_its_table():
    assert rebuild({"tests/positive.sql": "select 1 from {{ ref('taxes') }} where tax < 0"}).select == ("taxes",)


def test_where_replacing_a_table_drops_its_views_they_are_rebuilt():
    assert rebuild(SCALED, adapter="postgres").select == (*SCALED_REBUILD.select, "tax_view")


def test_with_a_gap_nothing_is_pruned():
    found = rebuild({STAGING: "select (id from {{ ref('pay') }}"})
    assert (found.select, found.pruned) == (DESCENDANTS, False)
    found = rebuild(WIDER | {"models/other.sql": "select ("})
    assert set(found.select) == {*DESCENDANTS, "other"}


def test_with_a_gap_that_is_in_no_model_everything_is_rebuilt():
    found = rebuild({"dbt_project.yml": "name: shop\nprofile: shop\nnext_years_key: 1"})
    assert set(found.select) == {*DESCENDANTS, "pay"}


def test_a_renamed_model_goes_by_its_new_name():
    renamed = {"models/taxes.sql": None, "models/levies.sql": "{{ config(alias='taxes') }}" + FILES["models/taxes.sql"]}
    assert "levies" in rebuild(renamed | edited("models/tax_log.sql", "taxes", "levies", FILES)).select


def test_a_name_is_never_syntax():
    names = ["$(id)", "--target=prod", "a b", "a\nfull_refresh=x", "all+", "tag:x", "x.sql"]
    found = rebuild({f"models/{name}.sql": "select 1 as a" for name in names})
    assert len(found.select) == len(names)
    assert all(each.startswith("fqn:*.") and each[6:].replace("?", "_").isidentifier() for each in found.select)


def test_it_is_in_each_format_and_an_output_for_ci():
    base, head = two_folders(".", dbt_files(FILES), SCALED)
    Path("outputs").write_text("earlier=1\n")
    assert run("review", head, "--base", base, "--rebuild-output", "outputs").exit_code == 0
    assert Path("outputs").read_text() == "earlier=1\nselect=everything inlined ledger stg\nfull_refresh=ledger\n"
    for kind in ("text", "markdown", "html"):
        assert "everything inlined ledger stg" in run("review", head, "--base", base, "--format", kind).stdout
    assert "Cannot write" in run("review", head, "--base", base, "--rebuild-output", "no/such/file").stderr


def dbt(folder, *arguments):
    done = subprocess.run([needs.tool("dbt", "dbt"), *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def tables(folder):
    with duckdb.connect(folder / "warehouse.duckdb") as warehouse:
        names = warehouse.sql("select table_name from information_schema.tables").fetchall()
        rows = {name: warehouse.sql(f'from analytics."{name}" order by all') for (name,) in names}
        return {name: (each.columns, each.fetchall()) for name, each in rows.items()}


def test_dbt_builds_the_same_tables_as_from_state_modified():
    versions = {"models/v.yml": "models: [{name: totals, latest_version: 1, versions: [{v: 1}, {v: 2}]}]"}
    files = (
        FILES
        | versions
        | {
            "models/totals_v1.sql": TABLE + "select sum(tax) as total from {{ ref('stg') }}",
            "models/totals_v2.sql": TABLE + "select sum(amount) as total from {{ ref('stg') }}",
            "models/odd,name+.sql": TABLE + "{{ config(alias='odd') }} select amount from {{ ref('ledger') }}",
            "seeds/codes.csv": "code\na\n",
            "models/coded.sql": TABLE + "select * from {{ ref('codes') }}",
            "models/counted.sql": TABLE + "select count(code) as n from {{ ref('coded') }}",
        }
    )
    changes = edited(STAGING, "amount,", "amount * 2 as amount, 1 as one,", FILES)
    base, head = two_folders(Path.cwd(), dbt_files(files), changes | {"seeds/codes.csv": "code,label\na,b\n"})
    needed = downwind.review(head, base=base).rebuild
    assert needed.full_refresh == ("codes", "ledger")
    assert not {"taxes", "tax_log", "tax_view", "totals.v1", "counted"} & set(needed.select)

    dbt(base, "build")
    write(head, {"warehouse.duckdb": (base / "warehouse.duckdb").read_bytes()})
    whole = Path(shutil.copytree(head, "whole")).resolve()
    dbt(head, "build", "--select", " ".join(needed.select), "--full-refresh")
    dbt(whole, "build", "--select", "state:modified+", "--state", base / "target", "--full-refresh")
    assert tables(head) == tables(whole) != tables(base)
