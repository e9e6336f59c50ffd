"""Between Python's values and SQL: the plan of any frame, and the term of any value.

A frame whose steps were all translated has a `plan`, and counts as a table of its own. So the steps that are not
translated, such as pandas', track its columns as they do a table's, and that is enough for an opaque plan on top of it.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlglot.errors import ErrorLevel

from downwind.python.events import FrameOrigins, Read
from downwind.python.plans import steps, terms
from downwind.python.plans.plan import SNOWFLAKE, SPARK, Api, Plan, hidden_scan, identifier, rendered, scan
from downwind.python.plans.terms import Term
from downwind.python.values.basic import Const, Either, Instance, Text, Value, digest_of, hashed, within
from downwind.python.values.frames import Frame, read
from downwind.repository.sites import Site
from downwind.sql.parse.parser import UnreadableSqlError, parse
from downwind.sql.revision import IF_PRESENT, OPAQUE_PREFIX


@dataclass(eq=False)
class Column(Value):
    """Spark's or Snowpark's. A `when` that may get more branches has the `cases` so far, without their END."""

    term: Term
    cases: Term | None = None

    def __post_init__(self) -> None:
        self.digest = self.term.digest


def planned(plan: Plan, site: Site) -> Frame:
    plan.site = plan.site or site
    frame = read(Read(site, plan=plan, is_file=True), plan.digest)
    frame.plan = plan
    return frame


def as_api(frame: Frame, api: Api, site: Site) -> Frame:
    """The same rows, as a frame of another library."""
    plan = plan_of(frame, {Api.SPARK: SPARK, Api.SNOWPARK: SNOWFLAKE}.get(api))
    return planned(replace(plan, api=api, conditional=None), site) if plan.api is not api or not frame.plan else frame


def api_of(frame: Frame) -> Api:
    """What an unknown function makes of Spark's frames is taken to be one too."""
    if frame.plan:
        return frame.plan.api
    found = {origin.source.plan.api for origin in frame.origins if origin.source.plan}
    return found.pop() if len(found) == 1 and not frame.series else Api.OTHER


def plan_of(frame: Frame, dialect: str | None = None) -> Plan:
    plan = frame.plan or _opaque_plan(frame)
    return plan if dialect is None or dialect == plan.dialect else _in_dialect(plan, dialect)


def either_frame(frames: Sequence[Frame], test: str) -> Frame | None:
    """For a variable that may hold any of these, unless their steps are not being translated."""
    if not any(frame.plan for frame in frames) or any(frame.series for frame in frames):
        return None
    first = plan = plan_of(frames[0])
    for at, other in enumerate(frames[1:]):
        plan = steps.either(plan, plan_of(other, first.dialect), hashed(test, str(at)))
    return planned(plan, next(origin.source.site for frame in frames for origin in frame.origins))


def _in_dialect(plan: Plan, dialect: str) -> Plan:
    """A translation may lose a detail, so any edit to the original counts."""
    if plan.is_scan:
        target = next(iter(plan.reads))
        return replace(plan, dialect=dialect, parts=scan(target, dialect, plan.api).parts if target else plan.parts)
    text = rendered(plan, Site("", 0)).text
    with suppress(UnreadableSqlError):  # the analysis will say so
        text = parse(text, plan.dialect).sql(dialect, unsupported_level=ErrorLevel.IGNORE)
    assumes = frozenset([plan.digest])
    return Plan((text,), dialect, plan.api, plan.names, plan.complete, reads=plan.reads, assumes=assumes)


def _opaque_plan(frame: Frame) -> Plan:
    """Each column is an opaque function of its origins. Any edit to the steps that are not translated changes all."""
    sources = {origin.source: _source_plan(origin.source) for origin in frame.origins}
    dialect = min((plan.dialect for plan in sources.values()), default=SPARK)
    plans = {plan.digest: plan for plan in sources.values()}
    # Not by their digests, which an edit would put in another order.
    order = sorted(sources, key=lambda source: (source.site, sources[source].digest))
    sides = {digest: f"side_{at}" for at, digest in enumerate(dict.fromkeys(sources[each].digest for each in order))}

    def call(origins: FrameOrigins) -> str:
        names = {
            f"{sides[plan.digest]}.{identifier(origin.column, dialect) if origin.column else '*'}"
            for origin in origins
            if (plan := sources[origin.source]).has(origin.column or "*") is not False or not origin.column
        }
        return f"{OPAQUE_PREFIX}python({', '.join([repr(digest_of(frame)), *sorted(names)])})"

    items = [f"{call(origins)} as {identifier(name, dialect)}" for name, origins in frame.columns.items()]
    for origin in sorted(frame.rest, key=lambda origin: order.index(origin.source)):
        gone = [f"{identifier(name, dialect)} /* {IF_PRESENT} */" for name in sorted(origin.but | frame.columns.keys())]
        items.append(f"{sides[sources[origin.source].digest]}.*" + (f" except ({', '.join(gone)})" if gone else ""))
    others = frame.may_depend_on | (frozenset() if frame.rest or frame.closed else frame.values)
    parts: list[str | Plan] = [f"select {', '.join([*items, 'made.*'])} from "]
    for digest, name in sides.items():
        plan = plans[digest]
        parts += [plan if plan.dialect == dialect else _in_dialect(plan, dialect), f" as {name} cross join "]
    parts.append(f"{call(others | frame.rows)} as made")
    return Plan(tuple(parts), dialect, api_of(frame), tuple(frame.columns))


def _source_plan(source: Read) -> Plan:
    return source.plan or hidden_scan("", SPARK, Api.OTHER)


def term_of(value: Value) -> Term:
    """A value as it stands in an expression, where a string is a literal."""
    match value:
        case Column():
            return value.term
        case Const():
            return terms.literal(value.value)
        case Text(known=True, holes=""):
            return terms.literal(value.text)
        case Instance(attrs={"value": Text() | Const() as member}):
            return term_of(member)
        case Either():
            choices = [term_of(each) for each in value.options]
            names = choices[0].names if all(each.names == choices[0].names for each in choices) else ()
            return terms.opaque("if", value.digest, *choices).named(*names)
    return unknown_term("value", value)


def unknown_term(name: str, *values: Value, digest: str = "", more: Iterable[Term] = ()) -> Term:
    """An opaque function of the columns and the frames that some values hold."""
    columns = [replace(each.term, direction="") for each in within(Column, *values)]
    frames = [terms.rows_of(plan_of(each)) for each in within(Frame, *values)]
    return terms.opaque(name, hashed(digest, digest_of(*values)), *columns, *frames, *more)
