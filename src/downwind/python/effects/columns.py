"""Subscripts, selections, joins and expressions on a frame: what the methods of every library come down to."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from downwind.python.effects import layouts, preparing
from downwind.python.effects.queries import words_in
from downwind.python.effects.thresholds import COMPARISONS
from downwind.python.events import NOTHING, FrameOrigins
from downwind.python.execution import Execution
from downwind.python.registry import calls
from downwind.python.syntax import words
from downwind.python.values.basic import (
    Call,
    Const,
    Func,
    Opaque,
    Seq,
    Text,
    Value,
    digest_of,
    is_none,
    known,
    opaque,
    truth,
    unsure,
    within,
)
from downwind.python.values.frames import (
    ColumnNames,
    Expr,
    Frame,
    derived,
    foreign_in,
    origins_in,
    predictions_in,
    recipe_of,
    stacked,
    steps_of,
)
from downwind.python.values.operators import elements, names_in
from downwind.python.values.recipes import Recipe
from downwind.repository.sites import Site

_THE_FRAME = {"loc", "iloc", "at", "iat", "values", "na", "write", "writeStream", "stat"}
_NOT_DATA = words("""
    description dtype dtypes empty height is_empty job_id ndim num_rows plot rowcount schema shape size style
    total_bytes_processed total_rows width
""")
OF_MANY_COLUMNS = words("""
    array coalesce col concat concat_str corr datediff greatest least max_horizontal mean_horizontal min_horizontal
    months_between order_by orderBy over partition_by partitionBy struct sum_horizontal
""")


def get_attribute(frame: Frame, name: str, site: Site) -> Value:
    if name == "columns":
        return Seq([Text(key) for key in frame.columns]) if frame.closed else ColumnNames.of(frame)
    if name in _THE_FRAME:
        return frame
    digest = digest_of(frame, name)
    if name in _NOT_DATA and name not in frame.columns:
        return opaque(digest)
    if name == "index":
        return Frame(may_depend_on=frame.rows, digest=digest, series=True)
    if frame.series or name in ("T", "rdd"):
        return replace(frame.mixed(), digest=digest)
    return replace(frame.column(Text(name), site), digest=digest)


def set_attribute(run: Execution, frame: Frame, name: str, value: Value) -> None:
    digest, names = digest_of(frame, name, value), names_in(value)
    if name == "columns":
        layouts.note_new_names(frame, value)
    if name == "index":
        changed = frame.filtered(origins_in(value))
    elif name != "columns":
        changed = frame.assign(name, _added(frame, value), recipe_of(value))
    elif isinstance(value, ColumnNames):  # only their case is changed
        changed = frame
    elif frame.closed and names and len(names) == len(frame.columns):
        changed = frame.having({new.text.lower(): old for new, old in zip(names, frame.columns.values(), strict=True)})
    else:
        changed = frame.mixed()
    run.update(frame, replace(changed, digest=digest))


def get_item(run: Execution, frame: Frame, key: Value, site: Site) -> Frame:
    rows, columns = _axes(key)
    layouts.note_item(frame, rows, columns)
    result = frame if rows is None else frame.filtered(condition(run, frame, rows, site))
    if isinstance(columns, Text) and columns.known and not frame.series:
        result = result.column(columns, site)
    elif columns is not None and not frame.series:
        result = selected(run, result, [columns], site)
    return replace(result, digest=digest_of(frame, key), paired=frame.paired)


def set_item(run: Execution, frame: Frame, key: Value, value: Value, site: Site) -> None:
    rows, columns = _axes(key)
    origins = _added(frame, value) | origins_in(rows) - frame.rows
    names = None if frame.series else names_in(columns)
    changed = frame
    if names is None:
        aligned = isinstance(value, Frame) and not value.may_depend_on and not value.series
        changed = stacked([frame, *within(Frame, value)], "") if aligned else frame.tainted(origins)
    for name in names or ():
        kept = frame.held(name.text.lower()) if rows is not None or not name.sure else NOTHING
        recipe = recipe_of(value)
        if rows is not None:
            recipe = frame.own_recipe(name.text.lower()).then(Recipe(steps_of(rows, value), recipe.sources))
        changed = changed.assign(name.text, origins | kept, recipe)
    run.update(frame, replace(changed, digest=digest_of(frame, key, value), predictions=predictions_in(frame, value)))


def _axes(key: Value) -> tuple[Value | None, Value | None]:
    match key:
        case Opaque(path="tuple", args=[rows, Opaque(path="slice", args=ends)]) if all(map(is_none, ends)):
            return rows, None
        case Opaque(path="tuple", args=[Opaque(path="slice", args=ends), columns]) if all(map(is_none, ends)):
            return None, columns
        case Opaque(path="tuple", args=[rows, columns]):
            return rows, columns
        case Frame() | Expr() | Func() | Opaque(path="slice"):
            return key, None
    return None, key


def _added(frame: Frame, value: Value) -> FrameOrigins:
    return foreign_in(value).union(*(each.values | (each.rows - frame.rows) for each in within(Frame, value)))


def is_across(call: Call) -> bool:
    axis = call.arg(None, "axis")
    return axis is not None and axis.digest not in ("0", "'index")


def selected(run: Execution, frame: Frame, wanted: Iterable[Value], site: Site) -> Frame:
    parts = []
    for value in wanted:
        if isinstance(value, Seq):  # lists that hold each other can stand for countless names
            run.spend(10)
        if isinstance(value, ColumnNames):
            parts.append(frame.without(value.but))
        elif (names := names_in(value)) is not None and not any(name.text == "*" for name in names):
            parts.append(frame.select(names, site))
        elif isinstance(value, Seq) and not value.open:
            parts.append(selected(run, frame, value.items, site))
        elif isinstance(value, Frame | Expr):
            parts.append(computed(run, frame, value, site))
        else:
            listed = [each for each in elements(value).items if isinstance(each, Text) and each.known]
            frame.select([each for each in listed if each.text != "*"], site)
            layouts.note_selection(frame)
            parts.append(replace(frame, closed=False))
    return stacked(parts, "") if parts else frame.having({})


def computed(run: Execution, frame: Frame, value: Value, site: Site) -> Frame:
    """An expression on a frame, as a frame of the columns that it makes."""
    if isinstance(value, Func):
        value = run.call(value, [frame], {}, site)
    if isinstance(value, Expr):
        inputs = replace(frame, closed=False) if value.open else frame.select(value.names, site)
        result = run.call(value.function, [inputs], {}, site) if value.function else None
        if not value.alias and (value.open or len(value.names) > 1 or not value.names):
            return replace(inputs.tainted(inputs.values), predictions=predictions_in(frame, result))
        name, origins = value.alias or value.names[0].text.lower(), inputs.values
        return replace(
            frame.having({name: origins}, {name: _recipe(frame, value)}), predictions=predictions_in(frame, result)
        )
    name = next(iter(value.columns), value.label or "") if isinstance(value, Frame) else ""
    made = (
        frame.having({name: _added(frame, value)}, {name: recipe_of(value)})
        if name
        else replace(frame.having({}, {"": recipe_of(value)}), may_depend_on=_added(frame, value))
    )
    return replace(made, predictions=predictions_in(frame, value))


def _recipe(frame: Frame, expr: Expr) -> Recipe:
    """An expression may be a window, so nothing is said of the rows that its values come from."""
    return Recipe(steps_of(expr, *(frame.recipe(name.text.lower()).steps for name in expr.names)))


def condition(run: Execution, frame: Frame, value: Value, site: Site) -> FrameOrigins:
    if isinstance(value, Text):
        named = frame.select([Text(word, sure=False) for word in words_in(value.text)], None).values
        may_name_any = not value.known and "'" not in value.text  # with quotes, a hole is taken for a value
        return named | frame.values if may_name_any else named
    return computed(run, frame, value, site).values | origins_in(value)


def join(run: Execution, call: Call, frame: Frame) -> Frame:
    other = call.arg(0, "right", "other")
    right = other if isinstance(other, Frame) else Frame()
    is_merge = call.name.startswith("merge")
    on = call.arg(2 if is_merge else 1, "on", "predicates", "using_columns", "join_exprs")
    keys = NOTHING
    for side, own in ((frame, "left_on"), (right, "right_on")):
        given = [value for value in (call.arg(None, own) or on, call.arg(None, "by")) if value]
        # pandas' join matches `on` with the index of the right side.
        proven = is_merge or side is frame
        for value in given:
            keys |= selected(run, side, [value if proven else unsure(value)], call.site).values
        if not given and is_merge and not call.arg(None, "left_index", "right_index"):
            keys |= side.values  # whichever columns they share
    joined = stacked([frame, right], "").filtered(keys)
    return replace(joined, closed=False, suffixed=True)


def expression(run: Execution, call: Call) -> Value:
    if call.name in ("udf", "pandas_udf"):
        return Opaque("udf", call.digest, made=True, args=call.given[:1])
    inner = within(Expr, call.receiver, *call.given)
    names = [name for expr in inner for name in expr.names]
    is_open = any(expr.open for expr in inner) or call.name in ("all", "exclude", "nth")
    alias = call.receiver.alias if isinstance(call.receiver, Expr) else None
    if call.name in ("alias", "as_", "name"):
        alias = (known(call.arg(0)) or "").lower() or None
    elif call.name in ("expr", "sql_expr") and (text := known(call.arg(0))):
        names += [Text(word, sure=False) for word in words_in(text)]
    elif call.name in OF_MANY_COLUMNS or not (isinstance(call.receiver, Expr) or call.name in ("lit", "when")):
        for value in call.args if call.name in OF_MANY_COLUMNS else call.args[:1]:
            listed = [] if isinstance(value, Expr | Const | Frame) else names_in(value)
            names += [name for name in listed or () if name.text != "*"]
            is_open |= listed is None or (known(value) == "*" and call.name != "count")
    if frames := within(Frame, *call.given):
        if not names and not is_open:
            return derived(call.digest, *frames)
        names += [Text(key, sure=False) for frame in frames for key in frame.columns]
        is_open |= any(frame.may_depend_on or frame.rest for frame in frames)
    function = next((expr.function for expr in inner if expr.function), None)
    compares = call.name in COMPARISONS or any(expr.compares for expr in inner)
    return Expr(names, call.digest, alias, is_open, function, compares)


Verb = Callable[[Execution, Call, Frame], Value]


def verb(names: str) -> Callable[[Verb], Verb]:
    """Register what the methods of these names do to a frame. On a series, each mixes in what it is given."""

    def register(step: Verb) -> Verb:
        calls.add(partial(_applied, step), " ".join(f".{name}" for name in names.split()), on=Frame)
        return step

    return register


def _applied(step: Verb, run: Execution, call: Call) -> Value:
    frame = call.receiver
    assert isinstance(frame, Frame)
    layouts.note_method(call, frame)
    result: Value
    if frame.series:
        function = call.arg(0) if call.name in ("apply", "map", "progress_apply") else None  # it may score each value
        scored = run.call(function, [replace(frame)], {}, call.site) if isinstance(function, Func | Opaque) else None
        predictions = predictions_in(frame, scored, *call.given)
        result = replace(frame.mixed(_added(frame, Seq(call.given))), predictions=predictions)
    else:
        result = step(run, call, frame)
    if not isinstance(result, Frame) or call.name == "pipe":
        return result
    result = replace(result, recipes=preparing.recipes_after(call, frame, result))
    result = replace(result, digest=call.digest, paired=call.name in ("groupby", "group_by", "iterrows"))
    if truth(call.arg(None, "inplace")) or call.name in ("insert", "update"):
        run.update(frame, result)
    return result


def converted(run: Execution, call: Call) -> Frame | None:
    """The same data as a frame of another library."""
    given = call.arg(0, "data")
    is_plain = len(call.args) == 1 and "columns" not in call.kwargs
    return replace(given, digest=call.digest) if isinstance(given, Frame) and is_plain else None
