import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import psycopg
import pytest

from downwind.checks.drift.reconcile.aggregates import read_aggregate
from downwind.errors import InputError
from downwind.warehouse import Warehouse, engines
from tests.checks.drift.glossary import GROSS, NET, day, terms
from tests.support import cli
from tests.support.postgres import postgres

ROWS = [
    ("2025-01-05", 100, 10),
    ("2025-01-31", 51, 5),
    ("2025-02-01", 200, 20),
    ("2025-04-09", 0, 0),
    ("2099-01-01", 7, 7),
]
ON_SQLITE = ("--warehouse", "sqlite=sqlite:///shop.db")


def fill(connection, kind="DATE", spell=repr):
    with closing(connection):
        connection.execute(f'CREATE TABLE orders (loaded_at DATE, ordered_at {kind}, "Total" INT, tax INT)')
        for when, total, tax in ROWS:
            connection.execute(f"INSERT INTO orders VALUES ('2025-06-01', {spell(when)}, {total}, {tax})")
        connection.commit()


def define(glossary, old="SUM(total)", new="SUM(total - tax)", platform="sqlite", table="main.orders"):
    term = glossary.term("Order Total", f"{GROSS}\n\nFormula: {old}", f"{NET}\n\nFormula: {new}")
    glossary.add(glossary.table(table, "ordered_at total tax", platform=platform), glossaryTerms=terms(term))
    return term


def reconciled(glossary, *flags):
    return cli.report("drift", "--reconcile", "Order Total", "--catalog", glossary.commit(), *flags)


def figures(result):
    assert not result["gaps"]
    return [tuple(row.values()) for row in result["figures"]]


BY_MONTH = [("2025-01-01", 151, 136, -15), ("2025-02-01", 200, 180, -20), ("2025-04-01", 0, 0, 0)]


@pytest.mark.parametrize(
    ("kind", "spell"),
    [
        ("TEXT", lambda when: f"'{when} 23:30:00'"),
        ("INT", lambda when: when.replace("-", "")),
        ("INT", lambda when: int(datetime.fromisoformat(when).replace(tzinfo=UTC).timestamp())),
    ],
    ids=["text", "date keys", "epoch"],
)
def test_both_formulas_by_month_however_time_is_stored(glossary, kind, spell):
    fill(sqlite3.connect("shop.db"), kind, spell)
    define(glossary)
    result = reconciled(glossary, *ON_SQLITE)
    assert (result["time_column"], figures(result)) == ("ordered_at", BY_MONTH)


def test_no_star_is_sent_where_columns_are_billed(glossary, monkeypatch):
    monkeypatch.setitem(engines._ENGINES, "sqlite", engines.Engine("sqlite", bills_columns=True))
    sent, run = [], Warehouse.run
    monkeypatch.setattr(Warehouse, "run", lambda self, query: sent.append(query.sql()) or run(self, query))
    fill(sqlite3.connect("shop.db"), "TEXT")
    define(glossary)
    assert figures(reconciled(glossary, *ON_SQLITE)) == BY_MONTH
    assert sent[:2] == [
        'SELECT * FROM "main"."orders" LIMIT 0',
        'SELECT "loaded_at", "ordered_at" FROM "main"."orders" LIMIT 100',
    ]


def test_on_duckdb_by_quarter(glossary):
    fill(duckdb.connect("shop.duckdb"), "TIMESTAMP")
    define(glossary, platform="duckdb")
    result = reconciled(glossary, "--warehouse", "duckdb=duckdb:///shop.duckdb", "--period", "quarter")
    assert figures(result) == [("2025-01-01", 351, 316, -35), ("2025-04-01", 0, 0, 0)]


def test_on_postgres_division_is_exact_and_survives_zero(glossary):
    define(glossary, "SUM(total) / COUNT(*)", "SUM(total) / SUM(tax)", "postgres", "postgres.public.orders")
    with postgres() as url:
        fill(psycopg.connect(url.replace("+psycopg", "")))
        found = figures(reconciled(glossary, "--warehouse", f"postgres={url}"))
    assert (found[0][1], found[-1][2:]) == (75.5, (None, None))


def test_the_user_gives_what_the_catalog_lacks_even_after_an_ack(glossary):
    fill(sqlite3.connect("shop.db"))
    glossary.term("Order Total", GROSS, NET)
    glossary.table("main.orders", platform="sqlite")
    cli.run("drift", "--ack", "--catalog", glossary.commit())
    assert "--old-formula and --new-formula" in reconciled(glossary)["gaps"][0]["hint"]
    formulas = ("--old-formula", "sum(orders.total)", "--new-formula", "sum(total) - sum(tax)", *ON_SQLITE)
    assert "--table" in reconciled(glossary, *formulas)["gaps"][0]["hint"]
    result = reconciled(glossary, *formulas, "--table", "orders", "--time-column", "LOADED_AT", "--period", "week")
    assert figures(result) == [("2025-05-26", 358, 316, -42)]


@pytest.mark.parametrize(
    "formula",
    [
        "SUM(total); DROP TABLE orders",
        "SELECT SUM(total) FROM orders",
        "SUM((SELECT salary FROM staff))",
        "SUM(CASE WHEN tax IN (SELECT 1) THEN 1 END)",
        "COUNT(*) FILTER (WHERE tax IN staff)",
        "SUM(pg_sleep(9))",
        "MAX(read_text('notes.txt'))",
        "MAX(CAST(tax AS regclass))",
        "SUM(total) OVER ()",
        "SUM(total) + tax",
        "SUM(MAX(total))",
        "SUM(total), SUM(tax)",
        "MAX(*)",
        "MAX(@secret)",
        "total",
        "1 + 1",
        "",
        "SUM(" + "(" * 900 + "1" + ")" * 901,
    ],
    ids=lambda formula: formula[:40],
)
def test_only_one_aggregate_of_known_functions_may_run(formula):
    with pytest.raises(InputError, match="was not run"):
        read_aggregate(formula)


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("SUM(load_extension(tax))", "not among the known functions"),
        ("SUM(staff.total)", "staff.total is not a column of main.orders"),
        ("SUM(salary)", "main.orders has no column salary"),
    ],
)
def test_a_formula_from_the_catalog_is_held_to_that(glossary, formula, reason):
    fill(sqlite3.connect("shop.db"))
    define(glossary, new=formula)
    result = reconciled(glossary, *ON_SQLITE, "--table", "orders")
    assert result["figures"] == []
    assert reason in result["gaps"][0]["reason"]


def test_text_in_a_formula_stays_text(glossary):
    fill(sqlite3.connect("shop.db"))
    define(glossary, new="SUM(CASE WHEN 'x'') FROM t /*' = 'y' THEN 0 ELSE total - tax END)")
    assert figures(reconciled(glossary, *ON_SQLITE)) == BY_MONTH


def document(glossary, name, on, text="", about=()):
    stamp = {"time": day(on), "actor": "urn:li:corpuser:ana"}
    info = {"title": name, "contents": {"text": text}, "created": stamp, "lastModified": stamp}
    info |= {"status": {"state": "PUBLISHED"}, "relatedAssets": [{"asset": urn} for urn in about]}
    glossary.add(f"urn:li:document:{name}", documentInfo=info)


def test_documents_that_cite_the_term_and_predate_the_change(glossary):
    term = define(glossary)
    document(glossary, "linked", 0, about=[term])
    document(glossary, "named", 1, "Our order total grew.")
    document(glossary, "later", 3, about=[term])
    document(glossary, "unrelated", 0, "Reorder totals fell.")
    result = reconciled(glossary)
    assert [found["title"] for found in result["documents"]] == ["linked", "named"]
    assert "No warehouse is given for platform sqlite" in result["gaps"][0]["reason"]


@pytest.mark.parametrize(
    ("format", "row"),
    [("text", "  2025-01-01   151  136         -15   -9.9%"), ("markdown", "| 2025-01-01 | 151 | 136 | -15 | -9.9% |")],
)
def test_it_prints_old_new_and_the_difference(glossary, format, row):
    fill(sqlite3.connect("shop.db"))
    Path("downwind.toml").write_text('[warehouses]\nsqlite = "sqlite:///shop.db"\n')
    document(glossary, "Plan\x1b[2J", 0, about=[define(glossary)])
    result = cli.run("drift", "--reconcile", "Order Total", "--catalog", glossary.commit(), "--format", format)
    assert result.exit_code == 0
    assert row in result.stdout.splitlines()
    assert "Plan" in result.stdout
    assert "\x1b" not in result.stdout


def test_a_term_that_was_never_edited_has_nothing_to_reconcile(glossary):
    glossary.term("Order Total", GROSS)
    result = cli.run("drift", "--reconcile", "Order Total", "--catalog", glossary.commit())
    assert result.exit_code == 2
    assert "no earlier definition" in result.stderr
