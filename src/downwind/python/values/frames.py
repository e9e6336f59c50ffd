"""Data frames, as the columns of the database that each of their own columns derives from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from downwind.python.events import NOTHING, FrameOrigins, Origin, Prediction, Read
from downwind.python.plans.plan import Plan
from downwind.python.values.basic import Opaque, Text, Value, digest_of, hashed, within
from downwind.python.values.recipes import EVERY, Recipe, either
from downwind.repository.sites import Site


@dataclass(eq=False)
class Frame(Value):
    """A table, a series or an array. Names are in lower case.

    It has `columns`, and those of the `rest` under their own names. Any column also `may_depend_on` what has passed
    through unknown code. `rows` decided which rows it has. It holds the results of its `predictions`.
    """

    columns: dict[str, FrameOrigins] = field(default_factory=dict)
    rest: FrameOrigins = NOTHING
    may_depend_on: FrameOrigins = NOTHING
    rows: FrameOrigins = NOTHING
    digest: str = ""
    series: bool = False
    closed: bool = False  # `columns` are known to be all, in this order
    label: str | None = None  # a series' name, or the target in a data set that was built from features and a target
    suffixed: bool = False  # by a join, which tells apart the columns that both sides have
    paired: bool = False  # a loop over it gives a key with each group or row
    predictions: tuple[Prediction, ...] = ()
    recipes: dict[str, Recipe] = field(default_factory=dict)  # a series has its own under no name
    plan: Plan | None = field(default=None, init=False)  # so a step that is not translated cannot keep it by mistake

    def copy(self) -> Frame:
        same = replace(self)
        same.plan = self.plan
        return same

    @property
    def values(self) -> FrameOrigins:
        return self.rest.union(self.may_depend_on, *self.columns.values())

    @property
    def origins(self) -> FrameOrigins:
        return self.values | self.rows

    def become(self, other: Frame) -> None:
        vars(self).update(vars(other))

    def lookup(self, name: Text, at: Site | None = None) -> FrameOrigins:
        """What a column derives from. With `at`, the code fails there if the column is missing."""
        key = name.text.lower()
        found = self.held(key)
        if self.suffixed and key not in self.columns and key.endswith(("_x", "_y", "_right")):
            return found | self.held(key.rpartition("_")[0])
        for origin in found if at and name.sure else ():
            if origin.renamed_at and origin.column:
                origin.source.require(origin.column, origin.renamed_at)
            elif at and len(found) == 1 and key not in self.columns and not self.may_depend_on:
                origin.source.require(key, name.site or at)
        return found or (NOTHING if key in self.columns else self.values)  # a name that some step made up

    def held(self, key: str) -> FrameOrigins:
        if key in self.columns:
            return self.columns[key]
        return self.may_depend_on | {Origin(origin.source, key) for origin in self.rest if key not in origin.but}

    def column(self, name: Text, at: Site | None) -> Frame:
        origins, key = self.lookup(name, at), name.text.lower()
        only = {origin.column for origin in origins}
        label = only.pop() if len(only) == 1 and key in self.columns else key
        return replace(self.having({key: origins}), series=True, label=label or key, recipes={"": self._picked(key)})

    def recipe(self, key: str = "") -> Recipe:
        return self.own_recipe(key).then(self.recipes.get(EVERY, Recipe()))

    def own_recipe(self, key: str) -> Recipe:
        is_as_read = key and key not in self.columns and not self.may_depend_on
        return self.recipes.get(key) or Recipe(sources=self.held(key) if is_as_read else NOTHING)

    def _picked(self, key: str) -> Recipe:
        """An unknown step may have moved a column's values to other rows."""
        return self.recipe(key).then(Recipe(is_moved=bool(self.may_depend_on) and key not in self.columns))

    def having(self, columns: dict[str, FrameOrigins], recipes: dict[str, Recipe] | None = None) -> Frame:
        return replace(
            self,
            columns=columns,
            rest=NOTHING,
            may_depend_on=NOTHING,
            series=False,
            closed=True,
            label=None,
            recipes=recipes or {},
        )

    def select(self, names: Iterable[Text], at: Site | None) -> Frame:
        columns = {name.text.lower(): self.lookup(name, at) for name in names}
        return self.having(columns, {key: self._picked(key) for key in columns})

    def without(self, names: Iterable[str]) -> Frame:
        gone = {name.lower() for name in names}
        return replace(
            self,
            columns={key: origins for key, origins in self.columns.items() if key not in gone},
            rest=frozenset(replace(origin, but=origin.but | gone) for origin in self.rest),
            recipes={key: recipe for key, recipe in self.recipes.items() if key not in gone},
        )

    def assign(self, name: str, origins: FrameOrigins, recipe: Recipe | None = None) -> Frame:
        key = name.lower()
        recipes = self.recipes | {key: recipe or Recipe()}
        return replace(self.without([key]), columns=self.columns | {key: origins}, series=False, recipes=recipes)

    def filtered(self, by: FrameOrigins) -> Frame:
        return replace(self, rows=self.rows | by)

    def mixed(self, more: FrameOrigins = NOTHING) -> Frame:
        """After a step that keeps no name, or may have made any column of any other."""
        return replace(self, columns={}, rest=NOTHING, may_depend_on=self.values | more, closed=False)

    def tainted(self, more: FrameOrigins) -> Frame:
        """After a step that keeps the names, and may have put `more` into any column."""
        columns = {key: origins | more for key, origins in self.columns.items()}
        return replace(self, columns=columns, may_depend_on=self.may_depend_on | more, closed=False)


@dataclass(eq=False)
class ColumnNames(Value):
    """The names of the columns of a frame, `but` some, where they cannot be listed."""

    frame: Frame
    but: frozenset[str] = frozenset()
    digest: str = "columns"

    @staticmethod
    def of(frame: Frame) -> ColumnNames:
        hidden = [origin.but for origin in frame.rest]
        gone = frozenset.intersection(*hidden) if hidden and not frame.may_depend_on else frozenset()
        return ColumnNames(frame, gone - frame.columns.keys(), hashed("columns", frame.digest))

    def without(self, names: Iterable[str]) -> ColumnNames:
        but = self.but | {name.lower() for name in names}
        return ColumnNames(self.frame, but, hashed(self.digest, *sorted(but)))


@dataclass(eq=False)
class Expr(Value):
    """An expression on the columns of a frame that is yet to be given, as in Spark, Snowpark, polars and ibis.

    It is `open` if it may use other columns than `names`. `function` is a user's function that it applies to them.
    """

    names: list[Text]
    digest: str = ""
    alias: str | None = None
    open: bool = False
    function: Value | None = None
    compares: bool = False

    def __post_init__(self) -> None:
        # Or each expression that is made of two others would double their number.
        first: dict[tuple[str, bool], Text] = {}
        for name in self.names:
            first.setdefault((name.text, name.sure), name)
        self.names = list(first.values())


def read(source: Read, digest: str) -> Frame:
    return Frame(rest=frozenset([Origin(source)]), digest=digest)


def origins_in(*values: Value | None) -> FrameOrigins:
    return NOTHING.union(*(frame.origins for frame in within(Frame, *values)))


def null_tests(origins: FrameOrigins) -> FrameOrigins:
    return frozenset(replace(origin, only_if_null=True) for origin in origins)


def weights_in(keywords: Mapping[str, Value]) -> FrameOrigins:
    """Libraries say `sample_weight`, `weight`, `weights` or `step__sample_weight`."""
    return origins_in(*(value for key, value in keywords.items() if "weight" in key))


def foreign_source(*values: Value | None) -> Read | None:
    return next((each.foreign for each in within(Opaque, *values) if each.foreign), None)


def foreign_in(*values: Value | None) -> FrameOrigins:
    return frozenset([Origin(source)]) if (source := foreign_source(*values)) else NOTHING


def predictions_in(*values: Value | None) -> tuple[Prediction, ...]:
    return tuple(dict.fromkeys(each for frame in within(Frame, *values) for each in frame.predictions))


def stacked(frames: Sequence[Frame], digest: str) -> Frame:
    """The columns of all of these, as after a join or a union, or where a variable may hold any of them."""
    keys = dict.fromkeys(key for frame in frames for key in frame.columns)
    labels = {frame.label for frame in frames} - {None}
    series = all(frame.series for frame in frames)
    return Frame(
        {key: NOTHING.union(*(frame.held(key) for frame in frames)) for key in keys},
        _one_for_each_source(origin for frame in frames for origin in frame.rest),
        NOTHING.union(*(frame.may_depend_on for frame in frames)),
        NOTHING.union(*(frame.rows for frame in frames)),
        digest,
        series=series and len(keys) <= 1,
        closed=all(frame.closed for frame in frames),
        label=labels.pop() if len(labels) == 1 and series else None,
        suffixed=any(frame.suffixed for frame in frames),
        predictions=predictions_in(*frames),
        recipes=_recipes_of_all(frames),
    )


def _recipes_of_all(frames: Sequence[Frame]) -> dict[str, Recipe]:
    """What was done to every column counts only for the first frame, to which the others are joined."""
    if not frames:
        return {}
    first, *others = frames
    keys = {key for frame in frames for key in frame.recipes} - {EVERY}
    own = {key: [first.own_recipe(key), *(each.recipe(key) for each in others if key in each.recipes)] for key in keys}
    every = first.recipes.get(EVERY, Recipe())
    is_moved = any(frame.recipes[EVERY].is_moved for frame in frames if EVERY in frame.recipes)
    merged = {key: either(recipes) for key, recipes in own.items()}
    return merged | {EVERY: every._replace(is_moved=is_moved)} if every.steps or is_moved else merged


def steps_of(*values: Value | str | None) -> str:
    """Like `digest_of`, where a series counts only by its recipe, and a frame not at all."""
    return hashed(*(each.recipe().steps if isinstance(each, Frame) else digest_of(each) for each in values))


def recipe_of(value: Value) -> Recipe:
    return value.recipe() if isinstance(value, Frame) else Recipe(steps_of(value))


def derived(*values: Value | str | None) -> Value:
    """The result of an unknown step. It may depend on every column that the step is given."""
    digest = digest_of(*values)
    given = [value for value in values if isinstance(value, Value)]
    if frames := within(Frame, *given):
        series = all(frame.series for frame in frames)
        labels = {frame.label for frame in frames if frame.series or frame.label} - {None}
        label = labels.pop() if len(labels) == 1 else None
        result = replace(stacked(frames, digest).mixed(foreign_in(*given)), series=series, label=label)
        if series:
            result.recipes = {"": Recipe(steps_of(*given), is_moved=True)}
        return result
    if exprs := within(Expr, *given):
        names = [name for expr in exprs for name in expr.names]
        function = next((expr.function for expr in exprs if expr.function), None)
        is_open, compares = any(expr.open for expr in exprs), any(expr.compares for expr in exprs)
        return Expr(names, digest, exprs[0].alias, is_open, function, compares)
    return Opaque(digest=digest, foreign=foreign_source(*given))


def operated(operator: str, *operands: Value) -> Value:
    """Like `derived`, where each value of the result is known to come from those of its own row."""
    result = derived(operator, *operands)
    if isinstance(result, Frame) and result.series:
        sources = either(map(recipe_of, operands)).sources
        result.recipes = {"": Recipe(steps_of(operator, *operands), sources)}
    return result


def _one_for_each_source(rest: Iterable[Origin]) -> FrameOrigins:
    """Or each branch that drops a column would double their number."""
    hidden: dict[Read, frozenset[str]] = {}
    for origin in rest:
        hidden[origin.source] = hidden.get(origin.source, origin.but) & origin.but
    return frozenset(Origin(source, but=but) for source, but in hidden.items())
