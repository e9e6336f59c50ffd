"""dbt's user-defined functions. Each is kept among the macros, since an edit reaches its callers in the same way."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from downwind.project.readers.dbt.configuration.entries import entries_of
from downwind.project.readers.dbt.configuration.packages import Package
from downwind.project.templates.sandbox import is_template
from downwind.repository.files import UnreadableError
from downwind.sql.lexing import without_comments

# In front of a function's name, it gives the name of the macro that stands for it.
FUNCTION = "function__"
_WORDS = ("description", "meta", "tags", "docs", "grants")


def function_sources(package: Package, dialect: str) -> Iterator[tuple[str, str]]:
    """The name of each function, and its body followed by the signature that its YAML declares."""
    bodies = {package.stem(path): path for _, path in package.paths("function", "sql", "py", "js")}
    declared = dict(_declarations(package)) if bodies else {}
    for name, path in bodies.items():
        signature = declared.get(name, {})
        overloads = (
            _body(package, other, dialect) for stem, other in bodies.items() if f'"{stem}"' in signature_of(signature)
        )
        yield name, "\n".join(dict.fromkeys([_body(package, path, dialect), *overloads, signature_of(signature)]))


def _body(package: Package, path: str, dialect: str) -> str:
    text = package.files.legible(path)
    return without_comments(text, dialect) if package.suffix(path) == "sql" and not is_template(text) else text


def _declarations(package: Package) -> Iterator[tuple[str, dict[str, Any]]]:
    for path in package.property_files:
        with suppress(UnreadableError):  # the inventory reports it
            entries = entries_of(package.files.legible(path), package.files.shown(path))
            yield from ((entry.name, entry.value) for entry in entries if entry.section == "functions")


def signature_of(declared: Any) -> str:
    return json.dumps(_without_words(declared), default=str)


def _without_words(value: Any) -> Any:
    if isinstance(value, dict):
        kept = {str(key): _without_words(value[key]) for key in sorted(value, key=str) if key not in _WORDS}
        return {key: member for key, member in kept.items() if member != {}}
    return [_without_words(member) for member in value] if isinstance(value, list) else value
