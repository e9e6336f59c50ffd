"""One run of a model's template, with the names that dbt would give it."""

import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any, Literal, NoReturn, Protocol

import jinja2
from msgspec import Struct

from downwind.errors import DownwindError
from downwind.project.nodes import RelationName
from downwind.project.readers.dbt.configuration.configs import NodeConfig
from downwind.project.readers.dbt.configuration.context import COMMON, NO_DEFAULT
from downwind.project.readers.dbt.configuration.hooks import MAY_WRITE
from downwind.project.readers.dbt.configuration.profile import Target
from downwind.project.readers.dbt.jinja.functions import FUNCTION
from downwind.project.readers.dbt.jinja.macros import Macro, Macros, builtin_macros
from downwind.project.readers.dbt.jinja.mentions import literal_references, mentions, quoted, without_jinja_comments
from downwind.project.readers.dbt.jinja.relations import RelationValue, quote
from downwind.project.readers.dbt.tables.inventory import NodeDefinition
from downwind.project.templates import sandbox
from downwind.project.templates.sandbox import Rendered, TemplateNames
from downwind.project.templates.unknown import (
    Members,
    Printable,
    UndecidableError,
    Unknown,
    assumed,
    current_guesses,
    digest,
    inside_macro,
)
from downwind.repository.files import UnreadableError
from downwind.sql.revision import OPAQUE_PREFIX
from downwind.support.regexes import regex

_JINJA = regex(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|--[^\n]*", re.DOTALL)
Question = Literal["incremental", "full refresh", "target", "variable", "unknown"]


class Links(Protocol):
    """How a template reaches other tables."""

    def ref(self, *names: str, version: Any = None, v: Any = None) -> Any: ...

    def source(self, source_name: str, table_name: str) -> Any: ...

    def this(self) -> Any: ...

    def outside(self, relation: RelationName) -> RelationValue: ...


class VariableDoubt(Struct, frozen=True):
    """In the model itself and in these macros, any variable but those `given` is only assumed."""

    macros: frozenset[str]
    given: frozenset[str]


class RenderContext(Struct, frozen=True):
    """All that a rendering depends on. `execute` is false in dbt's first pass, which only collects the config."""

    definition: NodeDefinition
    macros: Macros
    variables: Mapping[str, Any]
    target: Target
    dialect: str
    config: NodeConfig
    links: Links
    execute: bool = True
    incremental: bool = False
    full_refresh: bool = False
    doubt: VariableDoubt | None = None


class _Returned(BaseException):
    def __init__(self, value: Any) -> None:
        self.value = value


def _return(value: Any = None) -> NoReturn:
    raise _Returned(value)


class _ConfigValue(Printable):
    def __init__(self, config: NodeConfig, declared: list[NodeConfig]) -> None:
        self._config, self._declared = config, declared

    def __call__(self, *mappings: NodeConfig, **named: Any) -> str:
        self._declared += [*mappings, named]
        return ""

    def __getitem__(self, name: str) -> Any:
        return self._config[name]

    def get(self, name: str, default: Any = None, **_: Any) -> Any:
        return self._config.get(name, default)

    def meta_get(self, name: str, default: Any = None) -> Any:
        return self._config.get("meta", {}).get(name, default)

    def set(self, name: str, value: Any) -> str:
        return self({name: value})

    require, meta_require = get, meta_get


def target_value(target: Target, on_name: Callable[[], None] = lambda: None) -> Members:
    """Where a profile for development builds says nothing of where production does."""
    places = {"schema": target.schema, "dataset": target.schema}
    places |= dict.fromkeys(("database", "dbname", "project", "catalog"), target.database or "")
    places |= {"profile_name": target.profile_name} if target.profile_name else {}

    def find(key: str) -> str | None:
        if key in ("name", "target_name"):
            on_name()
            return target.name
        return assumed(places[key]) if key in places else None

    known = {"type": target.adapter, "threads": 1} | (places if target.is_settled else {})
    known |= {key: None for key, place in places.items() if not place}
    return _TargetValue("target", known, find)


class _TargetValue(Members):
    def get(self, key: str, default: Any = None) -> Any:
        return default if isinstance(value := self[key], Unknown) else value


def variable_reader(
    variables: Mapping[str, Any], expand: Callable[[str], Any], on_read: Callable[[str], None] = lambda name: None
) -> Callable[..., Any]:
    def var(name: str, default: Any = NO_DEFAULT) -> Any:
        on_read(name)
        if name not in variables:
            if default is NO_DEFAULT:
                return Unknown(f"var.{name}")  # it may be given when dbt is run
            current_guesses().defaults.add(f"var('{name}')")
            return default
        value = variables[name]
        return expand(value) if isinstance(value, str) and sandbox.is_template(value) else deepcopy(value)

    var.has_var = variables.__contains__  # type: ignore[attr-defined]
    return var


class Rendering:
    """`declared` collects the calls of `config`, and `executed` the SQL that the template itself sends.

    `asked` says what else could change the result.
    """

    def __init__(self, context: RenderContext) -> None:
        self._context = context
        self._defined: dict[Macro, Callable[..., Any]] = {}
        self._running: list[str] = []
        self._results: dict[str, Unknown] = {}
        self.declared: list[NodeConfig] = []
        self.executed: list[str] = []
        self.asked: set[Question] = set()
        self.undefined: set[str] = set()
        self._names = TemplateNames({**COMMON, **self._model_names(), **self._table_names()}, self._find)

    def render(self, source: str, first_line: int = 1, **names: Any) -> Rendered:
        self._names.update(names)
        try:
            return sandbox.render(source, self._names, first_line)
        except _Returned:
            raise UnreadableError("The template calls `return` outside a macro.", "Move the call.") from None

    def _node(self) -> Members:
        definition, config = self._context.definition, self._context.config
        known = {
            "name": definition.called,
            "alias": config.get("alias") or definition.name,
            "version": definition.version.get("v"),
            "resource_type": definition.kind,
            "package_name": definition.package.name,
            "unique_id": f"{definition.kind}.{definition.package.name}.{definition.called}",
            "fqn": [definition.package.name, *definition.folders, definition.called],
            "path": "/".join((*definition.folders, definition.path.rpartition("/")[2])),
            "original_file_path": definition.path,
            "raw_code": definition.template,
            "config": config,
            "tags": config.get("tags", []),
            "meta": config.get("meta", {}),
        }
        return Members("model", known)

    def _model_names(self) -> dict[str, Any]:
        context = self._context
        adapter = {
            "dispatch": self._dispatch,
            "quote": lambda name: quote(str(name), context.dialect),
            "type": lambda: context.target.adapter,
            "get_relation": self._relation,
        }
        column = Members("api.Column", {"translate_type": str})
        return {
            "adapter": Members("adapter", adapter),
            "api": Members("api", {"Relation": Members("api.Relation", {"create": self._relation}), "Column": column}),
            "config": _ConfigValue(context.config, self.declared),
            "dialect": context.dialect,
            "execute": context.execute,
            "flags": Members("flags", {"WHICH": "run"}, self._flag),
            "function": self._function,
            "load_result": self._results.get,
            "model": self._node(),
            "project_name": context.definition.package.name,
            "render": lambda text: self.render(str(text)).text,
            "return": _return,
            "statement": self._statement,
            "target": target_value(context.target, partial(self.asked.add, "target")),
            "var": variable_reader(context.variables, lambda text: self.render(text).text, self._note_variable),
        }

    def _table_names(self) -> dict[str, Any]:
        """A project may put macros of its own in their place, which then reach these through `builtins`."""
        links = self._context.links
        own = {"ref": links.ref, "source": links.source, "is_incremental": self._is_incremental}
        kept = {name: value for name, value in own.items() if not self._macro(name)}
        return {**kept, "builtins": Members("builtins", own, lambda name: self._names.get(name))}

    def _macro(self, name: str) -> Macro | None:
        return self._context.macros.named(name, self._context.definition.package.name)

    def _find(self, name: str) -> Any:
        macros = self._context.macros
        if name == "this":
            return self._context.links.this()
        if name in ("schema", "database"):
            return getattr(self._context.links.this(), name)
        if macro := self._macro(name):
            return partial(self._call, macro)
        if name == "run_query":
            return self._run_query
        if macros.is_package(name):
            known = {"is_incremental": self._is_incremental}
            return Members(name, known, lambda key: (found := macros.of(name, key)) and partial(self._call, found))
        self.undefined.add(name)
        return None

    def _note_variable(self, name: str) -> None:
        self.asked.add("variable")
        doubt = self._context.doubt
        if doubt and name not in doubt.given and doubt.macros.issuperset(self._running[-1:]):
            assumed(name)

    def _is_incremental(self) -> bool:
        self.asked.add("incremental")
        return self._context.incremental

    def _flag(self, name: str) -> bool | None:
        if name != "FULL_REFRESH":
            return None
        self.asked.add("full refresh")
        return self._context.full_refresh

    def _statement(self, name: str = "", *_: Any, caller: Callable[[], str] = str, **__: Any) -> str:
        self._results[name] = self._run_query(caller())
        return ""

    def _run_query(self, sql: Any) -> Unknown:
        if isinstance(sql, str):
            self.executed.append(sql)
        return Unknown("run_query", (sql,))

    def _relation(self, database: Any = None, schema: Any = None, identifier: Any = None, **_: Any) -> RelationValue:
        return self._context.links.outside(
            RelationName(database and str(database), schema and str(schema), str(identifier))
        )

    def _function(self, *names: Any) -> str:
        """A name that changes with the function's code."""
        *scope, name = map(str, names)
        if found := self._context.macros.function(name, next(iter(scope), None)):
            return f"{OPAQUE_PREFIX}{name}_{self._hidden(found)['code'][-6:]}"
        self.undefined.add(FUNCTION + name)
        return OPAQUE_PREFIX + name

    def _dispatch(self, macro_name: str, macro_namespace: Any = None, packages: Any = None) -> Any:
        namespace = macro_namespace if isinstance(macro_namespace, str) else None
        found = self._context.macros.dispatched(macro_name, namespace)
        return partial(self._call, found) if found else Members(namespace or "dbt", {})[macro_name]

    def _call(self, macro: Macro, /, *arguments: Any, **named: Any) -> Any:
        builtin = builtin_macros(macro.package).get(macro.name.rpartition("__")[2])
        for attempt in dict.fromkeys(filter(None, (macro, builtin))):
            self._running.append(macro.name)
            try:
                with inside_macro():
                    return self._compiled(attempt)(*arguments, **named)
            except _Returned as returned:
                return returned.value
            except jinja2.TemplateSyntaxError as error:
                raise UnreadableError(
                    f"The macro {macro.name} does not parse: {error.message}.", "Correct it."
                ) from None
            except (DownwindError, RecursionError, jinja2.exceptions.SecurityError):
                raise
            except (UndecidableError, ArithmeticError, LookupError, TypeError, ValueError, jinja2.TemplateError):
                continue  # it needs the warehouse, or some part of dbt that is not here
            finally:
                self._running.pop()
        return self._opaque(builtin or macro, arguments, named)

    def _compiled(self, macro: Macro) -> Callable[..., Any]:
        if macro not in self._defined:
            # Under another name, a macro that calls itself comes back through here, and so can `return`.
            source = re.sub(r"(?<=macro)\s+\w+", " defined", macro.source, count=1)
            self._defined[macro] = sandbox.define(source, "defined", self._names)
        return self._defined[macro]

    def _opaque(self, macro: Macro, arguments: tuple[Any, ...], named: dict[str, Any]) -> Unknown:
        """A call that changes with the macro's code, and names the tables and columns which that code does."""
        if caller := named.pop("caller", None):
            arguments = (*arguments, caller())
        if macro in builtin_macros(macro.package).values():
            return Unknown(f"{macro.package}.{macro.name}", arguments, named)
        hidden, own = self._hidden(macro), self._context.definition.package.name
        if any(MAY_WRITE.search(each.source) for each in self._reached(macro) if each.package == own):
            self.executed.append(f"call {macro.name}('{digest(repr((arguments, hidden['code'], named)))}')")
        return Unknown(macro.name.rpartition("__")[2], (*arguments, hidden), named)

    def _reached(self, macro: Macro) -> list[Macro]:
        reached = self._context.macros.reached_from(macro.source)
        return reached if macro in reached else [macro, *reached]

    def _hidden(self, macro: Macro) -> dict[str, Any]:
        """What code that is not run depends on. The tables that it refers to count as read."""
        reached = self._reached(macro)
        code = "\n".join(found.source for found in reached)
        variables = sorted(
            f"{n}={value!r}" for n, value in self._context.variables.items() if quoted(n) in mentions(code)
        )
        version = digest("\n".join([*(found.normalized for found in reached), *variables]))
        links = self._context.links
        references = sorted(set(literal_references(without_jinja_comments(code))))
        tables = [getattr(links, function)(*names) for function, names in references]
        words = " ".join(sorted(set(re.findall(r"[^\W\d]\w*", _JINJA.sub(" ", code).lower()))))
        return {"code": f"version {version}", "tables": tables, "words": f"; {words}"}
