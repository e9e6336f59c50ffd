"""What dbt, sqlglot, SQLAlchemy and DataHub each call a warehouse."""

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
