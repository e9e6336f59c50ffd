"""Finds the translation of a call or an attribute, and says less where there is none."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module

from downwind.python.effects import sql_runs
from downwind.python.execution import Execution
from downwind.python.plans import steps
from downwind.python.plans.plan import Api
from downwind.python.plans.scope import InexactError
from downwind.python.registry import translations
from downwind.python.translations import columns, frames, readers, series, udfs, writers
from downwind.python.values.basic import Call, Func, Instance, Map, Opaque, Seq, Value, digest_of, within
from downwind.python.values.frames import Frame
from downwind.python.values.planned import Column, api_of, plan_of, planned, unknown_term
from downwind.repository.sites import Site

for _module in ("builtins", "features", "functions", "glue", "grouping", "merges", "pipelines"):
    import_module(f"downwind.python.translations.{_module}")


def wraps(decorator: Opaque) -> bool:
    """Whether a decorator from a library makes something else of a function. Most only register, retry or cache it."""
    return decorator.name in udfs.MAKERS


def attribute(run: Execution, value: Value, name: str, site: Site) -> Value | None:
    if isinstance(value, Column):
        return columns.field(value, name)
    if name in ("write", "writeStream") and isinstance(value, Frame | Opaque):
        frame = frames.adopted(run, value, site)
        return writers.Writer(frame, is_stream=name == "writeStream")
    if isinstance(value, Frame):
        of_frame = series.attribute if api_of(value) is Api.OTHER else frames.attribute
        return of_frame(run, value, name, site)
    if isinstance(value, Opaque) and name in ("read", "readStream") and value.path != "dlt":  # `dlt.read` is called
        return readers.Reader()
    return None


def translated(run: Execution, call: Call) -> Value | None:
    receiver = call.receiver
    if isinstance(receiver, Frame | Opaque) and frames.is_method(call):
        receiver = frames.adopted(run, receiver, call.site)
        call = replace(call, path=f".{call.name}", receiver=receiver)
    if isinstance(receiver, Frame) and api_of(receiver) is Api.OTHER:
        return series.method(run, call, receiver)
    with suppress(InexactError):
        for handler in translations.matching(call.path, _registered_type(receiver)):
            if result := handler(run, call):
                return result
    return None


def _registered_type(receiver: Value | None) -> type | None:
    """What the handlers of its methods are `on`. Tuples and sets share those of lists."""
    if isinstance(receiver, Opaque | Instance | None):
        return None
    return Seq if isinstance(receiver, Seq) else type(receiver)


def untranslated(run: Execution, call: Call, approximately: Callable[[Call], Value]) -> Value:
    receiver = call.receiver
    if isinstance(receiver, Frame) and api_of(receiver) is not Api.OTHER:
        sql_runs.note_unfollowed(run, call)
        plan = plan_of(receiver)
        others = [plan_of(each, plan.dialect) for each in [*within(Frame, *call.given), *run.meaning(*call.given)[1]]]
        return planned(
            steps.unknown([plan, *others], call.name, digest_of(Seq(call.args), Map(call.kwargs))), call.site
        )
    # A function that is handed on is in the digest whole, however well it is followed.
    before = set(run.approximations) if any(isinstance(each, Func) for each in call.given) else None
    result = approximately(call)
    if before is not None and isinstance(result, Frame):
        run.approximations = before
    if isinstance(result, Opaque) and any(isinstance(each, Column) for each in (receiver, *call.given)):
        return Column(unknown_term(call.name, *call.given, digest=call.digest, more=columns.maybe_named(call.given)))
    return readers.tagged(run, call, result) if isinstance(result, Frame) else result
