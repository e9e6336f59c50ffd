"""What a statement leaves behind for the later ones of its script: variables, and settings of the session."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from downwind.project.readers.scripts.statements import Statement, outermost
from downwind.project.readers.scripts.writes import not_understood
from downwind.sql.revision import Query

_BEFORE_VARIABLE = {"@", "var", "variable", "hivevar", "hiveconf", ":", "(", "strict"}
_SETTING = re.compile(r"(?:set|alter session set) (?:(?:local|session|@) )*(.*)")
# The others tune how a query runs.
_OF_RESULTS = re.compile(
    r"time ?_?zone|partitionoverwritemode|\bansi|sql_mode|date_?(?:first|format|style)|week_(?:start|of)|input_format"
    r"|timeparserpolicy|type_mapping|^rowcount|concat_null|group_concat_max_len"
)
_AS_BY_DEFAULT = re.compile(r"(?:ansi_(?:nulls|padding|warnings)|concat_null_yields_null) on")  # T-SQL's
_OF_SCHEMA = re.compile(r"(?:search_path|schema|dataset_id)\b")
_NOT_PLACES = ("role", "secondary", "warehouse")


def assigned(statement: Statement) -> set[str]:
    """The variables that it sets. A routine's parameters count, and so does a function that only this script sees."""
    words = statement.words
    if statement.role == "opaque" or statement.target:
        return set()
    if statement.role == "header":
        return _parameters(words)
    match words:
        case ["set", "(", *_]:
            return _listed(words, 2)
        case ["set" | "declare" | "let", *_] | ["select", "@", _, "=" | ":", *_] if not statement.hides_a_write:
            return _listed(words, 1)
        case ["\\", "set", name, *_] | [name, ":", "=", *_] | ["get", "diagnostics", name, *_]:
            return {name}
        case ["insert" | "delete", "into" | "from", "@", name, *_] | ["insert" | "update" | "delete", "@", name, *_]:
            return {name}
        case ["select" | "with", *_, "\\", "gset"]:
            return {word for word in words if word.isidentifier()} - {"select", "from", "where", "as"}
        case ["select" | "with", *_] if (into := _into(statement)) and not statement.hides_a_write:
            return _listed(words[: into.stop], into.start + 1)
        case ["create", *_] if statement.routine and not {"temp", "temporary"}.isdisjoint(words[:4]):
            return {statement.routine}
    return {words[0]} if statement.role == "declaration" else set()


def _listed(words: list[str], start: int) -> set[str]:
    starts = [start, *(at + 1 for at in outermost(words, start) if words[at] == ",")]
    names = ([word for word in words[at : at + 4] if word not in _BEFORE_VARIABLE] for at in starts)
    return {words[0] for words in names if words}


def _parameters(words: list[str]) -> set[str]:
    if "@" in words:
        return {words[at + 1] for at, word in enumerate(words[:-1]) if word == "@"}
    named = [word for word in words if word not in ("in", "out", "inout")]
    return _listed(named, named.index("(") + 1) - {")"} if "(" in named and "task" not in words[:4] else set()


def _into(statement: Statement) -> range:
    words = statement.words
    marks = [at for at in outermost(words) if words[at] in ("into", "from")]
    start = next((at for at in marks if words[at] == "into"), None)
    if start is None or words[start + 1 : start + 2] in (["outfile"], ["dumpfile"]):
        return range(0)
    return range(start, next((at for at in marks if at > start), len(words)))


def changes_results(statement: Statement) -> bool:
    """Whether it is a setting under which the same SQL may give other rows."""
    setting = _setting(statement)
    names = [setting.partition("=")[0], *re.findall(r"(\w+) =", setting.partition("(")[0])]
    return any(map(_OF_RESULTS.search, names)) and not (_AS_BY_DEFAULT.fullmatch(setting) or _is_variable(statement))


def _is_variable(statement: Statement) -> bool:
    """BigQuery, Snowflake and Hive also SET variables, which may have any name."""
    name = statement.words[1]
    if name in ("var", "variable", "hivevar"):
        return True
    return any(word == name and before in ("declare", "$") for before, word in pairwise(statement.lexed.words))


def parts_supplied(statement: Statement, dialect: str) -> int:
    """How many leading parts of a table's name it gives a default for: 1 for the schema, 2 for the database too."""
    match statement.words:
        case ["use", kind, _, *_] if kind in _NOT_PLACES:
            return 0
        case ["use", "database" | "catalog", _, *_] | ["\\", "c" | "connect", *_]:
            return 2
        case ["use", *rest]:
            return 2 if "." in rest or (dialect in ("duckdb", "snowflake", "tsql") and rest[:1] != ["schema"]) else 1
    setting = _setting(statement)
    return 1 if _OF_SCHEMA.match(setting) else 2 if setting.startswith("dataset_project_id") else 0


def is_of_session(statement: Statement) -> bool:
    return not statement.target and (changes_results(statement) or parts_supplied(statement, "") > 0)


def _setting(statement: Statement) -> str:
    found = statement.words[0] in ("set", "alter") and _SETTING.match(" ".join(statement.words[:20]))
    # A variable of T-SQL or MySQL has one `@`, and a setting none or two.
    return found[1] if found and (statement.words[1] != "@" or statement.words[2:3] == ["@"]) else ""


def queries_in(statement: Statement) -> Iterator[Query]:
    """The queries whose results an assignment or a condition uses."""
    words, end = statement.words, 0
    if "from" not in words:
        return
    if "select" not in words and any(words[at] == "from" for at in outermost(words, 2)):
        raise not_understood(statement)
    size = words.index("\\", 1) if "\\" in words[1:] else len(words)
    into = _into(statement) if words[0] in ("select", "with") else range(0)
    for start in range(size):
        if start >= end and (words[start] == "select" or (words[start] == "with" and "as" in words[start:][:3])):
            end = start + _length(words[start:size])
            if "from" in words[start:end]:
                yield statement.excerpt(range(start, into.start or end), range(into.stop or end, end))


def _length(words: list[str]) -> int:
    """How many of them come before the first unmatched closing bracket."""
    depths = accumulate((word == "(") - (word == ")") for word in words)
    return next((at for at, depth in enumerate(depths) if depth < 0), len(words))
