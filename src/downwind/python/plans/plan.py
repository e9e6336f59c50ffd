"""One SELECT over other plans, and the whole as one query with a CTE for each."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, cached_property
from typing import Literal, NamedTuple

from sqlglot import exp

from downwind.repository.sites import Site
from downwind.sql.parse.dialects import language
from downwind.sql.revision import OPAQUE_PREFIX

SPARK, SNOWFLAKE = "databricks", "snowflake"  # sqlglot's names
_AGGREGATE = re.compile(
    r"(?i)\b(?:sum|count|avg|mean|min|max|first|last|std|var|collect|approx|percentile|median|mode|corr|covar|regr_"
    r"|kurtosis|skewness|any_value|bool_|every|\w+agg)\w*\("
)

Kind = Literal["integer", "number", "string"]  # as much of a column's type as the code itself may show


class Api(Enum):
    """Whose methods a frame has. With OTHER, as for pandas, Polars and collected rows, none is translated exactly."""

    SPARK = auto()
    SNOWPARK = auto()
    OTHER = auto()


class Target(NamedTuple):
    """A table, or a path in which `*` stands for what only a run knows."""

    name: str
    is_path: bool = False


class Sql(NamedTuple):
    """One query. `sites[n]` is the code behind its line n + 1. It `hides_reads` if it reads what it cannot name."""

    text: str
    dialect: str
    sites: tuple[Site, ...]
    reads: frozenset[Target]
    hides_reads: bool
    names: tuple[str, ...]  # of its columns, as far as they are known


class Join(NamedTuple):
    """A FROM clause that the next step may use as it is, so that it can still tell the `sides` apart."""

    source: Parts
    sides: tuple[tuple[str, Plan], ...]
    conditions: tuple[Parts, ...] = ()
    dropped: tuple[str, ...] = ()


class Assignment(NamedTuple):
    """The pieces of a SELECT that only sets columns, and the names that those are made of, in lower case."""

    left_out: tuple[str, ...]
    replaced: tuple[str, ...]
    added: tuple[str, ...]
    used: frozenset[str]


class Conditional(NamedTuple):
    """How to take a step from `previous` on another plan, if a test holds that is only known by its digest."""

    previous: Plan
    redo: Callable[[Plan, str], Plan]


@dataclass(eq=False)
class Plan:
    """`parts` spell the SELECT, with each plan that it reads in the place of its name. A scan's spell a FROM item.

    It has the columns in `names`, in that order and no others if it is `complete`, and none of those `absent`.
    It `carries` a column that its input gains by its `*`, or if that is added to its list, or not at all.
    """

    parts: Parts
    dialect: str
    api: Api
    names: tuple[str, ...] = ()
    complete: bool = False
    absent: frozenset[str] = frozenset()  # in lower case, like the next two
    altered: frozenset[str] = frozenset()  # by this step
    shared: frozenset[str] = frozenset()  # the keys of a join that have the values of its first side
    carries: Literal["star", "list", ""] = ""
    is_scan: bool = False
    is_opaque: bool = False  # so it may be no frame at all, but a row or a list
    reads: frozenset[Target | None] = frozenset()  # None is something that the code does not name
    assumes: frozenset[str] = frozenset()  # digests of what else decides its rows, such as the open part of a name
    pairs_by_name: bool = False  # in some union of columns whose order is not known
    rows: str = ""  # a digest that stays when a column is added, changed or removed
    kinds: Mapping[str, Kind] = field(default_factory=dict)  # by the name in lower case, where known
    aliases: Mapping[str, Plan] = field(default_factory=dict)
    join: Join | None = None
    assignment: Assignment | None = None
    conditional: Conditional | None = None
    site: Site | None = None
    identity: object = field(default_factory=object)  # kept by a copy that carries one more column

    def __post_init__(self) -> None:
        self.inputs = [part for part in self.parts if isinstance(part, Plan)]
        self.reads = self.reads.union(*(each.reads for each in self.inputs))
        self.assumes = self.assumes.union(*(each.assumes for each in self.inputs))
        self.pairs_by_name |= any(each.pairs_by_name for each in self.inputs)
        self.depth: int = 1 + max((each.depth for each in self.inputs), default=0)
        words = [part if isinstance(part, str) else part.digest for part in self.parts]
        text = "".join([*words, *sorted(self.assumes)])
        self.digest: str = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
        self.rows = self.rows or self.digest

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(name.lower() for name in self.names)

    @cached_property
    def shape(self) -> str:
        """Stands for the names and types of its columns, which an edit to a value or a filter leaves alone."""
        return repr((sorted(filter(None, self.reads)), self.names, sorted(self.absent)))

    def is_made_of(self, digest: str) -> bool:
        """Whether it only filters and computes on the rows of that plan, and so has none if there are none."""
        plan = self
        while plan.digest != digest and plan.carries and len(plan.inputs) == 1 and not plan.join:
            if plan.carries == "list" and any(_AGGREGATE.search(part) for part in plan.parts if isinstance(part, str)):
                return False
            plan = plan.inputs[0]
        return plan.digest == digest

    def has(self, name: str) -> bool | None:
        key = name.lower()
        if key in self.keys:
            return True
        return False if self.complete or key in self.absent else None


Parts = tuple[str | Plan, ...]


@cache
def _keywords(dialect: str) -> frozenset[str]:
    parser = language(dialect).dialect
    free = parser.parser_class.ID_VAR_TOKENS - parser.parser_class.NO_PAREN_FUNCTIONS.keys()
    keywords = parser.tokenizer_class.KEYWORDS
    taken = {word.split()[0] for word, kind in keywords.items() if kind not in free}
    return frozenset(taken | set(parser.parser_class.NO_PAREN_FUNCTION_PARSERS) | {"END", "INTERVAL", "LEFT", "RIGHT"})


@cache
def identifier(name: str, dialect: str) -> str:
    """As in Snowpark, a plain name has no letter case in Snowflake unless it comes in quotes."""
    if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        if name.upper() not in _keywords(dialect):
            return name
        name = name.upper() if dialect == SNOWFLAKE else name
    elif dialect == SNOWFLAKE and re.fullmatch(r'"[^"]+"', name):
        return name
    return exp.to_identifier(name, quoted=True).sql(dialect)


def string(text: str, dialect: str) -> str:
    return f"'{text}'" if re.fullmatch(r"[\w .,:%/-]*", text) else exp.Literal.string(text).sql(dialect)


def scan(target: Target, dialect: str, api: Api) -> Plan:
    parts = [target.name] if target.is_path else target.name.split(".")
    name = ".".join(identifier(part, dialect) for part in parts)
    return Plan((name,), dialect, api, is_scan=True, reads=frozenset([target]))


def hidden_scan(digest: str, dialect: str, api: Api) -> Plan:
    return Plan((f"{OPAQUE_PREFIX}table('{digest}')",), dialect, api, is_scan=True, reads=frozenset([None]))


def rendered(plan: Plan, site: Site) -> Sql:
    """Nested subqueries would be too deep for a parser, and would repeat each frame that is used twice."""
    if plan.assumes or plan.is_scan:
        test = f" where {OPAQUE_PREFIX}unknown({', '.join(map(repr, sorted(plan.assumes)))})" if plan.assumes else ""
        plan = Plan(("select * from ", plan, test), plan.dialect, plan.api, plan.names)
    ordered, sites = _in_order(plan, site)
    groups = _grouped(ordered)
    names = {group[-1].digest: f"frame__{number}" for number, group in enumerate(groups, 1)}

    def spelled(part: str | Plan) -> str:
        return part if isinstance(part, str) else spelled(part.parts[0]) if part.is_scan else names[part.digest]

    lines: list[tuple[str, Plan]] = []
    for number, group in enumerate(groups):
        own = [("".join(map(spelled, parts)), step) for parts, step in _select(group)]
        if group is not groups[-1]:
            start, end = f"{',' if number else 'with'} {names[group[-1].digest]} as (", ")"
        elif number and not own[0][0].startswith("select "):  # a user's query may have a WITH of its own
            start, end = "select * from (", ") as frame"
        else:
            start, end = "", ""
        own[0] = start + own[0][0], own[0][1]
        own[-1] = own[-1][0] + end, own[-1][1]
        lines += own
    by_line = [sites[step.digest] for text, step in lines for _ in text.split("\n")]
    named = frozenset(each for each in plan.reads if each)
    return Sql(
        "\n".join(text for text, _ in lines), plan.dialect, tuple(by_line), named, None in plan.reads, plan.names
    )


def star_without(names: Sequence[str], dialect: str) -> str:
    return f"* {'exclude' if dialect == SNOWFLAKE else 'except'} ({', '.join(names)})" if names else "*"


def _grouped(ordered: Sequence[Plan]) -> list[list[Plan]]:
    """Assignments in a row share a SELECT while none touches what another set, as each CTE costs the analysis."""
    readers = Counter(each.digest for plan in ordered for each in plan.inputs)
    groups: list[list[Plan]] = []
    altered: set[str] = set()
    for plan in ordered:
        last = groups[-1][-1] if groups else plan
        follows = (
            last.assignment and [each.digest for each in plan.inputs] == [last.digest] and readers[last.digest] == 1
        )
        if follows and plan.assignment and altered.isdisjoint(plan.altered | plan.assignment.used):
            groups[-1].append(plan)
            altered |= plan.altered
        else:
            groups.append([plan])
            altered = set(plan.altered)
    return groups


def _select(group: Sequence[Plan]) -> Iterator[tuple[Parts, Plan]]:
    """Its lines, each with the step that it comes from."""
    first, last = group[0], group[-1]
    if first is last:
        yield first.parts, first
        return
    steps = [(plan, plan.assignment) for plan in group if plan.assignment]
    yield ("select ", star_without([name for _, each in steps for name in each.left_out], first.dialect)), first
    replaced = [(item, plan) for plan, each in steps for item in each.replaced]
    for at, (item, plan) in enumerate(replaced, 1):
        yield ("replace (" if at == 1 else ", ", item, ")" if at == len(replaced) else ""), plan
    yield from (((", ", item), plan) for plan, each in steps for item in each.added)
    yield ("from ", first.inputs[0]), last


def _in_order(last: Plan, site: Site) -> tuple[list[Plan], dict[str, Site]]:
    """Each after those that it reads. One that no line of code made by itself belongs to the line that uses it."""
    ordered: list[Plan] = []
    sites = {last.digest: last.site or site}
    stack = [(last, iter(last.inputs))]
    while stack:
        plan, inputs = stack[-1]
        if fresh := next((each for each in inputs if each.digest not in sites and not each.is_scan), None):
            sites[fresh.digest] = fresh.site or sites[plan.digest]
            stack.append((fresh, iter(fresh.inputs)))
        else:
            ordered.append(stack.pop()[0])
    return ordered, sites
