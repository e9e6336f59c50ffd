"""The semantic layer in one form, whichever way it was written. Each record's `words` say all that bears on figures."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec import Struct, field


class Interval(NamedTuple):
    """A length of time, such as 7 days. `grain` is singular."""

    length: int
    grain: str

    def __str__(self) -> str:
        return f"{self.length} {self.grain}{'' if self.length == 1 else 's'}"


class Element(Struct, frozen=True):
    """A dimension or an entity. `type` is dbt's: categorical or time; primary, unique, foreign or natural."""

    name: str
    type: str
    expr: str
    grain: str = ""
    marks: tuple[str, ...] = ()  # that it is a partition, or starts or ends a row's validity

    @property
    def is_entity(self) -> bool:
        return self.type not in ("categorical", "time")

    @property
    def words(self) -> str:
        kind = f"{self.type} key" if self.is_entity else self.grain and f"by {self.grain}"
        return _clauses([self.expr, kind, *self.marks])


class NonAdditive(NamedTuple):
    """Only the rows with the `min` or `max` of a time dimension count, for each of some entities."""

    dimension: str
    choice: str
    entities: tuple[str, ...]


class Measure(Struct, frozen=True):
    name: str
    semantic_model: str
    agg: str
    expr: str
    time: str
    percentile: str = ""
    non_additive: NonAdditive | None = None

    @property
    def words(self) -> str:
        call = f"{self.agg}({_clauses([self.expr, self.percentile])}) of {self.semantic_model}"
        call += f" by {self.time}" if self.time else ""
        if not (only := self.non_additive):
            return call
        return f"{call}, at the {only.choice} of {only.dimension}" + "".join(f" per {e}" for e in only.entities)


class SemanticModel(Struct, frozen=True):
    """`model` is the project's name for the table beneath it."""

    name: str
    model: str
    path: str
    elements: Mapping[str, Element]
    primary_entity: str = ""

    def is_identified_by(self, entity: str) -> bool:
        return entity == self.primary_entity or (entity in self.elements and self.elements[entity].type != "foreign")


class MetricInput(Struct, frozen=True):
    """A use of a measure, if `is_measure`, or of another metric."""

    name: str
    is_measure: bool = False
    alias: str = ""
    filters: tuple[str, ...] = ()
    offset: Interval | None = None
    offset_to: str = ""
    fill: str = ""
    on_spine: bool = False

    @property
    def words(self) -> str:
        details = _clauses(
            [
                _where(self.filters),
                f"{self.offset} earlier" if self.offset else "",
                self.offset_to and f"at the start of the {self.offset_to}",
                self.fill and f"{self.fill} if null",
                "for every period" if self.on_spine else "",
            ]
        )
        return f"{self.name} ({details})" if details else self.name


class MetricSpec(Struct, frozen=True):
    """`inputs` are in order: numerator and denominator, or base and conversion. `unknown` is what was not read."""

    name: str
    type: str
    path: str
    description: str = ""
    label: str = ""
    inputs: tuple[MetricInput, ...] = ()
    filters: tuple[str, ...] = ()
    grain: str = ""  # of `metric_time` where a filter gives none, if that is not the day
    expr: str = ""
    window: Interval | None = None
    grain_to_date: str = ""
    period_agg: str = "first"
    entity: str = ""
    calculation: str = "conversion_rate"
    constants: tuple[tuple[str, str], ...] = ()
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    models: tuple[str, ...] = ()  # named by the metric itself, as before dbt 1.6
    unknown: str = ""

    @property
    def words(self) -> str:
        used = [each.words for each in self.inputs]
        match self.type:
            case "simple":
                formula = used
            case "ratio":
                formula = [" / ".join(used)]
            case "derived":
                named = ((each.alias or each.name, each.words) for each in self.inputs)
                formula = [self.expr, *(f"{name} being {words}" for name, words in named if name != words)]
            case "cumulative":
                span = self.window or (self.grain_to_date and f"the {self.grain_to_date} to date") or "all time"
                formula = [*used, f"accumulated over {span}", f"{self.period_agg} of each period"]
            case "conversion":
                formula = [
                    f"{self.calculation} from {' to '.join(used)} per {self.entity}",
                    f"within {self.window}" if self.window else "",
                    *(f"{base} matching {converted}" for base, converted in self.constants),
                ]
            case _:
                formula = [self.type, *used, self.expr]
        return _clauses([*formula, _where(self.filters), self.grain and f"by {self.grain}", self.unknown])


class SavedQuery(Struct, frozen=True):
    """`rows` is how it groups, filters and limits, as written. `exports` are the tables that it writes."""

    name: str
    path: str
    metrics: tuple[str, ...]
    rows: tuple[str, ...]
    exports: tuple[str, ...] = ()


class Semantics(Struct):
    """Everything by name. `spine` is the model that has a row for each day, and its column.

    A time spine's custom grains are the dimensions of a semantic model. `calendars` has that model's name for each.
    """

    models: dict[str, SemanticModel] = field(default_factory=dict)
    measures: dict[str, Measure] = field(default_factory=dict)
    metrics: dict[str, MetricSpec] = field(default_factory=dict)
    saved_queries: dict[str, SavedQuery] = field(default_factory=dict)
    default_times: dict[str, str] = field(default_factory=dict)  # of each semantic model
    calendars: dict[str, str] = field(default_factory=dict)
    spine: tuple[str, str] | None = None


def _where(filters: tuple[str, ...]) -> str:
    return f"where {' and '.join(f'({each})' if filters[1:] else each for each in filters)}" if filters else ""


def _clauses(parts: Iterable[str]) -> str:
    return " ".join(", ".join(filter(None, parts)).split())
