"""Reads one file: a script, a notebook in any language, or settings."""

import json
import re
import textwrap
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial

import yaml

from downwind.jobs import text as languages
from downwind.jobs.python import read_python
from downwind.jobs.records import Source, Statement
from downwind.jobs.settings import DECLARATIVE, read_settings
from downwind.jobs.text import Language, read_text
from downwind.python.source.notebooks import (
    UnparsableError,
    is_garbled,
    is_in_r,
    jupyter_cells,
    plain,
    salvaged_code,
    uncoloured,
)
from downwind.python.source.parsing import with_commented_magics
from downwind.repository.files import Files, UnreadableError, suffix
from downwind.repository.yamls import LOADER

_LANGUAGES = {
    **dict.fromkeys(("py", "python", "pyspark", "ipynb"), languages.PYTHON),
    **dict.fromkeys(("r", "rmd", "qmd"), languages.R),
    **dict.fromkeys(("scala", "java", "kt"), languages.JVM),
    **dict.fromkeys(("sh", "bash"), languages.SHELL),
    **dict.fromkeys(("sql", "sqlx", "hql", "ddl", "bigquery", "sparksql"), languages.SQL),
    "js": languages.JAVASCRIPT,
}
_DATABRICKS = re.compile(r"(#|//|--) Databricks notebook source")
_CHUNK = re.compile(r"^[ \t]*```+ *\{(\w+)([^\n]*)\n(.*?)^[ \t]*```", re.MULTILINE | re.DOTALL)
_CELL_MAGIC = re.compile(r"\s*%%?([\w-]+)")
_LINE_MAGIC = re.compile(r"^([ \t]*)(?:\w+ *= *)?(?:%%?[a-z]|!(?!=)).*", re.MULTILINE)
_RUN = re.compile(r"""^[ \t]*%run\s+(?:-\w+\s+)*(?:["']([^"'\n]+)|(\S+))""", re.MULTILINE)


def is_same_logic(path: str, base: Files, head: Files) -> bool:
    """Whether only comments, docstrings, logging, layout or a notebook's outputs differ. An absent file is empty."""
    try:
        return _logic(path, base.text(path) or "") == _logic(path, head.text(path) or "")
    except UnreadableError:
        return False


@lru_cache(maxsize=2**11)  # most files are the same in both revisions
def read_source(path: str, text: str, *, with_logic: bool = False) -> Source:
    """Python's `logic` takes as long as all the rest, and only a changed file needs it."""
    if path.endswith(DECLARATIVE):
        return read_settings(text)
    if is_garbled(text):  # it does not parse, so any edit counts
        return Source.of([read_source(path, plain(text)), Source([Statement(text)])])
    aliases: dict[str, str] = {}
    return Source.of(
        _read_cell(code, language, aliases, with_logic) for code, language in _cells(path, text.replace("\r\n", "\n"))
    )


def is_databricks(text: str) -> bool:
    return bool(_DATABRICKS.match(text))


def embedded_logic(path: str, text: str) -> list[str]:
    """Of the cells of a Databricks SQL notebook that stand behind a magic, such as `%python` or `%run`."""
    if is_garbled(text):
        return [text]
    cells = _cells(path, text.replace("\r\n", "\n")) if is_databricks(text) else ()
    return [
        part
        for code, language in cells
        if _CELL_MAGIC.match(code)
        for part in _read_cell(code, language, {}, True).logic
    ]


def exports_of(path: str, text: str) -> list[str]:
    """The `exports` of a file, at a small part of the cost of reading it."""
    return re.findall(_LANGUAGES[suffix(path)].export, text)


def _logic(path: str, text: str) -> object:
    kind = suffix(path)
    if kind in _LANGUAGES:
        return read_source(path, text, with_logic=True).logic if text else []
    with suppress(ValueError, yaml.YAMLError, RecursionError):
        if kind in ("yml", "yaml"):
            return list(map(_yaml_meaning, yaml.parse(text, LOADER)))  # events, since aliases can be endless
        if kind in ("json", "toml"):
            return repr(json.loads(text) if kind == "json" else tomllib.loads(text))
    if kind in ("ini", "cfg", "conf", "properties", "env"):
        return [line.rstrip() for line in text.splitlines() if line.strip() and line.lstrip()[0] not in "#;"]
    return text


def _yaml_meaning(event: yaml.Event) -> object:
    if isinstance(event, yaml.ScalarEvent):
        resolver = yaml.resolver.Resolver()
        tag = event.tag or resolver.resolve(yaml.ScalarNode, event.value, event.implicit)
        return tag, event.anchor, event.value
    return type(event), getattr(event, "anchor", None), getattr(event, "tag", None)


def _cells(path: str, text: str) -> Iterator[tuple[str, Language]]:
    kind = suffix(path)
    language = _LANGUAGES.get(kind, languages.SQL)
    if kind in ("rmd", "qmd"):
        header = re.match(r"(?s)---\n.*?^(params:\n(?:[ \t].*?\n)*)", text, re.MULTILINE)
        yield header[1] if header else "", languages.SHELL
        for name, options, code in _CHUNK.findall(text):
            yield options, languages.R
            yield code, _LANGUAGES.get(name.lower(), language)
        return
    if kind == "ipynb":
        language = languages.R if is_in_r(text) else language
        try:
            cells = [cell.text for cell in jupyter_cells(text)]
        except UnparsableError:
            cells = [salvaged_code(text)]
    elif header := _DATABRICKS.match(text):
        cells = re.split(rf"(?m)^{header[1]} COMMAND -+ *$", text[header.end() :])
        cells = [re.sub(rf"(?m)^{header[1]} (?:MAGIC ?|DBTITLE.*)", "", cell) for cell in cells]
    else:
        yield with_commented_magics(text) if kind == "py" else text, language
        return
    for cell in cells:
        magic = found[1] if (found := _CELL_MAGIC.match(cell)) else ""
        if magic not in ("md", "md-sandbox", "markdown"):
            yield cell, _LANGUAGES.get(magic, language)


def _read_cell(code: str, language: Language, aliases: dict[str, str], with_logic: bool) -> Source:
    source = None
    if language is languages.PYTHON:
        read = partial(read_python, aliases=aliases, with_logic=with_logic)
        source = read(code) or read(textwrap.dedent(_LINE_MAGIC.sub(_as_call, code)))
    source = source or read_text(uncoloured(code), language)
    source.runs |= {quoted or bare for quoted, bare in _RUN.findall(code)}
    source.paths |= source.runs
    if re.match(r"\s*%%bigquery.*--destination_table", code):
        source.blocks[0].holds_a_write = True
    return source


def _as_call(magic: re.Match[str]) -> str:
    """`%time` is followed by Python, and any other magic by text."""
    line = magic[0].strip()
    return magic[1] + (line.removeprefix("%time ") if line.startswith("%time ") else f"magic({line!r})")
