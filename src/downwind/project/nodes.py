"""What a project holds, as the rest of downwind sees it."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from downwind.report import Gap
from downwind.report.review import Rebuild
from downwind.repository.checkout import Checkout
from downwind.sql.results import Analysis
from downwind.sql.revision import Column, Frontier, Table
from downwind.support import dotted_names

SemanticKind = Literal["metric", "semantic_model", "saved_query"]
# Between another project's label and the name of its table.
IN_SIBLING = "::"
# Between a project's label and a database in rendered SQL, since two projects may render the same relation.
IN_DATABASE = "__in__"
# These stand in for a database and a schema that nothing names.
GUESSED_DATABASE = "target_database"
GUESSED_SCHEMA = "target_schema"
NodeKind = Literal["model", "seed", "snapshot", "source", SemanticKind]
# A file is `read` and compared, `inert` if it cannot affect data, or `unknown` though it is the project's.
FileRole = Literal["read", "inert", "unknown"]
# Given the parts of a table's name, its columns in order; None if they are not known.
SourceColumns = Callable[[tuple[str, ...]], Sequence[Column] | None]


def without_guesses(text: str) -> str:
    """A name or some SQL as it is shown to people, with no stand-in for a database or a schema."""
    return re.sub(rf"(?i)\b(?:{GUESSED_DATABASE}|{GUESSED_SCHEMA}\w*)\.", "", text)


@dataclass(frozen=True, slots=True)
class RelationName:
    """Where a table is built. `guessed` names the parts (`database`, `schema`) that need a profile to be sure of."""

    database: str | None
    schema: str | None
    identifier: str
    guessed: frozenset[str] = frozenset()

    @classmethod
    def of(cls, name: str) -> RelationName:
        """From a dotted name, which may leave out the database and the schema."""
        *_, database, schema, identifier = ["", "", *name.split(".")]
        return cls(database or None, schema or None, identifier)

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(part for part in (self.database, self.schema, self.identifier) if part)

    @property
    def certain_parts(self) -> tuple[str, ...]:
        """The longest tail of the name that holds no guess."""
        if "schema" in self.guessed or not self.schema:
            return (self.identifier,)
        return self.parts[-2:] if "database" in self.guessed else self.parts

    def is_same_as(self, other: RelationName) -> bool:
        """A script may leave out the database that another project spells."""
        mine, theirs = (dotted_names.parts(each.parts) for each in (self, other))
        return mine == theirs or (min(len(mine), len(theirs)) == 2 and mine[-2:] == theirs[-2:])

    def labelled(self, label: str) -> RelationName:
        """Told apart from the same guess in another project."""
        return replace(self, database=f"{label}{IN_DATABASE}{self.database or ''}")


@dataclass(frozen=True, slots=True)
class Freshness:
    """How a source says that its age is measured, and what age is too old."""

    loaded_at_field: str | None = None
    filter: str | None = None
    warn_after: timedelta | None = None
    error_after: timedelta | None = None
    loaded_at_query: str | None = None
    unread: str | None = None  # the limits that could not be worked out
    location: str | None = None  # dbt-duckdb's files


class PartLabel(NamedTuple):
    """Names a part of a metric's definition. `owner` is the semantic model of a dimension or an entity."""

    kind: Literal["metric", "measure", "dimension", "entity", "semantic model", "saved query"]
    name: str
    owner: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.owner}.{self.name}" if self.owner else f"{self.kind} {self.name}"


@dataclass(frozen=True, slots=True)
class MetricDefinition:
    """What a metric, semantic model or saved query is made from. Each is a table, such as `metric:revenue`.

    `parts` has the words of each metric, measure, dimension and entity in it, by label. `problem` says why a metric
    has no query. `by_period` gives a metric's query for a length of period.
    """

    parts: Mapping[PartLabel, str]
    problem: str = ""
    by_period: Callable[[str], str] | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Node:
    """What is known of a table besides its SQL.

    `name` is also its name in the `Revision`: `orders`, `users_v2` for a version, `raw.orders` for a table of
    the source `raw`. `path` starts at the root of the repository. Outside dbt, `unique_id` is empty.
    `access` is dbt's `private`, `protected` or `public`, for a model. `has_contract` says that one is enforced.
    `project` is set where several are read together, but for the one that was asked for.
    """

    name: str
    kind: NodeKind
    path: str
    relation: RelationName
    unique_id: str = ""
    materialized: str | None = None
    description: str = ""
    column_descriptions: Mapping[str, str] = field(default_factory=dict)
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    meta: Mapping[str, Any] = field(default_factory=dict)
    freshness: Freshness = Freshness()
    access: str | None = None
    group: str | None = None
    has_contract: bool = False
    definition: MetricDefinition | None = None
    on_schema_change: str = "ignore"
    project: str = ""
    described_in: str = field(default="", compare=False)  # the file that holds its descriptions, if that is not `path`
    custom_schema: str = ""  # what the name of its schema ends with, wherever it is built
    event_time: str | None = None
    is_latest: bool = field(default=True, compare=False)  # of its versions
    # In dbt, the parts of its name that are set to be quoted or not. For the rest, the adapter decides.
    quoting: Mapping[str, bool] | None = field(default=None, compare=False)
    is_named_by_file: bool = False  # nothing says where its rows go

    @property
    def built_as(self) -> str | None:
        """The table that the project builds for it, if it builds one."""
        is_built = self.kind != "source" and self.materialized != "ephemeral"
        return ".".join(self.relation.parts).lower() if is_built else None


@dataclass(frozen=True, slots=True)
class Exposure:
    """A use of the project from outside. `type` is dbt's: dashboard, notebook, analysis, ml or application."""

    name: str
    type: str
    path: str
    depends_on: tuple[str, ...] = ()
    label: str | None = None
    maturity: str | None = None
    url: str | None = None
    owner: str | None = None
    description: str = ""
    tags: tuple[str, ...] = ()
    project: str = ""


class Metric(Struct, frozen=True):
    name: str
    description: str
    path: str


@dataclass(frozen=True, slots=True)
class DataTest:
    """A dbt test, as the queries that it needs to run.

    `table` is the one that it is declared on. `problem` says why dbt would not get as far as the queries.
    """

    name: str
    path: str
    queries: tuple[str, ...]
    reads: frozenset[str]
    table: str | None = None
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class Refusal:
    """A sentence that says why dbt stops, the table that it is about, and the file to look at."""

    table: str
    path: str
    reason: str
    fix: str


class Project(ABC):
    """One revision of the tables that one tool builds. `name` is the project's, and `kind` says what it is.

    A reader implements the abstract methods. The others look at every table, so a large project overrides them.
    """

    name: str
    kind: str
    dialect: str  # of the tables that state none
    platform: str | None = None  # the warehouse, by DataHub's name for it
    is_settled = True  # its relations are where production builds them, and not a developer's
    frontier: Frontier | None = None

    @abstractmethod
    def names(self) -> Collection[str]:
        """Every enabled table."""

    def is_empty(self) -> bool:
        return not (self.documentation or self.names())

    @abstractmethod
    def node(self, name: str) -> Node | None: ...

    @abstractmethod
    def table(self, name: str) -> Table | None: ...

    @abstractmethod
    def role_of(self, path: str) -> FileRole | None:
        """What a file of the repository is to this project; None if it is nothing."""

    def called(self, identifier: str) -> Collection[str]:
        """The tables whose name ends so, in the project or in the warehouse. `identifier` is in lower case."""
        return [name for name in self.names() if dotted_names.tail(name) == identifier]

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        """The table that a dotted name in SQL means; None for one outside the project."""
        fitting = [name for name in self.called(parts[-1].lower()) if dotted_names.may_mean(".".join(parts), name)]
        return fitting[0] if len(fitting) == 1 else None

    def meant_by(self, parts: tuple[str, ...]) -> str | None:
        """The table that a name in a job's query means. The job may run against another schema than is known here."""
        return self.resolve(parts)

    def readers(self, name: str) -> Collection[str]:
        """At least every table that reads this one, whether or not it still exists."""
        tables = filter(None, map(self.table, self.names()))
        return sorted(
            {*self.mentioning(dotted_names.tail(name)), *(t.name for t in tables if name in t.reads)} - {name}
        )

    def reach(self, names: Collection[str]) -> None:  # noqa: B027
        """Have `called` know these tables and all beyond them, if it only knows those that a change gets to."""

    def mentioning(self, identifier: str) -> Collection[str]:
        """At least the tables whose SQL writes out a name that ends so, in lower case."""
        tables = filter(None, map(self.table, self.names()))
        return [
            table.name
            for table in tables
            if any(parts[-1].lower() == identifier for parts in table.written_out.values())
        ]

    def identifiers(self, name: str) -> Iterable[str]:
        """The last part of what a table is called in the warehouse, in lower case. It may offer several."""
        return [dotted_names.tail(name)]

    def source(self, name: str) -> Node | None:
        """Its node, if it is only a name for a table that something else builds."""
        return None

    def source_text(self, name: str) -> str | None:
        """The file that defines a table, as it is written."""
        return None

    def is_filled_from(self, name: str, path: str) -> bool:
        """Whether the code that writes a table runs this file of SQL."""
        return False

    def blind_spots(self) -> Iterable[Gap]:
        """The parts of this revision that cannot be read, and so may hold a reader that no walk finds."""
        return ()

    def tests(self, tables: Collection[str], paths: Collection[str]) -> Iterable[DataTest]:
        """At least the enabled tests that read one of these tables, or are written in one of these files."""
        return ()

    @cached_property
    def exposures(self) -> Sequence[Exposure]:
        return ()

    @cached_property
    def metrics(self) -> Sequence[Metric]:
        return ()

    @cached_property
    def upstream_projects(self) -> Collection[str]:
        """The names of those that it says it reads."""
        return ()

    @cached_property
    def documentation(self) -> Sequence[tuple[str, ...]]:
        """For each project here that describes its tables, the folders that hold the descriptions."""
        return ()


@dataclass(frozen=True, slots=True)
class Revisions:
    """The two sides of a change.

    `edited` holds every table whose SQL, relation or descriptions may differ, added and deleted ones included.
    `gaps` are changes that could not be read. `branch` names the head, if it is on a branch.
    `refusals` are why dbt will not parse the head, though it parsed the base.
    `doubts` gives the gaps that count only if the change turns out to affect a table.
    `rebuild` says what has to be built again, given the gaps about what changed and whether there are any at all.
    `folders` are those of the dbt projects and local packages that were compared.
    """

    base: Project
    head: Project
    edited: frozenset[str]
    gaps: tuple[Gap, ...] = ()
    notes: tuple[str, ...] = ()
    branch: str | None = None
    checkout: Checkout | None = None
    refusals: tuple[Refusal, ...] = ()
    folders: frozenset[str] = frozenset()
    doubts: Callable[[str], Iterable[Gap]] = lambda table: ()
    rebuild: Callable[[Revisions, Analysis, Collection[Gap], bool], Rebuild] | None = None

    def gaps_given(self, affected: Iterable[str]) -> list[Gap]:
        return [*self.gaps, *(gap for name in sorted(set(affected)) for gap in self.doubts(name))]


def submodule_gap(path: str) -> Gap:
    reason = "The files of this submodule were not read, and may hold readers of the change."
    return Gap(path, reason, "Give --base a checked-out folder.")
