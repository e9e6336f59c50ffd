"""Values that only the warehouse, the environment or a macro that is not here could give."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from hashlib import sha256
from typing import Any

import jinja2
from msgspec import Struct, field

from downwind.project.nodes import GUESSED_DATABASE, GUESSED_SCHEMA
from downwind.support.regexes import regex

# An unknown value prints as one word, which is valid SQL even inside a name or a string.
WORD = regex(r"unknown_[0-9a-f]{12}", re.IGNORECASE)
EACH = "each"


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:12]


class UndecidableError(Exception):
    """A macro cannot go on without knowing a value."""


class Guesses(Struct):
    """The unknown values of one rendering. In a macro nothing is guessed: the whole call becomes unknown.

    `assumptions` counts the readings of an assumed value, and `assumed_names` are the variables that were set from one.
    A branch that hangs on one goes as `forced` says, if it says, and is noted in `taken` with what it is `compared` to.
    """

    answer: bool = True
    macro_depth: int = 0
    assumptions: int = 0
    assumed_names: set[str] = field(default_factory=set)
    defaults: set[str] = field(default_factory=set)  # the calls that gave their own default
    forced: Mapping[str, bool] = field(default_factory=dict)
    taken: list[tuple[str, bool]] = field(default_factory=list)
    compared: set[str] = field(default_factory=set)
    printed: dict[str, "Unknown"] = field(default_factory=dict)
    asked: dict[str, "Unknown"] = field(default_factory=dict)


_guesses: ContextVar[Guesses] = ContextVar("guesses")


@contextmanager
def guessing(answer: bool = True, forced: Mapping[str, bool] | None = None) -> Iterator[Guesses]:
    """Inside, every question about an unknown value gets this answer."""
    guesses = Guesses(answer, forced=forced or {})
    token = _guesses.set(guesses)
    try:
        yield guesses
    finally:
        _guesses.reset(token)


def current_guesses() -> Guesses:
    return _guesses.get()


def assumed(value: Any) -> Any:
    """A default that a real run may replace."""
    _guesses.get().assumptions += 1
    return Assumed(value) if isinstance(value, str) else value


@contextmanager
def inside_macro() -> Iterator[None]:
    guesses = _guesses.get()
    guesses.macro_depth += 1
    try:
        yield
    finally:
        guesses.macro_depth -= 1


class Unknown:
    """The result of a call. Whatever is computed from it is unknown too, and equal when computed alike."""

    def __init__(self, name: str, arguments: tuple[Any, ...] = (), named: Mapping[str, Any] | None = None) -> None:
        self._name = name
        self._arguments = (*arguments, *([dict(sorted(named.items()))] if named else []))
        self._word = f"unknown_{digest(repr((name, self._arguments)))}"

    def __str__(self) -> str:
        _guesses.get().printed[self._word] = self
        return self._word

    def __repr__(self) -> str:
        return str(self)

    def __hash__(self) -> int:
        return hash(self._word)

    def _guess(self) -> Guesses:
        guesses = _guesses.get()
        if guesses.macro_depth:
            raise UndecidableError
        return guesses

    def __bool__(self) -> bool:
        guesses = self._guess()
        guesses.asked[self._word] = self
        return guesses.answer

    def __iter__(self) -> Iterator["Unknown"]:
        self._guess()
        return iter([Unknown(EACH, (self,))])

    def __contains__(self, member: Any) -> bool:
        return bool(Unknown("contains", (self, member)))

    def __getitem__(self, key: Any) -> "Unknown":
        return Unknown("item", (self, key))

    def __call__(self, *arguments: Any, **named: Any) -> "Unknown":
        return Unknown("call", (self, *arguments), named)

    def __neg__(self) -> "Unknown":
        return Unknown("negative", (self,))

    def __eq__(self, other: object) -> Any:
        return Unknown("equal", (self, other))

    def __ne__(self, other: object) -> Any:
        return not self == other

    def __lt__(self, other: Any) -> "Unknown":
        return Unknown("less", (self, other))

    def __gt__(self, other: Any) -> "Unknown":
        return Unknown("less", (other, self))

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __ge__(self, other: Any) -> bool:
        return not self < other


def call_of(unknown: Unknown) -> tuple[str, tuple[Any, ...]]:
    """Its name and arguments, which are not attributes so that a template cannot mistake them for the value's."""
    return unknown._name, unknown._arguments


class Assumed(str):
    """Marks an assumed text, so that it is still known for one when it is passed to a macro."""

    __slots__ = ()


class Missing(jinja2.Undefined):
    """A name that nothing defines. Called, it is taken for a macro of a package that is not installed."""

    __slots__ = ()

    def __call__(self, *arguments: Any, **named: Any) -> Unknown:  # type: ignore[override]
        if caller := named.pop("caller", None):
            arguments = (*arguments, caller())
        return Unknown(self._undefined_name or "macro", arguments, named)

    def __getattr__(self, name: str) -> "Missing":
        if name.startswith("_") or name in ("jinja_pass_arg", "unsafe_callable", "alters_data"):
            raise AttributeError(name)
        return Missing(name=f"{self._undefined_name}.{name}")


class Printable:
    """Base of the objects that templates are given. Python's own text for one would hold its address in memory."""

    def __repr__(self) -> str:
        return type(self).__name__


class TableName(Printable):
    """Base of the values that stand for a table."""


class Members(Printable):
    """An object with some known attributes. Any other is an unknown value, or with `find`, is looked up."""

    def __init__(self, name: str, known: Mapping[str, Any], find: Callable[[str], Any] = lambda key: None) -> None:
        self._name, self._known, self._find = name, known, find

    def __getitem__(self, key: str) -> Any:
        if key in self._known:
            return self._known[key]
        found = self._find(key)
        return Named(f"{self._name}.{key}") if found is None else found

    def __iter__(self) -> Any:
        return iter(self._known)

    def get(self, key: str, default: Any = None) -> Any:
        return self._known.get(key, default)


class Named(Unknown):
    """An unknown value that may as well be a function."""

    def __call__(self, *arguments: Any, **named: Any) -> Unknown:
        return Unknown(self._name, arguments, named)


def is_guess(name: str | None) -> bool:
    return bool(name and (GUESSED_DATABASE in name.lower() or GUESSED_SCHEMA in name.lower() or WORD.search(name)))
