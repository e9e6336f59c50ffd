"""The scripts of one revision, as the steps that write each table."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from downwind.project.readers.scripts import alters
from downwind.project.readers.scripts.airflow import expand
from downwind.project.readers.scripts.exports import with_file
from downwind.project.readers.scripts.migrations import is_migration, what_runs
from downwind.project.readers.scripts.naming import query_names
from downwind.project.readers.scripts.splitting import statements_of
from downwind.project.readers.scripts.statements import Statement, outermost, spelled
from downwind.project.readers.scripts.steps import UNNAMED, ScriptStep, steps_of
from downwind.repository.files import Files, UnreadableError
from downwind.support.progress import progress

_FILLING = ("insert", "merge", "update", "delete")


class ScriptReading(NamedTuple):
    """What one file does."""

    steps: list[ScriptStep]
    spellings: dict[str, str]


class Pipeline:
    """`unreadable` scripts do not render, and `strange` statements are not understood. Both go by the path shown."""

    def __init__(
        self, files: Files, paths: Iterable[str], dialect: str, read: Callable[[str, str], ScriptReading]
    ) -> None:
        self.files, self.dialect = files, dialect
        self.steps: dict[str, list[ScriptStep]] = {}
        self.spellings: dict[str, str] = {}
        self.unreadable: dict[str, UnreadableError] = {}
        self.strange: dict[str, list[ScriptStep]] = {}
        self.left_behind: list[str] = []  # the tables whose declarations went with their files
        self._written: list[tuple[ScriptStep, str | None]] = []  # with its file, if that has to name its table
        # In the order that migrations run in, where 9 comes before 10.
        paths = sorted(paths, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), path))
        with progress("Reading SQL", len(paths)) as advance:
            for path in paths:
                try:
                    steps, spellings = read(files.shown(path), files.text(path) or "")
                    self.spellings |= spellings
                    self._written += [(step, path if step.statement.target == UNNAMED else None) for step in steps]
                except UnreadableError as error:
                    self.unreadable[files.shown(path)] = error
                advance(1)

    @classmethod
    def each(
        cls, revisions: Mapping[Files, Iterable[str]], variables: Mapping[str, Any], dialect: str
    ) -> list["Pipeline"]:
        """The one way to make them, since the revisions name their tables together."""
        read = cache(partial(_read, variables=variables, dialect=dialect))  # most files are the same in each
        pipelines = [cls(files, paths, dialect, read) for files, paths in revisions.items()]
        names = query_names([{path for _, path in pipeline._written if path} for pipeline in pipelines])
        for pipeline in pipelines:
            for step, path in pipeline._written:
                if path and path not in names:
                    continue
                named = replace(step.statement, target=tuple(names[path].split("."))) if path else step.statement
                pipeline._add(ScriptStep(named, step.context))
        return pipelines

    def keep_declared(self, base: "Pipeline") -> None:
        """To delete a script that only declares a table is not to drop the table, which others may go on filling."""
        added = (each for name in self.steps.keys() - base.steps.keys() for each in self.statements(name))
        new_tables = [_column_names(each) for each in added if each.only_declares]
        for name, steps in base.steps.items():
            gone = [step for step in steps if not self.files.has(self._own_path(step.statement.path))]
            lost = [step.statement for step in gone]
            declarations = [each for each in lost if each.only_declares]
            is_renamed = any(
                len(old & new) > len(old) / 2 for old in map(_column_names, declarations) for new in new_tables
            )
            is_schema_only = all(each.only_declares or each.verb in ("alter", "drop") for each in lost)
            is_created = any(each.verb == "create" for each in self.statements(name))
            if declarations and is_schema_only and not (is_renamed or is_created):
                self.steps[name] = [*gone, *self.steps.get(name, [])]
                self.left_behind.append(name)

    def drop_stand_ins(self, is_local: Callable[[str], bool]) -> None:
        """A script that boots a local database only imitates a table that other scripts build or migrate."""
        for name, steps in self.steps.items():
            makers = [step.statement for step in steps if step.statement.verb == "create"]
            local = {
                each.path
                for each in makers
                if makers[1:] and each.only_declares and is_local(self._own_path(each.path))
            }
            if local and any(s.path not in local and (s.query or is_migration(s.path)) for s in makers):
                self.steps[name] = [step for step in steps if step.statement.path not in local]

    def statements(self, name: str) -> list[Statement]:
        return [step.statement for step in self.steps.get(name, [])]

    def text(self, shown_path: str) -> str:
        return self.files.legible(self._own_path(shown_path))

    def _own_path(self, shown_path: str) -> str:
        return shown_path.removeprefix(f"{self.files.prefix}/")

    def moved_to(self, statement: Statement) -> str | None:
        """The new name, if this renames its table."""
        if statement.verb == "alter" and not {"rename", "schema"}.isdisjoint(statement.words):
            with suppress(UnreadableError):
                for change in alters.alterations(statement, self.dialect):
                    if change.action == "move" and change.to:
                        return _beside(statement, change.to)
        return None

    def _add(self, step: ScriptStep) -> None:
        statement = step.statement
        if not statement.target:
            self.strange.setdefault(statement.path, []).append(step)
        elif not self._swap(statement):
            self.steps.setdefault(statement.name, []).append(step)
            if new_name := self.moved_to(statement):
                self._replace(new_name, self.steps[statement.name][:-1] or [step], statement.path)

    def _swap(self, statement: Statement) -> bool:
        """Only a swap with a table that the same script has just built is understood."""
        if statement.verb != "alter" or statement.words[statement.name_at.stop :][:2] != ["swap", "with"]:
            return False
        other = "".join(statement.words[statement.name_at.stop + 2 :]).replace('"', "")
        names = {statement.name, _beside(statement, spelled(other, statement.script.spellings))}
        own = ((name, each) for name in names for each in self.statements(name) if each.path == statement.path)
        built = list({name for name, each in own if each.query})
        if len(built) == 1 and (live := names - {*built}):
            self._replace(live.pop(), self.steps[built[0]], statement.path)
            return True
        return False

    def _replace(self, name: str, steps: list[ScriptStep], path: str) -> None:
        """Other scripts may still write to the table that now has the name."""
        earlier = [step for step in self.steps.get(name, []) if step.statement.path != path]
        if any(step.statement.copied and name.rpartition(".")[2] in step.statement.names for step in steps):
            declared = [step for step in earlier if step.statement.only_declares or step.statement.verb == "alter"]
            steps = [*declared, *(step for step in steps if not (declared and step.statement.copied))]
        self.steps[name] = [*steps, *(step for step in earlier if step.statement.verb in _FILLING)]


def _column_names(declaration: Statement) -> set[str]:
    words = declaration.words[declaration.name_at.stop + 1 :]
    return {words[at] for at in outermost(words) if at == 0 or words[at - 1] == ","}


def _beside(statement: Statement, name: str) -> str:
    return name if "." in name else ".".join([*statement.name.split(".")[:-1], name])


def _read(path: str, text: str, variables: Mapping[str, Any], dialect: str) -> ScriptReading:
    reading = ScriptReading([], {})
    earlier: list[ScriptStep] = []  # of the same template, when it branches
    for script in expand(what_runs(path, text), variables, dialect):
        reading.spellings.update(script.spellings)
        seen = {step.essence for step in earlier}
        earlier = steps_of([with_file(each) for each in statements_of(script, path, dialect)])
        reading.steps.extend(step for step in earlier if not (seen and step.essence in seen))
    return reading
