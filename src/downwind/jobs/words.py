"""Which files hold a word, and which may name a table."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from string import punctuation

from downwind.python.source.notebooks import UnparsableError, jupyter_cells
from downwind.repository.files import Files
from downwind.repository.memory import kept

_SIGNS = dict.fromkeys(map(ord, punctuation.replace("_", "")), " ")
# Where a table's name stands: after a keyword or a key, or at the end of a string that is no subscript or key itself.
_AS_A_TABLE = (
    r"""(?:\b(?:from|join|into|table|view|exists|update|overwrite|using)\s+(?:[^\s(]*[.`"])?"""
    r"""|\bdef |\}}\}}?`?\.|/){0}\b"""
    r"""|[/="']{0}_?\{{|={0}/"""
    r"""|(?<!\[)["'`](?:[\w.{{}}$-]*[.:])?{0}(?:\.\w+)*["'`/](?!:)"""
)
_AS_A_SETTING = r"""(?m)(?:[:=-] +|["'./]){0}(?:\.\w+)*/?["']?,? *(?:#.*)?\r?$|\[.*\b{0}\b.*\]"""
_READ = re.compile(r"""(?:spark|\.read)\.table\(f?["'][^"'\n]*["']\)|join +[\w.`]+""")
_SETTINGS = (".yml", ".yaml", ".toml", ".ini", ".cfg")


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
        first, *rest = [self._holders.get(word, []) for word in name.lower().translate(_SIGNS).split()] or [[]]
        return sorted(set(first).intersection(*rest))

    def naming(self, identifier: str, *, to_write: bool = False) -> Iterator[str]:
        """Where the name stands as a table's would, whole or in part, as in `f"{layer}_orders"`.

        With `to_write`, not where it is plainly read.
        """
        word = re.escape(identifier)
        for path in self.holding(identifier):
            text = _READ.sub(" ", self._texts[path]) if to_write else self._texts[path]
            if re.search((_AS_A_SETTING if path.endswith(_SETTINGS) else _AS_A_TABLE).format(word), text):
                yield path
        for joint in (found.start() for found in re.finditer("(?<=.)_(?=.)", identifier)):
            start, end = identifier[:joint], identifier[joint + 1 :]
            for held, spelled, other in (
                (f"{start}_", rf"\b{re.escape(start)}_[{{%\"']", end),
                (f"_{end}", rf"[}}\"']_{re.escape(end)}\b", start),
                (f"{start} _ {end}", r"\}_\{", end),
            ):
                yield from (p for p in self.holding(held) if re.search(spelled, self._texts[p]) and self.holding(other))


def _code_and_words(path: str, text: str) -> tuple[str, tuple[str, ...]]:
    if path.endswith(".ipynb"):
        with suppress(UnparsableError):
            text = "\n".join(cell.text for cell in jupyter_cells(text))
    words = set((code := text.lower()).translate(_SIGNS).split())
    return code, tuple(words | {each.rstrip("_") for each in words})  # as in f"labels_{day}.csv"
