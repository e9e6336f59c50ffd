"""The names that dbt gives to every template, YAML values included."""

import hashlib
import itertools
import json
import re
from ast import literal_eval
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NoReturn

import yaml

from downwind.project.templates.sandbox import TemplateNames, render
from downwind.project.templates.unknown import Members, Unknown, assumed, current_guesses, guessing
from downwind.repository import yamls
from downwind.repository.files import UnreadableError
from downwind.support.regexes import regex

NO_DEFAULT: Any = object()
_NATIVE = regex(r"\|\s*as_(?:bool|native|number)\b")


def _env_var(var: str, default: Any = NO_DEFAULT) -> Any:
    """The environment is never read: in CI it holds secrets, and a report may be public."""
    if default is NO_DEFAULT:
        return Unknown(f"env_var.{var}")
    current_guesses().defaults.add(f"env_var('{var}')")
    return assumed(default)


def _fail(message: Any = "", *_: Any) -> NoReturn:
    raise UnreadableError(f"The template raises an error: {' '.join(str(message).split())[:300]}", "Correct the call.")


def _nothing(*_: Any, **__: Any) -> str:
    return ""


def _lenient(convert: Callable[[Any], Any]) -> Callable[..., Any]:
    def converted(value: Any, default: Any = None, **_: Any) -> Any:
        if isinstance(value, Unknown):
            return Unknown("converted", (value,))
        try:
            return convert(value)
        except (TypeError, ValueError, UnreadableError):
            return default

    return converted


def _ordered_set(members: Any) -> Any:
    """Python's own sets come out in another order on each run."""
    return dict.fromkeys(sorted(members, key=str)).keys()


def _module(module: Any, names: str) -> Members:
    return Members(module.__name__, {name: getattr(module, name) for name in names.split()})


COMMON: Mapping[str, Any] = {
    "dbt_version": "1.11.0",
    "env_var": _env_var,
    "exceptions": Members("exceptions", {"warn": _nothing}, lambda name: _fail),
    "flags": Members("flags", {"WHICH": "run"}),
    "fromjson": _lenient(json.loads),
    "fromyaml": _lenient(lambda text: json.loads(json.dumps(yamls.load(text, "The text"), default=str))),
    "local_md5": lambda text: hashlib.md5(str(text).encode(), usedforsecurity=False).hexdigest(),
    "log": _nothing,
    "modules": Members(
        "modules",
        {
            "itertools": _module(itertools, "chain combinations islice permutations product zip_longest"),
            "re": _module(
                re, "compile escape findall fullmatch match search split sub I IGNORECASE M MULTILINE S DOTALL"
            ),
        },
    ),
    "print": _nothing,
    "set": _lenient(_ordered_set),
    "set_strict": _ordered_set,
    "tojson": _lenient(json.dumps),
    "toyaml": _lenient(yaml.safe_dump),
    "zip": zip,
    "zip_strict": zip,
    **{name: Unknown(name) for name in ("context", "graph", "invocation_id", "run_started_at", "selected_resources")},
}


def evaluate(value: str, names: Mapping[str, Any]) -> Any:
    """A YAML value with its Jinja rendered."""
    with guessing():
        text = render(value, TemplateNames({**COMMON, **names})).text
    if _NATIVE.search(value):
        with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
            return literal_eval(text.strip())
    return text


def is_on(setting: Any, default: bool = False) -> bool:
    return default if setting is None else str(setting).strip().lower() not in ("false", "0", "none", "")
