"""The files of SQL and of settings that code opens, and its options."""

from collections import Counter
from collections.abc import Sequence

from downwind.python.execution import Execution
from downwind.python.source.codebase import SETTINGS
from downwind.python.values.basic import (
    HOLE,
    MAX_TEXT,
    Call,
    Map,
    Opaque,
    Text,
    Value,
    as_text,
    digest_of,
    options,
)
from downwind.python.values.merging import merged
from downwind.repository.files import suffix
from downwind.repository.sites import Site
from downwind.support.regexes import regex

_CONTENTS = "contents"  # of a file whose path is its argument, and which is not in the repository as far as is known
_SETTINGS_FOLDERS = ("", "conf", "config", "configs", "../conf", "../config", "../configs")


def contents(run: Execution, path: Value, call: Call) -> Value:
    """The text of a query, or a stand-in for any other file."""
    texts = [as_text(each).text for each in options(path)]
    run.picks_files |= _is_picked(path)
    found = [run.choose(run.repository.locate(text, call.site.path)) for text in texts if suffix(text) not in SETTINGS]
    run.opened |= dict.fromkeys(filter(None, found))
    queries = {each: run.repository.files.legible(each) for each in found if each}
    if queries and all(len(query) <= MAX_TEXT for query in queries.values()):
        return merged([Text(query, Site(each, 1) if run.translates else None) for each, query in queries.items()])
    return Opaque(_CONTENTS, digest_of(path), made=True, args=[path])


def load(run: Execution, file: Value | None, call: Call) -> Value | None:
    path = file.args[0] if isinstance(file, Opaque) and file.path in ("open", _CONTENTS) and file.args else file
    if path is None or (path is file and call.name == "loads"):
        return None
    wanted = as_text(path)
    run.picks_files |= _is_picked(path)
    found = [each for each in run.repository.locate(wanted.text, call.site.path) if suffix(each) in SETTINGS]
    if wanted.text == HOLE:
        found = _for_any_path(run, call.library)
    elif len(found) == 1 and wanted.settable:
        found = _alike(run, found[0])
    chosen = run.choose(found)
    return run.settings(chosen) if chosen else None


_NOT_SETTINGS = regex(r"(^|/)(\.|pyproject|environment|conda|docker-|compose|dbt_|profiles|packages|databricks)")
_OF_A_RUNNER = regex(r"(?m)^(?: *runs-on|apiVersion):")


def _is_picked(path: Value) -> bool:
    """By its name. The folder above it is often unknown, and cannot lead to another file beside it."""
    text = as_text(path)
    return text.settable or HOLE in text.text.rpartition("/")[2]


def _for_any_path(run: Execution, library: str) -> list[str]:
    """What a command line gives the script, and the settings near it. JSON there is as likely to be data."""
    kinds = ("json",) if library == "json" else ("toml",) if "toml" in library else ("yaml", "yml")
    given = [each for each in run.repository.given_to(run.script) if suffix(each) in kinds]
    nearby = () if library == "json" else run.repository.beside(run.script, _SETTINGS_FOLDERS)
    likely = (each for each in nearby if suffix(each) in kinds and not _NOT_SETTINGS.search(each))
    return sorted({*given, *(each for each in likely if not _OF_A_RUNNER.search(run.repository.files.legible(each)))})


def _alike(run: Execution, default: str) -> list[str]:
    """The default settings file, and those beside it that could be given in its place."""

    def keys(path: str) -> set[str]:
        found = run.repository.settings(path)
        return set(found.items) if isinstance(found, Map) else set()

    others = [each for each in run.repository.beside(default) if suffix(each) == suffix(default) and each != default]
    wanted = keys(default)
    return [default, *(each for each in others[:20] if wanted and keys(each) == wanted)]


class Options(dict[str, Value]):
    """Those of the command line, or a notebook's widgets."""


def with_default(run: Execution, call: Call) -> Value:
    """A call that gets a setting by its name, and is given a default."""
    return run.setting(call.arg(0, "name", "key") or Opaque(), call.arg(1, "default", "default_var"))


def rewired(before: Sequence[str], after: Sequence[str]) -> frozenset[str]:
    """Of the settings that two revisions ask for, those whose defaults may hide that one stands where another did.

    A new setting takes no other's place, so to make a constant settable changes nothing.
    """
    if lost := Counter(before) - Counter(after):
        return frozenset(lost | (Counter(after) - Counter(before)))
    kept = (name for name in after if name in before)
    return frozenset(name for pair in zip(before, kept, strict=False) if len(set(pair)) > 1 for name in pair)
