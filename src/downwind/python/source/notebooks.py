"""The cells of code in a notebook of Jupyter, Quarto or Jupytext, each with its line in the file."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from downwind.support.regexes import regex

_JSON_STRING = regex(r'"((?:[^"\\]|\\.)*+)"')
_FENCED = regex(r"^(```+) *(?:\{(?:python|code-cell)\b.*|(python)\b.*)\n((?s:.*?))^\1", re.MULTILINE)
_DATABRICKS = "application/vnd.databricks.v1+notebook"
_MARKER = regex(r"(?m)^(?:#|//|--) (?:Databricks notebook source|COMMAND -+ *\r?$|MAGIC(?: %\w+)?)")
_COLOUR = regex(r"\x1b(?:\[[\d;]*m)?")


class UnparsableError(Exception):
    """Its message finishes a sentence about the file, and quotes nothing from it."""


class Cell(NamedTuple):
    text: str
    line: int
    packed: bool = False  # all on one line of the file
    is_whole: bool = False  # a script


def is_in_r(text: str) -> bool:
    return bool(re.search(r'"kernelspec"\s*:\s*\{[^{}]*"language"\s*:\s*"[Rr]"', text))


def plain(text: str) -> str:
    """Without what a copy from a web page or a terminal adds: non-breaking spaces and colour codes."""
    return uncoloured(text).replace("\xa0", " ")


def uncoloured(text: str) -> str:
    return _COLOUR.sub("", text)


def is_garbled(text: str) -> bool:
    """Whether those hide the markers of a Databricks notebook, so that its cells would pass for comments."""
    meant = plain(text)
    return meant != text and bool(_MARKER.match(meant)) and _MARKER.findall(meant) != _MARKER.findall(text)


def jupyter_cells(text: str) -> Iterator[Cell]:
    keys = re.finditer(r'"source"\s*:\s*(?=(\[\s*\n)?)', text)
    decoder, line, position = json.JSONDecoder(), 1, 0
    try:
        notebook = json.loads(text)
        about = notebook.get("metadata", {})
        stated = about.get(_DATABRICKS, {}).get("language") or about.get("kernelspec", {}).get("language", "python")
        if stated.lower() == "julia":
            raise UnparsableError("is a notebook in Julia")
        for cell in notebook["cells"]:
            key = next(key for key in keys if decoder.raw_decode(text, key.end())[0] == cell["source"])
            line, position = line + text.count("\n", position, key.start()), key.start()
            if cell["cell_type"] not in ("code", "markdown", "raw"):
                raise UnparsableError("has a cell of no known type")
            if cell["cell_type"] == "code":
                code = "".join(cell["source"])
                if cell.get("metadata", {}).get("language") == "sql":  # Snowflake names the result after the cell
                    code = f"%%sql {cell['metadata'].get('name', '_')} << {code}"
                elif stated.lower() == "sql" and not code.lstrip().startswith("%"):
                    code = f"%%sql {code}"
                yield Cell(code, line + 1) if key[1] else Cell(code, line, packed=True)
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError):
        raise UnparsableError("does not parse as a notebook") from None


def markdown_cells(text: str) -> Iterator[Cell]:
    """The Python that is run. Outside Jupytext, a plain fence only shows its code."""
    is_jupytext = re.search(r"(?m)^ *jupytext:", text)
    for found in _FENCED.finditer(text):
        if is_jupytext or not found[2]:
            code = re.sub(r"(?m)^:[\w-]+:.*", "", found[3])  # MyST's options
            yield Cell(code, text.count("\n", 0, found.start(3)) + 1)


def salvaged_code(text: str) -> str:
    """Of a notebook that does not parse, as after a merge conflict: its strings, which still name what it reads."""

    def unescaped(string: str) -> str:
        return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nrt" else escape[1], string)

    return "\n".join("; ".join(map(unescaped, _JSON_STRING.findall(line))) for line in text.split("\n"))
