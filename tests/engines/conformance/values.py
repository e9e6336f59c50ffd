"""Every common type on every engine, as a value that is made from the whole number N."""

import re

import sqlglot

FLAT = dict.fromkeys(("sqlite", "mysql"))
TEXT = "'v' || cast(N as text)"
STAMP = "'2026-01-01 10:00:' || cast(N % 50 + 10 as text)"

# As DuckDB writes it, and then as each engine does that sqlglot cannot translate it for. None if it has no such type.
TYPES = {
    "small": ("cast(N as smallint)", {}),
    "big": ("N + 1700000000000000000", {}),  # a float cannot tell these apart
    "cents": ("cast(N * 0.25 as decimal(18, 2))", {"bigquery": "cast(N * 0.25 as numeric)"}),
    "single": ("cast(N * 0.5 as real)", {}),
    "ratio": ("cast(N as double) / 7", {}),
    "flag": ("N % 2 = 0", {}),
    "word": (TEXT, {}),
    "on_day": ("cast('2026-01-' || cast(N % 18 + 10 as text) as date)", {}),
    "naive": (
        f"cast({STAMP} as timestamp)",
        {"databricks": f"cast({STAMP.replace('text', 'string')} as timestamp_ntz)", "sqlite": STAMP},
    ),
    "zoned": (f"cast({STAMP} as timestamptz)", FLAT),
    "clock": (
        "cast('10:00:' || cast(N % 50 + 10 as text) as time)",
        dict.fromkeys(("sqlite", "databricks", "clickhouse")),
    ),
    "raw_bytes": (
        f"cast({TEXT} as blob)",
        {"mysql": "cast(concat('v', N) as binary)", "snowflake": "to_binary('v' || N, 'UTF-8')", "clickhouse": None},
    ),
    "guid": (
        "cast('00000000-0000-0000-0000-000000000' || cast(N + 100 as text) as uuid)",
        FLAT | dict.fromkeys(("bigquery", "databricks", "snowflake")),
    ),
    "document": (
        """cast('{"a": [' || cast(N as text) || ']}' as json)""",
        {
            "mysql": "json_object('a', N)",
            "trino": "cast(map(array['a'], array[N]) as json)",
            "bigquery": "to_json(struct(N as a))",
            "snowflake": """parse_json('{"a": [' || N || ']}')""",
            "databricks": "to_variant_object(named_struct('a', N))",
        }
        | dict.fromkeys(("sqlite", "clickhouse")),
    ),
    "numbers": ("[N, 1]", FLAT),
    "words": ("case when N % 2 = 0 then ['a, b'] else ['a', 'b'] end", FLAT),
    "stamps": (f"[cast({STAMP} as timestamptz)]", FLAT),
    "record": (
        "{'a': N, 'b': [N]}",
        FLAT
        | {
            "postgres": None,
            "clickhouse": "tuple(N, [N])",
            "trino": "cast(row(N, array[N]) as row(a bigint, b array(bigint)))",
        },
    ),
    "pairs": (
        "map(['a'], [N])",
        FLAT | dict.fromkeys(("postgres", "bigquery", "snowflake")) | {"clickhouse": "map('a', N)"},
    ),
}
NESTED = ("numbers", "words", "stamps", "record", "pairs")


def values(kind, number):
    """By name, the SQL of each type that this engine has. It is NULL where the column `number` is, if it can be."""
    written = {name: own.get(kind, "") for name, (_, own) in TYPES.items()}
    found = {
        name: sql or sqlglot.transpile(TYPES[name][0], "duckdb", kind)[0]
        for name, sql in written.items()
        if sql is not None
    }
    if kind == "snowflake":  # fakesnow can describe them only so, and has none of the narrower numbers
        found |= {name: f"cast({found[name]} as variant)" for name in NESTED if name in found}
        found |= {"small": "N", "single": "cast(N as double) / 2"}
    found = {name: re.sub(r"\bN\b", f"coalesce({number}, 803)", sql) for name, sql in found.items()}
    return {
        name: f"case when {number} is not null then {sql} end" if has_nulls(kind, name) else sql
        for name, sql in found.items()
    }


def has_nulls(kind, name):
    return not (kind == "clickhouse" and name in NESTED)
