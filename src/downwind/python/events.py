"""What a run of the code would do: its reads, writes, fits and predictions."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal

from msgspec import Struct, field

from downwind.python.plans.order import Turn
from downwind.python.plans.plan import Plan, Sql
from downwind.repository.sites import Site


class CodePlace(Struct, frozen=True):
    """Where a call is, and how it was reached: the `files` and `functions` run from the outermost to the innermost."""

    site: Site
    files: tuple[str, ...]
    functions: tuple[str, ...]
    step: str | None  # the Dagster asset or dbt model that it is part of
    node: str | None  # the same, if it is a dbt model
    guessed: bool  # reached by calling a function that nothing was seen to call
    opened: tuple[str, ...]  # the SQL and settings that were read on the way
    settings: tuple[str, ...]  # the widgets and variables that were asked for on the way


class LayoutUse(Struct):
    """What the code does with the order and the spelling of what it reads. `places` are slices of the columns."""

    places: set[tuple[int | None, int | None]] = field(default_factory=set)
    needs_column_order: bool = False
    needs_row_order: bool = False
    is_sorted: bool = False
    is_selected: bool = False
    is_renamed: bool = False


class Read(Struct, eq=False):
    """One read from a database. With no `tables`, the code leaves open what is read, or it `is_file`.

    What an unknown package gives `is_foreign`. It counts as a file until it is seen to be used as a table.
    """

    site: Site
    table: str | None = None
    query: str | None = None
    dialect: str | None = None
    tables: tuple[str, ...] = ()
    is_file: bool = False
    is_foreign: bool = False
    path: str | None = None  # of a file, as the table that a job may write there is known
    named: dict[str, Site] = field(default_factory=dict)
    optional: set[str] = field(default_factory=set)  # columns that the code checks for before it uses them
    plan: Plan | None = None  # of the frame that stands for a table, in a run that translates
    layout: LayoutUse = field(default_factory=LayoutUse)

    def require(self, column: str, site: Site) -> None:
        if column not in self.optional:
            self.named.setdefault(column, site)


@dataclass(frozen=True)
class Origin:
    """One column of a source or, if `column` is None, all `but` some."""

    source: Read
    column: str | None = None
    but: frozenset[str] = frozenset()
    renamed_at: Site | None = None  # pandas renames a missing column in silence, and fails on a use of the new name
    only_if_null: bool = False  # among what decides a frame's rows: no other value of it costs a row


FrameOrigins = frozenset[Origin]


NOTHING: FrameOrigins = frozenset()


ReleaseKind = Literal["alias", "stage", "endpoint"]


class Release(Struct, frozen=True):
    """What the code gives a model, or asks for it by. An endpoint's `name` is empty if it is not known."""

    kind: ReleaseKind
    name: str
    site: Site


class Registration(Struct, frozen=True):
    """Code speaks of a model by its name in a registry: to release it or, with no `releases`, to give it that name."""

    name: str
    site: Site
    releases: tuple[Release, ...] = ()


class FitColumns(Struct, frozen=True):
    """The columns from whose values, row by row, a fit's label and its features are made."""

    label: FrameOrigins = NOTHING
    features: FrameOrigins = NOTHING


class FittedModel(Struct, eq=False):
    """One fit or, with no `place`, a model that is loaded or simply there. `artifacts` are the paths it is kept at."""

    place: CodePlace | None = None
    origins: FrameOrigins = frozenset()
    label: str | None = None
    digest: str = ""
    registry: str | None = None
    artifacts: list[str] = field(default_factory=list)
    helpers: tuple[str, ...] = ()  # other scripts that prepare its data
    handed_over: tuple[str, ...] = ()  # the paths by which they do
    variant: str | None = None  # the settings file of its run, where there were several to choose from
    columns: FitColumns = FitColumns()
    filters: FrameOrigins = NOTHING  # what chooses or weights the rows that it learns from
    prepared: dict[str, str] = field(default_factory=dict)  # by feature, a digest of the steps that make it
    releases: list[Release] = field(default_factory=list)
    is_pretrained: bool = False  # so it is no model that is fitted nearby, unless it has that one's name or file
    kept_as: list[str] = field(default_factory=list)  # each path or name that it is saved or loaded by, however open
    is_trial: bool = False  # a fold of a cross-validation, or part of a search for hyperparameters
    is_generic: bool = False  # in code that fits whichever estimator it is handed
    stacked_on: tuple["FittedModel", ...] = ()  # the models whose predictions are among its data


class Prediction(Struct, eq=False):
    """It is `evaluated` if it goes into a metric or a loss. `thresholds` are digests of the tests that it is put to."""

    model: FittedModel
    place: CodePlace
    origins: FrameOrigins
    digest: str = ""
    thresholds: set[str] = field(default_factory=set)
    evaluated: bool = False
    prepared: dict[str, str] = field(default_factory=dict)
    variable: str = ""  # that holds the model


LIKELY_SCHEMA = "likely schema"  # among the settings of a write, where a framework is the one to choose


class Mode(StrEnum):
    REPLACE = auto()
    APPEND = auto()
    MERGE = auto()


class Write(Struct, frozen=True, eq=False):
    """Rows that go into a table: what they derive from, the predictions among them, and a digest of their making.

    A run that translates also tells the rest, and of writes to a path or to a `table` that the code hides. `settings`
    decide what becomes of the rows, as the keys of a merge do. `files` are all that the run has needed so far.
    """

    table: str | None
    site: Site
    origins: FrameOrigins
    predictions: tuple[Prediction, ...]
    digest: str
    is_path: bool = False
    mode: Mode = Mode.REPLACE
    settings: Mapping[str, str] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    query: Sql | None = None
    turn: Turn = field(default_factory=Turn)


class SqlRun(Struct, frozen=True):
    """Statements that a job runs for their effect, as a template with `variables`. `unknown` digests its open values.

    It `is_fed` rows or clauses by Python. A file of SQL `is_compared_elsewhere`, as a script.
    """

    sql: str
    site: Site
    written_at: Site | None
    dialect: str | None
    variables: Mapping[str, object] = field(default_factory=dict)
    unknown: str = ""
    is_fed: bool = False
    is_compared_elsewhere: bool = False
    turn: Turn = field(default_factory=Turn)


class Events(Struct):
    """Only a run that translates has `sql_runs`, and the calls that write in a way that is `unfollowed`."""

    reads: list[Read] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    fits: list[FittedModel] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)
    registrations: list[Registration] = field(default_factory=list)
    sql_runs: list[SqlRun] = field(default_factory=list)
    unfollowed: list[Site] = field(default_factory=list)
    no_writes: list[Site] = field(default_factory=list)  # code that looks like a write, and is known to be none
    settings: list[str] = field(default_factory=list)  # the names of widgets and variables, each time one is asked for

    def extend(self, other: "Events") -> None:
        self.reads += other.reads
        self.writes += other.writes
        self.fits += other.fits
        self.predictions += other.predictions
        self.registrations += other.registrations
        self.sql_runs += other.sql_runs
        self.unfollowed += other.unfollowed
        self.no_writes += other.no_writes
        self.settings += other.settings
