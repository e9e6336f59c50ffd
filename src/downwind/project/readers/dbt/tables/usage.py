"""Which tables may use a table, macro or variable, without rendering any."""

from collections.abc import Iterable
from functools import cached_property

from downwind.project.readers.dbt.jinja.macros import builtin_macros
from downwind.project.readers.dbt.jinja.mentions import ANY_VARIABLE, mentions, quoted
from downwind.project.readers.dbt.tables.inventory import NodeDefinition
from downwind.project.readers.dbt.tables.parsing import ParsedProject
from downwind.support.graphs import reachable


class UsageIndex:
    def __init__(self, parsed: ParsedProject) -> None:
        self._parsed = parsed

    def spread(self, symbols: Iterable[str]) -> set[str]:
        """These symbols, and those of each macro and variable that mentions one of them, at any depth."""
        return set(reachable(symbols, lambda symbol: self._carriers.get(symbol, ())))

    def users(self, symbols: Iterable[str]) -> set[str]:
        return {name for symbol in self.spread(symbols) for name in self._mentioned_by.get(symbol, ())}

    @cached_property
    def _carriers(self) -> dict[str, set[str]]:
        carriers: dict[str, set[str]] = {}
        for macro in (*self._parsed.macros, *builtin_macros("dbt_utils").values()):
            # An override of `ref` passes on the name that it is given, which the caller is seen to mention.
            if macro.name not in ("ref", "source"):
                calls = self._parsed.macros.leading_to(macro)
                for symbol in mentions(macro.source):
                    carriers.setdefault(symbol, set()).update(calls)
        for package in self._parsed.inventory.packages:
            for name, value in self._parsed.variables(package).items():
                for symbol in mentions(value if isinstance(value, str) else repr(value)):
                    carriers.setdefault(symbol, set()).update((quoted(name), ANY_VARIABLE))
        return carriers

    @cached_property
    def _mentioned_by(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for definition in self._parsed.inventory:
            for symbol in self._symbols(definition):
                index.setdefault(symbol, []).append(definition.name)
        return index

    def _symbols(self, definition: NodeDefinition) -> frozenset[str]:
        code = definition.template
        symbols = mentions(f"{{{{ {{ {code}" if definition.is_python else code)  # all of Python counts as Jinja
        if definition.entry and "{" in definition.entry.text:
            symbols |= mentions(definition.entry.text)
        if self._project_has_jinja:
            symbols |= mentions(repr(self._parsed.inherited(definition)))
        return symbols

    @cached_property
    def _project_has_jinja(self) -> bool:
        sections = ("models", "seeds", "snapshots")
        text = repr([package.settings.get(key) for package in self._parsed.inventory.packages for key in sections])
        return "{{" in text or "{%" in text
