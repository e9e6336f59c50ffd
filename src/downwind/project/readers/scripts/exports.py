"""The statements that copy a table, or the rows of a query, to a file. The file is a table that its path names."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from downwind.project.readers.scripts.paths import in_any_case
from downwind.project.readers.scripts.queries import at_line
from downwind.project.readers.scripts.statements import Statement, outermost
from downwind.project.templates.unknown import WORD
from downwind.python.effects.queries import path_name
from downwind.python.values.basic import HOLE
from downwind.report import Gap
from downwind.repository.files import Files
from downwind.sql.revision import OPAQUE_PREFIX, Query
from downwind.sql.text import text_digest

# These say who may write the file, and not what it holds.
_ACCESS = re.compile(
    r"\b(?:iam_role|credentials|(?:secret_)?access_key(?:_id)?|session_token|storage_integration|kms_key_id)\b"
    r"(?: =)? (?:\([^()]*\)|'[^']*'|\w+)"
)
_LOADERS = (".sql", ".hql", ".ddl", ".sqlx", ".yml", ".yaml", ".tf", ".sh")


class Export(NamedTuple):
    """`name` is None where the rows go to the client, or only a run knows the path. `options` is a digest."""

    rows: Query
    name: str | None
    options: str


def export_of(statement: Statement) -> Export | None:
    span = _rows_at(statement.words)
    if not span or not (rows := _rows(statement, span)):
        return None
    before, after = range(span.start), range(span.stop, len(statement.words))
    options = _ACCESS.sub("", f"{statement.bare(before)} {statement.bare(after)}")
    return Export(rows, _name(statement), text_digest(options))


def with_file(statement: Statement) -> Statement:
    """If it exports to a file whose name can be told, that is its target."""
    export = export_of(statement) if statement.role == "statement" else None
    return replace(statement, verb="export", target=(export.name,)) if export and export.name else statement


def _rows_at(words: list[str]) -> range | None:
    if words[0] not in ("export", "unload", "copy", "\\"):
        return None
    start = (words[0] == "\\") + 1
    places = list(outermost(words, start))
    match words[start - 1 :]:
        case ["export", "data", *_]:
            return next((range(at + 1, len(words)) for at in places if words[at] == "as"), None)
        case ["copy", "into", place, *_] if place[0] in "@'":
            source = next((at + 1 for at in places if words[at] == "from"), len(words))
            ends = (at for at in places if at > source and words[at] != "." and words[at - 1] != ".")
            return range(source, next(ends, len(words)))
        case ["copy" | "unload", *_]:
            end = next((at for at in places if words[at] in ("to", "from")), None)
            return range(start, end) if end and words[end] == "to" else None
    return None


def _rows(statement: Statement, span: range) -> Query | None:
    match statement.words[span.start : span.stop]:
        case ["(", quoted, ")"] if quoted[0] in "'$":  # Redshift's
            query = statement.excerpt(range(span.start + 1, span.stop - 1))
            sql = re.sub(r"''|\\'", "'", query.sql[1:-1]) if quoted[0] == "'" else query.sql[2:-2]
            return Query(sql, source_lines=query.source_lines)
        case ["(" | "select" | "with", *_]:
            return statement.excerpt(span)
    if table := re.fullmatch(r"([^()]+?)\s*(?:\(([^()]+)\))?", statement.excerpt(span).sql):
        return at_line(f"select {table[2] or '*'} from {table[1]}", statement.line)
    return None


def _path_at(words: list[str]) -> int:
    """The place of the file's path, or the end of the statement if it has none."""
    if words[0] == "export":
        return next((at + 2 for at in range(len(words)) if words[at : at + 2] == ["uri", "="]), len(words))
    if words[1] == "into":
        return 2
    return next((at + 1 for at in outermost(words) if words[at] == "to"), len(words))


def _name(statement: Statement) -> str | None:
    words = statement.words
    start = _path_at(words)
    text = statement.excerpt(range(start, len(words))).sql if start < len(words) else ""
    if not (found := re.match(r"""'([^']*)'|"([^"]*)"|(@\S+)""", text)):
        return None
    path = re.sub(rf"{OPAQUE_PREFIX}\w+\(\)", HOLE, WORD.sub(HOLE, next(filter(None, found.groups()), "")))
    # A stage is a name for a place that its readers spell out.
    stage, _, rest = path.partition("/")
    if not stage.startswith("@"):
        return path_name(path)
    return path_name(f"{HOLE}/{rest}") or path_name(stage.lstrip("@~%").rpartition(".")[2])


def loaders(name: str, exporter: str, files: Files) -> Iterator[Gap]:
    """SQL and settings name a file in too many ways to be followed, so any that spell its name may load it."""
    spelled = in_any_case(name.rpartition("/")[2]).replace("_", "[._]")
    pattern = rf"""[/@]{spelled}([^A-Za-z0-9]|$)|['"]{spelled}[^ '"]*\.(csv|tsv|parquet|json|avro|orc)"""
    for path in files.matching(_LOADERS, pattern):
        text = files.legible(path)
        if path != exporter or len(re.findall(pattern, text)) > 1:
            yield Gap(name, f"{path} may load this file, and was not followed.", "Review it by hand.")
