"""The statements that dbt runs around a table's own SQL."""

import re

from downwind.project.readers.dbt.configuration.configs import NodeConfig
from downwind.repository.yamls import mapping, sequence
from downwind.sql.lexing import statement_spans, tokens_of
from downwind.support.regexes import regex

# Such a variable tunes or labels the session, unless it says which tables are meant or how values are computed.
_NO_SYSTEM_VARIABLE = r"(?!@ @ (?![^;=]*(?:dataset|sql_mode|group_concat|div_precision)))"
_CHANGES_ROWS = regex(
    r"(?:^|; )(?:insert|update|delete|merge|truncate|create (?:or replace )?(?:temp\w* )?function) "
    r"|(?:^|; )(?:with [^;]*\) (?:insert|update|delete|merge)|copy into|call|exec|execute) "
    r"|(?:^|; )alter table [^;]*\b(?:alter (?:column )?(?!column )\S+|set data) type\b"
    r"|(?:^|; )alter table [^;]*\bdrop (?:(?:if exists )?partition\b|(?!default)\S+ ?(?:;|$))"
    r"|(?:^|; )alter table [^;]*\bswap with\b"
    # A lasting copy of a whole table, such as a backup, decides no value.
    r"|(?:^|; )create (?:\w+ ){0,4}(?:table|view) "
    r"(?![^;()]* as (?:\( )?select \* from \S+(?: \. \S+)*(?: \))?(?:;|$))[^;]*(?<!always )(?<!default )\bas\b"
    r"|(?:^|; )create (?:\w+ ){0,3}temp\w* (?:table|view) "
    r"|(?:^|; )(?:declare|set (?:var|variable)) "
    rf"|(?:^|; )set (?=@ ){_NO_SYSTEM_VARIABLE}"
    # A session's time zone and first weekday decide what its date functions give.
    r"|(?:^|; )(?:alter session )?set [^;]*(?:time[ _]?zone|week_start|datefirst)"
    # A policy decides which values and rows a reader is shown.
    r"|(?:^|; )(?:alter|create) [^;]*\b(?:mask(?:ing|ed)?|row (?:access|filter|level)|(?:drop|rename) column)\b"
)
_SETS_VARIABLE = regex(
    rf"(?:^|; )set {_NO_SYSTEM_VARIABLE}"
)  # elsewhere than in these dialects, that tunes the session
_WITH_VARIABLES = ("bigquery", "snowflake")
# For a template that is not rendered.
MAY_WRITE = regex(
    r"\b(?:insert\s+(?:into|overwrite)|delete\s+from|merge\s+into|truncate\s|update\s+\S+(?:.{0,80}?)\sset\s"
    r"|drop\s+(?:table|view|column)|alter\s+table\s.{0,120}?\s(?:drop|rename|alter)\s)",
    re.IGNORECASE | re.DOTALL,
)


def statement_texts(config: NodeConfig, key: str) -> list[str]:
    return [str(mapping(statement).get("sql", statement)) for statement in sequence(config.get(key))]


def row_changing(sql: str, dialect: str) -> str | None:
    """A hook that writes rows or decides values, without its layout. Grants, indexes and the like change no value."""
    words = [sql[t.start : t.end] if t.word[0] in "'\"`" else t.word for t in tokens_of(sql, dialect)]
    bare = "; ".join(" ".join(words[span.start : span.stop]) for span in statement_spans(words))
    sets_variable = dialect in _WITH_VARIABLES and _SETS_VARIABLE.search(bare)
    return bare if sets_variable or _CHANGES_ROWS.search(bare) else None
