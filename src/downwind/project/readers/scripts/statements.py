"""One statement of a script, known by its words. Most are never parsed."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from downwind.project.readers.scripts.airflow import Script
from downwind.project.readers.scripts.blocks import Role
from downwind.project.templates.unknown import WORD
from downwind.sql.lexing import SqlToken, string_quotes, tokens_of, words_of
from downwind.sql.revision import Query

WRITING = ("create", "insert", "replace", "merge", "update", "delete", "alter", "drop", "truncate")
# What does nothing until other SQL names it.
_ROUTINES = ("function", "procedure", "proc", "macro", "task", "stage", "format")
OTHER_OBJECTS = {*_ROUTINES, "trigger", "index", "schema", "database", "as", "(", "on", "for"}
_TEMPORARY = {"temp", "temporary", "volatile", "cache"}
_STREAM_COLUMNS = "'' as metadata$action, false as metadata$isupdate, '' as metadata$row_id"
_A_WRITE = re.compile(
    r"\b(?:insert into|delete from|merge into|(?:create|drop|truncate|alter) table|update (?:\S+ ){1,12}?set)\b"
)
_TAILS = {("on", "conflict"), ("on", "duplicate"), ("with", "data"), ("with", "no")}
_ABORTS = re.compile(r"(?:rollback|signal|throw|raise(?! (?:debug|info|log|notice|warning)))\b")
_HARMLESS = re.compile(
    r"(?:analyze|begin|cache|checkpoint|commit|declare|describe|end|explain|grant|install|lock|msck|optimize|pragma|print"
    r"|comment|refresh|revoke|set|show|start|uncache|use|vacuum|assert|raise|raiserror|null|cluster|reindex"
    r"|reset|savepoint|release|notify|desc|deny)\b|\\ (?:c|connect)\b|alter (?:default privileges|warehouse)\b"
    r"|(?:create|drop|alter) (?:(?!function|proc|trigger|macro|task)\w+ ){0,3}"
    r"(?:index|schema|database|extension|role|user|sequence|session|statistics)\b"
    r"|create (?:or replace |external )?(?:catalog|group|location|share|volume|warehouse)\b"
    r"|create type \S+ (?:\. \S+ )?as enum\b|alter type \S+ (?:\. \S+ )?(?:add value|owner to)\b"
    r"|create (?:or replace )?(?:model|snowflake \. ml)\b"  # an ML model, which `mlcode` reads
)


class LexedScript:
    """Every script is cut into words, but where they stand is only worked out for the few that a change reaches."""

    def __init__(self, script: Script, dialect: str) -> None:
        self.script, self.dialect = script, dialect
        self.words = words_of(script.sql, dialect)

    @cached_property
    def tokens(self) -> list[SqlToken]:
        return tokens_of(self.script.sql, self.dialect)

    def line_end(self, at: int) -> int:
        """The place after the last word on the line of this one."""
        end = self.script.sql.find("\n", self.tokens[at].start)
        return len(self.words) if end < 0 else bisect_left(self.tokens, end, key=lambda token: token.start)

    def quoted(self, at: int) -> Script:
        """What stands between the tags of this word."""
        word, start, end = self.tokens[at]
        tag = word.index("$", 1) + 1
        return replace(
            self.script, sql=self.script.sql[start + tag : end - tag], lines=self.script.lines_of(start, end)
        )


@dataclass(frozen=True)
class Statement:
    """`verb` is `select` for a bare query, and empty for what is not understood. `name_at` is where `target` is.

    `guards` are the conditions of the branches and loops around it.
    """

    lexed: LexedScript
    path: str
    span: range
    verb: str = ""
    verb_at: int = 0
    target: tuple[str, ...] = ()
    name_at: range = range(0)
    role: Role = "statement"
    guards: tuple["Statement", ...] = ()
    is_in_routine: bool = False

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
    def only_declares(self) -> bool:
        return self.verb == "create" and not (self.query_at or self.words[self.verb_at] == "into" or self.copied)

    @property
    def empties(self) -> bool:
        """Whether it is a TRUNCATE, or a DELETE of every row."""
        rest = self.words[self.name_at.stop :]
        if self.verb == "truncate":
            return "partition" not in rest
        return self.verb == "delete" and " ".join(rest) in ("", "all", "where true", "where 1 = 1")

    @property
    def is_in_loop(self) -> bool:
        return any(guard.words[0] in ("for", "foreach", "loop", "repeat", "while") for guard in self.guards)

    @property
    def is_view(self) -> bool:
        return "view" in self.words[: self.name_at.start]

    @property
    def routine(self) -> str | None:
        """The last part of the name of the function, procedure or the like that it defines, or is a part of."""
        if self.role == "opaque":
            return next(filter(None, (guard.routine for guard in self.guards)), None)
        if self.target or self.words[0] not in ("create", "alter", "drop"):
            return None
        kind = next((at for at, word in enumerate(self.words[:12]) if word in OTHER_OBJECTS), 0)
        return self.name_after(kind) if self.words[kind] in _ROUTINES else None

    def with_target(self, start: int) -> "Statement":
        stop = _name_end(self.tokens, start)
        target = tuple(part for part in re.sub(r'["`\[\]]', "", "".join(self.words[start:stop])).split(".") if part)
        return replace(self, target=target, name_at=range(start, stop))

    def name_after(self, at: int) -> str | None:
        """The last part of the name that follows this place."""
        start = next((n for n in range(at + 1, len(self.words)) if self.words[n] not in ("if", "not", "exists")), None)
        return next(reversed(self.with_target(start).target), None) if start else None

    @property
    def copied(self) -> Query | None:
        """The query that `CREATE TABLE ... LIKE`, `CLONE` or a stream amounts to."""
        if "stream" in self.words[: self.name_at.start] and "on" in self.words[:-2]:
            start = self.words.index("on") + 2
            original = "".join(self.words[start : _name_end(self.tokens, start)])
            return Query(f"select *, {_STREAM_COLUMNS} from {original}", source_lines=(self.line,))
        words = [word for word in self.words[self.name_at.stop :] if word not in ("(", ")", "deep", "shallow")]
        if len(words) < 2 or words[0] not in ("like", "clone"):
            return None
        start = self.words.index(words[0], self.name_at.stop) + 1
        original = "".join(self.words[start : _name_end(self.tokens, start)])
        return Query(f"select * from {original}{' where 1 = 0' * (words[0] == 'like')}", source_lines=(self.line,))

    @property
    def is_harmless(self) -> bool:
        if self.role == "opaque" or self.hides_a_write:
            return False
        if _ABORTS.match(" ".join(self.words[:2])):  # with no condition, the script never does its work
            return bool(self.guards)
        return (self.verb == "select" and not self.is_in_routine) or bool(_HARMLESS.match(" ".join(self.words[:7])))

    @property
    def may_write(self) -> bool:
        """Whether it spells a write, even inside a quoted body."""
        return has_write(re.findall(r"\w+|\S", " ".join(self.words)))

    @property
    def hides_a_write(self) -> bool:
        """Whether it holds a write that is not its verb, as when a semicolon is left out or a CTE deletes rows."""
        if self.words[0] in ("grant", "revoke", "explain", "show", "alter", "create"):
            return False
        return has_write(self.words)

    def bare(self, span: range | None = None) -> str:
        """Its text without comments, layout or the letter case of names."""
        tokens = self.tokens if span is None else self.tokens[span.start : span.stop]
        quotes = ("$", *string_quotes(self.lexed.dialect))
        return " ".join(self.script.sql[t.start : t.end] if t.word[0] in quotes else t.word for t in tokens)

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
            return self.excerpt(range(self.verb_at), range(self.name_at.stop, len(self.words)))
        return self.excerpt(range(self.verb_at), self.query_at) if self.query_at else None  # CTEs may come first

    def excerpt(self, *spans: range) -> Query:
        sql = []
        lines: list[int] = []
        for span in filter(None, spans):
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


def has_write(words: list[str]) -> bool:
    is_likely = not set(WRITING).isdisjoint(words)
    return is_likely and bool(_A_WRITE.search(" ".join("?" if word[0] in "'\"$" else word for word in words)))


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


def _name_end(tokens: list[SqlToken], start: int) -> int:
    """A name runs on while its tokens touch, as in `my-project.sales.[orders]`."""
    stop = start + 1
    while stop < len(tokens) and tokens[stop].start == tokens[stop - 1].end and tokens[stop].word not in "(),":
        stop += 1
    return min(stop, len(tokens))
