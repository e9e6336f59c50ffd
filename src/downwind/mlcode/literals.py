"""The strings in code, SQL and settings, each with its line and its key. A file need not parse to give them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from downwind.mlcode.candidates import JUPYTER, PYTHON, PYTHON_CELLS, SQL, R
from downwind.python.source.notebooks import UnparsableError, is_in_r, jupyter_cells, salvaged_code, uncoloured
from downwind.python.source.parsing import cells_of
from downwind.support.outline import outline
from downwind.support.regexes import regex

# A string that is never closed still matches, or it would be read again from each quote inside it.
_QUOTED = r'"(?:[^"\\{0}]|\\.)*+"?' r"|'(?:[^'\\{0}]|\\.)*+'?"
_TRIPLE = r'"""(?:[^"\\]|\\.|"(?!""))*+"""' r"|'''(?:[^'\\]|\\.|'(?!''))*+'''"
_PYTHON_TOKEN = regex(r"#[^\n]*|" + _TRIPLE + "|" + _QUOTED.format(r"\n"), re.DOTALL)
R_TOKEN = regex(r"#[^\n]*|" + _QUOTED.format(""), re.DOTALL)
_ADJACENT = regex(r"[\s\\+]*[rRfFbB]{0,2}")
_SPLICED = regex(r"\s*\+\s*([\w.]+(?:\([\w.]*\))?)\s*\+\s*[rRfF]{0,2}")
# Read backwards from a string: `key = "`, `"key": Param(default="`, `key: str = "`, `call("` and `key = ["a", "`.
_DEFAULT, _STR = "default"[::-1], "str"[::-1]
_KEY = regex(
    r"[rRfF]{0,2}\s*(?:(?:,[\"'][^\"'\n]*[\"']\s*)*[\[(]\s*(?=[=:]))?"
    rf"(?:(?:=\s*{_DEFAULT}\s*)?\([\w.]+\s*(?=[=:]|-<)|=\s*{_DEFAULT}\s*,(?=[\"']))?"
    rf"(?:=\s*{_STR}\s*:|[=:(]|-<|,?(?=[\"']))\s*\]?[\"']?([\w-]+)"
)
# The call of which it is a positional argument, or in a list that is one.
_CALL = regex(r"[rRfF]{0,2}\s*(?:[,\[](?:[^()]|\)[^()]*\()*+)?\((\w+)")
_TABLE_CALL = regex(r"(?:^|_)(?:tables?|tbl|dbreadtable)(?:_|$)")
_MAGIC = regex(r"^# MAGIC %sql\b.*(?:\n# MAGIC.*)*", re.MULTILINE)
_SQL_CELL = regex(r"\s*%%?(?:sql|bigquery)\b(?: \S+ <<|.*)")
_CHUNK = regex(r"^ *```+ *\{r\b.*\n((?s:.*?))^ *```", re.MULTILINE)


class Literal(NamedTuple):
    """`key` is the variable, setting or function that the text is given to, in lower case."""

    text: str
    line: int
    key: str = ""


@lru_cache(maxsize=2**11)
def literals(path: str, text: str) -> tuple[Literal, ...]:
    """A SQL file is one literal. Comments and docstrings are none."""
    if path.endswith((".sql", "md")) and re.search(PYTHON_CELLS.trigger, text, re.MULTILINE):
        return (*_in_python_cells(path, text), *(() if path.endswith(".md") else _literals(path, text)))
    return _literals(path, text)


def _in_python_cells(path: str, text: str) -> Iterator[Literal]:
    with suppress(UnparsableError):
        for cell in cells_of(path, text):
            yield from _strings("\n" * (cell.line - 1) + _as_string(cell.text), _PYTHON_TOKEN)


def _literals(path: str, text: str) -> tuple[Literal, ...]:
    if path.endswith(SQL):
        return (Literal(text, 1, "sql"),)
    if path.endswith((*PYTHON, *R)):
        return tuple(_strings(code_of(path, text), R_TOKEN if is_r(path, text) else _PYTHON_TOKEN))
    return tuple(Literal(setting.value, setting.line, setting.key) for setting in outline(text))


def is_r(path: str, text: str) -> bool:
    return is_in_r(text) if path.endswith(JUPYTER) else path.endswith(R)


def code_of(path: str, text: str) -> str:
    """The code of a script or notebook, on the lines where the file has it. A SQL cell becomes a string."""
    if path.lower().endswith(".ipynb"):
        return _cells(text)
    text = uncoloured(text)
    if path.endswith("md"):
        code, end = [], 0
        for chunk in _CHUNK.finditer(text):
            code += ["\n" * text.count("\n", end, chunk.start(1)), chunk[1]]
            end = chunk.end(1)
        return "".join(code)
    return _MAGIC.sub(lambda cell: _as_string(cell[0].replace("# MAGIC", "")), text) if "# MAGIC" in text else text


def without_comments(path: str, text: str) -> str:
    token = R_TOKEN if is_r(path, text) else _PYTHON_TOKEN
    return token.sub(lambda found: "" if found[0][0] == "#" else found[0], code_of(path, text))


def bare_code(path: str, text: str) -> str:
    """Without its comments and its strings."""
    return (R_TOKEN if is_r(path, text) else _PYTHON_TOKEN).sub("", code_of(path, text))


def _as_string(cell: str) -> str:
    magic = _SQL_CELL.match(cell)
    return f'sql = """{cell[magic.end() :]} """' if magic else cell


def _cells(text: str) -> str:
    code, written = [], 1
    try:
        for cell in jupyter_cells(text):
            code.append("\n" * (cell.line - written) + _as_string(cell.text) + "\n")
            written += code[-1].count("\n")
    except UnparsableError:
        return salvaged_code(text)
    return "".join(code)


def _strings(code: str, token: re.Pattern[str]) -> Iterator[Literal]:
    """Strings that stand side by side or are added up are one, with `{name}` for a variable between them."""
    held: Literal | None = None
    line, start, end = 1, 0, 0
    for found in token.finditer(code):
        if found[0][0] == "#":
            continue
        line += code.count("\n", start, found.start())
        gap, start, end = code[end : found.start()], found.start(), found.end()
        quotes = 3 if found[0][:3] in ('"""', "'''") else 1
        text = found[0][quotes:-quotes].replace("\\\n", " \n").replace("\\n", " ").replace("\\t", " ").replace("\\", "")
        spliced = _SPLICED.fullmatch(gap)
        if held and (spliced or _ADJACENT.fullmatch(gap)):
            held = held._replace(text=held.text + (f"{{{spliced[1]}}}" if spliced else "") + text)
            continue
        if held:
            yield held
        is_docstring = quotes == 3 and _starts_statement(gap.rstrip("rRfF"))
        held = None if is_docstring else Literal(text, line, _key(code[max(start - 200, 0) : start]))
    if held:
        yield held


def _starts_statement(before: str) -> bool:
    lines = [line.partition("#")[0].strip() for line in before.split("\n")]
    last = next((line for line in reversed(lines) if line), "")
    return not lines[-1] and not last.endswith(("(", "[", ",", "=", "\\", "+"))


def _key(before: str) -> str:
    """The call counts as well as the variable, so that `frame = spark.table("users")` is seen to name a table."""
    backwards = before[::-1]
    call, key = _CALL.match(backwards), _KEY.match(backwards)
    function = call[1][::-1].lower() if call and "=" not in call[0] else ""
    if _TABLE_CALL.search(function):
        return f"{function}_table"
    return key[1][::-1].lower().lstrip("-").replace("-", "_") if key else function
