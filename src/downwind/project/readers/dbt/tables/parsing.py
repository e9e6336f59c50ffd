"""What dbt settles when it parses one revision: each table's config and relation."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from downwind.project.nodes import GUESSED_SCHEMA, RelationName
from downwind.project.readers.dbt.configuration import configs
from downwind.project.readers.dbt.configuration.configs import STATEMENTS, NodeConfig
from downwind.project.readers.dbt.configuration.context import evaluate, is_on
from downwind.project.readers.dbt.configuration.packages import Package
from downwind.project.readers.dbt.configuration.profile import Target
from downwind.project.readers.dbt.jinja.macros import Macros
from downwind.project.readers.dbt.jinja.mentions import mentions
from downwind.project.readers.dbt.jinja.relations import RelationValue
from downwind.project.readers.dbt.tables.inventory import Inventory, NodeDefinition, SourceTable
from downwind.project.readers.dbt.tables.rendering import Links, RenderContext, Rendering, target_value, variable_reader
from downwind.project.templates.sandbox import is_template
from downwind.project.templates.unknown import guessing, is_guess
from downwind.repository.files import UnreadableError
from downwind.repository.yamls import mapping
from downwind.support.regexes import regex

NAMING_MACROS = {"database": "generate_database_name", "schema": "generate_schema_name", "alias": "generate_alias_name"}
_ENABLED = regex(r"""\benabled['"]?\s*[=:]\s*(false\b|[^\n]*)""", re.IGNORECASE)
_THROUGH_CONFIG = regex(r"(?>.*?config).*?\)\s*-?\}\}", re.DOTALL)


class _Unlinked(Struct, frozen=True):
    """For dbt's first pass, when no table's relation is known yet."""

    name: str

    def ref(self, *names: Any, **_: Any) -> RelationValue:
        return self.outside(RelationName(None, GUESSED_SCHEMA, str(names[-1])))

    source = ref

    def this(self) -> RelationValue:
        return self.ref(self.name)

    def outside(self, relation: RelationName) -> RelationValue:
        return RelationValue(relation.identifier, relation, lambda _, named: ".".join(named.parts))


class ParsedProject:
    """Nothing here depends on another revision, so the head of one commit can be the base of the next."""

    def __init__(self, inventory: Inventory, target: Target, dialect: str, overrides: Mapping[str, Any]) -> None:
        self.inventory, self.target, self.dialect, self.overrides = inventory, target, dialect, overrides
        self.root, self.macros = inventory.packages[0], Macros(inventory.packages, target.adapter, dialect)
        self._configs: dict[NodeDefinition | SourceTable, NodeConfig] = {}
        self._relations: dict[NodeDefinition | SourceTable, RelationName] = {}
        self._variables: dict[Package, dict[str, Any]] = {}

    def variables(self, package: Package) -> dict[str, Any]:
        if package not in self._variables:
            self._variables[package] = configs.variables(self.root, package, self.overrides)
        return self._variables[package]

    def evaluate(self, value: Any, package: Package) -> Any:
        """A YAML value. One that does not render is kept as it is written, so that an edit of it still shows."""
        if isinstance(value, dict):
            return {
                key: member if key in STATEMENTS else self.evaluate(member, package) for key, member in value.items()
            }
        if isinstance(value, list):
            return [self.evaluate(member, package) for member in value]
        if not (isinstance(value, str) and is_template(value)):
            return value
        names = {"target": target_value(self.target), "doc": lambda *name: self.inventory.docs.get(name[-1], "")}
        names["var"] = variable_reader(self.variables(package), lambda text: evaluate(text, names))
        try:
            return evaluate(value, names)
        except UnreadableError:
            return value

    def properties(self, table: NodeDefinition | SourceTable) -> dict[str, Any]:
        with suppress(UnreadableError):  # its Table carries the problem
            return mapping(self.evaluate(table.properties, table.package))
        return {}

    def is_off_for_good(self, table: NodeDefinition | SourceTable) -> bool:
        """Whether it is switched off in so many words, or by a variable that the settings give."""
        if self.is_on(table):
            return False
        code = table.template if isinstance(table, NodeDefinition) else ""
        own, overruling = self.inherited(table)
        written = [own.get("enabled"), *(layer.get("enabled") for layer in _yaml_configs(table))]
        written += [*_ENABLED.findall(code), overruling.get("enabled")]
        stated = next((str(value) for value in reversed(written) if value is not None), "")
        return stated.strip().lower() == "false" or any(
            re.search(rf"""['"]{re.escape(name)}['"]""", stated) for name in self.overrides
        )

    def is_on(self, table: NodeDefinition | SourceTable) -> bool:
        return is_on(self.config(table).get("enabled"), default=True)

    def inherited(self, table: NodeDefinition | SourceTable) -> tuple[NodeConfig, NodeConfig]:
        """From its own package's dbt_project.yml, and from the project's, which overrules all else."""
        if isinstance(table, SourceTable):
            section, address = "sources", [table.package.name, *table.name.split(".", 1)]
        else:
            section, address = f"{table.kind}s", [table.package.name, *table.folders, table.called]
            address += [f"v{table.version['v']}"] if table.version else []
        overruling = {} if table.package is self.root else configs.inherited(self.root, section, address)
        return configs.inherited(table.package, section, address), overruling

    def config(self, table: NodeDefinition | SourceTable) -> NodeConfig:
        if table not in self._configs:
            own, overruling = (self.evaluate(layer, table.package) for layer in self.inherited(table))
            layers = [own, *(self.evaluate(configs.merged([layer]), table.package) for layer in _yaml_configs(table))]
            if isinstance(table, NodeDefinition):
                layers += self._declared(table, configs.merged([*layers, overruling]))
            self._configs[table] = configs.merged([*layers, overruling])
        return self._configs[table]

    def _declared(self, definition: NodeDefinition, outer: NodeConfig) -> list[NodeConfig]:
        """The calls of `config` in its code, or in a macro that the code calls."""
        code = definition.template
        if definition.is_python:
            return [{"materialized": "table"}, *(named for _, named in python_calls(code, "config"))]
        if not self._may_configure(code):
            return []
        context = self.context(definition, outer, _Unlinked(definition.name), execute=False)
        # Nearly all have one call at the top, and compiling what follows it is most of the work.
        if (top := _THROUGH_CONFIG.match(code)) and not self._may_configure(code[top.end() :]):
            declared, is_rendered = _configs_in(top[0], context)
            # A model that is off gets no second pass, to find that the rest of it is broken.
            if is_rendered and not any("enabled" in each for each in declared):
                return declared
        return _configs_in(code, context)[0]  # the second pass will say what is wrong

    def _may_configure(self, code: str) -> bool:
        return any("config" in mentions(text) for text in (code, *(m.source for m in self.macros.reached_from(code))))

    def context(
        self, definition: NodeDefinition, config: NodeConfig, links: Links, execute: bool = True
    ) -> RenderContext:
        variables = mapping(config.get("vars")) | self.variables(definition.package)
        return RenderContext(definition, self.macros, variables, self.target, self.dialect, config, links, execute)

    def relation(self, table: NodeDefinition | SourceTable) -> RelationName:
        if table not in self._relations:
            database, schema, identifier = (
                self._source_parts(table) if isinstance(table, SourceTable) else self._parts(table)
            )
            guessed = frozenset(part for part, name in (("database", database), ("schema", schema)) if is_guess(name))
            self._relations[table] = RelationName(database or None, schema or GUESSED_SCHEMA, identifier, guessed)
        return self._relations[table]

    def _source_parts(self, source: SourceTable) -> tuple[str, str, str]:
        group, table = source.group, source.properties
        database = group.get("database") or group.get("project") or group.get("catalog") or self.target.database or ""
        named = [
            database,
            group.get("schema") or group.get("dataset") or group["name"],
            table.get("identifier") or table.get("name"),
        ]
        database, schema, identifier = (str(self.evaluate(part, source.package)).strip().strip('"`') for part in named)
        return database, schema, identifier

    def _parts(self, definition: NodeDefinition) -> tuple[str, str, str]:
        config = self.config(definition)
        database = config.get("database") or config.get("project") or config.get("catalog")
        schema, alias = config.get("schema") or config.get("dataset"), config.get("alias")
        own_name = definition.name.removeprefix(f"{definition.package.name}.")
        own_name = own_name.replace(".", "_") if definition.version else own_name
        in_database = database or self.target.database
        in_schema = f"{self.target.schema}_{str(schema).strip()}" if schema else self.target.schema
        identifier = self._named(definition, "alias", alias, alias or own_name)
        return (
            str(config.get("target_database") or self._named(definition, "database", database, in_database)),
            str(config.get("target_schema") or self._named(definition, "schema", schema, in_schema)),
            own_name if is_guess(identifier) or not identifier else identifier,
        )

    def _named(self, definition: NodeDefinition, part: str, custom: Any, usual: Any) -> str:
        """One part of a relation: what dbt usually makes of the config, unless the project has a macro for it."""
        macro = NAMING_MACROS[part]
        if not self.macros.named(macro, definition.package.name):
            return str(usual or "").strip()
        context = self.context(definition, self.config(definition), _Unlinked(definition.name), execute=False)
        try:
            with guessing():
                text = Rendering(context).render(f"{{{{ {macro}(custom_name, model) }}}}", custom_name=custom).text
        except UnreadableError:
            return GUESSED_SCHEMA
        return "" if text.strip() == "None" else text.strip()


def _configs_in(code: str, context: RenderContext) -> tuple[list[NodeConfig], bool]:
    """The calls of `config` that a rendering comes to, and whether it came to the end."""
    rendering, is_rendered = Rendering(context), False
    with guessing():
        with suppress(UnreadableError):
            rendering.render(code)
            is_rendered = True
        return [_plain(mapping(declared)) for declared in rendering.declared], is_rendered


def _yaml_configs(table: NodeDefinition | SourceTable) -> Iterator[NodeConfig]:
    if isinstance(table, NodeDefinition) and not table.may_declare("config", "meta", "tags"):
        return
    with suppress(UnreadableError):  # the table itself will carry the problem
        for holder in (table.group, table.properties) if isinstance(table, SourceTable) else (table.properties,):
            yield {key: holder[key] for key in ("meta", "tags", "loaded_at_field") if key in holder}
            # A plus belongs in dbt_project.yml. Here dbt takes it for part of a name, and ignores the key.
            yield {key: value for key, value in mapping(holder.get("config")).items() if not str(key).startswith("+")}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(member) for member in value]
    return value if isinstance(value, int | float | None) else str(value)


def python_calls(code: str, method: str) -> Iterator[tuple[list[Any], dict[str, Any]]]:
    """The arguments of each `dbt.<method>(...)` in a Python model. dbt allows only literals there."""
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    for node in nodes:
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Name(id="dbt"), attr=called)) if called == method:
                with suppress(ValueError, TypeError):
                    named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in node.keywords}
                    yield [ast.literal_eval(argument) for argument in node.args], named
