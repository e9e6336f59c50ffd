"""dbt's user-defined functions. Each is kept among the macros, since an edit reaches its callers in the same way."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from downwind.project.readers.dbt.configuration.entries import entries_of
from downwind.project.readers.dbt.configuration.packages import Package
from downwind.repository.files import UnreadableError

# In front of a function's name, it gives the name of the macro that stands for it.
FUNCTION = "function__"
_WORDS = ("description", "meta", "tags", "docs", "grants")


def function_sources(package: Package) -> Iterator[tuple[str, str]]:
    """The name of each function, and its body followed by the signature that its YAML declares."""
    bodies = {package.stem(path): path for _, path in package.paths("function", "sql", "py", "js")}
    declared = dict(_declarations(package)) if bodies else {}
    for name, path in bodies.items():
        signature = declared.get(name, {})
        overloads = (
            package.files.legible(other) for stem, other in bodies.items() if f'"{stem}"' in signature_of(signature)
        )
        yield name, "\n".join(dict.fromkeys([package.files.legible(path), *overloads, signature_of(signature)]))


def _declarations(package: Package) -> Iterator[tuple[str, dict[str, Any]]]:
    for path in package.everywhere("yml", "yaml"):
        with suppress(UnreadableError):  # the inventory reports it
            entries = entries_of(package.files.legible(path), package.files.shown(path))
            yield from ((entry.name, entry.value) for entry in entries if entry.section == "functions")


def signature_of(declared: Any) -> str:
    return json.dumps(_without_words(declared), default=str)


def _without_words(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _without_words(value[key]) for key in sorted(value, key=str) if key not in _WORDS}
    return [_without_words(member) for member in value] if isinstance(value, list) else value
