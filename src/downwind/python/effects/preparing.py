"""What a call adds to the recipes of its result, and the recipes of what a model is given."""

from downwind.python.events import NOTHING, FitColumns
from downwind.python.execution import Execution
from downwind.python.syntax import words
from downwind.python.values.basic import Call, Map, Opaque, Value, within
from downwind.python.values.frames import Frame, derived, foreign_source, steps_of
from downwind.python.values.recipes import EVERY, Recipe

_CONVERSIONS = words("""
    array asarray astype clone copy flatten ravel reset_index reshape squeeze to_frame to_list to_numpy tolist
""")
# Each value of the result is made from those of its own row.
_BY_ROW = words("""
    abs add apply between ceil clip div divide eq exp fill_nan fill_null fillna floor ge gt isin isna isnull le log
    log10 log1p log2 lower lt map mask maximum minimum mul multiply nan_to_num ne notna notnull pow power replace
    round sqrt square strip sub subtract total_seconds upper where
""")
_OF_EVERY_COLUMN = words("abs clip fill_nan fill_null fillna log log1p nan_to_num replace round sqrt")
_ACROSS_ROWS = words("""
    agg aggregate bfill count cumsum diff ewm expanding ffill first last max mean median min pct_change rolling shift
    std sum
""")


def recipes_after(call: Call, data: Frame, result: Frame) -> dict[str, Recipe]:
    """`data` is the receiver of a method, or the first argument of a function."""
    others = [each for each in call.given if each is not data]
    if data.series:
        return {"": _of_series(call, data, others)}
    is_step = call.name in _OF_EVERY_COLUMN or call.name in _ACROSS_ROWS
    return _of_frame(call, data, result, others) if is_step else result.recipes


def by_row(run: Execution, call: Call) -> Value | None:
    """A function such as `numpy.log`."""
    frames = within(Frame, *call.given)
    result = derived(call.digest, *call.given, Opaque(foreign=foreign_source(*call.given))) if frames else None
    if isinstance(result, Frame):
        result.recipes = recipes_after(call, frames[0], result)
    return result


def _of_series(call: Call, series: Frame, others: list[Value]) -> Recipe:
    own = series.recipe()
    if call.name in _CONVERSIONS:
        return own
    beside = [each.recipe().sources for each in within(Frame, *others) if each.series and call.name != "map"]
    step = Recipe(steps_of(call.name, *others), NOTHING.union(*beside), is_moved=call.name not in _BY_ROW)
    return own.then(step)


def _of_frame(call: Call, frame: Frame, result: Frame, others: list[Value]) -> dict[str, Recipe]:
    match others:
        case [Map(open=False) as values, *_] if call.name == "fillna":
            steps = {name.lower(): Recipe(steps_of(call.name, value)) for name, value in values.items.items()}
            return result.recipes | {name: frame.own_recipe(name).then(step) for name, step in steps.items()}
    step = Recipe(is_moved=True) if call.name in _ACROSS_ROWS else Recipe(steps_of(call.name, *others))
    return result.recipes | {EVERY: result.recipes.get(EVERY, Recipe()).then(step)}


def prepared(frame: Frame) -> dict[str, str]:
    """The steps of each column that the code names, and under `*` those of any other."""
    named = {name: frame.recipe(name).steps for name in sorted(frame.recipes.keys() - {EVERY})}
    has_others = any(not each.column for each in frame.values)
    return named | {EVERY: Recipe().then(frame.recipes.get(EVERY, Recipe())).steps} if has_others else named


def fit_columns(frames: list[Frame], label: str | None) -> FitColumns:
    """The features come first. The label is the second frame, or else a column of the first."""
    features = frames[0]
    if len(frames) > 1 and frames[1].series:
        target = frames[1].recipe().sources or frozenset(each for each in frames[1].values if each.column == label)
        named = NOTHING.union(*(features.recipe(name).sources for name in features.recipes.keys() - {EVERY}))
        # After an unknown step, any column may seem to be a feature. The label is then among them.
        rest = {each for each in features.values if not each.column and {of.column for of in target} <= each.but}
        return FitColumns(target, named | rest)
    target = frozenset(each for each in features.values if each.column == label)
    return FitColumns(target, frozenset(each for each in features.values - target if each.column))
