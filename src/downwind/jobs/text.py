"""Reads code that downwind has no parser for, as strings, words and signs."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from downwind.jobs.records import Block, Import, Source, Statement
from downwind.python.source import writes

_STRING = r'"""(?s:.*?)"""' r"|'''(?s:.*?)'''" r'|"(?:[^"\\]|\\(?s:.))*+"' r"|'(?:[^'\\]|\\(?s:.))*+'|`[^`]*+`"
_BLOCK_COMMENT = r"/\*(?![+!])(?s:.*?)\*/"  # but for hints, which the engine reads
_PACKAGE_LIST = re.compile(r"(\bpip3? install [^\n;&|]{0,200}?)(?:-r|--requirement)[ =]\S+")  # which only pip reads
_HOLE = re.compile(r"\{\{[^{}]*\}\}|\$?\{[^{}]*\}|%\(\w+\)s|%s|\$\w+")
_PATH = re.compile(r"[\w*./\\-]+")
_FILE = re.compile(r"[\w*./\\-]*\.[A-Za-z]\w*")
_PYTHON_IMPORT = re.compile(r"^\s*(?:from\s+(\.*)([\w.]*)\s+)?import\s+(\([^()]*\)|.*)", re.MULTILINE)
_SOURCING = re.compile(r"(?:\bsource[( ]|^[ \t]*\. ).*", re.MULTILINE)  # in R and in shells
_MAX_PATH = 300  # a longer word is data


class Language(NamedTuple):
    """`layout` matches the white space that has a meaning, and `export` a name that other files see with no import."""

    comment: str
    layout: str = r"(?!)"
    export: str = r"(?!)"


# A line break ends a statement, unless the line or the next one shows that it goes on.
_BREAK = r"(?<=[\w)\]}\"'`])[ \t]*\n(?!\s*(?:[.)\]}]|\Z))"
SQL = Language(rf"--(?![^\n]*\{{)(?:[ \t-].*|$)|(?!/\*[^*]*\{{){_BLOCK_COMMENT}")  # a template runs in a comment too
JVM = Language(rf"//.*|{_BLOCK_COMMENT}", _BREAK, r"\b(?:object|class|trait|interface|enum)\s+([A-Z]\w*)")
JAVASCRIPT = Language(rf"(?<![\\:])//.*|{_BLOCK_COMMENT}", _BREAK)
R = Language(r"#.*", _BREAK, r"(?m)^([\w.]+)\s*(?:<-|=)\s*function\b")
SHELL = Language(r"(?<!\S)#.*", r"(?<=\S)[ \t]*\n|(?<=\S)[ \t]+")
PYTHON = Language(r"#.*", r"(?m:^)[ \t]+(?=\S)|(?<=\S)[ \t]*\n")


def read_text(text: str, language: Language) -> Source:
    lexeme = re.compile(rf"({_STRING})|{language.comment}", re.MULTILINE)
    code = lexeme.sub(lambda found: found[1] or " ", text)
    tokens = re.findall(rf"{_STRING}|{language.layout}|\w+|[-+*/<>=!&|%:^~]+|\S", code)
    strings = [token.strip("\"'`") for token in tokens if token[0] in "\"'`"]
    words = [token for token in tokens if token.isidentifier()]
    dotted = set(re.findall(r"\w[\w.]*", code)) if language is R else set()  # where a dot is part of a name
    block = Block(mentions={*words, *dotted})
    block.holds_a_write = any(map(writes.is_writing_text, (code, *strings))) or (
        language is not SQL
        and (
            any(map(writes.is_writing_word, block.mentions))
            or (language is not R and any(writes.is_spark_writer(*pair) for pair in pairwise(words)))
        )
    )
    block.saves = language is not SQL and any(map(writes.is_serializer, block.mentions))
    logic = "\0".join("\n" if token.isspace() and "\n" in token else token for token in tokens)
    return Source(
        statements=[Statement(logic, mentions=block.mentions)],
        blocks=[block],
        imports=list(_python_imports(code)) if language is PYTHON else [],
        paths={path for string in ([code] if language is SHELL else strings) for path in paths_in(string)},
        runs={path for line in _SOURCING.findall(code) for path in paths_in(line)},
        exports=set(re.findall(language.export, code)),
    )


def paths_in(string: str) -> Iterator[str]:
    """The string if it could be a path, else the names of files in it, as in a command."""
    pattern = re.sub(r"\*+", "*", _HOLE.sub("*", _PACKAGE_LIST.sub(r"\1", string)))
    words = [word for word in _PATH.findall(pattern) if len(word) <= _MAX_PATH]
    yield from (word.replace("\\", "/") for word in words if word == pattern or _FILE.fullmatch(word))


def _python_imports(code: str) -> Iterator[Import]:
    for dots, module, names in _PYTHON_IMPORT.findall(code):
        if dots or module:
            yield Import(module, len(dots))
        yield from (Import(f"{module}.{name}".lstrip("."), len(dots)) for name in re.findall(r"[\w.]+", names))
