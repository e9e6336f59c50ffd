"""What the methods of pandas, Spark, Snowpark, polars and ibis do to the columns of a frame."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from downwind.mlcode.python.frames import (
    NOTHING,
    ColumnSites,
    Expr,
    Frame,
    FrameOrigins,
    derived,
    foreign_in,
    origins_in,
    scorings_in,
    stacked,
)
from downwind.mlcode.python.operators import certain_names, elements, names_in
from downwind.mlcode.python.queries import words_in
from downwind.mlcode.python.run import Execution
from downwind.mlcode.python.syntax import words
from downwind.mlcode.python.thresholds import COMPARISONS
from downwind.mlcode.python.values import (
    Call,
    Const,
    Func,
    Map,
    Seq,
    Text,
    Thing,
    Value,
    is_none,
    known,
    mark_of,
    opaque,
    truth,
    unsure,
    within,
)
from downwind.mlcode.records import Site

# Steps after which each column is still made of the column of that name alone.
_KEEP_NAMES = words("""
    abs alias all arrow as_matrix asfreq astype bfill cache cache_result cast checkpoint clip clone coalesce collect
    compute convert_dtypes copy count cumsum df diff drop_nans ewm execute expanding explode fetch_arrow_table
    fetch_df fetch_pandas_all fetchall fetchdf fetchmany fetchnumpy ffill fill fill_nan fill_null fillna first head
    infer_objects interpolate isna isnull iterrows itertuples last lazy limit mappings max mean median min notna
    notnull pandas_api pct_change persist pl repartition replace reset_index result rolling round sample
    select_dtypes shift sort_index std sum tail take to_arrow to_dataframe to_df to_dict to_numpy to_pandas
    to_pandas_batches to_pandas_on_spark to_polars to_spark toPandas
""")
# Steps that choose, order or group rows by the columns that they name.
_BY_COLUMNS = words("""
    cube distinct drop_duplicates drop_nulls dropDuplicates dropna group_by group_by_dynamic groupBy groupby
    nlargest nsmallest order_by orderBy resample rollup set_index sort sort_values unique
""")
_WHOLE_ROWS = {"distinct", "drop_duplicates", "drop_nulls", "dropDuplicates", "dropna", "unique"}
_THE_FRAME = {"loc", "iloc", "at", "iat", "values", "na", "write", "writeStream", "stat"}
_NOT_DATA = words("""
    description dtype dtypes empty height is_empty job_id ndim num_rows plot rowcount schema shape size style
    total_bytes_processed total_rows width
""")
_FUNCTIONS = re.compile(r"pyspark\.sql\.(functions|window|Window)\.|snowflake\.snowpark\.(functions|window|Window)\.")
_OF_MANY_COLUMNS = words("""
    array coalesce col concat concat_str corr datediff greatest least max_horizontal mean_horizontal min_horizontal
    months_between order_by orderBy over partition_by partitionBy struct sum_horizontal
""")
_POLARS = _OF_MANY_COLUMNS | {"all", "count", "exclude", "len", "lit", "max", "mean", "min", "nth", "sum", "when"}


def get_attribute(frame: Frame, name: str, site: Site) -> Value:
    if name == "columns":
        return Seq([Text(key) for key in frame.columns]) if frame.closed else ColumnSites.of(frame)
    if name in _THE_FRAME:
        return frame
    mark = mark_of(frame, name)
    if name in _NOT_DATA and name not in frame.columns:
        return opaque(mark)
    if name == "index":
        return Frame(blur=frame.rows, mark=mark, series=True)
    if frame.series or name in ("T", "rdd"):
        return replace(frame.mixed(), mark=mark)
    return replace(frame.column(Text(name), site), mark=mark)


def set_attribute(run: Execution, frame: Frame, name: str, value: Value) -> None:
    mark, names = mark_of(frame, name, value), names_in(value)
    if name == "index":
        changed = frame.filtered(origins_in(value))
    elif name != "columns":
        changed = frame.assign(name, _added(frame, value))
    elif isinstance(value, ColumnSites):  # only their case is changed
        changed = frame
    elif frame.closed and names and len(names) == len(frame.columns):
        changed = frame.having({new.text.lower(): old for new, old in zip(names, frame.columns.values(), strict=True)})
    else:
        changed = frame.mixed()
    run.update(frame, replace(changed, mark=mark))


def get_item(run: Execution, frame: Frame, key: Value, site: Site) -> Frame:
    rows, columns = _axes(key)
    result = frame if rows is None else frame.filtered(_condition(run, frame, rows, site))
    if isinstance(columns, Text) and columns.known and not frame.series:
        result = result.column(columns, site)
    elif columns is not None and not frame.series:
        result = _select(run, result, [columns], site)
    return replace(result, mark=mark_of(frame, key), paired=frame.paired)


def set_item(run: Execution, frame: Frame, key: Value, value: Value, site: Site) -> None:
    rows, columns = _axes(key)
    origins = _added(frame, value) | origins_in(rows) - frame.rows
    names = None if frame.series else names_in(columns)
    changed = frame
    if names is None:
        aligned = isinstance(value, Frame) and not value.blur and not value.series
        changed = stacked([frame, *within(Frame, value)], "") if aligned else frame.tainted(origins)
    for name in names or ():
        kept = frame.held(name.text.lower()) if rows is not None or not name.sure else NOTHING
        changed = changed.assign(name.text, origins | kept)
    run.update(frame, replace(changed, mark=mark_of(frame, key, value), scorings=scorings_in(frame, value)))


def _axes(key: Value) -> tuple[Value | None, Value | None]:
    match key:
        case Thing(path="tuple", args=[rows, Thing(path="slice", args=ends)]) if all(map(is_none, ends)):
            return rows, None
        case Thing(path="tuple", args=[Thing(path="slice", args=ends), columns]) if all(map(is_none, ends)):
            return None, columns
        case Thing(path="tuple", args=[rows, columns]):
            return rows, columns
        case Frame() | Expr() | Func() | Thing(path="slice"):
            return key, None
    return None, key


def _added(frame: Frame, value: Value) -> FrameOrigins:
    return foreign_in(value).union(*(each.values | (each.rows - frame.rows) for each in within(Frame, value)))


def method(run: Execution, call: Call) -> Value | None:
    frame = call.receiver
    if not isinstance(frame, Frame):
        return None
    step = None if frame.series else _METHODS.get(call.name)
    if step:
        result = step(run, call, frame)
    elif frame.series:
        result = replace(frame.mixed(_added(frame, Seq(call.given))), scorings=scorings_in(frame, *call.given))
    elif call.name in _BY_COLUMNS:
        result = _by_columns(run, call, frame)
    elif call.name in _KEEP_NAMES and not _across(call):
        result = _keep_names(call, frame)
    else:
        result = derived(frame.mixed(), *call.given)
    if not isinstance(result, Frame) or call.name == "pipe":
        return result
    result = replace(result, mark=call.mark, paired=call.name in ("groupby", "group_by", "iterrows"))
    if truth(call.arg(None, "inplace")) or call.name in ("insert", "update"):
        run.update(frame, result)
    return result


def _across(call: Call) -> bool:
    axis = call.arg(None, "axis")
    return axis is not None and axis.mark not in ("0", "'index")


def _keep_names(call: Call, frame: Frame) -> Frame:
    for other in within(Frame, *call.given):
        frame = frame.tainted(other.origins) if other.series or other.blur else stacked([frame, other], "")
    if call.name == "select_dtypes":
        return replace(frame, closed=False)
    if call.name == "astype" and isinstance(types := call.arg(0, "dtype"), Map) and not types.open:
        frame.select([Text(key) for key in types.items], call.site)
    return frame


def _by_columns(run: Execution, call: Call, frame: Frame) -> Frame:
    given = [value for value in call.args if not isinstance(value, Const) and known(value) not in ("any", "all")]
    given = [] if call.name == "resample" else given
    given += [value for key in ("by", "subset", "keys", "on", "columns") if (value := call.arg(None, key))]
    if not given:
        return frame.filtered(frame.values) if call.name in _WHOLE_ROWS else frame
    chosen = _select(run, frame, given, call.site)
    return frame.filtered(chosen.values)


def _select(run: Execution, frame: Frame, wanted: Iterable[Value], site: Site) -> Frame:
    parts = []
    for value in wanted:
        if isinstance(value, Seq):  # lists that hold each other can stand for countless names
            run.spend(10)
        if isinstance(value, ColumnSites):
            parts.append(frame.without(value.but))
        elif (names := names_in(value)) is not None and not any(name.text == "*" for name in names):
            parts.append(frame.select(names, site))
        elif isinstance(value, Seq) and not value.open:
            parts.append(_select(run, frame, value.items, site))
        elif isinstance(value, Frame | Expr):
            parts.append(_computed(run, frame, value, site))
        else:
            listed = [each for each in elements(value).items if isinstance(each, Text) and each.known]
            frame.select([each for each in listed if each.text != "*"], site)
            parts.append(replace(frame, closed=False))
    return stacked(parts, "") if parts else frame.having({})


def _computed(run: Execution, frame: Frame, value: Value, site: Site) -> Frame:
    """An expression on a frame, as a frame of the columns that it makes."""
    if isinstance(value, Func):
        value = run.call(value, [frame], {}, site)
    if isinstance(value, Expr):
        inputs = replace(frame, closed=False) if value.open else frame.select(value.names, site)
        result = run.call(value.function, [inputs], {}, site) if value.function else None
        if not value.alias and (value.open or len(value.names) > 1 or not value.names):
            return replace(inputs.tainted(inputs.values), scorings=scorings_in(frame, result))
        name, origins = value.alias or value.names[0].text.lower(), inputs.values
        return replace(frame.having({name: origins}), scorings=scorings_in(frame, result))
    name = next(iter(value.columns), value.label or "") if isinstance(value, Frame) else ""
    made = frame.having({name: _added(frame, value)}) if name else replace(frame.having({}), blur=_added(frame, value))
    return replace(made, scorings=scorings_in(frame, value))


def _condition(run: Execution, frame: Frame, value: Value, site: Site) -> FrameOrigins:
    if isinstance(value, Text):
        return frame.select([Text(word, sure=False) for word in words_in(value.text)], None).values | (
            NOTHING if value.known or "'" in value.text else frame.values
        )
    return _computed(run, frame, value, site).values | origins_in(value)


def _filter(run: Execution, call: Call, frame: Frame) -> Frame:
    first = call.arg(0, "items")
    if (names := names_in(first)) and isinstance(first, Seq):  # pandas, which skips a missing column
        return frame.select(names, None)
    if call.arg(None, "like", "regex"):
        return replace(frame, closed=False)
    given = [each for value in call.args for each in (value.items if isinstance(value, Seq) else [value])]
    by = [frame.values if isinstance(each, Thing) else _condition(run, frame, each, call.site) for each in given]
    return frame.filtered(NOTHING.union(*by)) if by else frame.filtered(frame.values)


def _choose(run: Execution, call: Call, frame: Frame) -> Frame:
    if call.name == "selectExpr":
        return frame.mixed()
    named = [_computed(run, frame, value, call.site).values for value in call.kwargs.values()]
    made = frame.having({key.lower(): origins for key, origins in zip(call.kwargs, named, strict=True)})
    return stacked([_select(run, frame, call.args, call.site), made], "")


def _reindex(run: Execution, call: Call, frame: Frame) -> Frame:
    columns = call.arg(None, "columns")
    return frame.select(names, None) if columns and (names := names_in(columns)) else replace(frame, closed=False)


def _drop(run: Execution, call: Call, frame: Frame) -> Frame:
    axis = call.arg(None, "axis")
    is_pandas = "columns" in call.kwargs or axis is not None
    dropped = call.arg(None, "columns") or Seq([*call.args, *filter(None, [call.arg(None, "labels")])])
    if "columns" not in call.kwargs and ((axis and not _across(call)) or "index" in call.kwargs):
        return frame.filtered(origins_in(*call.given))
    parts = dropped.items if isinstance(dropped, Seq) else [dropped]
    if is_pandas and known(call.arg(None, "errors")) != "ignore":  # Spark skips a missing column
        frame.select([name for part in parts for name in names_in(part) or ()], call.site)
    result = frame.without(name for part in parts for name in certain_names(part))
    result = result.filtered(origins_in(*call.given))
    return replace(result, closed=frame.closed and names_in(dropped) is not None)


def _pop(run: Execution, call: Call, frame: Frame) -> Frame:
    name = call.arg(0)
    if not (isinstance(name, Text) and name.known):
        return frame
    column = frame.column(name, call.site if call.name != "get" else None)
    if call.name == "pop":
        run.update(frame, replace(frame.without([name.text]), mark=mark_of(call.mark, "rest")))
    return column


def _rename(run: Execution, call: Call, frame: Frame) -> Frame:
    mapping = call.arg(0, "columns", "mapper", "mapping")
    if len(call.args) == 2:
        old, new = call.args
        mapping = Map({old.text: new}) if isinstance(old, Text) else None
    if isinstance(mapping, Thing) and mapping.name in ("lower", "upper", "strip"):
        return frame
    if not isinstance(mapping, Map) or mapping.open or names_in(Seq(list(mapping.items.values()))) is None:
        return frame.mixed()
    result = frame.without(mapping.items)
    for old_name, new in mapping.items.items():
        origins = frame.held(old_name.lower())
        if len(origins) == 1 and old_name.lower() not in frame.columns and not frame.blur:
            origins = frozenset(replace(each, renamed_at=getattr(new, "site", None) or call.site) for each in origins)
        for name in names_in(new) or () if origins else ():
            result = result.assign(name.text, origins)
    if frame.closed:  # positions may matter later
        new_names = {old.lower(): (known(new) or old).lower() for old, new in mapping.items.items()}
        order = [new_names.get(key, key) for key in frame.columns]
        result.columns = {key: result.columns[key] for key in order if key in result.columns} | result.columns
    return result


def _assign(run: Execution, call: Call, frame: Frame) -> Frame:
    pairs: list[tuple[Value | None, Value]] = [(Text(key), value) for key, value in call.kwargs.items()]
    match call.name, call.args:
        case ("withColumn" | "with_column", [name, value]) | ("insert", [_, name, value]):
            pairs = [(name, value)]
        case _, [Map() as mapping]:
            pairs = [(Text(key), value) for key, value in mapping.items.items()]
        case _, [Seq() as names, Seq() as values] if names_in(names) and len(names.items) == len(values.items):
            pairs = list(zip(names.items, values.items, strict=True))
        case _:
            pairs += [(None, each) for value in call.args for each in getattr(value, "items", [value])]
    for key, value in pairs:
        # Outside pandas an unknown value is an expression, which may use any column.
        is_open = isinstance(value, Thing) and call.name not in ("assign", "insert")
        made = frame.mixed() if is_open else _computed(run, frame, value, call.site)
        if text := known(key):
            frame = frame.assign(text, made.values)
        elif key is None and not made.blur:
            frame = replace(frame.without(made.columns), columns=frame.columns | made.columns)
        else:
            frame = frame.tainted(made.values)
        frame = replace(frame, scorings=made.scorings)
    return frame


def _aggregate(run: Execution, call: Call, frame: Frame) -> Frame:
    match call.args:
        case [Map(open=False) as how]:
            chosen = frame.select([Text(key) for key in how.items], call.site)
            return replace(chosen, closed=False)
        case [Text()]:
            return frame
        case [_, *_] if not within(Expr, *call.args) and not within(Frame, *call.args):
            return frame.mixed()
    parts = [_select(run, frame, call.args, call.site)]
    for key, value in call.kwargs.items():
        source = value.items[0] if isinstance(value, Seq) and value.items else value
        parts.append(frame.having({key.lower(): _select(run, frame, [source], call.site).values}))
    return replace(stacked(parts, ""), closed=False)


def _apply(run: Execution, call: Call, frame: Frame) -> Value:
    function = call.arg(0, "func", "f")
    if not isinstance(function, Func) or not (_across(call) or call.name != "apply"):
        if isinstance(function, Func):  # it may fit a model to each group
            return derived(frame, run.call(function, [replace(frame)], {}, call.site))
        return derived(frame.mixed(), *call.given)
    if call.name in ("pipe", "transform"):
        return run.call(function, [frame, *call.args[1:]], call.kwargs, call.site)
    start = len(run.tested)
    result = run.call(function, [replace(frame)], {}, call.site)
    if call.name != "apply":
        return derived(frame, result)
    return derived(replace(frame.having({}), series=True), result, *run.tested[start:])


def _join(run: Execution, call: Call, frame: Frame) -> Frame:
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
            keys |= _select(run, side, [value if proven else unsure(value)], call.site).values
        if not given and is_merge and not call.arg(None, "left_index", "right_index"):
            keys |= side.values  # whichever columns they share
    joined = stacked([frame, right], "").filtered(keys)
    return replace(joined, closed=False, suffixed=True)


def _union(run: Execution, call: Call, frame: Frame) -> Frame:
    return stacked([frame, *within(Frame, *call.given)], "")


def _split(run: Execution, call: Call, frame: Frame) -> Value:
    weights = call.arg(0, "weights")
    count = len(weights.items) if isinstance(weights, Seq) else 2
    return Seq([replace(frame, mark=mark_of(call.mark, str(index))) for index in range(count)])


_Step = Callable[[Execution, Call, Frame], Value]
_STEPS: dict[str, _Step] = {
    "filter where query": _filter,
    "select selectExpr": _choose,
    "reindex": _reindex,
    "drop": _drop,
    "pop get get_column col": _pop,
    "rename withColumnRenamed withColumnsRenamed with_column_renamed": _rename,
    "assign insert mutate withColumn withColumns with_column with_columns": _assign,
    "agg aggregate": _aggregate,
    "apply applyInPandas mapInPandas pipe transform": _apply,
    "merge merge_asof join inner_join left_join crossJoin": _join,
    "append union unionAll unionByName union_all vstack hstack update combine_first": _union,
    "randomSplit random_split": _split,
}
_METHODS = {name: step for names, step in _STEPS.items() for name in names.split()}


def function(run: Execution, call: Call) -> Value | None:
    """The functions that build frames and expressions."""
    first = call.arg(0, "data", "objs", "left")
    if isinstance(call.receiver, Expr) or _FUNCTIONS.match(call.path) or call.path == "col":
        return _expression(call)
    if call.library == "polars" and call.name in _POLARS:
        return _expression(call)
    if isinstance(call.receiver, ColumnSites):
        return _names_method(run, call, call.receiver)
    frames = within(Frame, *call.given)
    result: Frame
    match call.name, first:
        case "train_test_split" | "temporal_train_test_split", _:
            by = origins_in(*call.kwargs.values())
            halves = [(each, mark_of(call.mark, str(i), half)) for i, each in enumerate(call.args) for half in "ab"]
            return Seq([replace(v.filtered(by), mark=m) if isinstance(v, Frame) else derived(m, v) for v, m in halves])
        case "merge" | "merge_asof", Frame():
            result = _join(run, replace(call, args=call.args[1:]), first)
        case "concat", _ if frames:
            result = replace(stacked(frames, ""), series=False) if _across(call) else stacked(frames, "")
        case "get_dummies", Frame() if names := names_in(call.arg(None, "columns")):
            encoded = first.select(names, call.site).values
            result = replace(first.without(name.text for name in names), blur=first.blur | encoded, closed=False)
        case "DataFrame", Map(open=False) if frames:
            columns = {key.lower(): origins_in(value) for key, value in first.items.items()}
            result = Frame(columns, closed=True, scorings=scorings_in(first))
        case (name, Frame()) if name in _CONVERSIONS and len(call.args) == 1 and "columns" not in call.kwargs:
            result = first
        case _:
            return None
    return replace(result, mark=call.mark)


_CONVERSIONS = {"DataFrame", "H2OFrame", "TabularDataset", "createDataFrame", "create_dataframe", "from_pandas"}


def _expression(call: Call) -> Value:
    if call.name in ("udf", "pandas_udf"):
        return Thing("udf", call.mark, made=True, args=call.given[:1])
    inner = within(Expr, call.receiver, *call.given)
    names = [name for expr in inner for name in expr.names]
    is_open = any(expr.open for expr in inner) or call.name in ("all", "exclude", "nth")
    alias = call.receiver.alias if isinstance(call.receiver, Expr) else None
    if call.name in ("alias", "as_", "name"):
        alias = (known(call.arg(0)) or "").lower() or None
    elif call.name in ("expr", "sql_expr") and (text := known(call.arg(0))):
        names += [Text(word, sure=False) for word in words_in(text)]
    elif call.name in _OF_MANY_COLUMNS or not (isinstance(call.receiver, Expr) or call.name in ("lit", "when")):
        for value in call.args if call.name in _OF_MANY_COLUMNS else call.args[:1]:
            listed = [] if isinstance(value, Expr | Const | Frame) else names_in(value)
            names += [name for name in listed or () if name.text != "*"]
            is_open |= listed is None or (known(value) == "*" and call.name != "count")
    if frames := within(Frame, *call.given):
        if not names and not is_open:
            return derived(call.mark, *frames)
        names += [Text(key, sure=False) for frame in frames for key in frame.columns]
        is_open |= any(frame.blur or frame.rest for frame in frames)
    function = next((expr.function for expr in inner if expr.function), None)
    compares = call.name in COMPARISONS or any(expr.compares for expr in inner)
    return Expr(names, call.mark, alias, is_open, function, compares)


def _names_method(run: Execution, call: Call, names: ColumnSites) -> Value:
    if call.name in ("drop", "difference"):
        return names.without(certain_names(call.arg(0)))
    if call.name == "remove" and not run.doubts:
        vars(names).update(vars(names.without(certain_names(call.arg(0)))))
    same = call.name in ("tolist", "to_list", "lower", "upper", "strip", "copy")
    return names if same else opaque(call.mark)
