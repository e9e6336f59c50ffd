"""The statements that dbt runs around a table's own SQL."""

from downwind.project.readers.dbt.configuration.configs import NodeConfig
from downwind.repository.yamls import mapping, sequence
from downwind.sql.lexing import tokens_of
from downwind.support.regexes import regex

_CHANGES_ROWS = regex(
    r"(?:^|; )(?:insert|update|delete|merge|truncate|create (?:or replace )?(?:temp\w* )?function) "
    r"|(?:^|; )(?:with [^;]*\) (?:insert|update|delete|merge)|copy into|call|exec|execute) "
    r"|(?:^|; )alter table [^;]*\b(?:alter (?:column )?(?!column )\S+|set data) type\b"
    r"|(?:^|; )alter table [^;]*\bdrop (?:(?:if exists )?partition\b|(?!default)\S+ ?(?:;|$))"
    # A session's time zone and first weekday decide what its date functions give.
    r"|(?:^|; )(?:alter session )?set [^;]*(?:time[ _]?zone|week_start|datefirst)"
    # A policy decides which values and rows a reader is shown.
    r"|(?:^|; )(?:alter|create) [^;]*\b(?:mask(?:ing|ed)?|row (?:access|filter|level)|(?:drop|rename) column)\b"
)


def statement_texts(config: NodeConfig, key: str) -> list[str]:
    return [str(mapping(statement).get("sql", statement)) for statement in sequence(config.get(key))]


def row_changing(sql: str, dialect: str) -> str | None:
    """A hook that writes rows or decides values, without its layout. Grants, indexes and the like change no value."""
    bare = " ".join(sql[t.start : t.end] if t.word[0] in "'\"`" else t.word for t in tokens_of(sql, dialect))
    return bare if _CHANGES_ROWS.search(bare) else None
