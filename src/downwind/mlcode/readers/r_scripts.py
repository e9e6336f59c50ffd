"""R scripts as statements, and the files through which one hands its data to another."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from downwind.mlcode.candidates import R
from downwind.mlcode.literals import R_TOKEN, without_comments
from downwind.python.source.codebase import ancestors, closeness
from downwind.repository.files import Files, is_within, joined
from downwind.repository.sites import Site
from downwind.sql.text import blank, closing

_REPLACED = re.compile(r"\s*([\w.]+)\s*(?:<<?-|=(?!=))")
_ASSIGNMENT_TOKEN = re.compile(r"%[^%\n]*%|->>?\s*[\w.]+|<<?-|[<>=!:]?=|[$@]?[\w.]+|[][(){}]")
# data.table's functions that alter their first argument.
_ASSIGNED_BY_NAME = re.compile(r"""(?<![\w.])assign\(\s*(?:x\s*=\s*)?["']([\w.]+)["']""")
_ALTERED = re.compile(r"(?<![\w.])set(?:names|orderv?|keyv?|colorder|nafill|attr)? *\(\s*([\w.]+)")
_FUNCTION = re.compile(r"\bfunction *\(|\\\(")
VARIABLE = re.compile(r"(?<![\w.$])[A-Za-z.][\w.]*+(?!\s*=[^=])")
_CONTINUED = ("%", "|>", "+", "-", "*", "/", ",", "=", "~", "&", "|")
_BACKTICKED = re.compile(r"`[^`\n]*`")
_SOURCE = re.compile(r"(?<![\w.])(?:sys\.)?source *\(")
# `source` is given no file's name, as in `lapply(files, source)` or `source(file)`.
_SOURCES_EACH = re.compile(r"(?<![\w.$])source\s*[(,)]")
_LISTING = re.compile(r"(?<![\w.])(?:list\.files|dir|dir_ls|Sys\.glob) *\(")
_SOURCE_FOLDER = re.compile(r"(?<![\w.])(?:sourceDirectory|tar_source|load_all) *\(")
_FOLDER = re.compile(r"(?!\.[Rr]\Z)[\w./-]+")  # and not the pattern beside it
_LOAD = re.compile(
    r"(?<![\w.])(?:read[._](?:parquet|feather|csv2?|tsv|delim|table|rds|fst)|readRDS|fread|qread|vroom|load"
    r"|open_dataset|\w+[._]load(?:[._]model)?) *\("
)
_SAVE = re.compile(
    r"(?<![\w.])(?:write[._](?:parquet|feather|csv2?|tsv|delim|table|rds|fst|dataset)|saveRDS|fwrite|qsave"
    r"|vroom_write|save|\w+[._]save(?:[._]model)?) *\("
)
# A file's name or, where the scripts share a list of paths, its entry there, as in `paths$input$training`.
_FILE = re.compile(r"""[\w-]+\.[A-Za-z]\w*(?=["'])|\w+(?:\$\w+){2,}|\w*paths?\$\w+""")
_MOST_NEIGHBOURS = 200  # more R files than this around a script are a code base and not its job


@dataclass(eq=False)
class RStatement:
    """`mask` is the `code` with nothing inside its strings."""

    code: str
    mask: str
    start: Site
    is_closed: bool = True

    def site(self, position: int) -> Site:
        return Site(self.start.path, self.start.line + self.code.count("\n", 0, position))

    def arguments(self, call: re.Match[str]) -> str:
        return self.code[call.end() : closing(self.mask.replace(";", " "), call.end())]

    @cached_property
    def replaces(self) -> set[str]:
        """The variable whose old value is lost, as in `x <- 1` and unlike in `x$a <- 1` or `if (a) x <- 1`."""
        first = _REPLACED.match(self.mask)
        return {first[1]} if first else set()

    @cached_property
    def assigns(self) -> set[str]:
        """What it may alter, in whole or in part. A function's body reaches out only by `<<-` or name."""
        by_name = _ASSIGNED_BY_NAME.findall(self.code)
        if self.replaces and _FUNCTION.search(self.mask):
            outside = _assigned(self.mask) if "<<-" in self.mask else ()
            return {*self.replaces, *outside, *by_name} - {""}
        return {*_assigned(self.mask), *_ALTERED.findall(self.mask), *by_name} - {""}

    @cached_property
    def uses(self) -> set[str]:
        first = _REPLACED.match(self.mask)
        return set(VARIABLE.findall(self.mask, first.end() if first else 0))

    @cached_property
    def loads(self) -> set[str]:
        return self._files(_LOAD)

    @cached_property
    def saves(self) -> set[str]:
        return self._files(_SAVE)

    @cached_property
    def sources(self) -> set[str]:
        return self._files(_SOURCE)

    def _files(self, call: re.Pattern[str]) -> set[str]:
        return {name for found in call.finditer(self.mask) for name in _FILE.findall(self.arguments(found))}


@dataclass
class _Bracket:
    """One that is still open, with the first and the latest variable that stand directly in it."""

    mark: str
    first: str = ""
    latest: str = ""


def _assigned(mask: str) -> Iterator[str]:
    """The variable behind each assignment, which is `df` in `df$a[df$a < 0] <- 0` and in `names(df) <- x`."""
    brackets = [_Bracket("{")]
    for token in _ASSIGNMENT_TOKEN.findall(mask):
        inner = brackets[-1]
        if token in ("(", "[", "{"):
            brackets.append(_Bracket(token))
        elif token in (")", "]", "}") and len(brackets) > 1:
            brackets.pop()
            if token == ")":
                brackets[-1].latest = inner.first
        elif token in ("<-", "<<-", "%<>%") or (token == "=" and inner.mark == "{"):  # elsewhere it names an argument
            yield inner.latest
        elif token == ":=" and inner.mark == "[":
            yield brackets[-2].latest
        elif token.startswith("->"):
            yield token.lstrip("->").strip()
        elif VARIABLE.fullmatch(token):
            inner.first, inner.latest = inner.first or token, token


class RScripts:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._statements: dict[str, list[RStatement]] = {}

    def statements(self, path: str) -> list[RStatement]:
        if path not in self._statements:
            self._statements[path] = list(statements_of(path, self._files.legible(path)))
        return self._statements[path]

    def around(self, path: str, word: str = "") -> list[str]:
        """The other scripts that hold the word, below the folder above this one's, nearest first."""
        folder = posixpath.dirname(path)
        for above in (posixpath.dirname(folder), folder):
            paths = [other for other in self._paths if other != path and other.startswith(f"{above}/".lstrip("/"))]
            if len(paths) <= _MOST_NEIGHBOURS:
                self._files.preload(paths)
                holding = (other for other in paths if word in self._files.legible(other))
                return sorted(holding, key=lambda other: -closeness(path, other))
        return []

    def sourced(self, statement: RStatement) -> list[str]:
        near = self.around(statement.start.path) if statement.sources else []
        named = ([path for path in near if posixpath.basename(path) == name] for name in sorted(statement.sources))
        return [*(paths[0] for paths in named if paths), *self._sourced_together(statement)]

    def _sourced_together(self, statement: RStatement) -> Iterator[str]:
        """The scripts of a folder, as in `lapply(list.files("R"), source)`. The listing may be in a variable."""
        path = statement.start.path
        calls = [(statement, call) for call in _SOURCE_FOLDER.finditer(statement.mask)]
        if not statement.sources and _SOURCES_EACH.search(statement.mask):
            listings = feeding(self.statements(path), [statement])
            calls += [(each, call) for each in listings for call in _LISTING.finditer(each.mask)]
        for each, call in calls:
            arguments = each.arguments(call)
            is_deep = call.re is _SOURCE_FOLDER or "recurs" in arguments
            strings = (string[1:-1].partition("*")[0] for string in R_TOKEN.findall(arguments))
            parts = [part for part in strings if _FOLDER.fullmatch(part)]
            # A package keeps its code in `R`, and so does a project of targets by default.
            parts += ["R"] if "load_all" in call[0] or (is_deep and not parts) else []
            for folder in (joined(above, *parts) for above in ancestors(path) if parts):
                below = (other for other in self._paths if is_within(other, folder) and other.lower().endswith(".r"))
                if found := [other for other in below if is_deep or posixpath.dirname(other) == folder]:
                    yield from found[:_MOST_NEIGHBOURS]
                    break

    def saving(self, name: str, reader: str) -> str | None:
        """The nearest other script that writes this file."""
        others = self.around(reader, name)
        return next((path for path in others if any(name in each.saves for each in self.statements(path))), None)

    @cached_property
    def _paths(self) -> list[str]:
        return [path for path in self._files.under("") if path.endswith(R)]


def statements_of(path: str, text: str) -> Iterator[RStatement]:
    code = without_comments(path, text)
    mask = R_TOKEN.sub(_emptied, code).replace("`:=`", " := ")
    mask = _BACKTICKED.sub(lambda name: re.sub(r"\W", "_", name[0]), mask)
    start = end = depth = quotes = 0
    first, last = 1, ""
    for number, line in enumerate(mask.split("\n"), 1):
        end += len(line) + 1
        depth += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
        quotes, last = quotes + line.count('"'), line.rstrip() or last
        if depth <= 0 and quotes % 2 == 0 and not last.endswith(_CONTINUED):
            if mask[start:end].strip():
                yield RStatement(code[start:end], mask[start:end], Site(path, first))
            start, first, depth = end, number + 1, 0
    if mask[start:].strip():
        yield RStatement(code[start:], mask[start:], Site(path, first), is_closed=False)


def _emptied(string: re.Match[str]) -> str:
    text = string[0]
    return f'"{blank(text[1:-1])}"' if text[1:].endswith(text[0]) else f'"{blank(text[1:])}'


def feeding(statements: Sequence[RStatement], ends: Sequence[RStatement]) -> list[RStatement]:
    """These statements, and those whose values reach them."""
    wanted, files = set[str](), set[str]()
    found, last = [], set(ends)
    for statement in reversed(statements):
        if statement in last or statement.assigns & wanted or statement.saves & files:
            files |= statement.loads
            wanted -= statement.replaces
            wanted |= statement.uses
            found.append(statement)
    return found[::-1]
