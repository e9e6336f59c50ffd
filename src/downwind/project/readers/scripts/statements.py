"""Cuts a script into statements, and finds the table that each one writes."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from downwind.project.readers.scripts.airflow import Script
from downwind.project.templates.unknown import WORD
from downwind.sql.lexing import SqlToken, statement_spans, tokens_of, words_of
from downwind.sql.revision import Query

# Lines that end a statement and do nothing to data: T-SQL's, a notebook's, Liquibase's and psql's.
_BATCH_END = re.compile(
    r"^([ \t]*)(?:go|-- COMMAND -{10}|-- ?changeset \S+:.*"
    r"|\\(?:echo|pset|restrict|unrestrict|timing|set ON_ERROR_STOP)\b.*)[ \t\r]*$",
    re.IGNORECASE | re.MULTILINE,
)
_WRITING = ("create", "insert", "replace", "merge", "update", "delete", "alter", "drop", "truncate")
_BEFORE_NAME = {"into", "overwrite", "table", "view", "from", "if", "not", "exists", "only", "ignore", "materialized"}
_OTHER_OBJECTS = {"function", "procedure", "proc", "trigger", "macro", "task", "index", "schema", "database", "as", "("}
_BEFORE_VARIABLE = {"@", "var", "variable", "hivevar", "hiveconf", ":"}
_TEMPORARY = {"temp", "temporary", "volatile"}
_TAILS = {("on", "conflict"), ("on", "duplicate"), ("with", "data"), ("with", "no")}
_HARMLESS = re.compile(
    r"(?:analyze|begin|cache|checkpoint|commit|declare|describe|end|explain|grant|install|lock|msck|optimize|pragma|print"
    r"|comment|refresh|revoke|rollback|set|show|start|uncache|use|vacuum)\b"
    r"|(?:create|drop|alter) (?:(?!function|proc|trigger|macro|task)\w+ ){0,3}"
    r"(?:index|schema|database|extension|role|user|sequence|session|statistics)\b"
    r"|create (?:or replace |external )?(?:catalog|group|location|share|volume|warehouse)\b"
    r"|create type \S+ (?:\. \S+ )?as enum\b|alter type \S+ (?:\. \S+ )?(?:add value|owner to)\b"
    r"|create (?:or replace )?(?:model|snowflake \. ml)\b"  # an ML model, which `mlcode` reads
)


class LexedScript:
    """Every script is cut into words, but where they stand is only worked out for the few that a change reaches."""

    def __init__(self, script: Script, dialect: str) -> None:
        self.script, self._dialect = script, dialect
        self.words = words_of(script.sql, dialect)

    @cached_property
    def tokens(self) -> list[SqlToken]:
        return tokens_of(self.script.sql, self._dialect)


@dataclass(frozen=True)
class Statement:
    """`verb` is `select` for a bare query, and empty for what is not understood. `name_at` is where `target` is."""

    lexed: LexedScript
    path: str
    span: range
    verb: str = ""
    verb_at: int = 0
    target: tuple[str, ...] = ()
    name_at: range = range(0)

    @property
    def script(self) -> Script:
        return self.lexed.script

    @cached_property
    def words(self) -> list[str]:
        return self.lexed.words[self.span.start : self.span.stop]

    @cached_property
    def tokens(self) -> list[SqlToken]:
        return self.lexed.tokens[self.span.start : self.span.stop]

    @property
    def names(self) -> set[str]:
        """Each word that may be the last part of a table's name."""
        spellings = self.script.spellings
        return {spelled(word.strip('"`').rpartition(".")[2], spellings) for word in set(self.words)}

    @property
    def text(self) -> str:
        return self.script.sql[self.tokens[0].start : self.tokens[-1].end]

    @property
    def line(self) -> int:
        return self.script.lines_of(self.tokens[0].start, self.tokens[0].end)[0]

    @property
    def name(self) -> str:
        return spelled(".".join(self.target), self.script.spellings)

    @property
    def is_temporary(self) -> bool:
        marks = self.words[self.verb_at : self.name_at.start]
        return self.verb == "create" and bool({*marks} & {*_TEMPORARY, "#"})

    @property
    def variables(self) -> set[str]:
        """Those that it sets."""
        if self.words[0] not in ("set", "declare"):
            return set()
        starts = [at + 1 for at in outermost(self.words) if at == 0 or self.words[at] == ","]
        names = ([word for word in self.words[at : at + 4] if word not in _BEFORE_VARIABLE] for at in starts)
        return {words[0] for words in names if words}

    @property
    def copied(self) -> Query | None:
        """The query that `CREATE TABLE ... LIKE` or `CLONE` amounts to."""
        words = [word for word in self.words[self.name_at.stop :] if word not in ("(", ")", "deep", "shallow")]
        if len(words) < 2 or words[0] not in ("like", "clone"):
            return None
        start = self.words.index(words[0], self.name_at.stop) + 1
        original = "".join(self.words[start : _name_end(self.tokens, start)])
        return Query(f"select * from {original}{' where 1 = 0' * (words[0] == 'like')}", source_lines=(self.line,))

    @property
    def is_harmless(self) -> bool:
        return self.verb == "select" or bool(_HARMLESS.match(" ".join(self.words[:7])))

    def bare(self, span: range | None = None) -> str:
        """Its text without comments, layout or the letter case of names."""
        tokens = self.tokens if span is None else self.tokens[span.start : span.stop]
        return " ".join(self.script.sql[t.start : t.end] if t.word[0] in "'$" else t.word for t in tokens)

    @property
    def listed_columns(self) -> list[str]:
        """The names in brackets between the table and its query."""
        for at in outermost(self.words, self.name_at.stop, self.query_at.start):
            if self.words[at] == "(" and (at == self.name_at.stop or self.words[at - 1] == ")"):
                inner = list(outermost(self.words, at + 1))
                firsts = [self.tokens[n] for n in inner if n == at + 1 or self.words[n - 1] == ","]
                return [self.script.sql[t.start : t.end] for t in firsts]
        return []

    @cached_property
    def query_at(self) -> range:
        """The tokens of the query that a CREATE or an INSERT ends with. Empty if it has none."""
        if self.verb == "select" or self.words[self.verb_at] == "into":
            return range(0)
        words = [*self.words, "", ""]
        places = list(outermost(self.words, self.name_at.stop))
        start = next((at for at in places if _starts_query(words, at)), None)
        if start is None:
            return range(0)
        tails = (
            at for at in places if at > start and ((words[at], words[at + 1]) in _TAILS or words[at] == "returning")
        )
        return range(start, next(tails, len(self.words)))

    @property
    def query(self) -> Query | None:
        """The query alone, on the lines where it stood."""
        if self.words[self.verb_at] == "into" or self.verb == "select":
            kept = [range(self.verb_at), range(self.name_at.stop, len(self.words))]
        elif self.query_at:
            kept = [range(self.verb_at), self.query_at]  # CTEs may come before an INSERT
        else:
            return None
        sql = []
        lines: list[int] = []
        for span in filter(None, kept):
            start, end = self.tokens[span.start].start, self.tokens[span.stop - 1].end
            sql.append(self.script.sql[start:end])
            lines += self.script.lines_of(start, end)
        return Query("\n".join(sql), source_lines=tuple(lines))


def spelled(name: str, spellings: Mapping[str, str]) -> str:
    """A templated name as people can read it: `{params_schema}.orders`."""
    return WORD.sub(lambda word: f"{{{spellings.get(word[0], '').replace('.', '_')}}}", name) if spellings else name


def known_parts(parts: tuple[str, ...], spellings: Mapping[str, str]) -> tuple[str, ...]:
    """Without a database or a schema that only a run supplies."""
    *leading, identifier = spelled(".".join(parts).lower(), spellings).split(".")
    return (*reversed(list(takewhile(lambda part: "{" not in part, reversed(leading)))), identifier)


def _starts_query(words: list[str], at: int) -> bool:
    if words[at] == "(":
        return words[at + 1] in ("(", "from") or _starts_query(words, at + 1)
    if words[at] == "from":  # as DuckDB lets a query start
        return words[at - 1] == "as"
    return words[at] in ("select", "values") or (words[at] == "with" and words[at + 1] not in ("(", "serdeproperties"))


def outermost(words: list[str], start: int = 0, end: int | None = None) -> Iterator[int]:
    """The places that are in no bracket, with those of the brackets that open there."""
    depth = 0
    for at in range(start, len(words) if end is None else end):
        if depth == 0 and words[at] == ")":
            return
        if depth == 0:
            yield at
        depth += (words[at] == "(") - (words[at] == ")")


def statements_of(script: Script, path: str, dialect: str) -> Iterator[Statement]:
    lexed = LexedScript(replace(script, sql=_BATCH_END.sub(r"\1;", script.sql)), dialect)
    for span in statement_spans(lexed.words):
        opens_block = len(span) > 1 and lexed.words[span[0]] == "begin" and lexed.words[span[1]] in _WRITING
        statement = _classified(Statement(lexed, path, span[opens_block:]))
        yield statement
        # As in `drop table a, b`.
        while statement.verb in ("drop", "truncate") and statement.words[statement.name_at.stop :][:1] == [","]:
            statement = _with_target(statement, statement.name_at.stop + 1)
            yield statement


def _classified(statement: Statement) -> Statement:
    words = statement.words
    if words[0] == "from":  # a query in DuckDB, and in Hive the start of several inserts
        return statement if "insert" in words else replace(statement, verb="select")
    places = list(outermost(words)) if words[0] in ("with", "select") else [0]
    at = next((at for at in places if words[at] in (*_WRITING, "into") and words[at + 1 : at + 2] != ["("]), None)
    if at is None:
        return replace(statement, verb="select") if words[0] in ("select", "with", "(") else statement
    start = at + 1
    if words[at] in ("create", "alter", "drop"):
        start = next((n for n in range(at, len(words)) if words[n] in ("table", "view", *_OTHER_OBJECTS)), at)
        if words[start] not in ("table", "view") or words[start + 1 : start + 2] == ["function"]:
            return statement
    while start < len(words) - 1 and words[start] in (*_BEFORE_NAME, "#"):
        start += 1
    verb = {"into": "create", "replace": "insert"}.get(words[at], words[at])
    named = _with_target(statement, start)
    return replace(named, verb=verb, verb_at=at) if named.target else statement


def _with_target(statement: Statement, start: int) -> Statement:
    stop = _name_end(statement.tokens, start)
    written = "".join(statement.words[start:stop])
    target = tuple(part for part in re.sub(r'["`\[\]]', "", written).split(".") if part)
    return replace(statement, target=target, name_at=range(start, stop))


def _name_end(tokens: list[SqlToken], start: int) -> int:
    """A name runs on while its tokens touch, as in `my-project.sales.[orders]`."""
    stop = start + 1
    while stop < len(tokens) and tokens[stop].start == tokens[stop - 1].end and tokens[stop].word not in "(),":
        stop += 1
    return min(stop, len(tokens))
