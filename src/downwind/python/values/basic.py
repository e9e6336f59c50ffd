"""What a Python expression can be known to be without running it."""

from __future__ import annotations

import ast
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TypeVar

from downwind.python.events import FittedModel, Read
from downwind.python.syntax import fingerprint
from downwind.repository.sites import Site

HOLE = "\ue000"  # stands in a string for a part that is only known at run time
MAX_TEXT = 200_000
MAX_ITEMS = 3_000
MAX_OPTIONS = 6


class Value:
    """`digest` is a hash of how a value was worked out. Names of variables, comments and lines play no part in it.

    `control` is a digest of tests, turns and orders that decide the value and were not followed. It counts only in
    `digest_of`, so the value stays as well known as it was.
    """

    digest = ""
    control = ""

    def parts(self) -> Iterable[Value]:
        return ()


V = TypeVar("V", bound=Value)


@dataclass(eq=False)
class Const(Value):
    """A number, a truth value or None. It is `settable` if it is only a default, so that no branch is ruled out."""

    value: object
    settable: bool = False
    control: str = ""

    def __post_init__(self) -> None:
        self.digest = repr(self.value)


@dataclass(eq=False)
class Text(Value):
    """A string or a path. `holes` digests what fills its holes. It is not `sure` if only some runs would use it."""

    text: str
    site: Site | None = None
    holes: str = ""
    sure: bool = True
    settable: bool = False
    control: str = ""

    def __post_init__(self) -> None:
        if len(self.text) > MAX_TEXT:
            self.text, self.holes = HOLE, hashed(self.text, self.holes)
        self.digest = f"'{self.text}{self.holes}"

    @property
    def known(self) -> bool:
        return HOLE not in self.text


@dataclass(eq=False)
class Seq(Value):
    """A list, tuple or set. If it is `open`, its items are samples of what it holds."""

    items: list[Value]
    open: bool = False

    def __post_init__(self) -> None:
        if len(self.items) > MAX_ITEMS:
            self.items, self.open = [opaque(*self.items)], True

    def parts(self) -> Iterable[Value]:
        return self.items


@dataclass(eq=False)
class Map(Value):
    """A dict, or settings of any kind, whose keys are also attributes. If it is `open`, it may have more keys."""

    items: dict[str, Value]
    open: bool = False

    def parts(self) -> Iterable[Value]:
        for key in sorted(self.items):
            yield _key(key)
            yield self.items[key]


_key = lru_cache(maxsize=2**12)(Text)  # settings are walked again and again


@dataclass(eq=False)
class Either(Value):
    options: list[Value]

    def parts(self) -> Iterable[Value]:
        return self.options


@dataclass(eq=False)
class Opaque(Value):
    """Anything from outside the repository, or unknown. `path` is how it was reached, as in `xgboost.XGBRanker`.

    One that a call `made` keeps the call's arguments. `attrs` are what the code, or a library, has since set on it.
    It is `foreign` if it comes of a call into a package that is not known, and so may be data from any table.
    """

    path: str = ""
    digest: str = ""
    made: bool = False
    args: list[Value] = field(default_factory=list)
    kwargs: dict[str, Value] = field(default_factory=dict)
    attrs: dict[str, Value] = field(default_factory=dict)
    model: FittedModel | None = None
    foreign: Read | None = None

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    def parts(self) -> Iterable[Value]:
        return (*self.args, *self.kwargs.values(), *self.attrs.values())


@dataclass(eq=False)
class Lazy(Value):
    """An imported name, whose module is only read if the name is used."""

    load: Callable[[], Value]


@dataclass(eq=False)
class Namespace(Value):
    """The variables of a module, or of one call of a function. `digest` is of the tests under which it returned."""

    path: str
    names: dict[str, Value] = field(default_factory=dict)
    parent: Namespace | None = None
    function: Func | None = None
    given: Sequence[Value] = ()  # the arguments
    returned: list[Value] = field(default_factory=list)
    shared: set[str] = field(default_factory=set)  # declared global or nonlocal

    @property
    def module(self) -> Namespace:
        return self.parent.module if self.parent else self

    def find(self, name: str) -> Value | None:
        found = self.names.get(name)
        if isinstance(found, Lazy):
            self.names[name] = Opaque(name, name)  # ends a circle of imports
            found = self.names[name] = found.load()
        return found if found is not None or self.parent is None else self.parent.find(name)


@dataclass(eq=False)
class Func(Value):
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Namespace
    decorators: list[Opaque] = field(default_factory=list)
    owner: Class | None = None
    bound: Value | None = None
    injected: dict[str, Callable[[], Value]] = field(default_factory=dict)  # the arguments that its decorators give
    decorated: Value | None = None  # what they have put in its place

    @property
    def name(self) -> str:
        return "" if isinstance(self.node, ast.Lambda) else self.node.name

    @property
    def site(self) -> Site:
        return Site(self.scope.path, self.node.lineno)

    def decorator(self, *names: str) -> Opaque | None:
        return next((each for each in self.decorators if each.name in names), None)


@dataclass(eq=False)
class Class(Value):
    node: ast.ClassDef
    scope: Namespace
    bases: list[Value]
    attrs: dict[str, Value] = field(default_factory=dict)

    def lineage(self) -> list[Class]:
        """Itself, then its ancestors in the repository."""
        found = [self]
        for each in found:
            found.extend(base for base in each.bases if isinstance(base, Class) and base not in found)
        return found

    def find(self, name: str) -> Value | None:
        return next((each.attrs[name] for each in self.lineage() if name in each.attrs), None)

    def foreign_bases(self) -> list[str]:
        return [base.path for each in self.lineage() for base in each.bases if isinstance(base, Opaque)]


@dataclass(eq=False)
class Instance(Value):
    of: Class
    attrs: dict[str, Value] = field(default_factory=dict)
    digest: str = ""
    model: FittedModel | None = None

    def parts(self) -> Iterable[Value]:
        return self.attrs.values()


@dataclass(eq=False)
class Call:
    """A call of something outside the repository. `spelled` is the variable or attribute that holds the receiver."""

    path: str
    receiver: Value | None
    args: list[Value]
    kwargs: dict[str, Value]
    site: Site
    scope: Namespace
    spelled: str = ""
    discarded: bool = False  # a statement of its own, so it is there for its effect

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def library(self) -> str:
        return self.path.partition(".")[0]

    @property
    def given(self) -> list[Value]:
        return [*self.args, *self.kwargs.values()]

    @property
    def digest(self) -> str:
        return digest_of(self.name, self.receiver, Seq(self.args), Map(self.kwargs))

    def arg(self, position: int | None, *names: str) -> Value | None:
        found = next((self.kwargs[name] for name in names if name in self.kwargs), None)
        if found is None and position is not None and position < len(self.args):
            found = self.args[position]
        return None if is_none(found) else found

    def by_keyword(self, parameters: str, start: int = 0) -> Call:
        """With these names for its arguments from `start` on."""
        pairs = zip(parameters.split(), self.args[start:], strict=False)
        keywords = {name: value for name, value in pairs if not is_none(value)}
        return replace(self, args=self.args[:start], kwargs=keywords | self.kwargs)

    def result(self, model: FittedModel | None = None) -> Opaque:
        """An object that holds none of the arguments."""
        return Opaque(self.path, self.digest, made=True, model=model)

    def constructed(self) -> Opaque:
        """An object that keeps the arguments."""
        return Opaque(self.path, self.digest, made=True, args=self.args, kwargs=self.kwargs)


_CODE, _LISTS = (Func, Class), (Seq, Map)  # made once, as a union would be at each of a million tests


def hashed(*parts: str) -> str:
    digest = hashlib.blake2b(digest_size=8)
    for part in parts:  # never joined, as one long text may be among them thousands of times
        digest.update(f"{part}\0".encode(errors="replace"))
    return digest.hexdigest()


def digest_of(*values: Value | str | None) -> str:
    digests = [value for value in values if isinstance(value, str)]
    for value in walk([each for each in values if isinstance(each, Value)], digesting=True):
        if isinstance(value, _CODE):
            digests.append(value.digest or fingerprint(value.node).text)
        else:
            digests.append((str(len(value.items)) if isinstance(value, _LISTS) else value.digest) + value.control)
    return hashed(*digests)


def control_of(values: Iterable[Value]) -> str:
    controls = [each.control for each in values if each.control]
    return hashed(*controls) if controls else ""


def walk(values: Iterable[Value | None], digesting: bool = False) -> list[Value]:
    """These and all that they hold. For `digesting`, also the code that they are and the constants that it uses."""
    found = [value for value in values if value is not None]
    seen: set[int] = set()
    whole = (Text, Const, Opaque) if digesting else (Text, Const)  # an opaque value's digest covers what it holds
    for value in found:
        if type(value) in whole or id(value) in seen:
            continue
        if len(found) > 4 * MAX_ITEMS:
            break
        seen.add(id(value))
        found += value.parts()
        if digesting and isinstance(value, Instance):
            found.append(value.of)
        elif digesting and isinstance(value, _CODE) and not value.digest:
            used = (value.scope.find(name) for name in fingerprint(value.node).names)
            found += [each for each in used if isinstance(each, (Const, Text, *_LISTS, *_CODE))]
    return found


def within(kind: type[V], *values: Value | None) -> list[V]:
    return [value for value in walk(values) if isinstance(value, kind)]


def opaque(*values: Value | str | None) -> Opaque:
    return Opaque(digest=digest_of(*values))


def is_none(value: Value | None) -> bool:
    return isinstance(value, Const) and value.value is None


def options(value: Value) -> list[Value]:
    return value.options if isinstance(value, Either) else [value]


def keywords_of(value: Value | None) -> dict[str, Value]:
    """Libraries take the same settings as a dict, or as an object that is made with keywords."""
    if isinstance(value, Map):
        return value.items
    return value.kwargs if isinstance(value, Opaque) else {}


def known(value: Value | None) -> str | None:
    return value.text if isinstance(value, Text) and value.known else None


def as_text(value: Value) -> Text:
    match value:
        case Text():
            return value
        case Const(value=int() | float()):
            return Text(str(value.value), control=value.control)
        case Instance(attrs={"value": Text() as member}):
            return member
    return Text(HOLE, holes=digest_of(value))


def concatenated(pieces: Sequence[Value]) -> Value:
    if len(pieces) > MAX_ITEMS:
        return Text(HOLE, holes=digest_of(*pieces))
    results: list[list[Text]] = [[]]
    for piece in pieces:
        choices = options(piece) if len(results) * len(options(piece)) <= MAX_OPTIONS else [piece]
        results = [[*result, as_text(choice)] for result in results for choice in choices]
    return _one_text(results[0]) if len(results) == 1 else Either([_one_text(result) for result in results])


def joined(separator: Text, pieces: Sequence[Value]) -> Value:
    """Like `str.join`."""
    return concatenated([each for piece in pieces for each in (separator, piece)][1:])


def _one_text(pieces: Sequence[Text]) -> Text:
    if sum(len(each.text) for each in pieces) > MAX_TEXT:
        return Text(HOLE, holes=digest_of(*pieces))
    return Text(
        "".join(each.text for each in pieces),
        next((each.site for each in pieces if each.site), None),
        hashed(*holes) if (holes := [each.holes for each in pieces if each.holes]) else "",
        all(each.sure for each in pieces),
        any(each.settable for each in pieces),
        control_of(pieces),
    )


def settable(value: Value | None, name: str) -> Value:
    """The value of an option or a variable of the environment, which has this default."""
    match value:
        case Text(text=text) if text:
            return replace(value, settable=True)
        case Const(value=bool() | int() | float()):
            return replace(value, settable=True)
        case None | Const() | Text():
            return Opaque(name, name)
    return value


def unsure(value: Value) -> Value:
    return replace(value, sure=False) if isinstance(value, Text) else value


def truth(value: Value | None) -> bool | None:
    match value:
        case Const(settable=False):
            return bool(value.value)
        case Text(settable=False) if value.text != HOLE:
            return bool(value.text)
        case Seq(open=False) | Map(open=False):
            return bool(value.items)
        case Func() | Class() | Instance():
            return True
    return None
