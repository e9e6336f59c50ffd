"""What the analysis needs to know about one revision of a project."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Protocol

# A macro that cannot be expanded is rendered as a call of OPAQUE_PREFIX + its name, on its arguments.
# It stands where the macro stood: as an expression, or as a table function in `select * from ...`.
OPAQUE_PREFIX = "macro__"
OPAQUE_PYTHON = f"{OPAQUE_PREFIX}python("  # steps of a job that were not translated, such as pandas'
# Like that, for a macro in a select list that may stand for any number of columns.
OPAQUE_COLUMNS_PREFIX = "macro_columns__"
# dbt's own ways to ask the warehouse for a table's columns.
COLUMN_LISTERS = frozenset({"get_columns_in_relation", "get_filtered_columns_in_relation", "get_columns_in_query"})
# A comment after a name in `* except (...)`, which says that the query runs whether or not the column exists.
IF_PRESENT = "if present"


@dataclass(frozen=True, slots=True)
class Query:
    """A SELECT that fills a table. `source_lines[n]` is the line in the file of line n + 1 of `sql`.

    `variant` pairs it with its counterpart in the other revision: empty for the query that builds the table,
    and a name such as `incremental` for each that adds to it. `has_settings` says that its template read a variable
    or the environment, so that a literal in it may be another in a real run. `unset_variables` had no value,
    and `defaults` are the calls that gave their own default, such as `var('days')`.
    """

    sql: str
    variant: str = ""
    source_lines: tuple[int, ...] = ()
    has_settings: bool = False
    unset_variables: tuple[str, ...] = field(default=(), compare=False)
    defaults: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True, slots=True)
class Column:
    """A column that is declared, not derived. `contents` is a digest of a seed's values."""

    name: str
    type: str | None = None
    contents: str | None = None


@dataclass(frozen=True, slots=True)
class Table:
    """A model, seed, snapshot or source.

    With no `queries` and no `problem`, it is data from outside or the result of code that is not SQL: each
    column may then depend on all of `reads`. `complete` says that `columns` lists every column, in order.
    `settings` holds whatever decides the rows besides the SQL, such as a `unique_key` or a digest of Python
    code.
    `problem` says why there is no SQL where there should be. `missing` are references to nothing.
    `may_have_more` says that complete `columns` may be out of date: they expand a `*`, but prove no column missing.
    With no `columns`, it says so of those of its query.
    It builds only if its query selects the `required` columns, each given with the setting that names it, and with
    `has_contract`, just the declared `columns`. A view is only checked, and a table also `casts_to_contract`.
    `column_listers` are the project's macros that ask the warehouse for a table's columns, in lower case.
    """

    name: str
    queries: tuple[Query, ...] = ()
    reads: frozenset[str] = frozenset()
    columns: tuple[Column, ...] = ()
    complete: bool = False
    unique_keys: tuple[frozenset[str], ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    problem: str | None = None
    missing: frozenset[str] = frozenset()
    may_have_more: bool = False
    problem_hint: str = ""
    required: Mapping[str, str] = field(default_factory=dict)
    has_contract: bool = False
    casts_to_contract: bool = False
    column_listers: frozenset[str] = field(default=frozenset(), compare=False)
    dialect: str = ""  # by sqlglot's name
    lacks: frozenset[str] = frozenset()  # what else it needs that is not there, in words: `the macro cents`
    is_source: bool = False  # only a name for a table that the project does not build
    is_filled_in_steps: bool = False  # so that no one query gives its rows
    runs_macros: bool = False  # beside its SQL, which could not be expanded
    shows_rest: bool = False  # a report lists `TABLE.*` for the columns that it does not name
    row_count: int | None = None  # of a seed
    # By how its SQL spells them, in lower case: the names that its reader leaves to the graph, each without the
    # parts that only a run supplies, and the tables that the graph found for them.
    written_out: Mapping[tuple[str, ...], tuple[str, ...]] = field(default_factory=dict)
    links: Mapping[tuple[str, ...], str] = field(default_factory=dict)

    @property
    def row_settings(self) -> Mapping[str, str]:
        """All that decides its rows besides its SQL, by the words that a report uses for each."""
        return self.settings if self.row_count is None else {**self.settings, "number of rows": str(self.row_count)}


class Frontier(Protocol):
    """For a revision in which some readers are costly to find. Only a table that differs is then asked for them all."""

    def readers(self, name: str) -> Collection[str]:
        """Those that are cheap to find, and the costly ones that have been found."""

    def advance(self, names: Collection[str]) -> bool:
        """Take in these costly readers. False if the frontier has to be abandoned for that."""

    def abandon(self) -> None:
        """Take in all that the edits may lead to. The tables that were read before may no longer be right."""


class Revision(Protocol):
    """Lazy: asking for a table renders it, so ask only for what the change can reach."""

    @property
    def frontier(self) -> Frontier | None: ...

    def table(self, name: str) -> Table | None: ...

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        """The table that a dotted name in this revision's SQL means; None for one outside the project."""

    def readers(self, name: str) -> Collection[str]:
        """At least every table that reads this one, whether or not it still exists."""
