"""The methods that pandas, Spark, Snowpark, Polars and ibis share, and what each does to the columns of a frame."""

from dataclasses import replace

from downwind.python.effects.columns import computed, condition, expression, is_across, join, selected, verb
from downwind.python.events import NOTHING
from downwind.python.execution import Execution
from downwind.python.registry import calls
from downwind.python.values.basic import (
    Call,
    Const,
    Func,
    Map,
    Opaque,
    Seq,
    Text,
    Value,
    digest_of,
    known,
    opaque,
    within,
)
from downwind.python.values.frames import ColumnNames, Expr, Frame, derived, null_tests, origins_in, stacked
from downwind.python.values.operators import certain_names, names_in

# Steps after which each column is still made of the column of that name alone.
_KEEP_NAMES = """
    abs alias all arrow as_matrix asfreq astype bfill cache cache_result cast checkpoint clip clone coalesce collect
    compute convert_dtypes copy count cumsum df diff drop_nans ewm execute expanding explode fetch_arrow_table
    fetch_df fetch_pandas_all fetchall fetchdf fetchmany fetchnumpy ffill fill fill_nan fill_null fillna first head
    infer_objects interpolate isna isnull iterrows itertuples last lazy limit mappings max mean median min notna
    notnull pandas_api pct_change persist pl repartition replace reset_index result rolling round sample
    select_dtypes shift sort_index std sum tail take to_arrow to_dataframe to_df to_dict to_numpy to_pandas
    to_pandas_batches to_pandas_on_spark to_polars to_spark toPandas
"""
# Steps that choose, order or group rows by the columns that they name.
_BY_COLUMNS = """
    cube distinct drop_duplicates drop_nulls dropDuplicates dropna group_by group_by_dynamic groupBy groupby
    nlargest nsmallest order_by orderBy resample rollup set_index sort sort_values unique
"""
_WHOLE_ROWS = {"distinct", "drop_duplicates", "drop_nulls", "dropDuplicates", "dropna", "unique"}

verb("merge merge_asof join inner_join left_join crossJoin")(join)


@verb("*")
def _unknown(run: Execution, call: Call, frame: Frame) -> Value:
    return derived(frame.mixed(), *call.given)


@verb(_KEEP_NAMES)
def _keep_names(run: Execution, call: Call, frame: Frame) -> Value:
    if is_across(call):
        return _unknown(run, call, frame)
    for other in within(Frame, *call.given):
        frame = frame.tainted(other.origins) if other.series or other.may_depend_on else stacked([frame, other], "")
    if call.name == "select_dtypes":
        return replace(frame, closed=False)
    if call.name == "astype" and isinstance(types := call.arg(0, "dtype"), Map) and not types.open:
        frame.select([Text(key) for key in types.items], call.site)
    return frame


@verb(_BY_COLUMNS)
def _by_columns(run: Execution, call: Call, frame: Frame) -> Frame:
    given = [value for value in call.args if not isinstance(value, Const) and known(value) not in ("any", "all")]
    given = [] if call.name == "resample" else given
    given += [value for key in ("by", "subset", "keys", "on", "columns") if (value := call.arg(None, key))]
    if not (given or call.name in _WHOLE_ROWS):
        return frame
    by = (selected(run, frame, given, call.site) if given else frame).values
    return frame.filtered(null_tests(by) if call.name in ("drop_nulls", "dropna") else by)


@verb("filter where query")
def _filter(run: Execution, call: Call, frame: Frame) -> Frame:
    first = call.arg(0, "items")
    if (names := names_in(first)) and isinstance(first, Seq):  # pandas, which skips a missing column
        return frame.select(names, None)
    if call.arg(None, "like", "regex"):
        return replace(frame, closed=False)
    given = [each for value in call.args for each in (value.items if isinstance(value, Seq) else [value])]
    by = [frame.values if isinstance(each, Opaque) else condition(run, frame, each, call.site) for each in given]
    return frame.filtered(NOTHING.union(*by)) if by else frame.filtered(frame.values)


@verb("select selectExpr")
def _choose(run: Execution, call: Call, frame: Frame) -> Frame:
    if call.name == "selectExpr":
        return frame.mixed()
    named = [computed(run, frame, value, call.site).values for value in call.kwargs.values()]
    made = frame.having({key.lower(): origins for key, origins in zip(call.kwargs, named, strict=True)})
    return stacked([selected(run, frame, call.args, call.site), made], "")


@verb("drop")
def _drop(run: Execution, call: Call, frame: Frame) -> Frame:
    axis = call.arg(None, "axis")
    is_pandas = "columns" in call.kwargs or axis is not None
    dropped = call.arg(None, "columns") or Seq([*call.args, *filter(None, [call.arg(None, "labels")])])
    if "columns" not in call.kwargs and ((axis and not is_across(call)) or "index" in call.kwargs):
        return frame.filtered(origins_in(*call.given))
    parts = dropped.items if isinstance(dropped, Seq) else [dropped]
    if is_pandas and known(call.arg(None, "errors")) != "ignore":  # Spark skips a missing column
        frame.select([name for part in parts for name in names_in(part) or ()], call.site)
    result = frame.without(name for part in parts for name in certain_names(part))
    result = result.filtered(origins_in(*call.given))
    return replace(result, closed=frame.closed and names_in(dropped) is not None)


@verb("pop get get_column col")
def _pop(run: Execution, call: Call, frame: Frame) -> Frame:
    name = call.arg(0)
    if not (isinstance(name, Text) and name.known):
        return frame
    column = frame.column(name, call.site if call.name != "get" else None)
    if call.name == "pop":
        run.update(frame, replace(frame.without([name.text]), digest=digest_of(call.digest, "rest")))
    return column


@verb("rename withColumnRenamed withColumnsRenamed with_column_renamed")
def _rename(run: Execution, call: Call, frame: Frame) -> Frame:
    mapping = call.arg(0, "columns", "mapper", "mapping")
    if len(call.args) == 2:
        old, new = call.args
        mapping = Map({old.text: new}) if isinstance(old, Text) else None
    if isinstance(mapping, Opaque) and mapping.name in ("lower", "upper", "strip"):
        return frame
    if not isinstance(mapping, Map) or mapping.open or names_in(Seq(list(mapping.items.values()))) is None:
        return frame.mixed()
    result = frame.without(mapping.items)
    for old_name, new in mapping.items.items():
        origins = frame.held(old_name.lower())
        if len(origins) == 1 and old_name.lower() not in frame.columns and not frame.may_depend_on:
            origins = frozenset(replace(each, renamed_at=getattr(new, "site", None) or call.site) for each in origins)
        for name in names_in(new) or () if origins else ():
            result = result.assign(name.text, origins)
    if frame.closed:  # positions may matter later
        new_names = {old.lower(): (known(new) or old).lower() for old, new in mapping.items.items()}
        order = [new_names.get(key, key) for key in frame.columns]
        result.columns = {key: result.columns[key] for key in order if key in result.columns} | result.columns
    return result


@verb("assign insert mutate withColumn withColumns with_column with_columns")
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
        is_open = isinstance(value, Opaque) and call.name not in ("assign", "insert")
        made = frame.mixed() if is_open else computed(run, frame, value, call.site)
        if text := known(key):
            frame = frame.assign(text, made.values, next(iter(made.recipes.values()), None))
        elif key is None and not made.may_depend_on:
            columns, recipes = frame.columns | made.columns, frame.recipes | made.recipes
            frame = replace(frame.without(made.columns), columns=columns, recipes=recipes)
        else:
            frame = frame.tainted(made.values)
        frame = replace(frame, predictions=made.predictions)
    return frame


@verb("agg aggregate")
def _aggregate(run: Execution, call: Call, frame: Frame) -> Frame:
    match call.args:
        case [Map(open=False) as how]:
            chosen = frame.select([Text(key) for key in how.items], call.site)
            return replace(chosen, closed=False)
        case [Text()]:
            return frame
        case [_, *_] if not within(Expr, *call.args) and not within(Frame, *call.args):
            return frame.mixed()
    parts = [selected(run, frame, call.args, call.site)]
    for key, value in call.kwargs.items():
        source = value.items[0] if isinstance(value, Seq) and value.items else value
        parts.append(frame.having({key.lower(): selected(run, frame, [source], call.site).values}))
    return replace(stacked(parts, ""), closed=False)


@verb("apply applyInPandas flatMap foreachPartition mapInPandas mapPartitions pipe transform")
def _apply(run: Execution, call: Call, frame: Frame) -> Value:
    function = call.arg(0, "func", "f")
    if not isinstance(function, Func):
        return _unknown(run, call, frame)
    if call.name in ("pipe", "transform"):
        return run.call(function, [frame, *call.args[1:]], call.kwargs, call.site)
    start = len(run.tested)
    result = run.call(function, [replace(frame)], {}, call.site)
    if call.name != "apply" or not is_across(call):  # it may fit a model to each group
        return derived(frame, result)
    return derived(replace(frame.having({}), series=True), result, *run.tested[start:])


@verb("append union unionAll unionByName union_all vstack hstack update combine_first")
def _union(run: Execution, call: Call, frame: Frame) -> Frame:
    return stacked([frame, *within(Frame, *call.given)], "")


@calls(".*", on=ColumnNames)
def _names_method(run: Execution, call: Call) -> Value:
    names = call.receiver
    assert isinstance(names, ColumnNames)
    if call.name in ("drop", "difference"):
        return names.without(certain_names(call.arg(0)))
    if call.name == "remove" and not run.doubts:
        vars(names).update(vars(names.without(certain_names(call.arg(0)))))
    same = call.name in ("tolist", "to_list", "lower", "upper", "strip", "copy")
    return names if same else opaque(call.digest)


calls.add(expression, ".*", on=Expr)
