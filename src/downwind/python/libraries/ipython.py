"""The magics of a notebook, which parsing has turned into calls."""

from downwind.python.effects import storage
from downwind.python.execution import Execution
from downwind.python.registry import calls
from downwind.python.source.parsing import RUN, SQL
from downwind.python.values.basic import Call, Const, Value, known


@calls(RUN)
def _run(run: Execution, call: Call) -> Value | None:
    if not (wanted := known(call.arg(0))):
        return None
    found = [path for end in ("", ".py", ".ipynb") for path in run.repository.locate(wanted + end, call.site.path)]
    if found and all(found[0] != scope.path for scope in run.stack):
        run.include(found[0], call.scope)
    return Const(None)


@calls(SQL)
def _sql(run: Execution, call: Call) -> Value | None:
    return storage.run_query(run, call, dialect=known(call.arg(1)))
