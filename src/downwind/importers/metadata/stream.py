"""Reads the records of a JSON file one at a time, so that its size does not matter."""

import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

from downwind.errors import InputError
from downwind.support.files import encoding_of, unreadable

MAX_RECORD_CHARACTERS = 32 * 2**20
MAX_DEPTH = 100

_CHUNK = 2**20
_LONGEST_TOKEN = 16  # an error nearer than this to the end of the buffer may only be a token cut in two
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()
_REGENERATE = "Write the file again, or correct that line."


def records(path: Path, advance: Callable[[int], None]) -> Iterator[tuple[int, Any]]:
    """Each member of a JSON list, or each of a run of JSON values, with its line. `advance` is told of bytes read."""
    try:
        with path.open("rb") as raw:
            file = io.TextIOWrapper(raw, encoding_of(raw.peek(4)))
            yield from _Reader(path, file, advance).records()
    except OSError as error:
        raise unreadable(path, error) from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text.", "Save it as UTF-8, and unpack it if it is packed.") from error


class _Reader:
    def __init__(self, path: Path, file: TextIO, advance: Callable[[int], None]) -> None:
        self._path, self._file, self._advance = path, file, advance
        self._buffer, self._at, self._line = "", 0, 1

    def records(self) -> Iterator[tuple[int, Any]]:
        if not self._peek():
            raise InputError(f"{self._path} is empty.", "Write the file again.")
        if not self._take("["):
            while self._peek():
                yield self._line, self._value()
            return
        while not self._take("]"):
            yield self._line, self._value()
            if not self._take(",") and self._peek() != "]":
                raise self._invalid("expected a comma") if self._peek() else self._cut_off()
        if self._peek():
            raise self._invalid("there is more after the end of the list")

    def _value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except RecursionError:
                raise self._too_deep() from None
            except json.JSONDecodeError as error:
                if not error.msg.startswith("Unterminated") and error.pos < len(self._buffer) - _LONGEST_TOKEN:
                    self._move_to(error.pos)
                    raise self._invalid(error.msg.removesuffix(" at").lower()) from error
                if not self._read_more():
                    raise self._cut_off() from error
            except ValueError as error:
                raise self._invalid("a number is too long") from error
            else:
                if nests_too_deep(value):
                    raise self._too_deep()
                self._move_to(end)
                return value

    def _peek(self) -> str:
        """The next character that is not white space; nothing at the end of the file."""
        while True:
            self._move_to(_SPACE.match(self._buffer, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def _take(self, character: str) -> bool:
        if taken := self._peek() == character:
            self._at += 1
        return taken

    def _move_to(self, position: int) -> None:
        self._line += self._buffer.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        unread = self._buffer[self._at :]
        if len(unread) > MAX_RECORD_CHARACTERS:
            message = f"{self._path}, line {self._line}: a record is over {MAX_RECORD_CHARACTERS // 2**20} MiB."
            raise InputError(message, "Check that the file is a list of metadata records.")
        more = self._file.read(min(max(_CHUNK, len(unread)), MAX_RECORD_CHARACTERS + 1 - len(unread)))
        self._advance(len(more))
        self._buffer, self._at = unread + more, 0
        return bool(more)

    def _invalid(self, problem: str) -> InputError:
        return InputError(f"{self._path}, line {self._line}: not valid JSON ({problem}).", _REGENERATE)

    def _cut_off(self) -> InputError:
        return InputError(f"{self._path} is cut off, or not JSON, from line {self._line}.", _REGENERATE)

    def _too_deep(self) -> InputError:
        message = f"{self._path}, line {self._line}: nested more than {MAX_DEPTH} levels deep."
        return InputError(message, "Check that the file is a list of metadata records.")


def nests_too_deep(value: Any) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, (dict, list))
        ]
        if not level:
            return False
    return True
