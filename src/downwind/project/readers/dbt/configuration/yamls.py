"""dbt's YAML. A properties file is cut into its entries, and only those that are asked for are parsed."""

import re
from functools import lru_cache
from typing import Any

import yaml
from msgspec import Struct

from downwind.project.templates.limits import weight
from downwind.repository.files import UnreadableError
from downwind.support.regexes import regex

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MAX_DEPTH = 100
_MAX_SIZE = 32_000_000  # with its aliases expanded
_ANCHOR = regex(r"[:-] +&[\w-]")
_TOP_LINE = regex(r"^(?![\s#]|- |-$)(.+)$", re.MULTILINE)
_TOP_KEY = regex(r"([\w-]+) *:(?:\s+(.*))?")
_FIRST_LINE = regex(r"^( *)([^\s#])", re.MULTILINE)
_PLAIN_NAME = r"""name: +(['"]?)([A-Za-z_][\w.-]*)\1 *(?: #.*)?$"""
_FIX = "Correct the file; dbt cannot read it either."


def load(text: str, path: str) -> Any:
    try:
        return _load(text)
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UnreadableError(f"{path} is not valid YAML{line}: {error.problem}.", _FIX) from None
    except (yaml.YAMLError, ValueError) as error:
        raise UnreadableError(f"{path} is not valid YAML: {str(error).splitlines()[0]}.", _FIX) from None


def load_mapping(text: str, path: str) -> dict[str, Any]:
    loaded = load(text, path)
    if not isinstance(loaded, dict | None):
        raise UnreadableError(f"{path} does not hold keys and values.", _FIX)
    return loaded or {}


@lru_cache(maxsize=2**14)
def _load(text: str) -> Any:
    if sum(map(text.count, ("[", "{", "-  ", "- -", "? "))) > _MAX_DEPTH or " " * _MAX_DEPTH in text:
        _check_depth(text)
    loaded = yaml.load(text, _LOADER)
    if "&" in text and weight(loaded, _MAX_SIZE) > _MAX_SIZE:
        raise ValueError(f"its aliases expand to more than {_MAX_SIZE:,} characters")
    return loaded


def _check_depth(text: str) -> None:
    """The C loader recurses with no guard, and would take the process down."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:
            raise ValueError(f"it nests more than {_MAX_DEPTH} levels deep")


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
    entries = []
    for line, body in zip(parts[::2], parts[1::2], strict=True):
        key, first = _TOP_KEY.fullmatch(line), _FIRST_LINE.search(body)
        value = key and (key[2] or "").partition("#")[0].strip()
        if not key or (value and (first or not value.isdigit())) or (first and first[2] != "-"):
            return None
        for member in re.split(f"^(?={first[1]}-\\s)", body, flags=re.MULTILINE)[1:] if first else ():
            name = re.search(f"^{first[1]}[- ] {_PLAIN_NAME}", member, re.MULTILINE) if first else None
            if not name:
                return None
            entries.append(YamlEntry(key[1], name[2], member, path, text))
    return entries


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    """dbt takes one value for a list of one."""
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def mappings(value: Any) -> list[dict[str, Any]]:
    return [member for member in value if isinstance(member, dict)] if isinstance(value, list) else []
