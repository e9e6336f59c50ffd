"""How each kind of database differs. To support another, add a row."""

from dataclasses import dataclass

from downwind.sql.parse.platforms import dialect_of


@dataclass(frozen=True)
class Engine:
    """`dialect` is sqlglot's name for it, and `name_parts` the most parts that a table's name has.

    `scheme` replaces a URL's scheme that names no driver. `guards` run before each query, in its transaction.
    An engine with `typed_literals` will not compare a time with a string. One that `bills_columns` charges for the
    whole of each column that a query names, whatever its LIMIT. One that `sleeps` may take minutes to connect to.
    """

    dialect: str
    extra: str | None = None
    scheme: str | None = None
    name_parts: int = 3
    upper_case: bool = False
    case_sensitive: bool = False
    typed_literals: bool = False
    bills_columns: bool = False
    sleeps: bool = False
    guards: tuple[str, ...] = ()


# LOCAL, so that nothing outlives the transaction on a connection that a pooler shares with writers.
_POSTGRES = Engine(
    "postgres",
    extra="postgres",
    scheme="postgresql+psycopg",
    case_sensitive=True,
    guards=("SET TRANSACTION READ ONLY; SET LOCAL statement_timeout = {milliseconds}; SET LOCAL TIME ZONE 'UTC'",),
)
# MariaDB runs only the first of these comments, and MySQL only the second.
_MYSQL = Engine(
    "mysql",
    extra="mysql",
    scheme="mysql+pymysql",
    name_parts=2,
    case_sensitive=True,
    guards=(
        "SET time_zone = '+00:00' /*M! , max_statement_time = {seconds} */"
        " /*!50708 , max_execution_time = {milliseconds} */",
        "START TRANSACTION READ ONLY",
    ),
)
_ATHENA = Engine("athena", extra="athena", scheme="awsathena+rest", name_parts=2, typed_literals=True)
_CLICKHOUSE = Engine("clickhouse", extra="clickhouse", scheme="clickhousedb", name_parts=2, case_sensitive=True)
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
        case_sensitive=True,
        guards=("ALTER SESSION SET TIMEZONE = 'UTC', STATEMENT_TIMEOUT_IN_SECONDS = {seconds}",),
    ),
    "bigquery": Engine("bigquery", extra="bigquery", case_sensitive=True, bills_columns=True),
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
