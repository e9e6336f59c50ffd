from pathlib import Path

import pytest

from tests.support.catalogs import Builder
from tests.support.cli import report, run


def meant(name, tables, settings=""):
    """The table that `impact` starts from, told by a reader named after its position."""
    built = Builder()
    for position, table in enumerate(tables):
        built.table(f"reader{position}", parents=[built.table(**table if isinstance(table, dict) else {"name": table})])
    Path("downwind.toml").write_text(f"[lineage]\n{settings}")
    got = report("impact", name, "--catalog", built.save())
    return [int(impact["name"][-1]) for impact in got["impacts"]] or got


INSTANCES = ["eu.shop.public.orders", "us.shop.public.orders", "shop.public.orders"]


@pytest.mark.parametrize(
    ("name", "tables", "settings", "position"),
    [
        ("raw.payments", ["db.prod_fin.payments", "db.raw.payments", "db.old_raw.payments"], "", 1),
        ('"DB"."Raw".Payments', ["db.raw.payments", "db.raw.all_payments"], "", 0),
        ("prod.shop.orders", ["shop.orders", "other.orders"], "", 0),
        ("shop.Orders", ["shop.orders", "shop.Orders"], "", 1),
        ("shop.public.orders", INSTANCES, 'platform_instance = "us"', 1),
        ("orders", ["orders", {"name": "orders", "env": "DEV"}], 'environment = "dev"', 1),
        ("orders", ["orders", {"name": "orders", "platform": "postgres"}], 'platform = "postgres"', 1),
    ],
)
def test_a_name_finds_its_one_table(name, tables, settings, position):
    assert meant(name, tables, settings) == [position]


@pytest.mark.parametrize("tables", [INSTANCES, ["shop.public.orders", {"name": "shop.public.orders", "env": "DEV"}]])
def test_two_candidates_are_a_gap_that_lists_them(tables):
    got = meant("shop.public.orders", tables)
    assert (got["status"], got["gaps"][0]["reason"].count("urn:li:dataset:")) == ("incomplete", len(tables))
    assert run("impact", "orders", "--catalog", "catalog.db").exit_code == 3


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["raw.custmers"], "The catalog has no table named raw.custmers.\nDid you mean raw.customers?"),
        (["customers", "--column", "emial"], "customers has no column emial.\nDid you mean email?"),
        (["urn:li:chart:(looker,1)"], "The catalog has no asset urn:li:chart:(looker,1)."),
    ],
)
def test_an_unknown_name_is_an_error(arguments, said):
    built = Builder()
    built.table("db.raw.customers", "id email")
    result = run("impact", *arguments, "--catalog", built.save())
    assert (result.exit_code, result.stdout) == (2, "")
    assert said in result.stderr
