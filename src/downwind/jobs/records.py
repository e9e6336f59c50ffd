"""What is known of one file of code, whatever its language."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

ANY_ATTRIBUTE = "getattr(*)"  # among the mentions of code that asks for an attribute by a name that it works out


def all_methods(owner: str) -> str:
    """Among the mentions of code that lets a library call any method of this class or object, as a mixin does."""
    return f"{owner}.*"


class Import(NamedTuple):
    """`level` counts the dots of a relative import."""

    module: str
    level: int = 0


@dataclass
class Block:
    """A function, a global variable, or with no `name` the rest of the code. `mentions` are the names it uses.

    It `stores` rows in a warehouse or a lake, by a call of its own or a framework's, and `saves` them as single files.
    It `writes` if it does either, or holds SQL that would. Only Dagster calls one that `is_asset`.
    """

    name: str = ""
    is_function: bool = False
    is_asset: bool = False
    stores: bool = False
    saves: bool = False
    holds_a_write: bool = False
    mentions: set[str] = field(default_factory=set)

    @property
    def writes(self) -> bool:
        return self.stores or self.saves or self.holds_a_write


@dataclass
class Statement:
    """One at the top of a file. `logic` is its code less comments and layout.

    Each kind but the last `binds` a name. `calls` are the names in its decorators, or in the calls of its value. A
    method that runs only if it is named is a statement of its own, after the class that is its `owner`.

    `handed` pairs the name of each function that it calls with that of each class or object that it gives to it. The
    name that it binds has the methods of those that it `stands_for`: its bases, its value, or what it imports.
    It looks up a name that it works out in each module that is `searched`, where an empty name is its own. One
    that `configures` gives Dagster's assets their resources or the settings of a run.
    """

    logic: str = ""
    kind: Literal["definition", "import", "assignment", "other"] = "other"
    binds: set[str] = field(default_factory=set)
    calls: set[str] = field(default_factory=set)
    mentions: set[str] = field(default_factory=set)
    owner: str = ""
    configures: bool = False
    handed: set[tuple[str, str]] = field(default_factory=set)
    parameters: set[str] = field(default_factory=set)
    stands_for: set[str] = field(default_factory=set)
    searched: set[str] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)


@dataclass
class Source:
    """`paths` are the strings that may name a file, with `*` for what is filled in.

    `runs` are those of them whose code becomes part of this file, as by `%run`. `exports` are the names that other
    files can use with no import.
    """

    statements: list[Statement] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)
    paths: set[str] = field(default_factory=set)
    runs: set[str] = field(default_factory=set)
    exports: set[str] = field(default_factory=set)
    starts_scripts: bool = True

    @classmethod
    def of(cls, cells: Iterable["Source"]) -> "Source":
        whole = cls()
        for cell in cells:
            whole.statements += cell.statements
            whole.blocks += cell.blocks
            whole.imports += cell.imports
            whole.paths |= cell.paths
            whole.runs |= cell.runs
            whole.exports |= cell.exports
        return whole

    @property
    def logic(self) -> list[str]:
        return [each.logic for each in self.statements if each.logic]

    def mentions(self, names: set[str] | frozenset[str]) -> bool:
        return any(not block.mentions.isdisjoint(names) for block in self.blocks)
