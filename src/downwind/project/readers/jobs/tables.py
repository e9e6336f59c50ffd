"""Folds all that jobs do to one table into that Table."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from downwind.project.readers.jobs.outputs import Filling, Reads
from downwind.project.readers.scripts.statements import known_parts
from downwind.project.readers.scripts.steps import ScriptStep
from downwind.project.readers.scripts.tables import Folding
from downwind.python.effects.queries import path_name
from downwind.python.events import Mode, Write
from downwind.sql.parse.parser import UnreadableSqlError
from downwind.sql.parse.tables import tables_in
from downwind.sql.revision import Column, Query, Table
from downwind.sql.text import text_digest
from downwind.support import dotted_names


class Declaration(NamedTuple):
    """What a script that only declares a table says of it. `elsewhere` are the columns of the other revision."""

    table: Table
    elsewhere: Sequence[Column]


def folded(
    name: str, fillings: Sequence[Filling], code_of: Callable[[Filling], str], declared: Declaration | None
) -> Table:
    """`written_out` has all that it reads. SQL that cannot be read may change any column."""
    reads = {spelled: parts for each in fillings for spelled, parts in each.reads.items()}
    table = _as_sql(name, fillings, declared)
    is_redeclared = table is None or any(
        isinstance(f.write, ScriptStep) and f.write.statement.verb == "create" for f in fillings
    )
    if table is None:
        meanings = [repr(each.meaning) for each in fillings if each.write]
        table = Table(name, settings={"SQL": text_digest(*meanings)} if meanings else {}, written_out=reads)
    stated = [*table.settings.items(), *(pair for each in fillings for pair in each.settings.items())]
    stated += [("Python code", digest) for digest in map(code_of, fillings) if digest]
    modes = {each.write.mode for each in fillings if isinstance(each.write, Write)}
    if Mode.APPEND in modes and Mode.REPLACE not in modes:
        stated.append(("mode", "append"))
    if declared and is_redeclared:
        stated.append(("declared columns", ", ".join(f"{each.name} {each.type}" for each in declared.table.columns)))
    settings = {key: "; ".join(dict.fromkeys(v for k, v in stated if k == key)) for key, _ in stated}
    return replace(table, settings=settings, dialect=fillings[0].dialect, shows_rest=True)


def _as_sql(name: str, fillings: Sequence[Filling], declared: Declaration | None) -> Table | None:
    dialect = fillings[0].dialect
    if any(not each.write or each.dialect != dialect for each in fillings):
        return None
    folding, reads = Folding(name, dialect, ()), Reads()
    if declared:
        folding.declare([*declared.table.columns, *_undeclared(fillings, declared)], declared.table.unique_keys)
    for each in fillings:
        if isinstance(each.write, Write):
            folding.take(query_of(each.write, each.job), replaces=each.write.mode is Mode.REPLACE)
            reads |= each.reads
    steps = [each.write for each in fillings if isinstance(each.write, ScriptStep)]
    table = folding.table(steps)
    if not table.problem:
        with suppress(UnreadableSqlError):
            named = (parts for query in table.queries if steps for parts in tables_in(query.sql, dialect))
            found = {dotted_names.parts(parts): _known(parts, steps) for parts in named}
            is_partial = any(isinstance(f.write, Write) and f.write.mode is Mode.MERGE for f in fillings)
            return replace(table, written_out=found | reads, is_filled_in_steps=table.is_filled_in_steps or is_partial)
    return None


def _undeclared(fillings: Sequence[Filling], declared: Declaration) -> list[Column]:
    """A job may add columns as it writes. One that a script has dropped stays dropped."""
    known = {each.name.lower() for each in (*declared.table.columns, *declared.elsewhere)}
    queries = (each.write.query for each in fillings if isinstance(each.write, Write) and each.write.query)
    names = {name.lower(): name for query in queries for name in query.names}
    return [Column(name) for key, name in names.items() if key not in known]


def _known(parts: tuple[str, ...], steps: Sequence[ScriptStep]) -> tuple[str, ...]:
    if "/" in parts[-1]:
        return (path_name(parts[-1]) or parts[-1],)
    return known_parts(parts, {word: name for step in steps for word, name in step.statement.script.spellings.items()})


def query_of(write: Write, job: str) -> Query:
    """A line that a helper makes is put down to the job's line before it."""
    assert write.query
    first = next((site.line for site in (*write.query.sites, write.site) if site.path == job), 1)
    own = (site.line if site.path == job else 0 for site in write.query.sites)
    lines = accumulate(own, lambda earlier, line: line or earlier, initial=first)
    return Query(write.query.text, source_lines=tuple(lines)[1:])
