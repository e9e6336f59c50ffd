"""One revision of the tables that a repository's jobs write."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from downwind.project.nodes import IN_SIBLING, FileRole, Node, Project, RelationName
from downwind.project.readers.jobs.outputs import Filling
from downwind.project.readers.jobs.runs import Runs
from downwind.project.readers.jobs.tables import Declaration, folded
from downwind.python.events import LIKELY_SCHEMA, Write
from downwind.sql.revision import Table
from downwind.support import dotted_names


class EditedJob(NamedTuple):
    """What it writes in one revision, and for each table a digest of the edited code that may go into it.

    It `is_doubted` if it was not followed in full, so that any table of it may follow from that code.
    """

    tables: Mapping[str, list[Filling]]
    code: Mapping[str, str]
    is_doubted: bool


class JobProject(Project):
    """A job that is not `edited` is the same in both revisions, and is followed once, by `runs`.

    A review asks about any word that could be a table's name, such as each string of an ML job. To answer would mean
    following nearly every job, so it is answered only from the tables that are `in_reach` of the change.
    """

    kind = "Python jobs"

    def __init__(
        self,
        name: str,
        dialect: str,
        runs: Runs,
        edited: Mapping[str, EditedJob],
        roles: Mapping[str, FileRole],
        scripts: Sequence[Project],
    ) -> None:
        """`scripts` are the SQL scripts of this revision and then of the other, if there are any."""
        self._scripts = scripts
        self.changed: Collection[str] = ()  # the tables of edited jobs, which the other revision may have alone
        self.name, self.dialect = name, dialect
        self._runs, self._edited, self._roles = runs, edited, roles
        self.in_reach: Collection[str] | None = None
        self._near: dict[tuple[str, bool], dict[str, list[Filling]]] = {}
        self._parents: set[str] = set()
        self._tables: dict[str, Table | None] = {}

    def role_of(self, path: str) -> FileRole | None:
        return self._roles.get(path)

    def names(self) -> Collection[str]:
        return [name for name in sorted(self._written_by({*self._runs.all(), *self._edited})) if self._fillings(name)]

    def is_empty(self) -> bool:
        return not any(self._written_by([job]) for job in chain(self._edited, self._runs.all()))

    def called(self, identifier: str) -> Collection[str]:
        if self.in_reach is None:
            return self._called(identifier)
        found = [name for name in self.in_reach if _is_called(name, identifier) and self._fillings(name)]
        return self._closest(found, identifier)

    def reach(self, names: Collection[str]) -> None:
        if self.in_reach is not None:
            self.in_reach = sorted({*self.in_reach, *names})

    def _closest(self, names: list[str], identifier: str) -> list[str]:
        """A path of which only the end is known gives way to one that a job writes under the very name."""
        is_written = "/" in identifier and names and self._fillings(identifier)
        return [name for name in names if name == identifier or not (is_written and name.startswith("/"))]

    def _called(self, identifier: str) -> list[str]:
        found = [name for name in self._around(identifier, to_write=True) if _is_called(name, identifier)]
        return self._closest(found, identifier)

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        written = ".".join(parts).lower()
        # What a table here reads is settled already. Any other dotted name is as likely to be a column.
        fitting = [written] if written in self._parents else self.called(parts[-1].lower())
        fitting = [name for name in fitting if dotted_names.may_mean(written, name)]
        return written if written in fitting else fitting[0] if len(fitting) == 1 else None

    def readers(self, name: str) -> Collection[str]:
        return [] if IN_SIBLING in name else sorted(set(self.mentioning(dotted_names.tail(name))) - {name})

    def mentioning(self, identifier: str) -> Collection[str]:
        return [
            name
            for name, fillings in self._around(identifier, to_write=False).items()
            if any(_is_called(parts[-1], identifier) for each in fillings for parts in each.reads.values())
            and self._fillings(name)
        ]

    def node(self, name: str) -> Node | None:
        fillings = self._fillings(name)
        if self._declaration(name) and not (fillings and name in self.changed):
            return self._scripts[0].node(name)
        if not fillings:
            return None
        identifier, schema, database, *_ = [*reversed(name.split(".")), "", ""]
        guessed = frozenset(part for part, value in (("database", database), ("schema", schema)) if "{" in value)
        relation = RelationName(database or None, schema or None, identifier, guessed)
        job = min(fillings, key=lambda each: each.job not in self._edited).job
        likely = fillings[0].settings.get(LIKELY_SCHEMA, "")
        return Node(name, "model", job, relation, materialized="table", custom_schema=likely)

    def is_filled_from(self, name: str, path: str) -> bool:
        nodes = [node for side in self._scripts if (node := side.node(name))]
        if not any(node.is_named_by_file for node in nodes):
            return self._is_only_declared(name)
        return any(
            path in (each.write.files if isinstance(each.write, Write) else self._runs.trace(each.job).files)
            for each in self._fillings(name)
        )

    def _is_only_declared(self, name: str) -> bool:
        """Whether scripts give it its columns and no rows, and jobs fill it."""
        tables = [table for side in self._scripts if (table := side.table(name))]
        is_empty = tables and all(each.complete and not each.queries for each in tables)
        return bool(is_empty and (name in self.changed or self._fillings(name)))

    def _declaration(self, name: str) -> Declaration | None:
        own, other = (side.table(name) for side in self._scripts) if self._is_only_declared(name) else (None, None)
        return Declaration(own, other.columns if other else ()) if own else None

    def table(self, name: str) -> Table | None:
        if name not in self._tables:
            fillings, declared = self._fillings(name), self._declaration(name)
            table = self._linked(folded(name, fillings, partial(self._code_of, name), declared)) if fillings else None
            self._tables[name] = table or (declared.table if declared else None)
        return self._tables[name]

    def _code_of(self, name: str, filling: Filling) -> str:
        job = self._edited.get(filling.job)
        return job.code[name] if job and (filling.is_fed or job.is_doubted) else ""

    def _linked(self, table: Table) -> Table:
        """A name that fits two tables may be either."""
        meant = {spelled: self._meant(parts, table.name) for spelled, parts in table.written_out.items()}
        written_out = {
            spelled: tuple(names[0].split(".")) if len(names) == 1 else table.written_out[spelled]
            for spelled, names in meant.items()
        }
        reads = frozenset(name for names in meant.values() for name in names)
        self._parents |= reads
        return replace(table, reads=reads - {table.name}, written_out=written_out)

    def _meant(self, parts: tuple[str, ...], reader: str) -> list[str]:
        """Either side may leave the schema to its run. A job that copies `raw.orders` to `orders` reads no copy."""
        written, candidates = ".".join(parts), self._called(parts[-1])
        if written in candidates:
            return [written]
        return [name for name in candidates if name != reader and _agree(parts, _known(name))]

    def _fillings(self, name: str) -> list[Filling]:
        return [] if IN_SIBLING in name else self._around(dotted_names.tail(name), to_write=True).get(name, [])

    def _around(self, identifier: str, *, to_write: bool) -> dict[str, list[Filling]]:
        """What is written by the jobs that may name such a table."""
        if (identifier, to_write) not in self._near:
            self._near[identifier, to_write] = self._written_by(
                {*self._runs.naming(identifier, to_write=to_write), *self._edited}
            )
        return self._near[identifier, to_write]

    def _written_by(self, jobs: Iterable[str]) -> dict[str, list[Filling]]:
        found: dict[str, list[Filling]] = {}
        for job in sorted(jobs):
            tables = self._edited[job].tables if job in self._edited else self._runs.outputs(job).tables
            for name, fillings in tables.items():
                found[name] = [*found.get(name, ()), *fillings]
        return found


def _is_called(name: str, identifier: str) -> bool:
    if "/" in name and "/" in identifier:
        return dotted_names.is_same_path(name, identifier)
    return name.rpartition(".")[2] == identifier


def _known(name: str) -> tuple[str, ...]:
    return tuple(name.rpartition("}.")[2].split("."))


def _agree(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    return "/" in one[-1] or dotted_names.agree(one, other)
