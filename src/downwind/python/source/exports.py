"""The statements and the commands that copy a table, or the rows of a query, to a file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from downwind.python.values.basic import HOLE
from downwind.repository.files import stem
from downwind.sql.text import closing, masked, uncommented
from downwind.support.regexes import regex

HOLDERS = (".sql", ".sh", "Makefile", "justfile", ".yml", ".yaml")
# It is given to `git grep` too.
TRIGGER = (
    r"(EXPORT|[Ee]xport) +(DATA|[Dd]ata)|UNLOAD|unload *\("
    r"|COPY([^A-Z_]|$)|copy( \(|\(select| into | .* to (.?'|stdout))"
    r"""|bq[ "'].*(extract|query)|materialized *= *["']external"""
)

_VARIABLE = regex(r"\$?\{\{(?!-?\s*config\b).*?\}\}|\$\{[^{}]*\}|\$\(\w+\)|\$[A-Za-z_]\w*")
_RELATION = regex(r"""\{\{\s*(?:this|(?:ref|source)\((?:[^()]*,)?\s*["'](\w+)["']\s*\))\s*\}\}""")
_COMMENT = regex(r"(?m)^[ \t]*#.*")
_TABLE = rf"""(?P<table>[\w."`:{HOLE}-]+)"""
_FILE = r"""\\?['"]?(?P<file>[^\s'"\\;]+)"""
_OPTIONS = (
    r"(?:\s+--(?:(?:\w*format|compression|field_delimiter|location|project_id|max_rows) +)?\S+|\s+-n *\d+|\s+-q)*+"
)
_REDIRECTED = rf"[^\n>|;]*>\s*{_FILE}"
_TO = rf"\s*to\s+(?:stdout\b(?:{_REDIRECTED})?|\\?'(?P<quoted>[^'\\]+))"
# Each has a table or a query. Where the query is in brackets, the match ends at the one that opens.
_STARTS = (
    rf"\bexport\s+data\b[^;]{{0,500}}?\buri\s*=\s*{_FILE}[^;]{{0,500}}?\)\s*as\b(?P<query>[^;]+)",
    r"\bunload\s*\(\s*(?:'(?P<string>(?:[^'\\]|''|\\.)*+)'|\$\$(?P<query>[^$]*+)\$\$)\s*\)",
    rf"\bcopy\s+into\s+(?='?(?:@|\w+://)){_FILE}'?\s+from\s*(?:\(|{_TABLE})",
    r"\b(?:copy|unload)\s*\((?=\s*(?:select|with)\b)",
    rf"\bcopy\s+{_TABLE}\s*(?:\((?P<columns>[^()]*)\)\s*)?(?=to\s)",
    rf"""\bbq{_OPTIONS}\s+extract{_OPTIONS}\s+['"]?{_TABLE}'?\s+{_FILE}""",
    rf"""\bbq{_OPTIONS}\s+query{_OPTIONS}\s+(?P<quote>['"])(?P<query>(?s:.*?))(?P=quote){_REDIRECTED}""",
)
_EXTERNAL = regex(r"""materialized\s*=\s*["']external""")
_LOCATION = regex(rf"\blocation\s*=\s*{_FILE}")


class Export(NamedTuple):
    """`rows` are a query or the name of a table. With no `file`, they go to whatever the client gives."""

    rows: str
    file: str | None
    line: int


def exports_in_file(path: str, text: str) -> Iterator[Export]:
    """In a dbt model, these are its hooks and, with DuckDB, the place where it is kept."""
    text = uncommented(text) if path.endswith(".sql") else _COMMENT.sub("", text)
    this = stem(path) if "config(" in text else HOLE  # in a macro, it could be any model
    text = _RELATION.sub(lambda found: found[1] or this, text)
    if _EXTERNAL.search(text) and (location := _LOCATION.search(text)):
        yield Export(stem(path), location["file"], text.count("\n", 0, location.start()) + 1)
    yield from exports_in(text)


def exports_in(text: str) -> Iterator[Export]:
    text = _VARIABLE.sub(HOLE, text).replace("\\\n", "\r")  # a command goes on, and so does the count of lines
    for found in (found for start in _STARTS for found in re.finditer(start, text, re.IGNORECASE)):
        rows, end = _rows(found)
        to = re.match(_TO, text[end:], re.IGNORECASE)
        line = 1 + len(re.findall(r"\r?\n|\r", text[: found.start()]))
        if file := found.groupdict().get("file"):
            yield Export(rows.strip(), file, line)
        elif to:
            yield Export(rows.strip(), to["quoted"] or to["file"], line)


def _rows(found: re.Match[str]) -> tuple[str, int]:
    """What is exported, and where the text after that starts."""
    parts = found.groupdict()
    if table := parts.get("table"):
        return f"select {parts['columns']} from {table}" if parts.get("columns") else table, found.end()
    if string := parts.get("string"):
        return re.sub(r"''|\\'", "'", string), found.end()
    if query := parts.get("query"):
        return query.replace("\\`", "`"), found.end()
    rest = found.string[found.end() :]
    length = closing(masked(rest), 0)
    return rest[:length], found.end() + length + 1
