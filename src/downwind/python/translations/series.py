"""pandas and its kin. No value is translated, but a step that sets some columns changes only those."""

from dataclasses import replace
from typing import NamedTuple

from downwind.python.effects import columns
from downwind.python.execution import Execution
from downwind.python.plans import steps, terms
from downwind.python.plans.plan import Api, Plan
from downwind.python.plans.scope import is_faithful, way_to
from downwind.python.plans.terms import Term
from downwind.python.translations import frames
from downwind.python.translations.columns import flattened
from downwind.python.translations.containers import strings
from downwind.python.values.basic import Call, Const, Func, Map, Opaque, Seq, Text, Value, digest_of, hashed, truth
from downwind.python.values.frames import Expr, Frame, origins_in
from downwind.python.values.planned import api_of, planned
from downwind.repository.sites import Site

_SAME_ROWS = ("clone", "collect", "lazy", "rechunk")  # in Polars
_NO_COLUMN = ("loc", "at", "columns", "index", "T", "shape", "size", "empty", "dtypes", "schema", "plot", "style")


class _History(NamedTuple):
    """Digests of what has decided the rows, and of what each column was last set to."""

    rows: str
    values: dict[str, str]


class _Histories(dict[Plan, _History]):
    """So that the digest of a series stays when another column of its frame is edited."""

    def __missing__(self, plan: Plan) -> _History:
        return _History(plan.digest, {})


def _stepped(
    run: Execution, old: Plan, new: Plan, site: Site, rows: str = "", values: dict[str, str] | None = None
) -> Frame:
    """The frame of a `new` plan. `rows` and `values` are what its step adds to the history."""
    before = run.state(_Histories)[old]
    run.state(_Histories)[new] = _History(
        hashed(before.rows, rows) if rows else before.rows, before.values | values if values else before.values
    )
    return planned(new, site)


def _digest(run: Execution, plan: Plan, name: str) -> str:
    history = run.state(_Histories)[plan]
    return hashed(name, history.rows, history.values.get(name, ""))


def attribute(run: Execution, frame: Frame, name: str, site: Site) -> Value | None:
    if name in ("iloc", "iat", "values"):  # by position, which `loc` is not
        return frame if name != "values" and not frame.plan else replace(frame, digest=digest_of(frame, name))
    if frame.plan and name == "columns" and not frame.plan.complete:
        return frames.names_of(frame, frame.plan)
    return item(run, frame, Text(name), site) if frame.plan and name not in _NO_COLUMN else None


def item(run: Execution, frame: Frame, key: Value, site: Site) -> Value:
    plan, names = frame.plan, strings(key)
    if plan and isinstance(key, Frame):
        return _stepped(run, plan, steps.qualify(plan, _made_of(plan, key)), site, rows=key.digest)
    if plan and names and isinstance(key, Seq):
        return _stepped(run, plan, steps.select(plan, [*map(terms.column, names)]), site)
    result = columns.get_item(run, frame, key, site)
    return replace(result, digest=_digest(run, plan, names[0])) if plan and names else result


def _made_of(plan: Plan, *values: Value, more: tuple[Term, ...] = ()) -> Term:
    """An opaque function of the columns behind some values. It is a window, as it may look at other rows."""
    inputs: dict[tuple[str, str], Term] = {}
    for origin in origins_in(*values):
        source, name = origin.source.plan, origin.column or "*"
        if not source or (name != "*" and source.has(name) is False):
            continue
        route = way_to(plan, source)
        is_unchanged = len(route) == 1 if name == "*" else is_faithful(route, name)
        if route[-1].identity is source.identity and is_unchanged:
            inputs[name, ""] = terms.column(name)
        elif source.dialect == plan.dialect:
            inputs[name, source.digest] = terms.rows_of(source, terms.column(name))
        else:
            inputs[name, source.digest] = terms.literal(source.digest)
    return terms.filled(
        "{} over ()", terms.opaque("python", digest_of(*values), *(inputs[key] for key in sorted(inputs)), *more)
    )


def _assigned(
    run: Execution, plan: Plan, values: dict[str, list[Value]], site: Site, is_partial: bool = False
) -> Frame:
    """If it `is_partial`, some rows keep the values that they had."""
    made, digests = {}, {}
    for name, given in values.items():
        made[name] = _made_of(plan, *given, more=(terms.column(name),) if is_partial else ())
        digests[name] = digest_of(*given, _digest(run, plan, name) if is_partial else "")
    return _stepped(run, plan, steps.assign(plan, made), site, values=digests)


def set_item(run: Execution, frame: Frame, key: Value, value: Value, site: Site) -> None:
    mask, wanted = key.args if isinstance(key, Opaque) and key.path == "tuple" and len(key.args) == 2 else (None, key)
    if frame.series or api_of(frame) is not Api.OTHER or not (names := strings(wanted)):
        columns.set_item(run, frame, key, value, site)
        return
    given = {name: [value, *filter(None, [mask]), Const(at if names[1:] else None)] for at, name in enumerate(names)}
    run.update(frame, _assigned(run, frames.settled(frame, site), given, site, is_partial=mask is not None))


def method(run: Execution, call: Call, frame: Frame) -> Value | None:
    if call.name in _SAME_ROWS and not (call.args or frame.series):
        return frame.copy()
    if call.name == "with_columns" and not frame.series and (made := _by_name(call)):
        plan = frames.settled(frame, call.site)
        values = {name: [each, columns.computed(run, frame, each, call.site)] for name, each in made.items()}
        return _assigned(run, plan, values, call.site)
    result = _method(run, call, frame.plan) if frame.plan else None
    if result and truth(call.arg(None, "inplace")):
        run.update(frame, result)
    return result


def _by_name(call: Call) -> dict[str, Expr] | None:
    """The expressions of Polars, if each makes one named column of others that are named."""
    pairs = [*((getattr(each, "alias", None), each) for each in flattened(call.args)), *call.kwargs.items()]
    made = {name: each for name, each in pairs if name and isinstance(each, Expr) and not each.open}
    return made if len(made) == len(pairs) else None


def _method(run: Execution, call: Call, plan: Plan) -> Frame | None:
    site, keywords = call.site, {key: value for key, value in call.kwargs.items() if key != "inplace"}
    digest = digest_of(call.name, Seq(call.args), Map(keywords))
    by = strings(call.arg(0 if call.name != "dropna" else None, "subset", "by"))
    match call.name, call.args, keywords:
        case ("copy", _, _) | ("reset_index", [], {"drop": Const(value=True)}):
            return planned(plan, site)
        case ("drop", [], {"columns": gone}) | ("drop", [gone], {"axis": Const(value=1)}) if names := strings(gone):
            return _stepped(run, plan, steps.drop(plan, names), site)
        case "rename", [], {"columns": Map(open=False) as new} if (
            names := strings(Seq([*new.items.values()]))
        ) and not new.items.keys() & names:
            result = plan
            for old, name in zip(new.items, names, strict=True):
                result = steps.rename(result, old, name)
            moved = {name: _digest(run, plan, old) for old, name in zip(new.items, names, strict=True)}
            return _stepped(run, plan, result, site, values=moved)
        case "assign", [], _ if not any(key.startswith("**") for key in keywords):
            frame = planned(plan, site)
            for name, value in keywords.items():
                made = run.call(value, [frame], {}, site) if isinstance(value, Func) else value
                frame = _assigned(run, frames.settled(frame, site), {name: [made, Const(None)]}, site)
            return frame
        case "fillna" | "astype", [Map(open=False) as how], _ if how.items and not keywords:
            values = {name: [Text(call.name), each] for name, each in how.items.items()}
            return _assigned(run, plan, values, site, is_partial=True)
        case "fillna", [Const() | Text()], _:
            return _stepped(run, plan, frames.each_column(plan, "fillna", digest), site, rows=digest)
        case "dropna" | "drop_duplicates" | "sort_values", _, _ if "axis" not in keywords:
            inputs = [*map(terms.column, by)] if by else [terms.STAR]
            rows = hashed(digest, *(_digest(run, plan, name) for name in by)) if by else hashed(digest, plan.digest)
            return _stepped(run, plan, steps.some_rows(plan, call.name, digest, *inputs), site, rows=rows)
    return None
