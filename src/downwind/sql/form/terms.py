"""Terms: expressions and row sets as trees that are equal exactly when their digests are.

A term names nothing that the author chose. A column of a CTE is the term that defines it, and a column of a
grouping, an outer join or a union is a `field` of that member. Subtrees are shared, so a chain of CTEs that
doubles an expression at each step stays small.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from hashlib import blake2b
from operator import attrgetter

from downwind.sql.form.ops import Op
from downwind.sql.results import Place

# In place of a column's name: those columns of a table that nobody has listed, and any column at all.
REST = "*"
ANY = "**"

# What a term holds, at the level of the query that it is in.
VARIES = 1
CORRELATED = 2
AGGREGATES = 4
WINDOWS = 8

# Values that a row supplies. Whatever is inside one belongs to another level.
ATOMS: frozenset[Op] = frozenset({"column", "field", "copy", "window", "subquery", "exists", "unknown", "data"})
_MARKS: dict[Op, int] = {"aggregate": VARIES | AGGREGATES, "over": VARIES | WINDOWS}
_NOTHING: frozenset[Place] = frozenset()


class Term:
    """`reads` are the places of other tables that it depends on. `type` is no part of its identity."""

    __slots__ = ("args", "depth", "digest", "holds", "is_integral", "label", "op", "reads", "type")

    def __init__(self, op: Op, args: Iterable[Term] = (), label: str = "", type: str | None = None) -> None:
        self.op = op
        self.args: tuple[Term, ...] = tuple(args)
        self.label = label
        self.type = type
        self.is_integral = False  # of a table's column whose SQL shows that, though not its type
        parts = [f"{op} {len(label)} {label}".encode(errors="surrogatepass")]
        holds, depth, reads = _MARKS.get(op, 0), 0, _NOTHING
        for arg in self.args:
            parts.append(arg.digest)
            holds |= arg.holds
            if arg.depth >= depth:
                depth = arg.depth + 1
            if not arg.reads <= reads:
                reads = reads | arg.reads if reads else arg.reads
        if op in ATOMS:
            holds, depth = VARIES, 0
        elif op == "outer":
            holds, depth = CORRELATED, 0
        self.digest: bytes = blake2b(b"".join(parts), digest_size=16).digest()
        self.holds: int = holds
        self.depth: int = depth
        self.reads: frozenset[Place] = reads

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"{self.op}[{self.label}]{list(self.args) or ''}"


NULL = Term("null")
TRUE = Term("true", type="BOOLEAN")
FALSE = Term("false", type="BOOLEAN")
ZERO = Term("number", label="0")
ONE = Term("number", label="1")
by_digest = attrgetter("digest")


def scan(table: str) -> Term:
    term = Term("scan", label=table)
    term.reads = frozenset({Place(table, None)})
    return term


def column(source: Term, key: str, type: str | None = None) -> Term:
    """A column of a scanned table."""
    term = Term("column", (source,), key, type)
    term.reads = frozenset({Place(source.label, key)})
    return term


def anything_in(table: str) -> Term:
    return column(scan(table), ANY)


def field(member: Term, value: Term) -> Term:
    """A value of a member's input, as the member hands it on."""
    return Term("field", (member, value), type=value.type)


def typed(term: Term, type: str) -> Term:
    """The same term, now that its type is known."""
    known = copy(term)
    known.type = type
    return known


def string(text: str) -> Term:
    return Term("string", label=text)


def sequence(terms: Iterable[Term]) -> Term:
    return Term("sequence", terms)


def unordered(terms: Iterable[Term]) -> Term:
    return Term("set", sorted(set(terms), key=by_digest))


def walk(roots: Iterable[Term], enter: Callable[[Term], bool] = lambda term: True) -> Iterator[Term]:
    """Each distinct subterm once, without recursion. The arguments of a term that is not entered are left out."""
    stack = list(roots)
    seen: set[bytes] = set()
    while stack:
        term = stack.pop()
        if term.digest not in seen:
            seen.add(term.digest)
            yield term
            if enter(term):
                stack.extend(term.args)


def is_function_of(term: Term, is_given: Callable[[Term], bool]) -> bool:
    """Whether the given values settle this one."""

    def is_open(part: Term) -> bool:
        return bool(part.holds & VARIES) and not is_given(part)

    parts = walk([term], lambda part: part.op not in ATOMS and is_open(part))
    return not any((part.op in ATOMS or part.op in _MARKS) and is_open(part) for part in parts)


def pick(star: Term, key: str) -> Term:
    """One column out of a term that stands for unlisted columns."""
    if star.op == "column":
        return column(star.args[0], key) if star.label == REST else star
    if star.op == "unknown":
        return Term("unknown", star.args, key) if star.label == REST else star
    if star.op in ("field", "side"):
        return Term(star.op, (star.args[0], pick(star.args[1], key)), star.label)
    if star.op in ("copy", "outer", "branches"):
        return Term(star.op, (pick(arg, key) for arg in star.args), star.label)
    return star
