"""A properties file is cut into its entries, and only those that are asked for are parsed."""

import re
from functools import lru_cache
from typing import Any

from msgspec import Struct

from downwind.repository.files import UnreadableError
from downwind.repository.yamls import load, load_mapping, mapping, mappings
from downwind.support.regexes import regex

_ANCHOR = regex(r"[:-] +&[\w-]")
_TOP_LINE = regex(r"^(?![\s#]|- |-$)(.+)$", re.MULTILINE)
_TOP_KEY = regex(r"([\w-]+) *:(?:\s+(.*))?")
_FIRST_LINE = regex(r"^( *)([^\s#])", re.MULTILINE)
_PLAIN_NAME = r"""name: +(['"]?)([A-Za-z_][\w.-]*)\1 *(?: #.*)?$"""


class YamlEntry(Struct, frozen=True):
    """One member of a top-level list, such as a model under `models`. Equal `text` means an equal `value`."""

    section: str
    name: str
    text: str
    path: str
    _file: str
    _parsed: dict[str, Any] | None = None

    @property
    def value(self) -> dict[str, Any]:
        if self._parsed is not None:
            return self._parsed
        try:
            return mapping(load(self.text, self.path)[0])
        except UnreadableError:
            whole = _parsed_entries(self._file, self.path)  # which either copes, or fails with the right line
            return next(
                (entry.value for entry in whole if (entry.section, entry.name) == (self.section, self.name)), {}
            )


@lru_cache(maxsize=2**14)
def entries_of(text: str, path: str) -> list[YamlEntry]:
    entries = None if _ANCHOR.search(text) else _cut_entries(text, path)
    return _parsed_entries(text, path) if entries is None else entries


def _parsed_entries(text: str, path: str) -> list[YamlEntry]:
    return [
        YamlEntry(str(section), str(member["name"]), repr(member), path, text, member)
        for section, members in load_mapping(text, path).items()
        for member in mappings(members)
        if "name" in member
    ]


def _cut_entries(text: str, path: str) -> list[YamlEntry] | None:
    """None for a file that is not in the plain block style that nearly all are."""
    start, *parts = _TOP_LINE.split(text.removeprefix("---\n"))
    if _FIRST_LINE.search(start):
        return None
    if len({line.partition(":")[0].rstrip() for line in parts[::2]}) < len(parts[::2]):
        return None  # of a key that is written twice, only the last counts
    entries = []
    for line, body in zip(parts[::2], parts[1::2], strict=True):
        key, first = _TOP_KEY.fullmatch(line), _FIRST_LINE.search(body)
        if not key:
            return None
        value = (key[2] or "").partition("#")[0].strip()
        if not first and (not value or value.isdigit()):
            continue  # an empty section, or `version: 2`
        if value or not first or first[2] != "-":
            return None
        indent = first[1]
        for member in re.split(f"^(?={indent}-\\s)", body, flags=re.MULTILINE)[1:]:
            name = re.search(f"^{indent}[- ] {_PLAIN_NAME}", member, re.MULTILINE)
            if not name:
                return None
            entries.append(YamlEntry(key[1], name[2], member, path, text))
    return entries
