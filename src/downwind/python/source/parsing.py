"""Turns a script or a notebook into statements, whose lines are those of the file."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from downwind.python.source import writes
from downwind.python.source.newer import parse_newer
from downwind.python.source.notebooks import (
    Cell,
    UnparsableError,
    is_garbled,
    is_in_r,
    jupyter_cells,
    markdown_cells,
    plain,
)
from downwind.python.source.triggers import TRIGGERS
from downwind.sql.text import is_query, uncommented
from downwind.support.regexes import regex

MAX_CODE_CHARACTERS = 500_000
RUN, SQL = "__run__", "__sql__"  # the calls that stand for a notebook's magics

_DATABRICKS = regex(r"(#|--) Databricks notebook source")
_SEEN_BY_PYTHON = regex(r"(?i)\s*(?:select|with|create\s+(?:or\s+replace\s+)?(?:global\s+)?temp\w*\s+view)\b")
_JUPYTEXT = regex(r"^# (?:%%(?: |\r?$)| +jupytext:)", re.MULTILINE)
_COMMENTED_MAGIC = regex(
    r"""^# (?:(?:%%(?=sql\b|bigquery\b)(.*)|(?:%%|\+) .*language="sql".*)((?:\n#(?! %%| -\r?$).*)*)"""
    r"|((?:\w+ *= *)?%(?:sql|run) .*))",
    re.MULTILINE,
)
_PYTHON_CELLS = {"time", "timeit", "capture", "python", "prun", "pyspark"}
_MAGIC = regex(r"(\s*)(?:([\w, ]+?)\s*=\s*)?(?:%([a-z_]+)\b|!(?!=))(.*)")
_CONTINUED_MAGIC = regex(r"^[ \t]*+(?:[\w, ]++=[ \t]*)?(?:%[a-z]|!(?!=))(?:.*\\\n)+.*", re.MULTILINE)
_ASSIGNED = regex(r"^[ \t]*(?:(?:async )?def +(\w+)|class +(\w+)|(\w++)[^=\n#(]*+=(?!=))", re.MULTILINE)
_NEWER_PYTHON = (
    "If it is written for a Python newer than 3.14, run downwind on that."
    " Otherwise correct the file, or list it in `exclude` under [code]."
)


class UnreadFile(NamedTuple):
    """`reason` finishes a sentence about the file."""

    path: str
    reason: str
    hint: str = ""


class Parsed(NamedTuple):
    """A notebook can have both: the statements of most of its cells, and one that is `unread`."""

    statements: list[ast.stmt]
    unread: UnreadFile | None = None


def parse(path: str, text: str) -> Parsed:
    try:
        cells = cells_of(path, text)
    except UnparsableError as error:
        return Parsed([], UnreadFile(path, str(error)))
    statements: list[ast.stmt] = []
    failed, dialect = [], _dialect(text)
    for cell in cells:
        tree = tree_of(cell.text) or tree_of(_without_magics(cell.text, dialect))
        if tree is None:
            failed.append(cell)
            continue
        for node in ast.walk(tree) if cell.line > 1 or cell.packed else ():
            if isinstance(node, ast.expr | ast.stmt):
                node.lineno = cell.line if cell.packed else cell.line + node.lineno - 1
                node.end_lineno = cell.line if cell.packed else cell.line + (node.end_lineno or 1) - 1
        statements += tree.body
    if any(cell.is_whole for cell in failed) or _matter(failed, statements):
        return Parsed(statements, UnreadFile(path, "does not parse as Python", hint=_NEWER_PYTHON))
    return Parsed(statements)


def _matter(cells: Sequence[Cell], others: Sequence[ast.stmt]) -> bool:
    """Notebooks gather scraps that were never meant to run. A scrap does not fit, query, write or feed others."""
    if not cells:
        return False
    used = {node.id for statement in others for node in ast.walk(statement) if isinstance(node, ast.Name)}
    return any(
        re.search(TRIGGERS, text)
        or is_query(text)
        or writes.spells_a_write(text)
        or any("".join(name) in used for name in _ASSIGNED.findall(text))
        for text in (plain(cell.text) for cell in cells)
    )


def cells_of(path: str, text: str) -> list[Cell]:
    if is_garbled(text):
        raise UnparsableError("has non-breaking spaces or colour codes in the lines that mark its cells")
    if path.lower().endswith(".ipynb"):
        cells = [] if is_in_r(text) else list(jupyter_cells(text))
    elif header := _DATABRICKS.match(text):
        cells = list(_databricks_cells(text, header[1]))
    elif path.lower().endswith("md"):
        cells = list(markdown_cells(text))
    else:
        cells = [Cell(with_commented_magics(text), 1, is_whole=True)]
    if sum(len(cell.text) for cell in cells) > MAX_CODE_CHARACTERS:
        raise UnparsableError(f"has more than {MAX_CODE_CHARACTERS:,} characters of code")
    return cells


def with_commented_magics(text: str) -> str:
    """Jupytext keeps a script valid by putting its magics in comments. Each becomes its call, on the same line."""

    def call(magic: re.Match[str]) -> str:
        cell = magic[3] or f"%%{magic[1] or 'sql'}" + re.sub(r"(?m)^# ?", "", magic[2])
        return _without_magics(cell.replace("\r", ""), None) + "\n" * magic[0].count("\n")

    return _COMMENTED_MAGIC.sub(call, text) if _JUPYTEXT.search(text) else text


def _dialect(text: str) -> str | None:
    """That of a notebook's SQL cells, where its format tells."""
    if _DATABRICKS.match(text) or '"application/vnd.databricks' in text:
        return "databricks"
    return "snowflake" if re.search(r'"name": ?"streamlit"', text) else None  # the kernel of Snowflake's notebooks


def tree_of(text: str) -> ast.Module | None:
    for parser in (ast.parse, parse_newer):
        # Warnings would quote the code.
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
            return parser(text)
    return None


def _databricks_cells(text: str, comment: str) -> Iterator[Cell]:
    """The plain cells of a SQL notebook are read as a script. Those whose result Python sees count here too."""
    line = 1
    for cell in re.split(rf"(?m)^{comment} COMMAND -+ *\r?$", text):
        magic = re.search(rf"(?m)^{comment} MAGIC %", cell)
        body = re.sub(rf"(?m)^{comment} MAGIC ?", "", cell[magic.start() :]) if magic else cell
        if magic or comment == "#":
            yield Cell(body, line + (cell.count("\n", 0, magic.start()) if magic else 0))
        elif _SEEN_BY_PYTHON.match(uncommented(cell)):
            yield Cell(f"%sql {uncommented(cell).strip()}", line + 1, packed=True)
        line += cell.count("\n")


def _without_magics(text: str, dialect: str | None) -> str:
    if whole := re.match(r"(?s)(\s*)(?:%%(\w+)|%(sql|python|md|sh|scala|r|fs)\b)([^\n]*)(.*)", text):
        space, kind, head, body = whole[1], whole[2] or whole[3], whole[4], whole[5]
        space = "\n" * space.count("\n")
        if kind == "bigquery":
            target = re.match(r"\s*([A-Za-z_]\w*)", head)
            return f"{space}{target[1] if target else '_'} = {SQL}({body!r}, 'bigquery')"
        if kind == "sql":
            target = re.match(r"(?s)\s*(\w+)\s*<<(.*)", head + body)
            name, query = target.groups() if target else ("_sqldf", head + body)
            return f"{space}{name} = {SQL}({query!r}, {dialect!r})"
        if kind not in _PYTHON_CELLS and not (kind == "writefile" and head.rstrip().endswith(".py")):
            return ""
        text = space + body
    text = re.sub(r"(?m)^%run\s*\n\s*(\S+)", r"%run \1\n", text)
    text = _CONTINUED_MAGIC.sub(lambda magic: magic[0].replace("\\\n", " ") + "\n" * magic[0].count("\n"), text)
    return textwrap.dedent("\n".join(_line_without_magic(line) for line in text.split("\n")))


def _line_without_magic(line: str) -> str:
    if not (magic := _MAGIC.fullmatch(line)):
        return "" if re.fullmatch(r"\?*[\w.]+\?+|(pip|conda) install .*", line) else line
    indent, target, kind, rest = magic[1], magic[2] or "_", magic[3], magic[4].strip()
    if kind == "run" and (words := [word.strip("'\"") for word in rest.split() if not word.startswith("-")]):
        return f"{indent}{RUN}({words[0]!r})"
    if kind == "sql":
        return f"{indent}{target} = {SQL}({rest!r})"
    return indent + (rest if kind == "time" and rest else "pass")
