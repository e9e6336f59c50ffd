"""Settings from files and from the environment: YAML, JSON, TOML and INI."""

from downwind.python.effects import settings
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Map, Opaque, Value
from downwind.python.values.operators import item

packages.update({"dotenv", "yaml"})

calls.add(settings.with_default, "os.getenv os.environ.get decouple.config")


@calls("yaml.*.*load* ruamel.*.*load* json.load* tomllib.load* toml.load* tomli.load* omegaconf.*.load")
def _load(run: Execution, call: Call) -> Value | None:
    return settings.load(run, call.arg(0), call)


@calls("configparser.ConfigParser.read configparser.ConfigParser.read_file")
def _read_ini(run: Execution, call: Call) -> Value | None:
    if isinstance(call.receiver, Opaque) and isinstance(found := _load(run, call), Map):
        call.receiver.attrs |= found.items
        return found
    return None


@calls("configparser.ConfigParser.get")
def _ini_value(run: Execution, call: Call) -> Value | None:
    return item(item(call.receiver, call.args[0]), call.args[1]) if call.receiver and len(call.args) > 1 else None
