"""A dbt model that is written in Python."""

from downwind.python.effects import settings, storage
from downwind.python.execution import Execution
from downwind.python.registry import calls, entry_points
from downwind.python.values.basic import Call, Func, Opaque, Text, Value, concatenated
from downwind.python.values.merging import spread
from downwind.repository.files import stem

calls.add(settings.with_default, "dbt.config.get")


@entry_points("model")
def _model(run: Execution, function: Func) -> None:
    if [each.arg for each in function.node.args.args][:1] == ["dbt"]:
        run.step = run.node = name = stem(function.site.path)
        result = run.call(function, [Opaque("dbt", "dbt"), Opaque("session", "session")], {}, function.site)
        storage.record_write(run, name, function.site, result)
        run.step = run.node = None


@calls("dbt.ref dbt.source")
def _reference(run: Execution, call: Call) -> Value | None:
    if not call.args:
        return None
    name = call.args[-1] if call.name == "ref" else concatenated([call.args[0], Text("."), call.args[-1]])
    return spread(name, lambda each: storage.table(run, each, call.site))
