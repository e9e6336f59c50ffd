"""Pydantic's models, and dataclasses, attrs and named tuples, which hold settings in the same way."""

from copy import copy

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


@calls("dataclasses.replace attrs.evolve attr.evolve .model_copy ._replace")
def _changed_copy(run: Execution, call: Call) -> Value | None:
    original = call.receiver if isinstance(call.receiver, Instance) else call.arg(0)
    changes = call.arg(None, "update") or Map({}) if call.name == "model_copy" else Map(call.kwargs)
    if not (isinstance(original, Instance) and isinstance(changes, Map)) or changes.open:
        return None
    if original.of.find("__post_init__") or not all(key.isidentifier() for key in changes.items):
        return None
    changed = copy(original)
    changed.attrs = original.attrs | changes.items
    return changed
