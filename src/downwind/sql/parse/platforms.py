"""What dbt, sqlglot, SQLAlchemy and DataHub each call a warehouse, and how to tell which one some SQL is for."""

import re
from collections.abc import Iterable

from sqlglot.dialects import DIALECT_MODULE_NAMES

from downwind.errors import ConfigError
from downwind.support.words import did_you_mean

# Glue is a catalog, whose views are Athena's; dbt's adapter of that name runs Spark, so adapters have their own row.
_ADAPTERS = {"glue": "spark"}
# A name that is in neither table is the same for all three.
_DIALECTS = {
    "alloydb": "postgres",
    "awsathena": "athena",
    "delta-lake": "spark",
    "fabricspark": "spark",
    "glue": "athena",
    "greenplum": "postgres",
    "impala": "hive",
    "mariadb": "mysql",
    "mssql": "tsql",
    "postgresql": "postgres",
    "sqlserver": "tsql",
    "synapse": "tsql",
    "tidb": "mysql",
    "timescaledb": "postgres",
    "vertica": "postgres",
}
_PLATFORMS = {"fabric": "mssql", "postgresql": "postgres", "sqlserver": "mssql", "synapse": "mssql", "tsql": "mssql"}
_TELLTALES = {
    "snowflake": r"\b(?:iff|zeroifnull|object_construct|try_to_\w+|listagg)\s*\(|lateral\s+flatten|timestamp_[nl]tz"
    r"|\w:[a-z_][\w.]*::|::variant",
    "bigquery": r"\b(?:safe_cast|timestamp_diff|timestamp_trunc|generate_date_array)\s*\("
    r"|\b(?:int|float)64\b|`[\w-]+\.\w",
    "databricks": r"\blateral\s+view\b|\binsert\s+overwrite\b|\busing\s+(?:delta|parquet)\b|\bcollect_(?:list|set)\(",
    "tsql": r"\bselect\s+top\b|\[dbo\]|\bdbo\.|\bnvarchar\b|\b(?:cross|outer)\s+apply\b|^go$",
    "redshift": r"\b(?:distkey|sortkey|diststyle)\b",
    "mysql": r"\bauto_increment\b|\bengine\s*=|\bon\s+duplicate\s+key\b",
    "duckdb": r"\bread_(?:csv|parquet|json)\w*\s*\(|\bcolumns\s*\(\s*[*']",
    "postgres": r"\bjsonb|\bdistinct\s+on\b|\bon\s+conflict\b|\b(?:big)?serial\b",
}
# It reads the most of what other warehouses write.
_MOST_LENIENT = "duckdb"


def dialect_of(warehouse: str) -> str | None:
    dialect = _DIALECTS.get(warehouse.lower(), warehouse.lower())
    return dialect if dialect in DIALECT_MODULE_NAMES else None


def adapter_dialect(adapter: str) -> str | None:
    return dialect_of(_ADAPTERS.get(adapter.lower(), adapter))


def chosen_dialect(name: str) -> str:
    if dialect := adapter_dialect(name):
        return dialect
    hint = did_you_mean(name, DIALECT_MODULE_NAMES) or f"Choose from {', '.join(sorted(DIALECT_MODULE_NAMES))}."
    raise ConfigError(f"{name!r} is not a SQL dialect.", hint)


def platform_of(warehouse: str) -> str:
    return _PLATFORMS.get(warehouse.lower(), warehouse.lower())


def guess_dialect(texts: Iterable[str], usual: str | None = None) -> str:
    """`usual` is that of the SQL around them. It stands unless they show another, and nothing of it."""
    sample = "\n".join(texts)[:300_000].lower()
    votes = {dialect: len(re.findall(telltale, sample, re.MULTILINE)) for dialect, telltale in _TELLTALES.items()}
    if usual and (votes.get(usual) or not any(votes.values())):
        return usual
    return max(votes, key=votes.__getitem__) if any(votes.values()) else _MOST_LENIENT


def guess_note(dialect: str) -> str:
    return f"Nothing names the SQL dialect, so it was read as {dialect}. Set it with --dialect or `[review] dialect`."
