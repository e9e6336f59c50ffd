"""The settings in YAML, JSON, TOML and their like, read by indentation, since templates of them do not parse."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from downwind.support.regexes import regex

_LINE = regex(r"""( *)(- +|(?=\{\s*$))?(?:(?:export +)?["']?([\w.+-]+)["']? *(?::(?= |$|["\[{])|=) *)?(.*)""")
_SECTION = regex(r"\[+([\w.-]+)\]+\s*")
_VALUE = regex(r""""((?:[^"\\]|\\.)*+)"|'([^']*+)'""", re.DOTALL)
_COMMENT = regex(r"(?:^|\s)#.*")
_FLOW_ITEM = regex(r"""(?:["']?([\w-]+)["']? *: +)?("[^"]*"|'[^']*'|[\[\]{}]|[^\s,\[\]{}][^,\[\]{}]*)""")
_ANCHOR = regex(r"^[&!]\S+ *")


class JobSetting(NamedTuple):
    """`keys` lead from the top of the file to the value. A member of a list has its line number for a key."""

    keys: tuple[str, ...]
    value: str
    line: int

    @property
    def key(self) -> str:
        """The innermost that says something, in snake case. A parameter's `default` goes by the parameter."""
        telling = (key for key in reversed(self.keys) if not key.isdigit() and key not in ("default", "value"))
        return snake_case(next(telling, ""))


@lru_cache(maxsize=2**12)
def snake_case(key: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|-", "_", key).lower()


@lru_cache(maxsize=2**8)
def outline(text: str) -> tuple[JobSetting, ...]:
    if text.startswith("{") and "\n" not in text.strip():
        with suppress(ValueError, RecursionError):
            return tuple(found._replace(line=1) for found in _settings(json.dumps(json.loads(text), indent=1)))
    return tuple(_settings(text))


def _settings(text: str) -> Iterator[JobSetting]:
    lines, number = text.split("\n"), 0
    above: list[tuple[int, str]] = []
    while number < len(lines):
        line, number = lines[number].expandtabs(4), number + 1
        if not line.strip() or line.lstrip().startswith(("#", "//", "%{", "{%")):
            continue
        if section := _SECTION.fullmatch(line):
            above = [(-1, key) for key in section[1].split(".")]
            continue
        parts = _LINE.match(line)
        assert parts
        margin, dash, key, rest = parts.groups()
        indent = 2 * len(margin) + bool(dash)  # a list may stand at the margin of its key
        above = [level for level in above if level[0] < indent]
        if dash or (dash is not None and margin):
            above.append((indent, str(number)))
            indent = 2 * len(margin + dash)
        if key:
            above.append((indent, key))
        keys, rest, first = tuple(name for _, name in above), _ANCHOR.sub("", rest), number
        if rest.startswith(("|", ">")) or (rest.startswith(('"', "'")) and not _is_closed(rest)):
            number = _end_of_block(lines, number, rest, indent // 2)
            rest = "\n".join([rest if rest[0] in "\"'" else "", *lines[first:number]])
            yield JobSetting(keys, rest.rstrip().strip(rest[0]) if rest[:1] in ('"', "'") else rest, first)
        else:
            yield from (JobSetting((*keys, *inner), value, first) for inner, value in _values(rest) if value)


def _is_closed(value: str) -> bool:
    return value.count(value[:3]) > 1 if value[:3] in ('"""', "'''") else bool(_VALUE.match(value))


def _end_of_block(lines: list[str], start: int, opening: str, margin: int) -> int:
    for number in range(start, len(lines)):
        line = lines[number]
        if opening[0] in "\"'":
            if line.rstrip().endswith(opening[0]):
                return number + 1
        elif line.strip() and len(line) - len(line.lstrip()) <= margin:
            return number
    return len(lines)


def _values(text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    if text.startswith(('"""', "'''")):
        yield (), text[3:].partition(text[:3])[0]
    elif quoted := _VALUE.match(text):
        yield (), (quoted[1] or quoted[2] or "").replace("\\n", " ")
    elif text.startswith(("[", "{", "]", "}")) and not text.startswith("{{"):
        yield from _flow_values(_COMMENT.sub("", text))
    else:
        yield (), _COMMENT.sub("", text).strip().removesuffix(",")


def _flow_values(text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Of lists and mappings that are written on one line, each with the keys that lead to it."""
    above: list[str] = []
    for key, value in _FLOW_ITEM.findall(text):
        if value in ("[", "{"):
            above.append(key)
        elif value in ("]", "}"):
            del above[-1:]
        else:
            yield tuple(filter(None, (*above, key))), value.strip("\"' ")
