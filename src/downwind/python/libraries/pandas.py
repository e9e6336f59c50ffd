"""pandas, apart from the methods that other frames have too."""

from dataclasses import replace
from functools import partial

from downwind.python.effects import columns, learning, storage
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages, stores
from downwind.python.values.basic import Call, Map, Value, within
from downwind.python.values.frames import Frame, origins_in, predictions_in, stacked
from downwind.python.values.operators import names_in

packages.add("pandas")

calls.add(partial(storage.run_query, may_be_table=True), ".read_sql .read_gbq")
calls.add(storage.run_query, ".read_sql_query")
calls.add(storage.read_table, ".read_sql_table .read_gbq_table")
calls.add(storage.write_table, ".to_gbq", on=Frame)
calls.add(storage.write_table, ".to_sql .to_gbq")
calls.add(
    storage.read_file,
    ".read_csv .read_parquet .read_feather .read_json .read_excel .read_orc .read_hdf pandas.read_table",
)
calls.add(storage.write_file, ".to_parquet .to_pickle .to_feather .to_json .to_excel .to_orc .to_hdf", on=Frame)


@calls(".to_sql", on=Frame)
@stores
def _to_sql(run: Execution, call: Call) -> Value | None:
    """Only keywords count as the settings of a write."""
    return storage.write_table(run, call.by_keyword("schema if_exists index index_label chunksize dtype method", 2))


@calls(".to_csv", on=Frame)
def _to_csv(run: Execution, call: Call) -> Value | None:
    return storage.write_file(run, call.by_keyword("sep na_rep float_format columns header index", 1))


@calls(".to_csv .to_parquet")
def _save_any_rows(run: Execution, call: Call) -> Value | None:
    """Rows that Python put together, or that an unknown package gave, still go where the call says."""
    return storage.write_file(run, call) if run.translates and not within(Frame, *call.given) else None


@calls(".DataFrame")
def _frame(run: Execution, call: Call) -> Value | None:
    given = call.arg(0, "data")
    if isinstance(given, Map) and not given.open and within(Frame, *call.given):
        made = {key.lower(): origins_in(value) for key, value in given.items.items()}
        return Frame(made, digest=call.digest, closed=True, predictions=predictions_in(given))
    return columns.converted(run, call)


@calls(".Series")
def _series(run: Execution, call: Call) -> Value | None:
    """One that holds a model is a bundle to be saved."""
    given = call.arg(0, "data")
    return given if isinstance(given, Map) and learning.models_in(given) else None


@calls(".merge .merge_asof")
def _merge(run: Execution, call: Call) -> Value | None:
    if not isinstance(left := call.arg(0, "left"), Frame):
        return None
    return replace(columns.join(run, replace(call, args=call.args[1:]), left), digest=call.digest)


@calls(".concat")
def _concat(run: Execution, call: Call) -> Value | None:
    if not (frames := within(Frame, *call.given)):
        return None
    whole = stacked(frames, call.digest)
    return replace(whole, series=False) if columns.is_across(call) else whole


@calls(".get_dummies")
def _dummies(run: Execution, call: Call) -> Value | None:
    frame, names = call.arg(0, "data"), names_in(call.arg(None, "columns"))
    if not (isinstance(frame, Frame) and names):
        return None
    encoded = frame.may_depend_on | frame.select(names, call.site).values
    return replace(frame.without(name.text for name in names), may_depend_on=encoded, closed=False, digest=call.digest)


@columns.verb("reindex")
def _reindex(run: Execution, call: Call, frame: Frame) -> Frame:
    wanted = call.arg(None, "columns")
    return frame.select(names, None) if wanted and (names := names_in(wanted)) else replace(frame, closed=False)
