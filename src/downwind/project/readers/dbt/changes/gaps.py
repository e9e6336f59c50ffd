"""What changed in a dbt project and was not compared."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from downwind.project.readers.dbt import PROJECT_FILE
from downwind.project.readers.dbt.changes.building import building_changes
from downwind.project.readers.dbt.changes.edits import differing_keys
from downwind.project.readers.dbt.changes.environment import environment_changes
from downwind.project.readers.dbt.changes.new_names import unresolved_names
from downwind.project.readers.dbt.changes.packages import package_changes
from downwind.project.readers.dbt.configuration import keys
from downwind.project.readers.dbt.configuration.entries import entries_of
from downwind.project.readers.dbt.configuration.packages import PACKAGE_FILES, Package
from downwind.project.readers.dbt.configuration.profile import PROFILES_FILE, Target, find_target
from downwind.project.readers.dbt.jinja.functions import FUNCTION
from downwind.project.readers.dbt.jinja.mentions import mentions, quoted
from downwind.project.readers.dbt.project import DbtProject
from downwind.project.readers.dbt.semantic.osi import unread_osi
from downwind.project.readers.dbt.tables.inventory import NodeDefinition
from downwind.project.templates.unknown import is_guess
from downwind.report import Gap
from downwind.repository.files import Files, UnreadableError
from downwind.repository.yamls import load_mapping
from downwind.sql.parse.platforms import adapter_dialect
from downwind.support.regexes import regex
from downwind.support.words import listing

_BETWEEN_TEXTS = regex(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|\n", re.DOTALL)
_UNKNOWN_HINT = "Review it by hand. If this file affects no data, list it in `exclude` under [review]."


def skipped_branches(base: DbtProject, head: DbtProject, edited: Collection[str]) -> dict[str, frozenset[str]]:
    """The models, each with its macros, whose edit is in a branch that a default skips and production may take."""
    found = {}
    macros = {macro.name for macro in set(base.macros) ^ set(head.macros)}
    old_values, new_values = (project.resolver.parsed.variables(project.resolver.root) for project in (base, head))
    variables = set(map(quoted, differing_keys(old_values, new_values)))
    for old, new in _in_both(base, head, edited):
        reached = head.macros.reached_from(new.template) if macros or variables else []
        touched = [m for m in reached if m.name in macros or variables & mentions(m.source)]
        is_touched = old.template != new.template or variables & mentions(new.template)
        texts = [*([new.template] if is_touched else []), *(macro.source for macro in touched)]
        if any({"var", "if"} <= mentions(text) for text in texts) and _is_skipped(old, new, base, head):
            found[new.name] = frozenset(macro.name for macro in touched)
    return found


def _in_both(base: DbtProject, head: DbtProject, names: Collection[str]) -> Iterator[tuple[NodeDefinition, ...]]:
    for name in sorted(names):
        if (old := base.resolver.definition(name)) and (new := head.resolver.definition(name)):
            yield old, new


def _is_skipped(old: NodeDefinition, new: NodeDefinition, base: DbtProject, head: DbtProject) -> bool:
    before, after = base.table(old.name), head.table(new.name)
    if not (before and after) or before.problem or after.problem:
        return False
    was, now = ("\n".join(query.sql for query in table.queries) for table in (before, after))
    old_texts, new_texts = ({text.strip() for text in _BETWEEN_TEXTS.split(side.template)} for side in (old, new))
    return was == now or any(text not in was and text not in now for text in old_texts ^ new_texts)


def unread_changes(base: DbtProject, head: DbtProject, edited: Collection[str]) -> Iterator[Gap]:
    """Files that changed and cannot be read, and packages whose code changed out of sight."""
    old, new = base.resolver.root, head.resolver.root
    for path in sorted({*old.property_files, *new.property_files, *PACKAGE_FILES}):
        if not old.files.same(path, new.files, path):
            yield from list(_unread_yaml(old.files, new.files, path)) or _unknown_keys(base, head, path)
    yield from _unknown_settings(old, new)
    yield from _unknown_configs(base, head, edited)
    yield from _passed_over(base, head)
    yield from _profile_changes(base, head, edited)
    yield from unresolved_names(base, head)
    yield from _unread_macros(old, new)
    yield from unread_osi(old, new)
    yield from package_changes(base, head)
    yield from building_changes(base, head)
    yield from _functions_with_other_callers(base, head)
    yield from environment_changes(old, new)


def _unknown_settings(old: Package, new: Package) -> Iterator[Gap]:
    if old.is_absent or new.is_absent:
        return
    if unknown := list(keys.unknown_edits(old.settings, new.settings, keys.PROJECT)):
        yield _unknown_gap(new.files.shown(PROJECT_FILE), unknown)


def _unread_macros(old: Package, new: Package) -> Iterator[Gap]:
    for path in sorted({path for package in (old, new) for _, path in package.paths("macro", "sql")}):
        try:
            old.files.text(path), new.files.text(path)
        except UnreadableError as error:
            if not (error.legible and old.files.same(path, new.files, path)):
                yield Gap(new.files.shown(path), error.message, error.hint)


def _unknown_keys(base: DbtProject, head: DbtProject, path: str) -> Iterator[Gap]:
    def is_new(where: str) -> bool:
        """Nothing reads a table that is new, whatever its keys do."""
        section, *names = where.split(".")
        if not names:
            return False
        if section == "sources":
            tables = base.inventory.sources(names[0])
            is_in_table = names[1:2] == ["tables"]
            return not tables or (is_in_table and ".".join([names[0], *names[2:3]]) not in tables)
        return section in ("models", "seeds", "snapshots") and names[0] not in base.inventory.by_call

    before, after = base.resolver.root.files, head.resolver.root.files
    if path not in PACKAGE_FILES:
        with suppress(UnreadableError):  # in a part that is not edited, which `blind_spots` reports
            old, new = (load_mapping(files.legible(path), path) for files in (before, after))
            if unknown := [where for where in keys.unknown_edits(old, new, keys.PROPERTIES) if not is_new(where)]:
                yield _unknown_gap(after.shown(path), unknown)


def _unknown_gap(path: str, unknown: Iterable[str]) -> Gap:
    return Gap(path, f"It edits {listing(unknown)}, whose effect downwind does not know.", _UNKNOWN_HINT)


def _unknown_configs(base: DbtProject, head: DbtProject, edited: Collection[str]) -> Iterator[Gap]:
    """Wherever a config is set, it is the one that a table ends up with that counts."""
    by_file: dict[str, dict[str, None]] = {}
    for old, new in _in_both(base, head, edited):
        before, after = base.resolver.parsed.config(old), head.resolver.parsed.config(new)
        differing = differing_keys(before, after)
        kinds = {str(config.get("materialized", "view")) for config in (before, after)}
        kinds = {kind for kind in kinds if not is_guess(kind) and kind.lower() != "none"}  # which a run supplies
        unknown = {key for key in differing if not keys.is_known_config(key)}
        if "materialized" in differing and kinds - keys.MATERIALIZATIONS:
            unknown.add("materialized")
        if not unknown:
            continue
        texts = [new.template, *(macro.source for macro in head.macros.reached_from(new.template))]
        # A config that the model's own code reads has its effect in the SQL, which is compared.
        read = {key for text in texts for key in re.findall(r"""config\.\w+\(\s*['"](\w+)""", text)}
        for key in sorted(unknown - read):
            by_file.setdefault(_file_that_sets(key, old, new, head), {})[f"the config {key}"] = None
    yield from (_unknown_gap(path, unknown) for path, unknown in by_file.items())


def _file_that_sets(key: str, old: NodeDefinition, new: NodeDefinition, head: DbtProject) -> str:
    if key in mentions(old.template) | mentions(new.template):
        return new.package.files.shown(new.path)
    for side in (new, old):
        if side.entry and key in side.entry.text:
            return side.entry.path
    return head.resolver.root.files.shown(PROJECT_FILE)


def _functions_with_other_callers(base: DbtProject, head: DbtProject) -> Iterator[Gap]:
    """Only a call through `function` is followed."""
    now = {macro.name: macro.normalized for macro in head.macros if macro.name.startswith(FUNCTION)}
    for macro in base.macros:
        if macro.name.startswith(FUNCTION) and macro.normalized != now.get(macro.name):
            name = macro.name.removeprefix(FUNCTION)
            call = re.compile(rf"""\b{re.escape(name)}["`]?\s*\(""", re.IGNORECASE)
            if callers := sorted(each.name for each in head.inventory if call.search(each.template)):
                reason = f"It changed, and is called by its name in the SQL of {listing(callers)}."
                yield Gap(f"function {name}", reason, f"Call it as {{{{ function('{name}') }}}}.")
            elif not base.usage.users([quoted(name)]):
                reason = "It changed, and no model calls it, so those who do are not known."
                yield Gap(f"function {name}", reason, "Review it by hand.")


def _profile_changes(base: DbtProject, head: DbtProject, edited: Collection[str]) -> Iterator[Gap]:
    """Both revisions are rendered for the base's target, so a move of the whole project would not show."""
    old, new, settings = base.resolver.root, head.resolver.root, head.environment.settings
    if old.is_absent or new.is_absent:
        return
    before, after = (find_target(root, head.environment.disk, settings.target) for root in (old, new))
    path = new.files.shown(PROFILES_FILE)
    is_misread = edited and not settings.dialect and adapter_dialect(after.adapter) not in (None, head.dialect)
    if before.is_settled and before.adapter and after.adapter not in ("", before.adapter):
        reason = (
            f"Production moves from {before.adapter} to {after.adapter}, where the same SQL may mean another thing."
        )
        yield Gap(path, reason, "Compare the tables that the two warehouses build.")
    elif is_misread:
        reason = f"Only this change names {after.adapter} as the adapter, so its SQL was read as {head.dialect}."
        yield Gap(path, reason, "Merge the profile first, or give --dialect.")
    elif before.is_settled and after.is_settled and _is_elsewhere(before, after):
        reason = "Production is built in another database or schema, so every table moves."
        yield Gap(path, reason, "Check that the readers outside the project move too.")


def _is_elsewhere(before: Target, after: Target) -> bool:
    return bool(before.adapter and after.adapter) and (before.database, before.schema) != (after.database, after.schema)


def _passed_over(base: DbtProject, head: DbtProject) -> Iterator[Gap]:
    """Edits of a model that has several definitions, such as one for each warehouse, of which one was compared."""
    for name, definitions in head.inventory.by_name.items():
        if len(definitions) < 2 or not base.inventory.by_name.get(name):
            continue
        earlier = {old.path: old.template for old in base.inventory.by_name[name]}
        for new in definitions:
            is_unused = not head.resolver.parsed.is_off_for_good(new) and head.resolver.find(name) is not new
            if is_unused and earlier.get(new.path, new.template) != new.template:
                reason = f"Another definition of {name} is the one in use here, so this edit was not compared."
                yield Gap(
                    new.package.files.shown(new.path), reason, "Switch it on with `vars` or `target` under [review]."
                )


def _unread_yaml(before: Files, after: Files, path: str) -> Iterator[Gap]:
    shown = after.shown(path)
    for files, other, side in ((after, before, ""), (before, after, "In the base, ")):
        try:
            text = files.text(path) or ""
            if path in PACKAGE_FILES:
                load_mapping(text, shown)
            else:
                _parse_changed_entries(text, other.legible(path), shown)
        except UnreadableError as error:
            yield Gap(shown, side + error.message, error.hint)
            return


def _parse_changed_entries(text: str, other: str, shown: str) -> list[dict[str, Any]]:
    untouched = set()
    with suppress(UnreadableError):
        untouched = {entry.text for entry in entries_of(other, shown)}
    return [entry.value for entry in entries_of(text, shown) if entry.text not in untouched]
