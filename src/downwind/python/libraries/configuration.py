"""Settings from files and from the environment: YAML, JSON, TOML, INI, OmegaConf and Hydra."""

import posixpath
from functools import partial

from downwind.python.effects import settings
from downwind.python.execution import Execution
from downwind.python.registry import calls, decorators, packages
from downwind.python.values.basic import Call, Func, Map, Opaque, Seq, Value, known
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


@decorators("hydra.main")
def _hydra_main(run: Execution, function: Func, decorator: Opaque) -> None:
    folder, name = (known(decorator.kwargs.get(key)) or "" for key in ("config_path", "config_name"))
    wanted = posixpath.join(folder, name.removesuffix(".yaml") + ".yaml")
    for parameter in function.node.args.args[:1]:
        for path in run.repository.locate(wanted, function.scope.path):
            function.injected[parameter.arg] = partial(_composed, run, path)


def _composed(run: Execution, path: str) -> Value:
    composed = run.settings(path)
    if isinstance(composed, Map) and isinstance(defaults := composed.items.get("defaults"), Seq):
        for group, name in (pair for each in defaults.items if isinstance(each, Map) for pair in each.items.items()):
            for found in run.repository.locate(f"{group}/{known(name)}.yaml", path):
                composed.items.setdefault(group, run.settings(found))
    return composed
