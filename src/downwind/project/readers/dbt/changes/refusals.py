"""What dbt refuses when it parses a project, before it builds anything. Only what the change brings in is reported."""

from collections.abc import Collection, Iterator

from downwind.project.nodes import IN_SIBLING, Refusal
from downwind.project.readers.dbt.jinja.macros import macro_blocks
from downwind.project.readers.dbt.jinja.mentions import literal_references
from downwind.project.readers.dbt.project import DbtProject
from downwind.project.readers.dbt.tables.inventory import NodeDefinition
from downwind.project.readers.dbt.tables.resolver import Resolver
from downwind.repository.yamls import mappings
from downwind.support.words import listing

_PLACE = ("database", "schema", "target_database", "target_schema", "project", "dataset", "catalog")


def new_refusals(base: DbtProject, head: DbtProject, edited: Collection[str]) -> list[Refusal]:
    found = dict.fromkeys(_refusals(head, edited, base))
    known = {refusal.reason for refusal in _refusals(base, edited, base)} if found else set()
    return [refusal for refusal in found if refusal.reason not in known]


def _refusals(project: DbtProject, edited: Collection[str], base: DbtProject) -> Iterator[Refusal]:
    for name in sorted(edited):
        if definition := project.resolver.definition(name):
            yield from _namesakes(project.resolver, definition)
            yield from _sharing_a_table(project, definition)
            yield from _private_references(project, definition)
            yield from _unpublished_references(project, definition)
    yield from _dangling_exposures(project, base)
    yield from _dangling_unit_tests(project)
    yield from _defined_twice(project.resolver)


def _namesakes(resolver: Resolver, definition: NodeDefinition) -> Iterator[Refusal]:
    same = [each for each in resolver.inventory.by_name[definition.name] if resolver.parsed.is_on(each)]
    if len(same) > 1:
        paths = sorted(map(_path, same))
        reason = f"{listing(paths)} define the same name, {definition.name}."
        yield Refusal(definition.name, paths[0], reason, "Rename one, or switch it off with `enabled`.")


def _defined_twice(resolver: Resolver) -> Iterator[Refusal]:
    places: dict[tuple[str, str], list[str]] = {}
    for kind, name, path in _declarations(resolver):
        places.setdefault((kind, name), []).append(path)
    for (kind, name), paths in places.items():
        if len(paths) > 1:
            reason = f"The {kind} {name} is written more than once, in {listing(sorted(set(paths)))}."
            yield Refusal(name, min(paths), reason, "Keep one of them.")


def _declarations(resolver: Resolver) -> Iterator[tuple[str, str, str]]:
    """The kind, name and file of what dbt takes only once. YAML is parsed only where two entries share a name."""
    root, inventory = resolver.root, resolver.inventory
    yield from (("macro", block.name, root.files.shown(path)) for path, block in macro_blocks(root))
    for (section, name), entries in inventory.entries.items():
        own = [entry for package, entry in entries if package is root]
        if len(own) < 2:
            continue
        described = (each for each in inventory.by_name.get(name, []) if f"{each.kind}s" == section)
        if section == "sources":
            for entry in (entry for entry in own if "enabled" not in entry.text and "overrides" not in entry.text):
                tables = mappings(inventory.value(entry).get("tables"))
                sources = filter(None, (inventory.source(f"{name}.{table.get('name')}") for table in tables))
                yield from (("source", each.name, entry.path) for each in sources if resolver.parsed.is_on(each))
        elif any(map(resolver.parsed.is_on, described)):
            yield from (("YAML entry of", name, entry.path) for entry in own)


def _sharing_a_table(project: DbtProject, definition: NodeDefinition) -> Iterator[Refusal]:
    resolver = project.resolver
    if not (table := _table_of(resolver, definition)):
        return
    identifier = resolver.parsed.relation(definition).identifier
    candidates = map(resolver.definition, {definition.name, *project.called(identifier.lower())})
    built = [each for each in candidates if each and _table_of(resolver, each) == table]
    if len(built) > 1:
        built.sort(key=lambda each: each.name)
        reason = f"{listing(each.name for each in built)} are built as one table, {identifier}"
        aliased = max(built, key=lambda each: "alias" in resolver.parsed.config(each))
        yield Refusal(aliased.name, _path(aliased), reason, "Give one of them another alias or schema.")


def _table_of(resolver: Resolver, definition: NodeDefinition) -> tuple[str, ...] | None:
    """Unless production's names are known, two tables are surely one only if their configs place them alike."""
    config, relation = resolver.parsed.config(definition), resolver.parsed.relation(definition)
    if config.get("materialized") == "ephemeral" or not resolver.parsed.is_on(definition):
        return None
    if resolver.parsed.target.is_settled and not relation.guessed:
        return relation.parts
    by_folder = definition.folders if resolver.macros.of(resolver.root.name, "generate_schema_name") else ()
    return (*relation.parts, *(str(config.get(key)) for key in _PLACE), *by_folder)


def _private_references(project: DbtProject, definition: NodeDefinition) -> Iterator[Refusal]:
    references = literal_references(definition.template)
    parents = (project.resolver.called(names[-1]) for function, names in references if function == "ref")
    pairs = [(definition.name, parent.name) for parent in parents if parent]
    if _is_private(project, definition.name):
        pairs += [(reader, definition.name) for reader in project.readers(definition.name)]
    for name, parent in (pair for pair in pairs if _is_private(project, pair[1])):
        reader, private, table = project.node(name), project.node(parent), project.table(name)
        is_referred = any(parent in names for _, names in literal_references(project.source_text(name) or ""))
        if reader and private and table and is_referred and parent in table.reads and reader.group != private.group:
            reason = f"{name} refers to {parent}, which is private to the group {private.group}."
            yield Refusal(name, reader.path, reason, f"Put {name} in that group, or make {parent} protected.")


def _unpublished_references(project: DbtProject, definition: NodeDefinition) -> Iterator[Refusal]:
    table = project.table(definition.name) if project.resolver.siblings else None
    for owner, (label, sibling) in project.resolver.siblings.items():
        for home, _, name in sorted(read.partition(IN_SIBLING) for read in table.reads) if table else ():
            if home == label and (parent := sibling.definition(name)):
                declared = parent.properties if parent.may_declare("access") else {}
                if "public" not in (declared.get("access"), sibling.parsed.config(parent).get("access")):
                    reason = f"{definition.name} refers to {name} of {owner}, which is not public."
                    yield Refusal(definition.name, _path(definition), reason, f"Give {name} `access: public`.")


def _is_private(project: DbtProject, name: str) -> bool:
    if not (found := project.resolver.definition(name)):
        return False
    may_be = found.may_declare("private") or project.resolver.parsed.config(found).get("access") == "private"
    return bool(may_be and (node := project.node(name)) and node.access == "private")


def _dangling_exposures(project: DbtProject, base: DbtProject) -> Iterator[Refusal]:
    for exposure in project.exposures if not project.inventory.unreadable else ():
        for name in (name for name in exposure.depends_on if not project.resolver.find(name)):
            if base.resolver.find(name) or (name.isidentifier() and not project.lacks_packages):
                reason = f"The exposure {exposure.name} depends on {name}, which does not exist."
                yield Refusal(name, exposure.path, reason, f"Keep {name}, or move {exposure.name} to another table.")


def _dangling_unit_tests(project: DbtProject) -> Iterator[Refusal]:
    for _, entry in project.inventory.section("unit_tests"):
        model = str(project.inventory.value(entry).get("model") or "")
        if model.isidentifier() and model not in project.inventory.by_call:
            reason = f"The unit test {entry.name} is of {model}, which does not exist."
            yield Refusal(model, entry.path, reason, "Remove the test, or name its model.")


def _path(definition: NodeDefinition) -> str:
    return definition.package.files.shown(definition.path)
