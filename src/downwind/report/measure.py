"""What running both sides of a change showed."""

from typing import Literal

from msgspec import Struct

ErrorMetric = Literal["mean absolute error", "error rate", "1 - AUC"]
#: The worst first.
ModelVerdict = Literal["fails", "leak", "worse", "retrain", "moves", "within-budget", "same"]


class Summary(Struct, frozen=True, kw_only=True):
    """One side of a column. Numbers and booleans have a `mean` and a `deviation`; the rest count `distinct` values.

    `bins` count the values in each of equal steps over the column's `span`, the outer two taking all beyond it.
    `least` and `greatest` are values of single rows, so they are null unless values were asked for.
    """

    mean: float | None = None
    deviation: float | None = None
    distinct: int | None = None
    bins: tuple[int, ...] = ()
    least: str | None = None
    greatest: str | None = None


class ColumnMeasurement(Struct, frozen=True, kw_only=True):
    """`changed` counts the rows, of those on both sides, with another value; it is null with no key.

    An `unstable` column differs between two runs of the base itself, so no difference in it is held against the head.
    """

    name: str
    differs: bool
    changed: int | None = None
    nulls_before: int
    nulls_after: int
    before: Summary
    after: Summary
    span: tuple[float, float] | None = None
    unstable: bool = False


class Measurement(Struct, frozen=True, kw_only=True):
    """One model, computed at the base and at the head from the same inputs.

    With no `key`, rows are compared as bags, and those added, removed, paired and changed are not counted.
    If it is `sampled`, those counts, the bins and the distinct values are of the sample that `sample` describes.
    A `repeated_key` is unique at the base, and not at the head.
    """

    model: str
    rows_before: int
    rows_after: int
    key: tuple[str, ...] | None = None
    repeated_key: tuple[str, ...] | None = None
    rows_added: int | None = None
    rows_removed: int | None = None
    rows_paired: int | None = None
    rows_changed: int | None = None
    sampled: bool = False
    sample: str | None = None
    columns: tuple[ColumnMeasurement, ...] = ()


class Figures(Struct, frozen=True):
    """What the old and the new formula give for the period that starts on this date."""

    period: str
    old: float | None
    new: float | None
    difference: float | None

    @classmethod
    def of(cls, period: str, old: float | None, new: float | None) -> "Figures":
        return cls(period, old, new, None if old is None or new is None else round(new - old, 9))


class MetricFigures(Struct, frozen=True, kw_only=True):
    """A dbt metric at the base and at the head, for each of its latest periods."""

    metric: str
    period: str
    figures: tuple[Figures, ...]


class Segment(Struct, frozen=True):
    """The rows that have this `value` in a `column` at the base."""

    column: str
    value: str
    share_of_rows: float
    share_of_harm: float


class NewCategory(Struct, frozen=True):
    """A word that the head gives a model in so many `rows`, and the base in none. Rare ones have no `value`."""

    column: str
    value: str | None
    rows: int


class PredictionEffect(Struct, frozen=True, kw_only=True):
    """What the whole change does to an ML model's predictions on the rows of `table`.

    Of the `rows` that both sides have, `changed` get another prediction, and `moved` one that matters. If it is
    `sampled`, these are estimates. The `method` is `model` for its own predictions. Else it is `proxy`, with no
    `verdict` and `inputs_only`, and `changed` are the rows in which an input differs.

    All errors are on the base's rows: the saved model's before and after, that of a copy `retrained` on the head, and
    that of one `refitted` on the base, to which that is held. Means are null for predictions that are no numbers, and
    errors with no label. Bins are as in a column's summary. `failure` says why it failed or was not refitted, and
    `objection` why a verdict that would pass lowers nothing.
    """

    method: Literal["model", "proxy"]
    verdict: ModelVerdict | None = None
    table: str
    rows: int
    changed: int
    moved: int | None = None
    rows_added: int = 0
    rows_removed: int = 0
    sampled: bool = False
    inputs_only: bool = False
    mean_before: float | None = None
    mean_after: float | None = None
    metric: ErrorMetric | None = None
    error_before: float | None = None
    error_after: float | None = None
    error_retrained: float | None = None
    error_refitted: float | None = None
    segments: tuple[Segment, ...] = ()
    new_categories: tuple[NewCategory, ...] = ()
    repeated_key: tuple[str, ...] | None = None
    failure: str | None = None
    objection: str | None = None
    span: tuple[float, float] | None = None
    bins_before: tuple[int, ...] = ()
    bins_after: tuple[int, ...] = ()

    @property
    def is_within_budget(self) -> bool:
        return self.verdict in ("same", "within-budget")
