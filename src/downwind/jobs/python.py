"""Reads Python by its syntax tree."""

import ast
import builtins
import re
import sys
from collections.abc import Iterable
from itertools import groupby

from downwind.jobs.monitoring import drop_last_notices, is_log
from downwind.jobs.records import ANY_ATTRIBUTE, Block, Import, Source, Statement, all_methods
from downwind.jobs.settings import OPERATIONAL
from downwind.jobs.text import paths_in
from downwind.python.calls import is_library, writes_a_table
from downwind.python.source import writes
from downwind.python.source.parsing import tree_of
from downwind.python.syntax import is_idle, last_name, words

_Function = ast.FunctionDef | ast.AsyncFunctionDef
# Naming a class is enough to have these run. Airflow calls `execute`, and Dagster `build_defs`.
_RUN_BY_CLASS = ("__init__", "__post_init__", "__call__", "execute", "build_defs")
# Libraries call these on any object that they are given, as a pipeline does of its steps and Spark of a table function.
_RUN_BY_LIBRARIES = words("""
    build_defs close eval execute fit fit_transform open predict process read terminate transform write
""")
_INERT = words("cached_property classmethod dataclass dataclasses functools property staticmethod")
_DESTINATIONS = ("path", "path_or_buf", "file", "fname")
_IN_MEMORY = re.compile(r"buf|stream|stdout|bytes_?io|string_?io|response", re.IGNORECASE)
# When Dagster computes an asset, and how it shows it.
_OF_DAGSTER = re.compile(
    r"\w*freshness_polic\w+|auto(?:mation_condition|_materialize_policy)|retry_policy|pool"
    r"|(?:op_)?tags|kinds|compute_kind|group_name|owners|description|code_version"
)
_DOTTED = re.compile(r"([A-Za-z_]\w*(?:\.\w+)+)(?::\w+)?")


def read_python(code: str, aliases: dict[str, str], *, with_logic: bool) -> Source | None:
    """None if it does not parse. `aliases` has the full name of what earlier cells imported, and gains this one's."""
    if not (tree := tree_of(code)):
        return None
    try:
        if "airflow" in code:
            drop_last_notices(tree)
        reader = _Reader(aliases)
        for statement in _tidied(tree.body):
            reader.read(statement, with_logic=with_logic)
    except (RecursionError, MemoryError):
        return None
    return reader.source


class _Reader(ast.NodeVisitor):
    """Fills `source`, and strips the tree of docstrings, logging, retries and the order of imports as it goes."""

    def __init__(self, aliases: dict[str, str]) -> None:
        self._aliases = aliases
        self._block = Block()
        self._class = ""
        self._statement = Statement()
        self._mentions: set[str] = set()
        self._classes: dict[str, str] = {}  # by variable, what was called to make it
        self._calls: set[str] = set()  # the names within the calls of the statement
        self._open_calls = 0
        self._plain_getter: ast.expr | None = None
        self.source = Source(blocks=[self._block])

    def read(self, node: ast.stmt, *, with_logic: bool) -> None:
        statement, methods = _statement(node), _taken_methods(node)
        statement.owner = self._class
        self._statement, self._mentions, self._calls = statement, statement.mentions, set()
        self.visit(node)
        statement.calls = self._calls if statement.kind == "assignment" else statement.calls
        statement.logic = ast.dump(node) if with_logic else ""
        self.source.statements.append(statement)
        self.source.paths |= statement.paths
        for method in methods:
            self._class = getattr(node, "name", "")
            self.read(method, with_logic=with_logic)
            self._class = ""

    def generic_visit(self, node: ast.AST) -> None:
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = _tidied(body)
        super().generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        outer, self._class = self._class, node.name
        self._mentions.update(map(all_methods, _names(node.bases) if node.bases[1:] else ()))
        self.generic_visit(node)
        self._class = outer

    def visit_FunctionDef(self, node: _Function) -> None:
        outer = self._block
        if not outer.name:
            self._block = Block(self._class if self._class and node.name in _RUN_BY_CLASS else node.name, True)
            self.source.blocks.append(self._block)
        # Some frameworks hand a function the results of those that its parameters name.
        self._mentions.update((node.name, *(argument.arg for argument in node.args.args)))
        self._statement.parameters.update(argument.arg for argument in (*node.args.args, *node.args.kwonlyargs))
        is_dbt_model = node.name == "model" and [argument.arg for argument in node.args.args][:1] == ["dbt"]
        declared = list(filter(writes.is_declaration, map(self._dotted, node.decorator_list)))
        self._block.stores |= is_dbt_model or bool(declared)
        self._block.is_asset |= self._block is not outer and any(each.startswith("dagster.") for each in declared)
        self.generic_visit(node)
        self._block = outer

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> None:
        self.visit_FunctionDef(node)

    def visit_Assign(self, node: ast.Assign) -> None:
        """A constant may hold a statement, so that code which uses it writes."""
        outer = self._block
        if not outer.name and isinstance(target := node.targets[0], ast.Name):
            self._block = Block(target.id)
            self.source.blocks.append(self._block)
        if isinstance(node.value, ast.Call) and (variable := last_name(node.targets[0])):
            self._classes[variable] = last_name(node.value)
        self.generic_visit(node)
        self._block = outer

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            self.source.imports.append(Import(alias.name))
            first = alias.name.partition(".")[0]
            self._aliases[alias.asname or first] = alias.name if alias.asname else first

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        self.source.imports.append(Import(node.module or "", node.level))
        for alias in node.names:
            full = f"{node.module or ''}.{alias.name}".lstrip(".")
            self.source.imports.append(Import(full, node.level))
            self._aliases[alias.asname or alias.name] = full
            self._mentions.add(alias.name)

    def visit_Name(self, node: ast.Name) -> None:
        self._mention(ANY_ATTRIBUTE if node.id == "getattr" and node is not self._plain_getter else node.id)
        if isinstance(node.ctx, ast.Load):
            self._block.mentions.add(self._aliases.get(node.id, node.id).rpartition(".")[2])

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self._mention(node.attr)
        self._block.mentions.add(node.attr)
        self._block.stores |= (writes.is_writing_word(node.attr) and not _is_arrows(self._dotted(node))) or (
            isinstance(node.value, ast.Attribute) and writes.is_spark_writer(node.value.attr, node.attr)
        )
        self.visit(node.value)

    def _mention(self, name: str) -> None:
        self._mentions.add(name)
        if self._open_calls:
            self._calls.add(name)

    def visit_Dict(self, node: ast.Dict) -> None:
        keys = [str(getattr(key, "value", "")) for key in node.keys]
        if len({"owner", "retries", "depends_on_past", "start_date"}.intersection(keys)) > 1:  # a DAG's default_args
            kept = [at for at, key in enumerate(keys) if not OPERATIONAL.fullmatch(key)]
            node.keys, node.values = [node.keys[at] for at in kept], [node.values[at] for at in kept]
        self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> None:
        name = (dotted := self._dotted(node.func)).rpartition(".")[2]
        if dotted.startswith("airflow."):
            node.keywords = [each for each in node.keywords if not OPERATIONAL.fullmatch(each.arg or "")]
        elif dotted.startswith("dagster."):
            node.keywords = [each for each in node.keywords if not _OF_DAGSTER.fullmatch(each.arg or "")]
            has_settings = any(each.arg in ("config", "run_config") for each in node.keywords)
            self._statement.configures |= has_settings and not writes.is_declaration(dotted)
        self._mentions.add(f"{dotted}()")
        if dotted == "getattr" and not self._may_get_own_code(node):
            self._plain_getter = node.func
        self._note_search(node)
        if dotted not in vars(builtins):
            self._statement.handed.update((name, given) for given in self._given_to(node))
        spelled = [keyword.arg for keyword in node.keywords if keyword.arg]
        if _is_arrows(dotted):
            self._block.saves |= writes.is_writing_word(name)
        else:
            spelled.append(name)
            self._block.stores |= writes_a_table(dotted, has_arguments=bool(node.args))
        self._block.stores |= any(map(writes.is_writing_word, spelled)) or writes.is_declaration(dotted)
        self._open_calls += 1
        self.generic_visit(node)
        self._open_calls -= 1
        if name == "Definitions":  # an asset is computed alike wherever it is listed
            node.keywords = [each for each in node.keywords if not self._only_lists_assets(each)]
            self._statement.configures = True
        if writes.is_serializer(name):
            places = [*node.args[:1], *(keyword.value for keyword in node.keywords if keyword.arg in _DESTINATIONS)]
            self._block.saves |= any(not _IN_MEMORY.search(self._dotted(place)) for place in places)
        if writes.is_serializer(name) or writes.is_upload(name):
            mentions = self._block.mentions
            self._block.stores |= any(map(writes.is_serializer, mentions)) and any(map(writes.is_upload, mentions))

    def _only_lists_assets(self, keyword: ast.keyword) -> bool:
        """A call that is not Dagster's may be of a factory, whose arguments decide what its asset computes."""
        if keyword.arg not in ("assets", "asset_checks") or re.search("resource|prefix|config", ast.unparse(keyword)):
            return False
        calls = (each for each in ast.walk(keyword) if isinstance(each, ast.Call) and (each.args or each.keywords))
        return all(self._dotted(call).startswith(("dagster", "pathlib.")) for call in calls)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> None:
        self._string("".join(str(part.value) if isinstance(part, ast.Constant) else "{}" for part in node.values))
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                self.visit(part)

    def visit_Constant(self, node: ast.Constant) -> None:
        if isinstance(node.value, str):
            self._string(node.value)

    def _string(self, text: str) -> None:
        self._statement.paths.update(paths_in(text))
        if text.isidentifier():  # as most are, being the names of columns
            self._block.holds_a_write |= text in ("destinationTable", "writeDisposition")
            self._mentions.add(text)
            return
        self._block.holds_a_write |= writes.is_writing_text(text)
        self._mentions.update(re.findall(r"\w+", text))  # as in a template, or the name of a class in a setting
        if dotted := _DOTTED.fullmatch(text):  # as given to `import_module`
            self.source.imports.append(Import(dotted[1]))

    def visit_Subscript(self, node: ast.Subscript) -> None:
        self._note_search(node)
        self.generic_visit(node)

    def _note_search(self, node: ast.expr) -> None:
        match node:
            case ast.Call(func=ast.Name(id="getattr"), args=[owner, key, *_]):
                pass
            case ast.Call(func=ast.Attribute(value=ast.Call() as owner, attr="get"), args=[key, *_]):
                pass
            case ast.Subscript(value=ast.Call() as owner, slice=key, ctx=ast.Load()):
                pass
            case _:
                return
        if isinstance(key, ast.Constant):
            return
        match owner:
            case ast.Call(func=ast.Name(id="globals")) | ast.Subscript(slice=ast.Name(id="__name__")):
                self._statement.searched.add("")
            case ast.Name(id=name) | ast.Attribute(value=ast.Name(id=name)) if name in self._aliases:
                self._statement.searched.add(self._dotted(owner).rpartition(".")[2])

    def _given_to(self, call: ast.Call) -> set[str]:
        """The names of its arguments, and of their classes."""
        names = set(map(last_name, (*call.args, *(keyword.value for keyword in call.keywords))))
        return (names | {self._classes.get(name, "") for name in names}) - {""}

    def _may_get_own_code(self, getter: ast.Call) -> bool:
        """By a name that is not spelled out, and of something that is no library's module."""
        match getter.args:
            case [_, ast.Constant(), *_]:
                return False
            case [ast.Name(id=name), *_] if module := self._aliases.get(name):
                return not (is_library(module) or module.partition(".")[0] in sys.stdlib_module_names)
        return True

    def _dotted(self, node: ast.expr) -> str:
        match node:
            case ast.Name(id=name):
                return self._aliases.get(name, name)
            case ast.Attribute(value=ast.Call(), attr=name):
                return f".{name}"
            case ast.Attribute(value=owner, attr=name):
                return f"{self._dotted(owner)}.{name}"
            case ast.Call(func=function):
                return self._dotted(function)
        return ""


def _is_arrows(dotted: str) -> bool:
    """Its `write_table` saves a file."""
    return dotted.startswith("pyarrow.")


def _statement(node: ast.stmt) -> Statement:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            decorators = (each.func if isinstance(each, ast.Call) else each for each in node.decorator_list)
            bases = _names(getattr(node, "bases", ()))
            return Statement(kind="definition", binds={node.name}, calls=_names(decorators), stands_for=bases)
        case ast.Import() | ast.ImportFrom() if _is_plain_import(node):
            return Statement(kind="import", binds={_bound(node).partition(".")[0]}, stands_for={node.names[0].name})
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return Statement(kind="assignment", binds={name}, stands_for={last_name(node.value or node)})
    return Statement()


def _taken_methods(node: ast.stmt) -> list[ast.stmt]:
    """Takes out of a class the methods that only their name can run. A base or a decorator might run any."""
    if not isinstance(node, ast.ClassDef) or node.bases or node.keywords or _names(node.decorator_list) - _INERT:
        return []
    methods: list[ast.stmt] = [
        each
        for each in node.body
        if isinstance(each, _Function)
        and not (each.name.startswith("__") or each.name in _RUN_BY_LIBRARIES or _names(each.decorator_list) - _INERT)
    ]
    node.body = [each for each in node.body if each not in methods]
    return methods


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    named = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute))
    return {each.id if isinstance(each, ast.Name) else each.attr for each in named}


def _tidied(body: list[ast.stmt]) -> list[ast.stmt]:
    code = (each for each in body if not (is_idle(each) or is_log(each)))
    tidied: list[ast.stmt] = []
    for are_imports, group in groupby(code, _is_plain_import):
        run = list(group)
        # Where two imports bind one name the last wins, and a stable sort keeps them in order.
        tidied += sorted((single for each in run for single in _singles(each)), key=_bound) if are_imports else run
    return tidied


def _is_plain_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom) and statement.names[0].name != "*"


def _singles(statement: ast.stmt) -> list[ast.Import | ast.ImportFrom]:
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names]
    assert isinstance(statement, ast.Import)
    return [ast.Import([alias]) for alias in statement.names]


def _bound(statement: ast.Import | ast.ImportFrom) -> str:
    return statement.names[0].asname or statement.names[0].name
