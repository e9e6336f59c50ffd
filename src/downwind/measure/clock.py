"""Gives every query of a run the same time, and tells which queries can differ from run to run all the same."""

import re
from datetime import UTC, datetime

from sqlglot import exp

_NOW = re.compile(r"now|getdate|sysdate|(?:get_current|utc|clock|statement|transaction)_timestamp")
_ZONED = ("duckdb", "postgres", "redshift", "snowflake", "bigquery", "trino", "athena")
_VOLATILE = re.compile(
    r"\b(?:rand(?:om|n|str|omblob)?|uniform|\w*uuid\w*|newid|any_value|arbitrary"
    r"|(?:array|string|list)_?agg|list|group_concat|collect_(?:list|set))\s*\(|\b(?:table|using\s+)?sample\b",
    re.IGNORECASE,
)


def may_vary(sql: str) -> bool:
    """Whether it draws at random, or aggregates in an order that the warehouse may choose."""
    return bool(_VOLATILE.search(sql))


def pin_clock(query: exp.Query, now: datetime, dialect: str) -> None:
    moment, day = f"{now.astimezone(UTC):%Y-%m-%d %H:%M:%S}", f"{now.astimezone(UTC):%Y-%m-%d}"

    def typed(text: str, kind: str) -> exp.Expr:
        return exp.Literal.string(text) if dialect == "sqlite" else exp.cast(exp.Literal.string(text), kind)

    for node in list(query.walk()):
        called = node.name.lower() if isinstance(node, exp.Anonymous) else ""
        if isinstance(node, exp.CurrentTimestamp) or _NOW.fullmatch(called):
            node.replace(typed(f"{moment}+00:00", "timestamptz") if dialect in _ZONED else typed(moment, "timestamp"))
        elif isinstance(node, exp.Localtimestamp | exp.CurrentDatetime) and not node.this:
            node.replace(typed(moment, "timestamp"))
        elif (isinstance(node, exp.CurrentDate) and not node.this) or called in ("today", "curdate"):
            node.replace(typed(day, "date"))
        elif dialect == "sqlite" and node.is_string and node.name.lower() == "now" and _is_time_argument(node):
            node.replace(exp.Literal.string(moment))


def _is_time_argument(node: exp.Expr) -> bool:
    call = node.parent
    name = call.name if isinstance(call, exp.Anonymous) else call.key if call else ""
    return bool(re.search(r"date|time|julianday|unixepoch", name, re.IGNORECASE))
