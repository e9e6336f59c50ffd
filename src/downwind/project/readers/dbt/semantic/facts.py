"""The rows of a semantic model, joined to what its filters name, as MetricFlow joins them."""

import ast
import re
from collections.abc import Iterable, Sequence

from msgspec import Struct, field

from downwind.project.metrics import METRIC_TIME
from downwind.project.nodes import PartLabel
from downwind.project.readers.dbt.semantic.records import Element, SemanticModel, Semantics
from downwind.project.readers.dbt.semantic.spelling import GRAINS, DialectSql, InexpressibleError, enclosed, is_finer
from downwind.support.regexes import regex

MODEL = regex("\x01(.*?)\x01")  # stands for a model's table until the query is wanted
TIMELESS = "cast(null as date)"
_CALL = regex(r"\{\{(.*?)\}\}", re.DOTALL)
_BARE_TIME = regex(rf"""\b(?:Time)?Dimension\(\s*(?:name\s*=\s*)?['"](?i:{METRIC_TIME})['"]\s*\)(?!\s*\.)""")
_LONGEST_CALL = 500


class Uses(Struct):
    """What a query was made from: models, and the words of each metric, measure, dimension and entity."""

    semantics: Semantics
    sql: DialectSql
    models: set[str] = field(default_factory=set)
    parts: dict[PartLabel, str] = field(default_factory=dict)

    def table(self, model: str) -> str:
        self.models.add(model)
        return f"\x01{model}\x01"

    def element(self, owner: SemanticModel, name: str) -> Element:
        if not (element := owner.elements.get(name)):
            raise InexpressibleError(f"{owner.name} has no dimension or entity {name}".strip())
        self.parts[label_of(owner, element)] = element.words
        return element

    def value(self, owner: SemanticModel, name: str) -> str:
        element = self.element(owner, name)
        return self.sql.truncated(enclosed(element.expr), element.grain) if element.grain else enclosed(element.expr)


def label_of(owner: SemanticModel, element: Element) -> PartLabel:
    return PartLabel("entity" if element.is_entity else "dimension", element.name, owner.name)


def at_grain(filters: Iterable[str], grain: str) -> tuple[str, ...]:
    """A filter that gives `metric_time` no grain takes its metric's."""
    return tuple(_BARE_TIME.sub(f"Dimension('{METRIC_TIME}__{grain or 'day'}')", each) for each in filters)


class FactRows:
    """`source` is complete once every filter has been read."""

    def __init__(self, uses: Uses, owner: SemanticModel, time: str) -> None:
        self._uses, self.owner = uses, owner
        # A metric in Open Semantic Interchange names no time, and has one figure for all of it.
        self._time = uses.element(owner, time) if time else None
        self.time = uses.value(owner, time) if time else TIMELESS
        # By alias: the semantic model that is joined, the condition, and the columns that are taken from it.
        self._joins: dict[str, tuple[SemanticModel, str, dict[str, str]]] = {}
        uses.parts[PartLabel("semantic model", owner.name)] = owner.model

    def value(self, name: str) -> str:
        return self._uses.value(self.owner, name)

    def time_by(self, period: str) -> str:
        if self._time and is_finer(self._time.grain or "day", period):
            return self._uses.sql.truncated(enclosed(self._time.expr), period)
        return self.time

    def condition(self, filters: Iterable[str]) -> str:
        return " and ".join(enclosed(self._rendered(each)) for each in sorted(set(filters)))

    @property
    def source(self) -> str:
        joins = (
            f" left join (select {', '.join(f'{sql} as {name}' for name, sql in sorted(taken.items()))}"
            f" from {self._uses.table(other.model)}) as {alias} on {on}"
            for alias, (other, on, taken) in self._joins.items()
        )
        return self._uses.table(self.owner.model) + "".join(joins)

    def _rendered(self, template: str) -> str:
        if "{%" in template or "{#" in template:
            raise InexpressibleError("a filter of it holds Jinja statements")
        return _CALL.sub(lambda found: self._named(*_path_in(found[1].strip())), template)

    def _named(self, path: Sequence[str], grain: str) -> str:
        calendars = self._uses.semantics.calendars
        if path[1:] and (path[-1] in GRAINS or path[-1] in calendars):
            *path, grain = path
        *entities, name = path
        value = self.time if name == METRIC_TIME else self._joined(entities, name)
        if grain in calendars:
            return self._in_calendar(value, "__".join(path), grain)
        return self._uses.sql.truncated(value, grain) if grain else value

    def _in_calendar(self, time: str, name: str, grain: str) -> str:
        """A custom grain, such as a fiscal year, is looked up in its time spine."""
        calendar = self._uses.semantics.models[self._uses.semantics.calendars[grain]]
        day = next(element for element in calendar.elements.values() if element.grain)
        alias = f"via__{name}__{calendar.name}"
        on = f"{self._uses.sql.truncated(time, day.grain)} = {alias}.{alias}__{day.name}"
        self._joins.setdefault(alias, (calendar, on, {}))
        self._uses.parts[PartLabel("semantic model", calendar.name)] = calendar.model
        self._taken(calendar, alias, day.name)
        return self._taken(calendar, alias, grain)

    def _joined(self, entities: Sequence[str], name: str) -> str:
        owner, alias = self.owner, ""
        if not entities[1:] and name in owner.elements and all(map(owner.is_identified_by, entities)):
            return self.value(name)
        for entity, wanted in zip(entities, [*entities[1:], name], strict=False):
            other = self._target(owner, entity, wanted)
            key, alias = self._taken(owner, alias, entity), f"{alias or 'via'}__{entity}__{other.name}"
            self._joins.setdefault(alias, (other, f"{key} = {alias}.{alias}__{entity}", {}))
            self._uses.parts[PartLabel("semantic model", other.name)] = other.model
            self._taken(other, alias, entity)
            owner = other
        return self._taken(owner, alias, name)

    def _taken(self, owner: SemanticModel, alias: str, name: str) -> str:
        """Joined columns get long names, since the expressions of the facts name their columns unqualified."""
        if not alias:
            return self.value(name)
        self._joins[alias][2][f"{alias}__{name}"] = self._uses.value(owner, name)
        return f"{alias}.{alias}__{name}"

    def _target(self, owner: SemanticModel, entity: str, wanted: str) -> SemanticModel:
        found = [
            other
            for other in self._uses.semantics.models.values()
            if other is not owner and wanted in other.elements and entity in other.elements
            if other.is_identified_by(entity)
        ]
        if len(found) != 1:
            raise InexpressibleError(
                f"{entity}__{wanted} is in {'several' if found else 'none'} of the semantic models"
            )
        marked = [element for element in found[0].elements.values() if element.marks]
        if any(element.marks != ("a partition",) or element.name in owner.elements for element in marked):
            raise InexpressibleError(f"it joins {found[0].name} by partition or by period of validity")
        return found[0]


def _path_in(call: str) -> tuple[list[str], str]:
    """The entities and the name in `TimeDimension('order__placed_at', 'month')`, and the grain if there is one."""
    unknown = InexpressibleError(f"its filter calls {call[:60]}")
    try:
        node, grain = ast.parse(call if len(call) < _LONGEST_CALL else "", mode="eval").body, None
        match node:
            case ast.Call(ast.Attribute(inner, "grain"), [ast.Constant(named)]):
                node, grain = inner, named
        match node:
            case ast.Call(ast.Name("Dimension" | "Entity" | "TimeDimension" as kind), arguments, keywords):
                names = ["name", *(["time_granularity_name"] if kind == "TimeDimension" else []), "entity_path"]
                given = dict(zip(names, map(ast.literal_eval, arguments), strict=False))
                given |= {str(each.arg): ast.literal_eval(each.value) for each in keywords}
                grain = given.pop("time_granularity_name", None) or grain
                path = "__".join([*given.pop("entity_path", ()), given.pop("name")]).lower().split("__")
                if not given and len(arguments) <= len(names):
                    return path, str(grain or "").lower()
    except (SyntaxError, ValueError, TypeError, KeyError, RecursionError, MemoryError):
        raise unknown from None
    raise unknown
