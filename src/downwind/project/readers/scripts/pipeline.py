"""The scripts of one revision, as the steps that write each table."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from downwind.project.readers.scripts import alters
from downwind.project.readers.scripts.airflow import expand
from downwind.project.readers.scripts.naming import query_names
from downwind.project.readers.scripts.statements import Statement, statements_of
from downwind.project.readers.scripts.tables import ScriptStep
from downwind.repository.files import Files, UnreadableError
from downwind.support.progress import progress
from downwind.support.regexes import regex

# How goose, sql-migrate, dbmate, Play, MyBatis and tern mark the part of a migration that takes it back.
_UNDO = regex(
    r"(?ims)^[ \t]*(?:--|#)[- \t]*(?:\+(?:goose|migrate) +down|migrate:down|!downs|//@undo|create above / drop below)\b"
    r".*?(?=^[ \t]*--[ \t]*(?:\+(?:goose|migrate) +|migrate:)up\b|\Z)"
)
_UNNAMED = ("",)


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
        self.strange: dict[str, list[Statement]] = {}
        self._written: list[tuple[ScriptStep, str | None]] = []  # with its file, if that has to name its table
        # In the order that migrations run in, where 9 comes before 10.
        paths = sorted(paths, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), path))
        with progress("Reading SQL", len(paths)) as advance:
            for path in paths:
                try:
                    steps, spellings = read(files.shown(path), files.text(path) or "")
                    self.spellings |= spellings
                    self._written += [(step, path if step.statement.target == _UNNAMED else None) for step in steps]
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

    @cached_property
    def strange_texts(self) -> set[str]:
        return {statement.bare() for statements in self.strange.values() for statement in statements}

    def statements(self, name: str) -> list[Statement]:
        return [step.statement for step in self.steps.get(name, [])]

    def text(self, shown_path: str) -> str:
        return self.files.legible(shown_path.removeprefix(f"{self.files.prefix}/"))

    def moved_to(self, statement: Statement) -> str | None:
        """The new name, if this renames its table."""
        if statement.verb == "alter" and not {"rename", "schema"}.isdisjoint(statement.words):
            with suppress(UnreadableError):
                for change in alters.alterations(statement, self.dialect):
                    if change.action == "move" and change.to:
                        return change.to if "." in change.to else ".".join([*statement.name.split(".")[:-1], change.to])
        return None

    def _add(self, step: ScriptStep) -> None:
        statement = step.statement
        if not statement.target:
            self.strange.setdefault(statement.path, []).append(statement)
            return
        self.steps.setdefault(statement.name, []).append(step)
        if new_name := self.moved_to(statement):
            self.steps[new_name] = self.steps[statement.name][:-1] or [step]


def _read(path: str, text: str, variables: Mapping[str, Any], dialect: str) -> ScriptReading:
    reading = ScriptReading([], {})
    earlier: list[ScriptStep] = []  # of the same template, when it branches
    for script in expand(_UNDO.sub("", text), variables, dialect):
        reading.spellings.update(script.spellings)
        seen = set(map(_essence, earlier))
        earlier = list(steps_of(list(statements_of(script, path, dialect))))
        reading.steps.extend(step for step in earlier if not (seen and _essence(step) in seen))
    return reading


def _essence(step: ScriptStep) -> tuple[str, ...]:
    return tuple(statement.bare() for statement in (*step.context, step.statement))


def steps_of(statements: list[Statement]) -> Iterator[ScriptStep]:
    """A file whose only result is a query fills the table of its name, as operators that take a destination do."""
    temporary = {statement.name for statement in statements if statement.is_temporary}
    writes = any(statement.target and statement.name not in temporary for statement in statements)
    result = None if writes else next((s for s in reversed(statements) if s.verb == "select"), None)
    context: tuple[Statement, ...] = ()
    for statement in statements:
        if statement is result:
            yield ScriptStep(replace(statement, target=_UNNAMED), context)
        elif statement.name in temporary or statement.variables or statement.words[0] == "use":
            context += (statement,)
        elif statement.target or not statement.is_harmless or _removes_schema(statement, statements):
            yield ScriptStep(statement, context)


def _removes_schema(statement: Statement, script: Iterable[Statement]) -> bool:
    """Its tables go with it. A script that creates it again is rebuilding it."""
    match _without_conditions(statement):
        case ["drop", "schema", name, "cascade"] | ["alter", "schema", name, "rename", *_]:
            return not any(_without_conditions(each)[:3] == ["create", "schema", name] for each in script)
    return False


def _without_conditions(statement: Statement) -> list[str]:
    return [word for word in statement.words if word not in ("if", "not", "exists")]


class Scripts:
    """The scripts of each revision, base first. Beside a dbt project, most reviews never need to split them up."""

    def __init__(self, revisions: Mapping[Files, Sequence[str]], variables: Mapping[str, Any], dialect: str) -> None:
        self.revisions, self._variables, self.dialect = revisions, variables, dialect

    @cached_property
    def pipelines(self) -> list[Pipeline]:
        return Pipeline.each(self.revisions, self._variables, self.dialect)

    def may_name(self, identifier: str) -> bool:
        """Whether a table whose name ends so may be read or written here."""
        return self._words is None or identifier in self._words or not identifier.isidentifier()

    @cached_property
    def _words(self) -> set[str] | None:
        """None if a template may put a name together."""
        texts = {f"{path} {files.legible(path)}" for files, paths in self.revisions.items() for path in paths}
        if any("{%" in text or (self._variables and "{" in text) for text in texts):
            return None
        return {word for text in texts for word in re.findall(r"\w+", text.lower())}
