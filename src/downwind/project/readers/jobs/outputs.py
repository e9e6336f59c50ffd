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
from downwind.python.effects.rows import ONLY_IF_NEW, UNPUBLISHED
from downwind.python.effects.sql_runs import is_made_by_python
from downwind.python.events import Mode, SqlRun, Write
from downwind.python.plans.order import Turn
from downwind.python.tracing import Trace
from downwind.repository.files import UnreadableError
from downwind.repository.sites import Site
from downwind.sql.parse.guessing import guess_dialect
from downwind.sql.text import sources, uncommented
from downwind.support import dotted_names

# The names of the tables that something reads: by how its SQL spells each, the parts that are known.
Reads = dict[tuple[str, ...], tuple[str, ...]]
_SETS_UP_THE_ENGINE = re.compile(r"(?i)set\s+(?:spark|hive|mapred\w*)\.")
_UNDOING = ("delete", "drop", "replace", "truncate", "update")  # what an earlier write has added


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
    turn: Turn | None = None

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
            is_fed = is_made_by_python(write.query)
            filling = Filling(job, write, write.query.dialect, reads, dict(write.settings), is_fed, write.turn)
            outputs.add(write.table and table_name(write.table, write.is_path), write.site, filling)
        else:
            outputs.unfollowed.append(write.site)
    if runs := [run for run in trace.events.sql_runs if run.sql]:
        _add_statements(job, runs, guess_dialect((run.sql for run in runs), dialect), outputs)
    _note_order(outputs)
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
        if _SETS_UP_THE_ENGINE.match(step.statement.text):  # what alters values is among the job's assumptions
            continue
        run = origins[id(step.statement.lexed)]
        used = [origins[id(each.lexed)] for each in (*step.needed, step.statement)]
        unknown = " ".join(dict.fromkeys(each.unknown for each in used if each.unknown))
        settings = {"values that Python fills in": unknown} if unknown and not _only_declares(step) else {}
        reads = {parts: parts for each in (*step.needed, step.statement) for parts in _tables_in(each)}
        is_fed = any(each.is_fed for each in used)
        is_named = step.statement.target and not run.is_compared_elsewhere and "{open" not in step.statement.name
        filling = Filling(job, step, run.dialect or usual, reads, settings, is_fed, run.turn)
        outputs.add(step.statement.name if is_named else None, run.site, filling)


def _only_declares(step: ScriptStep) -> bool:
    """Whether it is about columns or properties, which no test or setting of the session makes into other rows."""
    statement = step.statement
    is_about_rows = statement.query or statement.copied or "partition" in statement.words or statement.script.spellings
    return statement.verb in ("create", "alter") and not (is_about_rows or _recreates(statement))


def _recreates(statement: Statement) -> bool:
    """`CREATE OR REPLACE TABLE` with no query drops the rows too."""
    return statement.words[:3] == ["create", "or", "replace"] and not (statement.query or statement.copied)


def _note_order(outputs: Outputs) -> None:
    """A table's queries do not say when each runs. So all that is out of the usual order becomes a setting."""
    writers = [(name, each) for name, fillings in outputs.tables.items() for each in fillings]
    writers += [("", each) for _, each in outputs.unnamed]
    read = {parts[-1] for name, each in writers for parts in each.reads.values() if parts[-1] != _tail(name)}
    filled: dict[str, list[tuple[str, Filling]]] = {}
    for name, each in writers:
        if _adds_rows(each):
            filled.setdefault(_tail(name), []).append((name, each))
    for name, filling in writers:
        for parts in filling.reads.values():
            sources = [each for other, each in filled.get(parts[-1], ()) if other != name and _is_named(other, parts)]
            if sources and all(_may_precede(filling, each) for each in sources):
                filling.settings[f"place before the write of {parts[-1]}"] = "yes"
        if filling.turn and filling.turn.is_pending:
            filling.settings["lack of a commit"] = "yes"
        _note_place(filling, outputs.tables.get(name, []), is_read=_tail(name) in read)


def _note_place(filling: Filling, others: list[Filling], *, is_read: bool) -> None:
    """Notes its place among the writes of its table. A table that the job itself reads may be only a staging table."""
    verb, settings = _verb(filling), filling.settings
    undoes = verb in _UNDOING and not (verb == "drop" and is_read)
    if undoes and any(_verb(each) != verb and _adds_rows(each) and _may_precede(each, filling) for each in others):
        settings["order of writes"] = f"{verb} last"
    if isinstance(filling.write, Write) and any(_verb(it) == "drop" and _may_precede(it, filling) for it in others):
        settings.pop(ONLY_IF_NEW, None)
        if filling.write.mode is not Mode.REPLACE:
            settings["emptied first"] = "yes"
    if is_read:
        settings.pop(UNPUBLISHED, None)


def _tail(name: str) -> str:
    return name.lower().rpartition(".")[2]


def _is_named(name: str, parts: tuple[str, ...]) -> bool:
    return dotted_names.agree(parts, tuple(name.lower().split(".")))


def _verb(filling: Filling) -> str:
    if isinstance(filling.write, Write):
        return filling.write.mode.value
    if filling.write is None:
        return ""
    return "drop" if _recreates(filling.write.statement) else filling.write.statement.verb


def _adds_rows(filling: Filling) -> bool:
    if isinstance(filling.write, ScriptStep) and _verb(filling) == "create":
        return bool(filling.write.statement.query)
    return _verb(filling) in ("append", "insert", "merge", "replace")


def _may_precede(first: Filling, then: Filling) -> bool:
    return bool(first.turn and then.turn and first.turn.may_precede(then.turn))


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
