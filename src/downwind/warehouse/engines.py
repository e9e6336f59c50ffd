"""How each kind of database differs. To support another, add a row."""

from dataclasses import dataclass
from typing import Literal

from downwind.sql.parse.platforms import dialect_of


@dataclass(frozen=True)
class Engine:
    """`dialect` is sqlglot's name for it, and `name_parts` the most parts that a table's name has.

    `scheme` replaces a URL's scheme that names no driver. `guards` run before each query, in its transaction.
    An engine with `typed_literals` will not compare a time with a string. One that `bills_columns` charges for the
    whole of each column that a query names, whatever its LIMIT. One that `sleeps` may take minutes to connect to.
    One that `plans_from_rows` may run a subquery while it plans, even under LIMIT 0. One that `overcounts_days`
    expects as many days as a column has times, and so sorts a whole table to group it by day. One that
    `recurses_at_the_top` takes WITH RECURSIVE nowhere else. `longest_query` is in bytes.
    """

    dialect: str
    extra: str | None = None
    scheme: str | None = None
    name_parts: int = 3
    upper_case: bool = False
    letter_case: Literal["ignored", "kept", "kept in quotes"] = "ignored"
    typed_literals: bool = False
    bills_columns: bool = False
    sleeps: bool = False
    plans_from_rows: bool = False
    overcounts_days: bool = False
    recurses_at_the_top: bool = False
    longest_query: int | None = None
    guards: tuple[str, ...] = ()

    def spellings(self, name: str) -> list[str]:
        """How a table may be stored that a project writes like this, the likeliest first."""
        folded = name.upper() if self.upper_case else name.lower()
        if self.letter_case != "kept in quotes":
            return [name if self.letter_case == "kept" else folded]
        bare, written = folded.split("."), name.split(".")
        most_quoted_first = [".".join(bare[:at] + written[at:]) for at in range(len(written) + 1)]
        # dbt quotes names by default, except where the database keeps them in capitals.
        return list(dict.fromkeys(reversed(most_quoted_first) if self.upper_case else most_quoted_first))


# LOCAL, so that nothing outlives the transaction on a connection that a pooler shares with writers.
_POSTGRES = Engine(
    "postgres",
    extra="postgres",
    scheme="postgresql+psycopg",
    letter_case="kept in quotes",
    overcounts_days=True,
    guards=("SET TRANSACTION READ ONLY; SET LOCAL statement_timeout = {milliseconds}; SET LOCAL TIME ZONE 'UTC'",),
)
# MariaDB runs only the first of these comments, and MySQL only the second.
_MYSQL = Engine(
    "mysql",
    extra="mysql",
    scheme="mysql+pymysql",
    name_parts=2,
    letter_case="kept",
    plans_from_rows=True,
    guards=(
        "SET time_zone = '+00:00' /*M! , max_statement_time = {seconds} */"
        " /*!50708 , max_execution_time = {milliseconds} */",
        "START TRANSACTION READ ONLY",
    ),
)
_ATHENA = Engine("athena", extra="athena", scheme="awsathena+rest", typed_literals=True, longest_query=262_144)
_CLICKHOUSE = Engine(
    "clickhouse", extra="clickhouse", scheme="clickhousedb", name_parts=2, letter_case="kept", plans_from_rows=True
)
_ENGINES = {
    "sqlite": Engine("sqlite", name_parts=2),
    "duckdb": Engine("duckdb", extra="duckdb", name_parts=2, guards=("SET TimeZone = 'UTC'",)),
    "postgres": _POSTGRES,
    "postgresql": _POSTGRES,
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "snowflake": Engine(
        "snowflake",
        extra="snowflake",
        upper_case=True,
        letter_case="kept in quotes",
        guards=("ALTER SESSION SET TIMEZONE = 'UTC', STATEMENT_TIMEOUT_IN_SECONDS = {seconds}",),
    ),
    "bigquery": Engine("bigquery", extra="bigquery", letter_case="kept", bills_columns=True, recurses_at_the_top=True),
    "databricks": Engine("databricks", extra="databricks", sleeps=True, guards=("SET STATEMENT_TIMEOUT = {seconds}",)),
    "trino": Engine(
        "trino",
        extra="trino",
        typed_literals=True,
        guards=("SET SESSION query_max_run_time = '{seconds}s'",),
    ),
    "redshift": Engine(
        "redshift",
        extra="redshift",
        scheme="redshift+redshift_connector",
        recurses_at_the_top=True,
        guards=("BEGIN READ ONLY", "SET statement_timeout TO {milliseconds}", "SET timezone TO 'UTC'"),
    ),
    "athena": _ATHENA,
    "awsathena": _ATHENA,
    "clickhouse": _CLICKHOUSE,
    "clickhousedb": _CLICKHOUSE,
}


def engine_for(backend: str) -> Engine:
    """A database with no row is spoken to in sqlglot's dialect of the same name, or else in standard SQL."""
    return _ENGINES.get(backend) or Engine(dialect_of(backend) or "")
