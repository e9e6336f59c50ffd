"""Every table of `downwind.toml`, with the top level last."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct, field

from downwind.errors import ConfigError
from downwind.registry import CHECKS
from downwind.report import FailOn, Severity
from downwind.support.durations import parse_duration
from downwind.support.regexes import regex


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A subclass checks its values in `__post_init__`, raising ValueError with the cause and the fix."""


class LineageSettings(Section, frozen=True, kw_only=True):
    """How far to walk, and which table is meant when a name fits several."""

    max_hops: Annotated[int, Meta(ge=1)] = 100
    platform: str | None = None
    platform_instance: str | None = None
    environment: str | None = None


class SeveritySettings(Section, frozen=True, kw_only=True):
    """The severity of each row of the table in `pipeline/severity.py`, and of tables by what they are."""

    edited_model: Severity = "medium"
    trained_deployed_model: Severity = "critical"
    deployed_model: Severity = "high"
    broken_build: Severity = "high"
    redefined_dashboard: Severity = "high"
    other_model: Severity = "medium"
    feature_table: Severity = "medium"
    dashboard: Severity = "medium"
    broken_public_model: Severity = "high"
    public_model: Severity = "medium"
    contracted_model: Severity = "medium"
    unread_table: Severity = "low"
    other: Severity = "low"
    raise_for_tags: tuple[str, ...] = ("Tier1", "Critical")
    folders: dict[str, Severity] = {}
    tags: dict[str, Severity] = {}
    groups: dict[str, Severity] = {}
    access: dict[Literal["private", "protected", "public"], Severity] = {}
    # Not a setting: a pull request's version of this table. Each asset is rated by both, and the worse counts.
    proposed: "SeveritySettings | None" = field(default=None, name="_proposed")

    @property
    def versions(self) -> list["SeveritySettings"]:
        return [self, *filter(None, [self.proposed])]


class ReviewSettings(Section, frozen=True, kw_only=True):
    project: str | None = None
    dialect: str | None = None
    target: str | None = None
    vars: dict[str, Any] = {}
    exclude: tuple[str, ...] = ()


Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


RuleName = Literal[
    "empty-table",
    "stale-table",
    "empty-load",
    "repeated-key",
    "row-count",
    "time-shift",
    "missing-days",
    "missing-segment",
    "unusual-volume",
    "dead-column",
    "scale-jump",
    "broken-join",
    "vanished-value",
    "stale-features",
]
_LONGEST_WINDOW = "75d"  # a scan reads 90 days, and some must be left to learn from


class RuleSettings(Section, frozen=True, kw_only=True):
    """`tolerance` is the share by which a figure may be off, and `ignore` has the columns to leave out."""

    enabled: bool = True
    tolerance: Annotated[float, Meta(gt=0, lt=1)] | None = None
    at_most: Severity | None = None
    ignore: tuple[str, ...] = ()


class TableSettings(Section, frozen=True, kw_only=True):
    column: str | None = None
    threshold: str | None = None
    max_age: str | None = None
    idle_days: tuple[Weekday, ...] = ()
    timezone: str | None = None
    date_order: Literal["day_first", "month_first"] | None = None
    filter: str | None = None
    value_column: str | None = None
    static: bool = False
    allow_empty: bool = False
    window: str | None = None
    holidays: str | None = None
    rules: dict[RuleName, RuleSettings | bool] = {}

    def __post_init__(self) -> None:
        _check(self.timezone, threshold=self.threshold, max_age=self.max_age, window=self.window)


class FreshnessSettings(Section, frozen=True, kw_only=True):
    """`error_cost` is, for each model, what one unit of error in one prediction costs in `currency`."""

    threshold: str = "1d"
    max_age: str | None = None
    timezone: str = "UTC"
    window: str = "30d"
    holidays: str | None = None
    timeout: str = "5m"
    concurrency: Annotated[int, Meta(ge=1, le=64)] = 4
    error_cost: dict[str, Annotated[float, Meta(ge=0)]] = {}
    currency: str = "USD"
    tables: dict[str, TableSettings] = {}

    def __post_init__(self) -> None:
        _check(self.timezone, threshold=self.threshold, max_age=self.max_age, timeout=self.timeout, window=self.window)
        if not parse_duration(self.timeout):
            raise ValueError("timeout cannot be zero; give a duration such as 5m")


def _check(timezone: str | None, **durations: str | None) -> None:
    for name, written in durations.items():
        try:
            if written is not None:
                parse_duration(written)
        except ConfigError as error:
            raise ValueError(f"{name}: {error}".rstrip(".")) from error
    window = durations.get("window")
    if window and not parse_duration("1d") <= parse_duration(window) <= parse_duration(_LONGEST_WINDOW):
        raise ValueError(f"window must be from 1d to {_LONGEST_WINDOW}")
    if timezone is None or timezone == "UTC":
        return
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ValueError(f"timezone {timezone!r} is not known; use an IANA name such as Asia/Tokyo") from error


class MeasuredTableSettings(Section, frozen=True, kw_only=True):
    """With a `window`, only the rows whose `time_column` is that recent are compared."""

    key: tuple[str, ...] = ()
    time_column: str | None = None
    window: str | None = None

    def __post_init__(self) -> None:
        _check(None, window=self.window)
        if bool(self.window) != bool(self.time_column):
            raise ValueError('window and time_column go together, as in window = "30d" and time_column = "created_at"')


Share = Annotated[float, Meta(ge=0, lt=1)]


class MeasureSettings(Section, frozen=True, kw_only=True):
    """Two numbers are equal within either `tolerance`, which is relative, or `absolute_tolerance`."""

    timeout: str = "5m"
    concurrency: Annotated[int, Meta(ge=1, le=64)] = 4
    max_rows: Annotated[int, Meta(ge=1)] = 2_000_000
    max_scored_rows: Annotated[int, Meta(ge=1, le=50_000)] = 10_000
    max_gigabytes: Annotated[float, Meta(gt=0)] = 10
    tolerance: Share = 1e-9
    absolute_tolerance: Annotated[float, Meta(ge=0)] = 1e-10
    prediction_tolerance: Share = 1e-9
    negligible_share: Share = 0
    proxy: bool = True
    allow_superuser: bool = False
    python: str | None = None
    tables: dict[str, MeasuredTableSettings] = {}

    def __post_init__(self) -> None:
        _check(None, timeout=self.timeout)
        if not parse_duration(self.timeout):
            raise ValueError("timeout cannot be zero; give a duration such as 5m")


class WarehouseSettings(Section, frozen=True, kw_only=True):
    """`url` may be `dbt:TARGET`. `arguments` are given to the driver."""

    url: str
    arguments: dict[str, Any] = {}


class DriftSettings(Section, frozen=True, kw_only=True):
    """A team's own vocabulary, which goes before the built-in one, and how far back to look with no baseline."""

    synonyms: tuple[tuple[str, ...], ...] = ()
    contrasts: tuple[tuple[str, ...], ...] = ()
    filler: tuple[str, ...] = ()
    look_back: str = "30d"

    def __post_init__(self) -> None:
        if not parse_duration("1h") <= parse_duration(self.look_back) <= parse_duration("3650d"):
            raise ValueError("look_back must be from 1h to 3650d")
        for key, groups in (("synonyms", self.synonyms), ("contrasts", self.contrasts)):
            if any(len(group) < 2 for group in groups):
                raise ValueError(f'each entry of {key} needs two words or more, as in {key} = [["a", "b"]]')
        for phrase in (*self.filler, *(phrase for group in (*self.synonyms, *self.contrasts) for phrase in group)):
            if not any(character.isalnum() for character in phrase):
                raise ValueError(f"{phrase!r} is no word: remove it from the vocabulary")


Name = Annotated[str, Meta(pattern=r"\S")]


class Budget(Section, frozen=True, kw_only=True):
    """The share by which a model's error may rise, and the share of its predictions that may move."""

    error: Annotated[float, Meta(ge=0)] = 0.01
    moved: Annotated[float, Meta(ge=0, le=1)] = 0.01


class ModelSettings(Section, frozen=True, kw_only=True):
    code: Name | None = None
    training_tables: tuple[Name, ...] = ()
    serving_tables: tuple[Name, ...] = ()
    output_tables: tuple[Name, ...] = ()
    columns: tuple[Name, ...] = ()
    label: Name | None = None
    query: Name | None = None
    predict: Name | None = None
    train: Name | None = None
    retrain: bool | None = None
    budget: Budget | None = None
    python: Name | None = None
    deployed: bool | None = None
    ignore: bool | None = None
    # Not a setting: the tables come from a pull request, so they add to the inferred links and replace none.
    keeps_inferred: bool | None = field(default=None, name="_keeps_inferred")

    @property
    def tables(self) -> tuple[tuple[str, ...], ...]:
        return self.training_tables, self.serving_tables, self.output_tables

    def replaces(self, role: str | None) -> bool:
        """Whether the declared tables are all that there are on one side of the model."""
        return bool(self.training_tables if role == "training" else self.serving_tables) and not self.keeps_inferred


class CodeSettings(Section, frozen=True, kw_only=True):
    """With no `paths`, the whole repository is read."""

    paths: tuple[Name, ...] | None = None
    exclude: tuple[Name, ...] = ()


class JobSettings(Section, frozen=True, kw_only=True):
    """The tables of a job whose code hides them. A name with a slash is a path."""

    writes: Annotated[tuple[Name, ...], Meta(min_length=1)]
    reads: tuple[Name, ...] = ()


if TYPE_CHECKING:
    CheckName = str
else:
    CheckName = Literal[tuple(CHECKS)]


class WaiverSettings(Section, frozen=True, kw_only=True):
    """`finding` is a finding's id, or its subject, in which `*` stands for anything."""

    finding: str
    reason: str
    expires: date | None = None
    check: CheckName | None = None

    def __post_init__(self) -> None:
        if not self.reason.strip():
            raise ValueError("A waiver needs a reason")


_HANDLE = regex(r"@?[A-Za-z0-9_][A-Za-z0-9_./-]{0,254}")


class CommentSettings(Section, frozen=True, kw_only=True):
    mentions: dict[str, str] = {}

    def __post_init__(self) -> None:
        for owner, handle in self.mentions.items():
            if not _HANDLE.fullmatch(handle):
                raise ValueError(f"the mention of {owner} must be one handle, such as @ana or @acme/ml")


class NarrationSettings(Section, frozen=True, kw_only=True):
    enabled: bool = False
    model: str | None = None
    url: str | None = None

    def __post_init__(self) -> None:
        if self.url and not self.url.lower().startswith(("http://", "https://")):
            raise ValueError("url must start with https:// or http://")
        if self.url and not self.model:
            raise ValueError("a url needs a model: name one that the server has")


class Config(Section, frozen=True, kw_only=True):
    catalog: str | None = None
    catalog_ui: str | None = None
    fail_on: FailOn = "high"
    lineage: LineageSettings = LineageSettings()
    severity: SeveritySettings = SeveritySettings()
    review: ReviewSettings = field(default_factory=ReviewSettings)
    freshness: FreshnessSettings = field(default_factory=FreshnessSettings)
    measure: MeasureSettings = field(default_factory=MeasureSettings)
    warehouses: dict[str, WarehouseSettings | str] = {}
    drift: DriftSettings = field(default_factory=DriftSettings)
    models: dict[str, ModelSettings] = {}
    code: CodeSettings = CodeSettings()
    jobs: dict[str, JobSettings] = {}
    waivers: tuple[WaiverSettings, ...] = ()
    comment: CommentSettings = field(default_factory=CommentSettings)
    narration: NarrationSettings = field(default_factory=NarrationSettings)
    # Not a setting: the folder of the file, from which relative paths start.
    folder: Path = field(default=Path(), name="_folder")

    @property
    def jobs_by_path(self) -> dict[Path, JobSettings]:
        return {(self.folder / path).resolve(): job for path, job in self.jobs.items()}
