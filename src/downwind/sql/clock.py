"""Gives every query of a run the same time, and tells which queries can differ from run to run all the same."""

import re
from datetime import UTC, datetime
from typing import TypeVar, cast

from sqlglot import exp

Tree = TypeVar("Tree", bound=exp.Expr)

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


def reads_clock(value: exp.Expr) -> bool:
    return any(map(_clock_type, value.walk()))


def pinned(value: Tree, now: datetime, dialect: str) -> Tree:
    """A copy that reads this time in place of the clock."""
    moment = f"{now.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
    texts = {"date": moment[:10], "timestamp": moment, "timestamptz": f"{moment}+00:00", "text": moment}

    def stopped(node: exp.Expr) -> exp.Expr:
        kind = _clock_type(node)
        is_in_a_zone = kind in ("date", "timestamp") and isinstance(node.this, exp.Expr)
        if not kind or is_in_a_zone or (kind == "text" and dialect != "sqlite"):
            return node
        kind = "timestamp" if kind == "timestamptz" and dialect not in _ZONED else kind
        literal = exp.Literal.string(texts[kind])
        return literal if dialect == "sqlite" else exp.cast(literal, kind)

    return cast(Tree, value.transform(stopped))


def _clock_type(node: exp.Expr) -> str | None:
    called = node.name.lower() if isinstance(node, exp.Anonymous) else ""
    if isinstance(node, exp.CurrentTimestamp) or _NOW.fullmatch(called):
        return "timestamptz"
    if isinstance(node, exp.Localtimestamp | exp.CurrentDatetime):
        return "timestamp"
    if isinstance(node, exp.CurrentDate) or called in ("today", "curdate"):
        return "date"
    return "text" if node.is_string and node.name.lower() == "now" and _is_time_argument(node) else None  # SQLite's


def _is_time_argument(node: exp.Expr) -> bool:
    call = node.parent
    name = call.name if isinstance(call, exp.Anonymous) else call.key if call else ""
    return bool(re.search(r"date|time|julianday|unixepoch", name, re.IGNORECASE))
