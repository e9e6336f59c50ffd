"""Which files hold a word, and which may name a table."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from string import punctuation
from typing import NamedTuple

from downwind.python.source.notebooks import UnparsableError, jupyter_cells
from downwind.repository.files import Files
from downwind.repository.memory import kept
from downwind.support.regexes import regex

_SIGNS = dict.fromkeys(map(ord, punctuation.replace("_", "")), " ")
_NAME = "\u01c2"  # a letter that no text has. It stands in for the name, so that one expression serves every name
# Where a table's name stands: after a keyword or a key, or at the end of a string that is no subscript or key itself.
_AS_A_TABLE = regex(
    r"""(?:\b(?:from|join|into|table|view|exists|update|overwrite|using)\s+(?:[^\s(]*[.`"])?"""
    rf"""|\bdef |\}}\}}?`?\.|/){_NAME}\b"""
    rf"""|[/="']{_NAME}_?\{{|={_NAME}/"""
    rf"""|(?<!\[)["'`](?:[\w.{{}}$-]*[.:])?{_NAME}(?:\.\w+)*["'`/](?!:)"""
)
_AS_A_SETTING = regex(rf"""(?m)(?:[:=-] +|["'./]){_NAME}(?:\.\w+)*/?["']?,? *(?:#.*)?\r?$|\[.*\b{_NAME}\b.*\]""")
_AS_A_START = regex(rf"""\b{_NAME}[{{%"']""")
_AS_AN_END = regex(rf"""[}}"']{_NAME}\b""")
_READ = regex(r"""(?:spark|\.read)\.table\(f?["'][^"'\n]*["']\)|join +[\w.`]+""")
_SETTINGS = (".yml", ".yaml", ".toml", ".ini", ".cfg")
_CONTEXT = 500  # characters on each side of a name, since a file of JSON may be one line


class Piece(NamedTuple):
    """A name or a part of one, and the files that have it."""

    text: str
    holders: list[str]


class Words:
    """Of some files, in lower case. They are read once, however many questions follow."""

    def __init__(self, files: Files, paths: Collection[str]) -> None:
        files.preload(paths)
        self._texts: dict[str, str] = {}
        self._holders: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            text = files.legible(path)
            self._texts[path], words = kept((Words, path, text), partial(_code_and_words, path, text))
            for word in words:
                self._holders[word].append(path)

    def holding(self, name: str) -> list[str]:
        first, *rest = [self._holders.get(word, []) for word in split(name)] or [[]]
        return sorted(set(first).intersection(*rest))

    def naming(self, identifier: str, *, to_write: bool = False) -> Iterator[str]:
        """Where the whole name stands as a table's would. With `to_write`, not where it is plainly read."""
        for path in self.holding(identifier):
            if path.endswith(_SETTINGS):
                is_named = any(map(_AS_A_SETTING.search, self._places(identifier, path, len(self._texts[path]))))
            else:
                places = self._places(identifier, path)
                is_named = any(_AS_A_TABLE.search(_READ.sub(" ", each) if to_write else each) for each in places)
            if is_named:
                yield path

    def halves(self, identifier: str) -> Iterator[tuple[Piece, str]]:
        """Each way to put the name together, as in `f"{layer}_orders"`: what is spelled, and what is filled in."""
        for joint in (found.start() for found in re.finditer("(?<=.)_(?=.)", identifier)):
            start, end = identifier[:joint], identifier[joint + 1 :]
            for half, spelled, other in ((f"{start}_", _AS_A_START, end), (f"_{end}", _AS_AN_END, start)):
                holders = [path for path in self.holding(half) if any(map(spelled.search, self._places(half, path)))]
                yield Piece(half, holders), other
            yield Piece(start, [path for path in self.holding(f"{start} _ {end}") if "}_{" in self._texts[path]]), end

    def _places(self, name: str, path: str, context: int = _CONTEXT) -> Iterator[str]:
        """Each line that has the name, with `_NAME` for it, after the last line before it that is not blank."""
        text, end = self._texts[path], 0
        while (start := text.find(name, end)) >= 0:
            end = start + len(name)
            if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
                before, after = text[max(start - context, 0) : start], text[end : end + context].partition("\n")[0]
                line = len(before[: before.rfind("\n") + 1].rstrip())
                yield before[before.rfind("\n", 0, line) + 1 :] + _NAME + after


def split(text: str) -> list[str]:
    return text.lower().translate(_SIGNS).split()


def words_in(text: str) -> set[str]:
    words = set(split(text))
    return words | {each.rstrip("_") for each in words}  # as in f"labels_{day}.csv"


def _code_and_words(path: str, text: str) -> tuple[str, tuple[str, ...]]:
    if path.endswith(".ipynb"):
        with suppress(UnparsableError):
            text = "\n".join(cell.text for cell in jupyter_cells(text))
    return text.lower(), tuple(words_in(text))
