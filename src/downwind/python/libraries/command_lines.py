"""argparse, Click and Typer. An option that no command gives has its default, and no branch on it is ruled out."""

from functools import partial

from downwind.python.effects.commands import Arguments
from downwind.python.effects.settings import Options
from downwind.python.execution import Execution
from downwind.python.registry import attributes, calls, decorators, packages
from downwind.python.values.basic import Call, Const, Func, Opaque, Seq, Value, known, settable
from downwind.python.values.operators import names_in
from downwind.repository.sites import Site

packages.update({"click", "typer"})


def _option(run: Execution, name: str, default: Value | None) -> Value:
    return run.state(Arguments).get(name) or settable(default, name)


@calls(".add_argument")
def _add_argument(run: Execution, call: Call) -> Value:
    flags = [flag for each in call.args if (flag := known(each))] or [""]
    name = known(call.arg(None, "dest")) or max(flags, key=len).lstrip("-").replace("-", "_")
    run.state(Options)[name] = _option(run, name, call.arg(None, "default"))
    return Const(None)


@calls(".parse_args .parse_known_args")
def _parse(run: Execution, call: Call) -> Value:
    parsed = Opaque("argparse.Namespace", "arguments")
    return parsed if call.name == "parse_args" else Seq([parsed, Opaque()])


@attributes("argparse.Namespace.*")
def _argument(run: Execution, name: str, site: Site) -> Value:
    return run.state(Options).get(name) or Opaque(name, name)


@decorators(".option .argument")
def _click_option(run: Execution, function: Func, decorator: Opaque) -> None:
    if flags := names_in(Seq(decorator.args)):
        spelled = min((flag.text for flag in flags), key=lambda flag: (flag.startswith("-"), -len(flag)))
        name = spelled.lstrip("-").replace("-", "_")
        function.injected[name] = partial(_option, run, name, decorator.kwargs.get("default"))


@calls("typer.Option typer.Argument")
def _typer_option(run: Execution, call: Call) -> Value:
    return settable(call.arg(0, "default"), "option")
