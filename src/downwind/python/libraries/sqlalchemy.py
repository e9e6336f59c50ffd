"""SQLAlchemy's tables and mapped classes. A statement that is built from them may take any of their columns."""

from downwind.python.effects import storage
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Class, Map, Text, Value, within
from downwind.python.values.frames import Frame, derived

packages.add("sqlalchemy")


@calls("sqlalchemy.*.Table")
def _table(run: Execution, call: Call) -> Value | None:
    name = _qualified(call.arg(0, "name"), call.kwargs.get("schema"))
    return None if run.translates or not name else derived(storage.table(run, name, call.site))


@calls("sqlalchemy.*.select sqlmodel.select sqlalchemy.*.query")
def _select(run: Execution, call: Call) -> Value | None:
    mapped = () if run.translates else filter(None, map(_mapped, within(Class, *call.given)))
    tables = [*within(Frame, *call.given), *(storage.table(run, name, call.site) for name in mapped)]
    return derived(call.digest, *tables) if tables else None


@calls("pandas.read_sql pandas.read_sql_query polars.read_database")
def _read(run: Execution, call: Call) -> Value | None:
    statement = call.arg(0, "sql", "query")
    return statement if isinstance(statement, Frame) and not run.translates else None


def _mapped(declared: Class) -> Text | None:
    options = within(Map, declared.find("__table_args__"))
    return _qualified(declared.find("__tablename__"), next((each.items.get("schema") for each in options), None))


def _qualified(name: Value | None, schema: Value | None) -> Text | None:
    if not isinstance(name, Text):
        return None
    return Text(f"{schema.text}.{name.text}", name.site) if isinstance(schema, Text) else name
