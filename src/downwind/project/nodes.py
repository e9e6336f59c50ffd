"""What a project holds, as the rest of downwind sees it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal, Protocol

from downwind.project.files import Files
from downwind.report import Gap
from downwind.sql.revision import Column, Revision

SemanticKind = Literal["metric", "semantic_model", "saved_query"]
NodeKind = Literal["model", "seed", "snapshot", "source", SemanticKind]
# A file is `read` and compared, `inert` if it cannot affect data, or `unknown` though it is the project's.
FileRole = Literal["read", "inert", "unknown"]
# Given the parts of a table's name, its columns in order; None if they are not known.
SourceColumns = Callable[[tuple[str, ...]], Sequence[Column] | None]


@dataclass(frozen=True, slots=True)
class RelationName:
    """Where a table is built. `guessed` names the parts (`database`, `schema`) that need a profile to be sure of."""

    database: str | None
    schema: str | None
    identifier: str
    guessed: frozenset[str] = frozenset()

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(part for part in (self.database, self.schema, self.identifier) if part)

    @property
    def certain_parts(self) -> tuple[str, ...]:
        """The longest tail of the name that holds no guess."""
        if "schema" in self.guessed or not self.schema:
            return (self.identifier,)
        return self.parts[-2:] if "database" in self.guessed else self.parts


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


@dataclass(frozen=True, slots=True)
class Makeup:
    """What a metric, semantic model or saved query is made from. Each is a table, such as `metric:revenue`.

    `parts` has the words of each metric, measure, dimension and entity in it, by label. `problem` says why a metric
    has no query. `by_period` gives a metric's query for a length of period.
    """

    parts: Mapping[str, str]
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
    makeup: Makeup | None = None
    on_schema_change: str = "ignore"
    project: str = ""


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


@dataclass(frozen=True, slots=True)
class Metric:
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
    """A reason that dbt stops, the table that it is about, and the file to look at."""

    table: str
    path: str
    reason: str
    fix: str


class Project(Revision, Protocol):
    """One revision of a dbt project, or of a folder of SQL scripts."""

    is_dbt: bool

    @property
    def name(self) -> str: ...

    @property
    def platform(self) -> str | None:
        """The warehouse, by DataHub's name for it."""

    @property
    def exposures(self) -> Sequence[Exposure]: ...

    @property
    def metrics(self) -> Sequence[Metric]: ...

    def names(self) -> Collection[str]:
        """Every enabled table. Unlike the other methods, this one reads the whole project."""

    def called(self, identifier: str) -> Collection[str]:
        """The tables whose name ends so, in the project or in the warehouse. `identifier` is in lower case."""

    def role_of(self, path: str) -> FileRole | None:
        """What a file of the repository is to this project; None if it is nothing."""

    def blind_spots(self) -> Iterable[Gap]:
        """The parts of this revision that cannot be read, and so may hold a reader that no walk finds."""

    def tests(self, tables: Collection[str], paths: Collection[str]) -> Iterable[DataTest]:
        """At least the enabled tests that read one of these tables, or are written in one of these files."""

    def node(self, name: str) -> Node | None: ...

    def source_text(self, name: str) -> str | None:
        """The file that defines a model or snapshot, as it is written."""


@dataclass(frozen=True, slots=True)
class Checkout:
    """Both revisions of all the files around a project, by their paths from `root`, and those that differ."""

    root: Path
    base: Files
    head: Files
    changed: frozenset[str]


@dataclass(frozen=True, slots=True)
class Revisions:
    """The two sides of a change.

    `edited` holds every table whose SQL, relation or descriptions may differ, added and deleted ones included.
    `gaps` are changes that could not be read. `branch` names the head, if it is on a branch.
    `refusals` are why dbt will not parse the head, though it parsed the base.
    `doubts` are gaps only if the change turns out to affect their tables.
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
    doubts: Mapping[str, Gap] = field(default_factory=dict)

    def gaps_given(self, affected: Iterable[str]) -> list[Gap]:
        return [*self.gaps, *(self.doubts[name] for name in sorted(self.doubts.keys() & set(affected)))]


def submodule_gap(path: str) -> Gap:
    reason = "The files of this submodule were not read, and may hold readers of the change."
    return Gap(path, reason, "Give --base a checked-out folder.")
