"""Edits that only show where dbt runs, since a template is rendered with its defaults."""

import re
from collections import Counter
from collections.abc import Iterator

from downwind.project.readers.dbt import PROJECT_FILE
from downwind.project.readers.dbt.configuration.packages import VARS_FILE, Package
from downwind.report import Gap
from downwind.support.regexes import regex
from downwind.support.words import listing

_TAG = regex(r"\{[{%](?:(?!\{[{%]|[}%]\}).){0,2000}[}%]\}", re.DOTALL)
# In SQL a branch is taken both ways, and only a look-up is not. YAML is rendered once.
_CHOICE = regex(r"(?:[\w})\]]\[|\.get\()\s*(?:env_)?var\(")
_CHOICE_IN_YAML = regex(rf"{_CHOICE.pattern}|\bif\b.*\benv_var\(|\benv_var\(.*(?:[=!]=|\bin\b)", re.DOTALL)


def environment_changes(old: Package, new: Package) -> Iterator[Gap]:
    """A default stands for its variable, so with the same default, another variable renders the same SQL."""
    paths = {path for package in (old, new) for path in package.everywhere("sql", "yml", "yaml")}
    paths |= {PROJECT_FILE, VARS_FILE}
    changed = [path for path in sorted(paths) if not old.files.same(path, new.files, path)]
    reads = {path: [_environment(package.files.legible(path)) for package in (old, new)] for path in changed}
    for path in changed:
        choice = _CHOICE if new.suffix(path) == "sql" else _CHOICE_IN_YAML
        was, now = (_tags(package.files.legible(path), choice) for package in (old, new))
        if was != now and old.files.has(path) and new.files.has(path):
            reason = "It edits a value that depends on the environment or a variable. Only the default was compared."
            yield Gap(new.files.shown(path), reason, "Check what it gives where dbt runs.")
    still_read = {name for _, after in reads.values() for name in after}
    for path, (before, after) in reads.items():
        lost = sorted(name for name in before - after if after - before or name not in still_read)
        if lost and new.files.legible(path):
            yield Gap(
                new.files.shown(path),
                f"It stops reading the environment variable {listing(lost)}, which was compared by its default alone.",
                "If that is set where dbt runs, check that the new code gets the same value.",
            )


def _tags(text: str, wanted: re.Pattern[str]) -> set[str]:
    if "var" not in text:
        return set()
    return {"".join(tag.split()).replace('"', "'") for tag in _TAG.findall(text) if wanted.search(tag)}


def _environment(text: str) -> Counter[str]:
    """How often each variable is read with a default."""
    return Counter(re.findall(r"""\benv_var\(\s*\\?['"](\w+)\\?['"]\s*,""", text) if "env_var" in text else ())
