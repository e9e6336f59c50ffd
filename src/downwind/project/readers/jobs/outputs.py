"""What one job writes, table by table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from downwind.config.settings import JobSettings
from downwind.project.readers.scripts.airflow import Script, expand
from downwind.project.readers.scripts.splitting import statements_of
from downwind.project.readers.scripts.statements import Statement, known_parts
from downwind.project.readers.scripts.steps import ScriptStep, steps_of
from downwind.python.effects import queries
from downwind.python.effects.sql_runs import is_made_by_python
from downwind.python.events import SqlRun, Write
from downwind.python.tracing import Trace
from downwind.repository.files import UnreadableError
from downwind.repository.sites import Site
from downwind.sql.parse.guessing import guess_dialect
from downwind.sql.text import sources, uncommented
from downwind.support import dotted_names

# The names of the tables that something reads: by how its SQL spells each, the parts that are known.
Reads = dict[tuple[str, ...], tuple[str, ...]]


class Filling(NamedTuple):
    """One thing that a job does to a table. With no `write`, the settings only say that it writes there.

    It `is_fed` if its rows are made by the Python code itself, so that any edit of the job may change them.
    """

    job: str
    write: Write | ScriptStep | None
    dialect: str
    reads: Reads
    settings: dict[str, str]
    is_fed: bool = False

    @property
    def meaning(self) -> object:
        """Equal for two that write the same rows."""
        if isinstance(self.write, ScriptStep):
            return [each.bare() for each in (*self.write.needed, self.write.statement)], self.settings
        return self.write and self.write.query and (self.write.query.text, self.write.mode, self.settings)


@dataclass
class Outputs:
    """`unnamed` go to tables that the code hides. `predictions` are an ML model's, and are compared with its code."""

    tables: dict[str, list[Filling]] = field(default_factory=dict)
    unnamed: list[tuple[Site, Filling]] = field(default_factory=list)
    predictions: list[str] = field(default_factory=list)
    unfollowed: list[Site] = field(default_factory=list)

    def add(self, name: str | None, site: Site, filling: Filling) -> None:
        if name:
            self.tables.setdefault(name, []).append(filling)
        else:
            self.unnamed.append((site, filling))


def outputs_of(job: str, trace: Trace, declared: JobSettings | None, dialect: str | None) -> Outputs:
    """`dialect` is that of SQL whose client does not tell."""
    outputs = Outputs(unfollowed=list(trace.events.unfollowed))
    for write in trace.events.writes:
        if write.site in trace.scoring:
            outputs.predictions.append(f"{write.table} {write.digest}")
        elif write.query:
            reads = dict(_read(target.name, target.is_path) for target in write.query.reads)
            filling = Filling(
                job, write, write.query.dialect, reads, dict(write.settings), is_made_by_python(write.query)
            )
            outputs.add(write.table and table_name(write.table, write.is_path), write.site, filling)
        else:
            outputs.unfollowed.append(write.site)
    if runs := trace.events.sql_runs:
        _add_statements(job, runs, guess_dialect((run.sql for run in runs), dialect), outputs)
    if declared:
        _add_declared(job, declared, dialect or "", outputs)
    return outputs


def tables_read(outputs: Outputs) -> set[str]:
    """By the writes that have no name."""
    return {
        ".".join(parts) for _, each in outputs.unnamed if isinstance(each.write, Write) for parts in each.reads.values()
    }


def table_name(written: str, is_path: bool) -> str | None:
    """Without the parts that only a run supplies."""
    return queries.path_name(written) if is_path else queries.table_name(written)


def _read(written: str, is_path: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    name = table_name(written, is_path) or written
    return ((written.lower(),), (name,)) if is_path else (tuple(written.lower().split(".")), tuple(name.split(".")))


def _add_statements(job: str, runs: list[SqlRun], usual: str, outputs: Outputs) -> None:
    """They are read as one script, since they share a session's variables and temporary tables."""
    origins: dict[int, SqlRun] = {}
    statements: list[Statement] = []
    for run in runs:
        try:
            own = list(_statements(job, run, run.dialect or usual))
        except UnreadableError:
            outputs.unfollowed.append(run.site)
            continue
        statements += own
        origins |= {id(statement.lexed): run for statement in own}
    for step in steps_of(statements):
        run = origins[id(step.statement.lexed)]
        used = [origins[id(each.lexed)] for each in (*step.needed, step.statement)]
        unknown = " ".join(dict.fromkeys(each.unknown for each in used if each.unknown))
        settings = {"values that Python fills in": unknown} if unknown else {}
        reads = {parts: parts for each in (*step.needed, step.statement) for parts in _tables_in(each)}
        is_fed = any(each.is_fed for each in used)
        is_named = step.statement.target and not run.is_compared_elsewhere and "{open" not in step.statement.name
        filling = Filling(job, step, run.dialect or usual, reads, settings, is_fed)
        outputs.add(step.statement.name if is_named else None, run.site, filling)


def _tables_in(statement: Statement) -> Iterator[tuple[str, ...]]:
    """Found without a parser, which may not take the statement."""
    for source in sources(re.sub(r"(?i)\b(?:using|clone|like)\b", "from", uncommented(statement.text))):
        yield known_parts(dotted_names.parts(source[1]), statement.script.spellings)


def _statements(job: str, run: SqlRun, dialect: str) -> Iterator[Statement]:
    """Those that do something. A template that branches gives those of each branch."""
    seen: set[str] = set()
    for script in expand(run.sql, run.variables, dialect):
        own = list(statements_of(_placed(script, job, run), job, dialect))
        yield from (each for each in own if each.verb != "select" and not (seen and each.bare() in seen))
        seen.update(each.bare() for each in own)


def _placed(script: Script, job: str, run: SqlRun) -> Script:
    if run.written_at and run.written_at.path == job:
        return replace(script, lines=tuple(run.written_at.line + line - 1 for line in script.lines))
    return replace(script, lines=(run.site.line if run.site.path == job else 1,) * len(script.lines))


def _add_declared(job: str, declared: JobSettings, dialect: str, outputs: Outputs) -> None:
    """Where only one table is left for them, the writes that have no name go there."""
    stated = dict(_read(name, "/" in name) for name in declared.reads)
    traced = dict(_read(name, "/" in name) for name in tables_read(outputs))
    names = [name for each in declared.writes if (name := table_name(each, "/" in each))]
    hidden = [name for name in names if name not in outputs.tables]
    for name in hidden:
        if len(hidden) == 1 and outputs.unnamed and all(isinstance(f.write, Write) for _, f in outputs.unnamed):
            outputs.tables[name] = [filling for _, filling in outputs.unnamed]
        else:
            outputs.tables[name] = [Filling(job, None, dialect, traced, {}, is_fed=True)]
    for name in names:
        outputs.tables[name] = [each._replace(reads=each.reads | stated) for each in outputs.tables[name]]
    if hidden:
        outputs.unnamed = []
