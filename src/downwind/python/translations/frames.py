"""The methods of Spark's and Snowpark's DataFrame that keep or choose rows, or compute columns."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from downwind.python.effects.sql_runs import Views
from downwind.python.execution import Execution
from downwind.python.plans import joins, steps, terms
from downwind.python.plans.plan import SNOWFLAKE, SPARK, Api, Plan, hidden_scan
from downwind.python.plans.scope import InexactError
from downwind.python.plans.terms import Term
from downwind.python.registry import translations
from downwind.python.translations.columns import (
    DIRECTIONS,
    any_column,
    column_of,
    expression,
    flattened,
    item_of,
    named,
    sort_key,
    spellings,
)
from downwind.python.translations.containers import strings
from downwind.python.values.basic import (
    HOLE,
    Call,
    Const,
    Map,
    Opaque,
    Seq,
    Text,
    Value,
    as_text,
    digest_of,
    hashed,
    is_none,
    opaque,
    truth,
)
from downwind.python.values.frames import ColumnNames, Frame
from downwind.python.values.planned import Column, api_of, as_api, plan_of, planned, term_of, unknown_term
from downwind.repository.sites import Site
from downwind.sql.stars import FILL, FILL_ANY

Step = Callable[[Execution, Call, Plan], Plan | Value]

_ONLY_SPARK_HAS = re.compile(
    r"withColumns?(Renamed)?|selectExpr|groupBy|orderBy|dropDuplicates|unionByName|crossJoin|toDF|writeTo|to_spark"
)
_CLASS_OR_MODULE = re.compile(r"DataFrame|\bW(indow)?$|functions|^F$")
_TAKE_COLUMNS = ("select", "filter", "where", "with_column", "with_columns", "join", "agg", "sort")
_JOINS = {
    **{kind: kind for kind in ("inner", "cross", "left", "right", "full")},
    "outer": "full",
    "fullouter": "full",
    "leftouter": "left",
    "rightouter": "right",
    **{name: f"left {kind}" for kind in ("semi", "anti") for name in (kind, f"left{kind}")},
}
_COMBINATIONS = {
    "union": "union all",
    "unionall": "union all",
    "unionbyname": "union all by name",
    "unionallbyname": "union all by name",
    "intersect": "intersect",
    "intersectall": "intersect all",
    "subtract": "except",
    "minus": "except",
    "except": "except",
    "exceptall": "except all",
}


def api_of_run(run: Execution) -> Api:
    is_snowpark = any("snowflake.snowpark" in run.repository.files.legible(path) for path in run.included)
    return Api.SNOWPARK if is_snowpark else Api.SPARK


def is_method(call: Call) -> bool:
    """Whether a call shows its receiver to be a DataFrame, wherever that came from."""
    if isinstance(receiver := call.receiver, Opaque):
        # An argument has the path of its annotation, and is an instance all the same.
        is_class_or_module = _CLASS_OR_MODULE.search(receiver.path) and not receiver.digest.startswith("argument")
        if is_class_or_module or receiver.path == call.path:
            return False
    takes_column = call.name in _TAKE_COLUMNS and any(isinstance(each, Column) for each in flattened(call.given))
    return takes_column or bool(_ONLY_SPARK_HAS.fullmatch(call.name))


def adopted(run: Execution, value: Frame | Opaque, site: Site) -> Frame:
    if isinstance(value, Frame):
        return value if api_of(value) is not Api.OTHER else as_api(value, api_of_run(run), site)
    api = api_of_run(run)
    return planned(hidden_scan(digest_of(value), SNOWFLAKE if api is Api.SNOWPARK else SPARK, api), site)


def settled(frame: Frame, site: Site) -> Plan:
    """Its plan, which stays the same one from now on, so that its columns can be told from those of other frames."""
    if frame.plan is None:
        frame.become(planned(plan_of(frame), site))
    return plan_of(frame)


def verb(names: str) -> Callable[[Step], Step]:
    def register(step: Step) -> Step:
        translations.add(lambda run, call: taken(step, run, call, call.receiver), spellings(names), on=Frame)
        return step

    return register


def taken(step: Step, run: Execution, call: Call, frame: Value | None) -> Value:
    assert isinstance(frame, Frame)
    result = step(run, call, settled(frame, call.site))
    return planned(result, call.site) if isinstance(result, Plan) else result


def required(value: Sequence[str] | None) -> Sequence[str]:
    if value is None:
        raise InexactError
    return value


def _arguments(run: Execution, call: Call) -> str:
    return run.meaning(Seq(call.args), Map(call.kwargs))[0]


@dataclass(eq=False)
class MissingValues(Value):
    """`df.na`."""

    frame: Frame

    def parts(self) -> list[Value]:
        return [self.frame]


def names_of(frame: Frame, plan: Plan) -> Value:
    if plan.complete:
        return Seq([Text(name.upper() if plan.api is Api.SNOWPARK else name) for name in plan.names])
    return ColumnNames(frame, digest=hashed("columns", plan.shape))


def attribute(run: Execution, frame: Frame, name: str, site: Site) -> Value:
    plan = settled(frame, site)
    if name == "columns":
        return names_of(frame, plan)
    if name in ("schema", "dtypes", "isStreaming", "sparkSession", "session"):
        return Opaque(name, hashed(name, plan.shape), attrs={"names": names_of(frame, plan)})
    if name == "rdd":
        return as_api(frame, Api.OTHER, site)
    if name == "na":
        return MissingValues(frame)
    return frame if name == "stat" else Column(terms.column(name, owner=plan))


def item(run: Execution, frame: Frame, key: Value, site: Site) -> Value:
    plan = settled(frame, site)
    if isinstance(key, Text) and (name := strings(key)):
        return Column(named(name[0], plan.dialect, plan))
    if isinstance(key, Column | Seq | ColumnNames):
        method = run.attribute(Opaque("DataFrame"), "filter" if isinstance(key, Column) else "select", site)
        return run.call(method, [frame, key], {}, site)
    if isinstance(key, Const) or getattr(key, "path", "") == "slice":  # as of what an unknown method gives
        return Column(unknown_term("item", frame, key, more=[terms.STAR]))
    return Column(any_column(key))


@translations(".DataFrame.*")
def _unbound(run: Execution, call: Call) -> Value | None:
    """As in `reduce(DataFrame.unionByName, frames)`."""
    frame = call.arg(0)
    if not isinstance(frame, Frame) or api_of(frame) is Api.OTHER:
        return None
    bound = replace(call, path=f".{call.name}", receiver=frame, args=call.args[1:])
    try:
        return next(filter(None, (handler(run, bound) for handler in translations.matching(bound.path, Frame))), None)
    except InexactError:
        return None


@verb("cache persist unpersist checkpoint localCheckpoint cacheResult hint coalesce repartition repartitionByRange")
@verb("observe")
def _same_rows(run: Execution, call: Call, plan: Plan) -> Plan:
    return plan


@verb("show display explain printSchema")
def _shown(run: Execution, call: Call, plan: Plan) -> Value:
    return Const(None)


@verb("col")
def _col(run: Execution, call: Call, plan: Plan) -> Value:
    return Column(named(required(strings(call.arg(0, "col_name")))[0], plan.dialect, plan))


@verb("alias")
def _alias(run: Execution, call: Call, plan: Plan) -> Plan:
    return steps.aliased(plan, required(strings(call.arg(0, "alias", "name")))[0])


@verb("transform")
def _transform(run: Execution, call: Call, plan: Plan) -> Value:
    keywords = {key: value for key, value in call.kwargs.items() if key != "func"}
    return run.call(call.arg(0, "func") or Opaque(), [planned(plan, call.site), *call.args[1:]], keywords, call.site)


@verb("select selectExpr")
def _select(run: Execution, call: Call, plan: Plan) -> Plan:
    items: list[Term] = []
    but: frozenset[str] = frozenset()
    for value in flattened(call.args):
        if isinstance(value, ColumnNames) and value.frame.plan is plan and terms.STAR not in items:
            items.append(terms.STAR)
            but = value.but
        elif call.name != "select" and isinstance(value, Text):
            term = expression(value, plan.dialect)
            is_opaque = not term.names and (not value.known or terms.parsed(value.text, plan.dialect) is None)
            items.append(terms.any_columns("", term, terms.STAR) if is_opaque else term)
        else:
            items.append(item_of(value, plan.dialect))
    return steps.select(plan, items, but=but)


@verb("withColumn")
def _with_column(run: Execution, call: Call, plan: Plan) -> Plan:
    name, value = call.arg(0, "colName", "col_name") or Opaque(), call.arg(1, "col") or Opaque()
    if known := strings(name):
        return steps.assign(plan, {known[0]: column_of(value)})
    # In a loop over names that are not known, a column is mostly made of itself.
    term, itself = column_of(value), any_column(name)
    stars = sum(part == terms.STAR.ref for part in term.parts)
    if stars == term.parts.count(itself.parts[1]) and as_text(name).text == HOLE:
        others = [Term((ref,)) for ref in term.refs if ref != terms.STAR.ref]
        return each_column(plan, "each", hashed(itself.digest, term.digest), others)
    if as_text(name).text.strip(HOLE) == "":
        raise InexactError
    pattern = re.compile(".*".join(map(re.escape, as_text(name).text.split(HOLE))), re.IGNORECASE)
    maybe = {
        each: terms.opaque("if", digest_of(name), term, named(each)) for each in plan.names if pattern.fullmatch(each)
    }
    return steps.select(
        steps.assign(plan, maybe) if maybe else plan, [terms.STAR, terms.any_columns(digest_of(name), term)]
    )


def each_column(plan: Plan, name: str, digest: str, others: Sequence[Term] = ()) -> Plan:
    """A step that may change any column, by its own values and those of some `others`."""
    changed = {each: terms.opaque(name, digest, terms.column(each), *others) for each in plan.names}
    result = steps.assign(plan, changed) if changed else plan
    return result if plan.complete else steps.some_rows(result, name, digest, *others)


@verb("withColumns")
def _with_columns(run: Execution, call: Call, plan: Plan) -> Plan:
    match call.given:
        case [Map(open=False) as given]:
            assigned = {name: column_of(value) for name, value in given.items.items()}
            return steps.assign(plan, assigned) if assigned else plan
        case [Seq() as names, Seq(open=False) as values] if len(names.items) == len(values.items):
            return steps.assign(plan, dict(zip(required(strings(names)), map(column_of, values.items), strict=True)))
    raise InexactError


@verb("withColumnRenamed withColumnsRenamed rename")
def _rename(run: Execution, call: Call, plan: Plan) -> Plan:
    match call.given:
        case [Map(open=False) as given]:
            pairs = [[old, *required(strings(new))] for old, new in given.items.items()]
        case [Column(term=Term(names=(old,))), new]:
            pairs = [[old, *required(strings(new))]]
        case [old_name, new] if "new" not in list(call.kwargs)[:1] or call.args:
            pairs = [list(required(strings(Seq([old_name, new]))))]
        case _:
            raise InexactError
    for old, new_name in pairs:
        plan = steps.rename(plan, old, new_name)
    return plan


@verb("toDF to_spark")
def _to_df(run: Execution, call: Call, plan: Plan) -> Plan:
    names = required(strings(Seq(flattened(call.given))))
    if not names:
        return plan
    if not (plan.complete and len(names) == len(plan.keys)):
        raise InexactError
    return steps.select(plan, [terms.column(old).named(new) for old, new in zip(plan.names, names, strict=True)])


@verb("drop")
def _drop(run: Execution, call: Call, plan: Plan) -> Plan:
    names: list[str] = []
    for value in flattened(call.given):
        if isinstance(value, Column) and value.term.ref:
            plan = joins.drop_column(plan, value.term.ref)
        elif known := strings(value):
            names += known
        else:
            plan = each_column(plan, "drop", digest_of(value))
            plan = replace(plan, names=(), complete=False)
    return steps.drop(plan, names) if names else plan


@verb("filter where")
def _filter(run: Execution, call: Call, plan: Plan) -> Plan:
    condition = call.arg(0, "condition", "expr") or Opaque()
    return steps.where(
        plan, column_of(condition) if isinstance(condition, Frame) else expression(condition, plan.dialect)
    )


@verb("distinct dropDuplicates")
def _distinct(run: Execution, call: Call, plan: Plan) -> Plan:
    keys = [column_of(each, plan.dialect) for each in flattened(call.given) if not is_none(each)]
    if not keys:
        return steps.distinct(plan)
    return steps.qualify(plan, terms.filled("row_number() over (partition by {}) = 1", terms.listed(keys)))


@verb("orderBy sort sortWithinPartitions")
def _sort(run: Execution, call: Call, plan: Plan) -> Plan:
    keys = [sort_key(each, plan.dialect) for each in flattened(call.args)]
    given = call.arg(None, "ascending") or Const(True)
    rising = [truth(each) for each in (given.items if isinstance(given, Seq) else [given] * len(keys))]
    if None in rising or len(rising) != len(keys) or not keys:
        raise InexactError
    ways = zip(keys, rising, strict=True)
    return steps.sort(plan, [key if it else replace(key, direction=DIRECTIONS["desc"]) for key, it in ways])


@verb("limit")
def _limit(run: Execution, call: Call, plan: Plan) -> Plan:
    if len(call.given) != 1:
        raise InexactError
    return steps.limit(plan, term_of(call.given[0]))


@verb("sample sampleBy withWatermark dropDuplicatesWithinWatermark offset")
def _some_rows(run: Execution, call: Call, plan: Plan) -> Plan:
    if call.name == "withWatermark":
        call = replace(call, args=[*filter(None, [call.arg(0, "eventTime"), call.arg(1, "delayThreshold")])], kwargs={})
    names = [each for each in flattened(call.args[:1]) if isinstance(each, Text | Column)]
    return steps.some_rows(plan, call.name, _arguments(run, call), *map(column_of, names))


@verb("randomSplit")
def _split(run: Execution, call: Call, plan: Plan) -> Value:
    weights = call.arg(0, "weights")
    parts = range(len(weights.items) if isinstance(weights, Seq) else 2)
    return Seq(
        [planned(steps.some_rows(plan, "split", hashed(_arguments(run, call), str(at))), call.site) for at in parts]
    )


def _other_frame(run: Execution, call: Call, plan: Plan) -> Plan:
    other = call.arg(0, "other", "right")
    if not isinstance(other, Frame | Opaque):
        raise InexactError
    frame = adopted(run, other, call.site)
    settled(frame, call.site)
    return plan_of(frame, plan.dialect)


@verb("join crossJoin")
def _join(run: Execution, call: Call, plan: Plan) -> Plan:
    how = required(strings(call.arg(2, "how", "join_type") or Text("inner")))[0]
    kind = _JOINS.get(how.lower().replace("_", ""))
    if kind is None or call.kwargs.keys() - {"other", "right", "on", "using_columns", "how", "join_type"}:
        raise InexactError
    right, on = _other_frame(run, call, plan), call.arg(1, "on", "using_columns")
    if on is None or (using := strings(on)) is not None:
        return joins.join(plan, right, kind, using if on and using else ())
    return joins.join(plan, right, kind, on=terms.chained("and", map(column_of, flattened([on]) or [on])))


@verb("union unionAll unionByName unionAllByName intersect intersectAll subtract minus except_ exceptAll")
def _combine(run: Execution, call: Call, plan: Plan) -> Plan:
    name = call.name.replace("_", "").lower()
    operator = _COMBINATIONS[name]
    if plan.api is Api.SNOWPARK and name in ("union", "unionbyname"):
        operator = operator.replace(" all", "")
    if plan.api is Api.SPARK and "_" in call.name:  # so it is Snowpark after all, whose plain union drops repeats
        run.approximated(call.name)
    return steps.combine(plan, operator, _other_frame(run, call, plan))


def _subset(call: Call, position: int) -> Sequence[str] | None:
    given = call.arg(position, "subset")
    return None if given is None else strings(given)


@verb("fillna")
def _fill(run: Execution, call: Call, plan: Plan) -> Plan:
    """With no names, only the columns of the value's type are filled, and types are not known."""
    value, subset = call.arg(0, "value") or Opaque(), _subset(call, 1)
    values = value.items if isinstance(value, Map) and not value.open else dict.fromkeys(subset or (), value)
    if not values:
        return each_column(plan, "fillna", _arguments(run, call), [term_of(value)] if isinstance(value, Frame) else ())
    casts = isinstance(value, Map) and plan.api is Api.SPARK
    return steps.assign(plan, {name: _filled(plan, name, term_of(each), casts) for name, each in values.items()})


def _filled(plan: Plan, name: str, value: Term, casts: bool) -> Term:
    """Unlike `coalesce`, it fills NaN too, keeps the column's type, and skips a column of another unless it `casts`."""
    kind = plan.kinds.get(name.lower())
    if kind == value.kind and kind in ("integer", "string"):
        function = "coalesce"
    else:
        is_alike = {kind, value.kind} <= {"integer", "number"}
        function = FILL_ANY if casts and not is_alike else FILL
    return replace(terms.function(function, named(name, plan.dialect), value), kind=kind)


@verb("dropna")
def _drop_missing(run: Execution, call: Call, plan: Plan) -> Plan:
    how, subset = strings(call.arg(0, "how") or Text("any")), _subset(call, 2)
    names = subset if subset or call.arg(2, "subset") or not plan.complete else plan.names
    if not (names and how) or call.arg(1, "thresh"):
        inputs = map(terms.column, names) if names else [terms.STAR]
        return steps.where(plan, terms.opaque("dropna", _arguments(run, call), *inputs))
    tests = (terms.operation("{} is not null", named(name, plan.dialect)) for name in names)
    return steps.where(plan, terms.chained("and" if how == ["any"] else "or", tests))


@verb("replace")
def _replace(run: Execution, call: Call, plan: Plan) -> Plan:
    if not (subset := _subset(call, 2)):
        return each_column(plan, "replace", _arguments(run, call))
    digest = digest_of(call.arg(0, "to_replace"), call.arg(1, "value"))
    return steps.assign(plan, {name: terms.opaque("replace", digest, named(name)) for name in subset})


@translations(".fill .drop .replace", on=MissingValues)
def _missing_values(run: Execution, call: Call) -> Value:
    assert isinstance(call.receiver, MissingValues)
    return taken({"fill": _fill, "drop": _drop_missing, "replace": _replace}[call.name], run, call, call.receiver.frame)


@verb("count isEmpty")
def _count(run: Execution, call: Call, plan: Plan) -> Value:
    counted = steps.select(plan, [terms.function("count", terms.STAR).named("count")], is_aggregate=True)
    number = planned(replace(counted, api=Api.OTHER), call.site)
    return replace(number, digest=hashed(call.name, plan.rows), series=True)


@verb("collect toPandas toLocalIterator toArrow pandas_api to_pandas_on_spark first head take tail")
def _fetched(run: Execution, call: Call, plan: Plan) -> Value:
    if call.name in ("first", "head", "take", "tail"):
        plan = steps.some_rows(plan, call.name, _arguments(run, call))
    return as_api(planned(plan, call.site), Api.OTHER, call.site)


@verb("approxQuantile corr cov")
def _statistic(run: Execution, call: Call, plan: Plan) -> Value:
    given = call.args[:2] if call.name in ("corr", "cov") else call.args[:1]
    names = [*map(column_of, flattened(given))] or [terms.STAR]
    figure = terms.filled("{} over ()", terms.opaque(call.name, _arguments(run, call), *names)).named("figure")
    numbers = planned(replace(steps.select(plan, [figure], is_aggregate=True), api=Api.OTHER), call.site)
    return replace(numbers, series=True)


@verb("createOrReplaceTempView createTempView createOrReplaceGlobalTempView createGlobalTempView registerTempTable")
def _view(run: Execution, call: Call, plan: Plan) -> Value:
    name = as_text(call.arg(0, "name") or Opaque())
    if not name.known:
        run.approximated(name.digest, plan.digest)
    schema = "global_temp." if "global" in call.name.lower() else ""
    run.state(Views)[schema + name.text.lower()] = planned(plan, call.site)
    return opaque(call.name)
