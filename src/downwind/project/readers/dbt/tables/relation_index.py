"""Which table a relation is, whether it is reached by `source` or its name is written out."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from downwind.project.nodes import RelationName
from downwind.project.readers.dbt.tables.inventory import NodeDefinition, SourceTable
from downwind.project.readers.dbt.tables.parsing import ParsedProject
from downwind.project.readers.dbt.tables.resolver import Resolver
from downwind.repository.memory import recent
from downwind.support import dotted_names


class Identifiers:
    """The tables of one revision by what the warehouse calls them, in lower case."""

    def __init__(self, parsed: ParsedProject) -> None:
        self._parsed = parsed

    def sources(self) -> Iterator[SourceTable]:
        inventory = self._parsed.inventory
        for group in dict.fromkeys(entry.name for _, entry in inventory.section("sources")):
            yield from inventory.sources(group).values()

    @cached_property
    def of_sources(self) -> dict[str, list[SourceTable]]:
        index: dict[str, list[SourceTable]] = {}
        for source in self.sources():
            written = source.properties.get("identifier") or source.properties.get("name")
            index.setdefault(str(self._parsed.evaluate(written, source.package)).lower(), []).append(source)
        return index

    @cached_property
    def of_definitions(self) -> dict[str, list[str]]:
        """By each one's name, and by its alias. Only a table that may have one has its config worked out."""
        index: dict[str, list[str]] = {}
        for definition in self._parsed.inventory:
            aliases = [self._parsed.relation(definition).identifier] if self.may_have_alias(definition) else []
            for identifier in {definition.name.lower(), *map(str.lower, aliases)}:
                index.setdefault(identifier, []).append(definition.name)
        return index

    def may_have_alias(self, definition: NodeDefinition) -> bool:
        texts = [definition.template, definition.entry.text if definition.entry else ""]
        if self._has_inherited_aliases:
            texts.append(repr(self._parsed.inherited(definition)))
        return self._has_alias_macro or any("alias" in text for text in texts)

    @cached_property
    def _has_inherited_aliases(self) -> bool:
        return "alias" in repr([package.settings for package in self._parsed.inventory.packages])

    @cached_property
    def _has_alias_macro(self) -> bool:
        return any(re.search(r"generate_alias_name|config\([^)]*alias", macro.source) for macro in self._parsed.macros)


class RelationIndex:
    """A source's table is there whether or not it is declared, and under whatever name.

    So `revisions` holds the indexes of both, base first, and each knows the other's sources.
    """

    def __init__(self, resolver: Resolver, revisions: Sequence["RelationIndex"]) -> None:
        self.resolver, self.revisions = resolver, revisions
        self._index = recent(Identifiers, resolver.parsed)

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        """A name with no schema is never a table of the project: dbt does not say which schema it runs in."""
        rendered = self.resolver.spellings.get(dotted_names.parts(parts))
        if rendered or len(parts) < 2 or parts[-1].lower() not in self._known_identifiers:
            return rendered
        return next((name for name, relation in self._called(parts[-1]) if _may_be(relation, parts)), None)

    def called(self, identifier: str) -> list[str]:
        """The enabled tables that have this name, in dbt or in the warehouse."""
        return sorted({name for name, _ in self._called(identifier)})

    def name_of(self, source: SourceTable, reader: str) -> str:
        """The seed or model that builds its table, if there is one: a seed is often declared again as a source."""
        wanted = dotted_names.parts(self.resolver.parsed.relation(source).parts)
        found = (name for name, relation in self._called(wanted[-1]) if dotted_names.parts(relation.parts) == wanted)
        return next((name for name in found if name != reader), source.name)

    def identifiers(self, name: str) -> Iterator[str]:
        """What a table may be called in the warehouse. Its config is worked out only if it may have an alias."""
        for revision in self.revisions:
            resolver = revision.resolver
            definitions = resolver.inventory.by_name.get(name, [])
            if definitions and not any(map(revision._index.may_have_alias, definitions)):
                yield name.rpartition(".")[2]
            elif found := resolver.find(name):
                yield resolver.parsed.relation(found).identifier

    def sources(self) -> Iterator[SourceTable]:
        return self._index.sources()

    def sources_called(self, identifier: str) -> list[SourceTable]:
        return self._index.of_sources.get(identifier.lower(), [])

    def _called(self, identifier: str) -> Iterator[tuple[str, RelationName]]:
        for name in self._index.of_definitions.get(identifier.lower(), []):
            if found := self.resolver.find(name):
                yield name, self.resolver.parsed.relation(found)
        for revision in self.revisions:
            for source in revision.sources_called(identifier):
                if own := self.resolver.find(source.name):
                    yield source.name, self.resolver.parsed.relation(own)
                elif revision.resolver.is_enabled(source):
                    yield source.name, revision.resolver.parsed.relation(source)

    @cached_property
    def _known_identifiers(self) -> set[str]:
        """Most dotted names are columns, and this turns them away quickly."""
        return {
            *self._index.of_definitions,
            *(identifier for each in self.revisions for identifier in each._index.of_sources),
        }


def _may_be(relation: RelationName, parts: tuple[str, ...]) -> bool:
    """A database that is only a guess fits any."""
    return dotted_names.agree(relation.parts, parts, depth=2 if "database" in relation.guessed else 3)
