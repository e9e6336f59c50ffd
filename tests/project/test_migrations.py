"""Migrations of a table that a dbt model reads."""

import pytest

from tests.project.test_false_all_clears import reviewed

LOANS = "create table raw.loans (id int, fee int, note text);"
FILES = {"db/V1__loans.sql": LOANS, "models/a.sql": "select id, fee from raw.loans"}
ALTER = "alter table raw.loans"
DROP = f"{ALTER} drop column fee;"


def outcome(changes, files=FILES):
    report = reviewed(files, changes, adapter="postgres")
    return bool(report.findings), bool(report.gaps)


@pytest.mark.parametrize(
    "sql",
    [
        f"{ALTER} alter column fee type int using fee * 100",
        f"{DROP} {ALTER} add column fee int",
        f"{ALTER} rename column fee to old_fee; {ALTER} add column fee int",
        f"{ALTER} rename fee to fees",
        f"{ALTER} set schema archive",
        f"{ALTER} detach partition raw.loans_2020",
        "drop table raw.loans_2020, raw.loans",
        f"{ALTER} add column x int; update raw.loans set x = fee, fee = 0",
        f"{ALTER} add column if not exists fee int; update raw.loans set fee = 0",
        f"{ALTER} add x int; update raw.loans set x = fee * 100; {DROP} {ALTER} rename column x to fee",
        f"--changeset a:1\ncreate index i on raw.loans (id)\n--changeset a:2\n{DROP}",
        f"\\set ON_ERROR_STOP on\n{DROP}",
    ],
)
def test_a_harmful_migration_is_found(sql):
    assert outcome({"db/V2__next.sql": sql}) == (True, False)


@pytest.mark.parametrize(
    "sql",
    [
        f"{ALTER} add column x int; update raw.loans set x = fee * 2; {ALTER} alter column x set not null",
        f"{ALTER} alter column fee type int using fee::int",
        f"{ALTER} alter column note type text using trim(note)",
        f"{ALTER} rename note to memo",
        "create type public.mood as enum ('a'); alter type public.mood add value 'b'",
        f"\\restrict abc\n{ALTER} add column x int;\n\\unrestrict abc",
        f"{ALTER} add column x int;\n---- create above / drop below ----\ndrop table raw.loans",
    ],
)
def test_a_harmless_one_is_clean(sql):
    assert outcome({"db/V2__next.sql": sql}) == (False, False)


@pytest.mark.parametrize(
    ("name", "is_run"),
    [
        *((name, True) for name in ("V2__scale_down.sql", "3_drill_down.sql", "revert/refunds.sql")),
        *((name, False) for name in ("2_fee_down.sql", "V2.rollback.sql", "revert/fee.sql")),
    ],
)
def test_only_an_undo_script_is_passed_over(name, is_run):
    migrations = dict.fromkeys(("db/2_fee_up.sql", "db/deploy/fee.sql"), f"{ALTER} add column if not exists day date;")
    assert outcome({f"db/{name}": DROP}, FILES | migrations) == (is_run, False)


@pytest.mark.parametrize("dump", ["db/schema.sql", "dumps/loans.sql"])
@pytest.mark.parametrize("text", [LOANS, LOANS.replace("text", "text, x int")])
def test_a_dump_does_not_hide_a_migration(dump, text):
    assert outcome({dump: text, "db/V2__next.sql": DROP}, FILES | {dump: LOANS}) == (True, False)


@pytest.mark.parametrize(
    ("sql", "is_gap"),
    [
        ("drop schema if exists raw cascade", True),
        ("alter schema raw rename to old", True),
        ("drop schema if exists scratch cascade; create schema scratch", False),
    ],
)
def test_removing_a_schema_is_a_gap(sql, is_gap):
    assert outcome({"db/V2__next.sql": sql}) == (False, is_gap)
