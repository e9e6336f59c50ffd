"""Pydantic's models, and dataclasses, attrs and named tuples, which hold settings in the same way."""

from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Instance, Map, Value, settable

packages.add("pydantic")


@calls("pydantic.Field dataclasses.field attrs.field")
def _field(run: Execution, call: Call) -> Value:
    if factory := call.arg(None, "default_factory", "factory"):
        return run.call(factory, [], {}, call.site)
    return settable(call.arg(0, "default"), "option")


@calls(".model_validate .parse_obj")
def _from_mapping(run: Execution, call: Call) -> Value | None:
    given = call.arg(0)
    return run.call(call.receiver, [], given.items, call.site) if isinstance(given, Map) and call.receiver else None


@calls(".dict .model_dump ._asdict")
def _as_mapping(run: Execution, call: Call) -> Value | None:
    return Map(dict(call.receiver.attrs)) if isinstance(call.receiver, Instance) else None
