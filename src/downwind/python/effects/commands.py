"""The command lines that a pipeline runs in a container: a script of the repository, or an export by `bq`."""

import posixpath
from collections.abc import Sequence
from itertools import zip_longest

from downwind.python.effects import storage
from downwind.python.execution import Execution
from downwind.python.source.codebase import ROOT
from downwind.python.values.basic import Const, Namespace, Text, Value, as_text, known
from downwind.repository.sites import Site


class Arguments(dict[str, Value]):
    """What the command that is running was given, by the name of each option."""


def run_command(run: Execution, words: Sequence[Value], site: Site) -> None:
    plain = [word for word in words if not as_text(word).text.startswith("-")]
    match [posixpath.basename(known(word) or "") for word in plain]:
        case ["bq", "extract", _, _]:
            storage.export_table(run, plain[2], plain[3], site)
        case [program, *_] if program.startswith("python") and not run.translates:  # a script is a job of its own
            if script := _script(run, words[1:], site):
                _run_script(run, script, words)


def _script(run: Execution, words: Sequence[Value], site: Site) -> str | None:
    spelled = [known(word) or "" for word in words]
    for word, following in zip_longest(spelled, spelled[1:], fillvalue=""):
        if word.startswith("-m"):
            name = word.removeprefix("-m") or following
            return run.repository.module(f"{name}.__main__", site.path) or run.repository.module(name, site.path)
        if word.endswith(".py"):
            return next(iter(run.repository.locate(word, site.path)), None)
    return None


def _run_script(run: Execution, path: str, words: Sequence[Value]) -> None:
    given = run.state(Arguments)
    for word, following in zip_longest(words, words[1:], fillvalue=Const(True)):
        if isinstance(word, Text) and word.text.startswith("--"):
            name, is_joined, value = word.text[2:].partition("=")
            given[name.replace("-", "_")] = Text(value, word.site, word.holes) if is_joined else following
    run.include(path, Namespace(path, {"__name__": Text("__main__"), "__file__": Text(f"{ROOT}/{path}")}))
    given.clear()
