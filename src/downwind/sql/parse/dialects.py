"""How dialects differ in what a name means."""

from functools import cache, lru_cache

from msgspec import Struct
from sqlglot import Dialect, exp
from sqlglot.dialects.dialect import NormalizationStrategy
from sqlglot.errors import ErrorLevel, SqlglotError

from downwind.errors import ConfigError
from downwind.sql.parse.workarounds import meant_type

_SPARKS = ("spark", "spark2", "databricks")
# Words that read like columns and belong to no table.
_BUILT_IN_WORDS = """
    user sysdate systimestamp localtime localtimestamp default session_user system_user current_user current_role
    current_schema current_catalog current_database current_date current_time current_timestamp
"""
# Columns that a table has although it does not list them.
_HIDDEN_COLUMNS = "rowid ctid oid xmin xmax tableoid _metadata nextval"


class DialectRules(Struct, frozen=True, eq=False):
    name: str
    dialect: Dialect
    built_in_words: frozenset[str]
    hidden_columns: frozenset[str]
    aliases_in_select: bool
    aliases_in_where: bool
    aliases_in_from: bool
    aliases_before_columns: bool
    allows_ungrouped_columns: bool
    numbers_repeated_names: bool
    skips_unused_ctes: bool
    booleans_are_numbers: bool
    varchar_has_default_length: bool
    plus_joins_text: bool
    divides_as_floats: bool
    sums_are_widest: bool
    using_columns_first: bool
    trunc_gives_date: bool
    names_rows: bool
    compares_only_booleans: bool
    keeps_letter_case: bool

    def key(self, name: str, quoted: bool = False) -> str:
        """A name as the warehouse compares it, spelled so that an unquoted one is in lower case."""
        strategy = self.dialect.normalization_strategy
        if quoted and strategy is NormalizationStrategy.UPPERCASE:
            return name.swapcase()
        return name if quoted and strategy is NormalizationStrategy.LOWERCASE else name.lower()

    def key_of(self, node: exp.Expr) -> str:
        if isinstance(node, exp.Column):
            node = node.this
        return self.key(node.name, bool(node.args.get("quoted")))

    def sql(self, node: exp.Expr) -> str:
        try:
            return self.dialect.generate(node, comments=False, unsupported_level=ErrorLevel.IGNORE)
        except (TypeError, AttributeError, ValueError):
            # A dialect can parse a call with an argument missing and then fail to write it.
            return node.sql(comments=False, unsupported_level=ErrorLevel.IGNORE)


def folded(sql: str) -> str:
    """In lower case, but for its strings."""
    return "'".join(part if position % 2 else part.lower() for position, part in enumerate(sql.split("'")))


@cache
def language(name: str) -> DialectRules:
    try:
        dialect = Dialect.get_or_raise(name)
    except ValueError as error:
        raise ConfigError(f"There is no SQL dialect called {name!r}.", "Name one such as snowflake.") from error
    aliases_anywhere = name in ("snowflake", "duckdb", "redshift", "clickhouse", "sqlite", "teradata", "")
    return DialectRules(
        name,
        dialect,
        built_in_words=frozenset(_BUILT_IN_WORDS.split()),
        hidden_columns=frozenset(_HIDDEN_COLUMNS.split()) | {word.lower() for word in dialect.PSEUDOCOLUMNS},
        aliases_in_select=aliases_anywhere or name in _SPARKS,
        aliases_in_where=aliases_anywhere,
        aliases_in_from=aliases_anywhere and name != "duckdb",
        aliases_before_columns=name in ("bigquery", "clickhouse"),
        allows_ungrouped_columns=name in ("mysql", "postgres", "sqlite", ""),
        numbers_repeated_names=name == "duckdb",
        skips_unused_ctes=name not in ("postgres", "trino", "presto", "athena", "tsql", "fabric"),
        booleans_are_numbers=name in ("mysql", "sqlite"),
        varchar_has_default_length=name in ("tsql", "fabric", "redshift"),
        plus_joins_text=name in ("tsql", "fabric", "redshift"),
        divides_as_floats=name == "duckdb",
        sums_are_widest=name in ("duckdb", "snowflake", "bigquery", "trino"),
        using_columns_first=name != "duckdb",
        trunc_gives_date=name in _SPARKS,
        names_rows=dialect.TABLES_REFERENCEABLE_AS_COLUMNS or name == "duckdb",
        # Elsewhere 2 passes for a condition, and yet is not equal to TRUE.
        compares_only_booleans=name in ("bigquery", "postgres", "snowflake", "trino", "presto", "athena", *_SPARKS),
        # They find a column in any letter case, and hand it to a client as it was written.
        keeps_letter_case=name in ("bigquery", "duckdb", "fabric", "mysql", "sqlite", "tsql", *_SPARKS),
    )


@lru_cache(maxsize=4096)
def type_name(kind: exp.DataType, language: DialectRules) -> str:
    """One spelling for each type."""
    if language.name in _SPARKS and any(part.is_type("time") for part in kind.find_all(exp.DataType)):
        return kind.sql()  # sqlglot would write Spark's TIME as TIMESTAMP
    return language.sql(kind)


@lru_cache(maxsize=4096)
def parse_type(text: str, language: DialectRules) -> exp.DataType | None:
    if len(text) > 10_000 or text.count("<") + text.count("(") > 100:
        return None
    try:
        return exp.DataType.build(meant_type(text, language.name), dialect=language.dialect)
    except (SqlglotError, ValueError):
        return None
