"""Finds the statements among the blocks, branches, loops and routines of procedural SQL."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from downwind.project.readers.scripts import tsql

# A `header` is a routine's name and parameters. What is `opaque` is part of a function or a trigger.
Role = Literal["statement", "declaration", "header", "opaque"]

_ROUTINE = re.compile(
    r"create (?:or (?:replace|alter) )?(?:definer = .{1,80}? )?(?:secure |temp |temporary )?"
    r"(procedure|proc|task|function|trigger) "
)
# After BEGIN, these show that it starts a transaction and not a block.
_OF_TRANSACTIONS = {
    *(";", "transaction", "tran", "work", "isolation", "read", "name"),
    *("deferred", "immediate", "exclusive"),
}
_OPENERS = {"if": ("then",), "case": ("then",), "while": ("do", "loop"), "for": ("do", "loop"), "foreach": ("loop",)}
_BRANCHES = ("elseif", "elsif", "when")
_VERBS = {*tsql.STARTS, "call", "copy", "export", "replace", "unload", "with"}
_CLOSED = ("if", "case", "while", "for", "loop", "repeat", "try", "catch")


class Piece(NamedTuple):
    """`guards` are the conditions under which it runs. `body` is the place of a quoted word that holds more SQL."""

    span: range
    role: Role = "statement"
    guards: tuple[range, ...] = ()
    is_in_routine: bool = False
    body: int | None = None


@dataclass
class _Block:
    """An open block. If it `is_single`, it ends with its next statement, as T-SQL's IF does."""

    guards: list[range]
    is_single: bool = False
    is_opaque: bool = False


def unnested(words: list[str], start: int, stop: int) -> Iterator[int]:
    """The places that are in no bracket and in no CASE."""
    brackets = cases = 0
    for at in range(start, stop):
        word, is_keyword = words[at], words[at - 1] not in tsql.BEFORE_NAME
        if not (brackets or cases):
            yield at
        brackets += (word == "(") - (word == ")")
        if is_keyword and not brackets:
            cases += (word == "case") - (word == "end" and cases > 0)


class Blocks:
    """`line_end` gives the place after the last word on the line of a word."""

    def __init__(self, words: list[str], dialect: str, line_end: Callable[[int], int], *, is_body: bool) -> None:
        self._words, self._size = [*words, *";;;;"], len(words)  # padded, so that it is safe to look ahead
        self._is_tsql, self._line_end = dialect == "tsql", line_end
        self._has_sections = is_body or dialect in ("snowflake", "oracle")  # where one DECLARE serves until BEGIN
        self._open: list[_Block] = []
        self._is_body = self._is_in_routine = is_body
        self._is_declaring = False
        self._found: list[Piece] = []

    def pieces(self) -> list[Piece]:
        at = stop = 0
        while at < self._size:
            stop = stop if at < stop else self._words.index(";", at)
            if at == stop:
                at += 1
            else:
                at = self._control(at, stop) or self._routine(at, stop) or self._plain(at, stop)
        return self._found

    def _control(self, at: int, stop: int) -> int | None:
        """Takes the words that open, divide or close a block, and gives the place after them."""
        match self._words[at : at + 3]:
            case ["\\", *_]:
                return self._psql(at)
            case [_, ":", "begin" | "loop" | "while" | "repeat" | "for"]:  # a label
                return at + 2
            case ["begin", second, _] if second not in _OF_TRANSACTIONS:
                self._is_declaring = False
                self._open.append(_Block([range(at, at + 2)] if second == "catch" else []))
                return at + 1 + (second in ("try", "catch", "atomic"))
            case ["end", second, _] if self._open:
                self._open.pop()
                self._is_in_routine &= self._is_body or self._is_tsql or bool(self._open)
                if self._is_tsql:
                    return at + 2 if second == "try" else self._ended(at + 1 + (second == "catch"))
                return stop if stop - at <= 2 + (second in _CLOSED) else at + 1
            case ["if" | "while", *_] if self._is_tsql:
                end = tsql.statement_end(self._words, unnested(self._words, at, stop), stop)
                self._open.append(_Block([range(at, end)], is_single=True))
                return end
            case ["loop" | "repeat", *_]:
                self._open.append(_Block([range(at, at + 1)]))
                return at + 1
            case ["else" | "exception", *_] if self._open:
                self._open[-1].guards.append(range(at, at + 1))
                return at + 1
            case [first, *_] if first in _OPENERS or (first in _BRANCHES and self._open):
                if then := self._first(_OPENERS.get(first, ("then",)), at + 1, stop):
                    if first in _OPENERS:
                        self._open.append(_Block([]))
                    self._open[-1].guards.append(range(at, then))
                    return then + 1
        return None

    def _psql(self, at: int) -> int:
        line, command = range(at, self._line_end(at)), self._words[at + 1]
        if command == "if":
            self._open.append(_Block([line]))
        elif command in ("elif", "else") and self._open:
            self._open[-1].guards.append(line)
        elif command == "endif" and self._open:
            self._open.pop()
        else:
            self._add(range(at, line.stop - (self._words[line.stop - 1] == ";")))
        return line.stop

    def _routine(self, at: int, stop: int) -> int | None:
        words = self._words
        if words[at] == "do" or words[at : at + 2] == ["execute", "immediate"]:
            return self._quoted_body(at, stop)
        if not (found := words[at] == "create" and _ROUTINE.match(" ".join(words[at : at + 14]))):
            return None
        if found[1] in ("function", "trigger"):
            returns = self._first(("returns",), at, stop)
            if returns and words[returns + 1] == "void" and self._quoted_body(at, stop):
                return stop
            end = self._first(("begin",), at, stop) or stop
            self._add(range(at, end))
            if end < stop:
                self._open.append(_Block([range(at, end)], is_opaque=True))
            return end + 1
        if any(words[n][0] in "$'" and words[n - 1] == "as" for n in unnested(words, at, stop)):
            return self._quoted_body(at, stop)
        starts = (n for n in unnested(words, at, stop) if words[n] == "begin" or _opens_body(words, n))
        if not (start := next(starts, None)):
            return None
        self._add(range(at, start), "header")
        self._is_in_routine = True
        return start + (words[start] == "as")

    def _quoted_body(self, at: int, stop: int) -> int | None:
        words = self._words
        body = next((n for n in range(at, stop) if words[n][0] == "$" == words[n][-1] and words[n][1:]), None)
        language = self._first(("language",), at, stop)
        is_sql = not language or words[language + 1].strip("'") in ("sql", "plpgsql")
        if not (body and is_sql) or self._open or not {"set", "using", "|"}.isdisjoint(words[at:stop]):
            return None
        self._found.append(Piece(range(at, body if words[at] == "create" else at), "header", body=body))
        return stop

    def _plain(self, at: int, stop: int) -> int:
        words = self._words
        if self._is_tsql:
            stop = tsql.statement_end(words, unnested(words, at, stop), stop)
        elif "\\" in words[at:stop] and words[mark := words.index("\\", at) + 1] in ("g", "gset", "gexec"):
            stop = min(stop, self._line_end(mark))
        self._is_declaring &= words[at] not in _VERBS
        self._add(range(at, stop), "declaration" if self._is_declaring else "statement")
        self._is_declaring |= words[at] == "declare" and self._has_sections
        if words[at] == "until" and self._open:
            self._open.pop()
        return self._ended(stop)

    def _ended(self, at: int) -> int:
        """Closes the single-statement blocks that end here, up to one that an ELSE continues."""
        while self._open and (block := self._open[-1]).is_single:
            following = at + (self._words[at] == ";")
            if self._words[following] == "else" and not block.guards[1:]:
                block.guards.append(range(following, following + 1))
                return following + 1
            self._open.pop()
        return at

    def _add(self, span: range, role: Role = "statement") -> None:
        guards = tuple(guard for block in self._open for guard in block.guards)
        is_opaque = any(block.is_opaque for block in self._open)
        self._found.append(Piece(span, "opaque" if is_opaque else role, guards, self._is_in_routine))

    def _first(self, wanted: tuple[str, ...], start: int, stop: int) -> int | None:
        return next((at for at in unnested(self._words, start, stop) if self._words[at] in wanted), None)


def _opens_body(words: list[str], at: int) -> bool:
    """`AS` also stands in `EXECUTE AS OWNER`, and before the type of a parameter."""
    return words[at] == "as" and words[at - 1] not in ("execute", "exec") and words[at - 2] != "@"
