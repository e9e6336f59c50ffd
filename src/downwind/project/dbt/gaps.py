"""What changed in a dbt project and was not compared."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from downwind.project.dbt import keys
from downwind.project.dbt.inventory import NodeDefinition
from downwind.project.dbt.macros import Macro, blocks
from downwind.project.dbt.mentions import mentions, quoted
from downwind.project.dbt.new_names import unresolved_names
from downwind.project.dbt.packages import PACKAGE_FILES, PROJECT_FILE, Package, declared_versions
from downwind.project.dbt.project import DbtProject
from downwind.project.dbt.properties import row_changing, statement_texts
from downwind.project.dbt.resolver import NAMING_MACROS
from downwind.project.dbt.yamls import entries_of, load_mapping
from downwind.project.files import Files, UnreadableError
from downwind.report import Gap
from downwind.support.words import count, listing

_CREATES_FUNCTION = re.compile(r"\bcreate\s+(?:\w+\s+){0,3}(?:function|macro)\b", re.IGNORECASE)
_BETWEEN_TEXTS = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|\n", re.DOTALL)
_BRANCH_ON_TARGET = re.compile(r"\bif\b[^%}]*\b(?:target\.(?!type)|env_var)")
_UNKNOWN_HINT = "Review it by hand. If this file affects no data, list it in `exclude` under [review]."


def open_skipped_branches(base: DbtProject, head: DbtProject, edited: Collection[str]) -> None:
    """Where an edit is in a branch that a variable's default skips, production may well take that branch."""
    for name in sorted(edited):
        old, new = base.resolver.find(name), head.resolver.find(name)
        if isinstance(old, NodeDefinition) and isinstance(new, NodeDefinition) and _is_skipped(old, new, base, head):
            base.doubt_variables(name)
            head.doubt_variables(name)


def _is_skipped(old: NodeDefinition, new: NodeDefinition, base: DbtProject, head: DbtProject) -> bool:
    if old.template == new.template or "var" not in mentions(new.template) or "if" not in mentions(new.template):
        return False
    before, after = base.table(old.name), head.table(new.name)
    if not (before and after) or before.problem or after.problem:
        return False
    was, now = ("\n".join(query.sql for query in table.queries) for table in (before, after))
    old_texts, new_texts = ({text.strip() for text in _BETWEEN_TEXTS.split(side.template)} for side in (old, new))
    return was == now or any(text not in was and text not in now for text in old_texts ^ new_texts)


def unread_changes(base: DbtProject, head: DbtProject, edited: Collection[str]) -> Iterator[Gap]:
    """Files that changed and cannot be read, and packages whose code changed out of sight."""
    old, new = base.resolver.root, head.resolver.root
    for path in sorted({*old.everywhere("yml", "yaml"), *new.everywhere("yml", "yaml"), *PACKAGE_FILES}):
        if not old.files.same(path, new.files, path):
            yield from list(_unread_yaml(old.files, new.files, path)) or _unknown_keys(old.files, new.files, path)
    if not (old.is_absent or new.is_absent) and (
        unknown := list(keys.unknown_edits(old.settings, new.settings, keys.PROJECT))
    ):
        yield _unknown_gap(new.files.shown(PROJECT_FILE), unknown)
    yield from _unknown_configs(base, head, edited)
    yield from _passed_over(base, head)
    yield from unresolved_names(base, head)
    for path in sorted({path for package in (old, new) for _, path in package.paths("macro", "sql")}):
        try:
            old.files.text(path), new.files.text(path)
        except UnreadableError as error:
            if not (error.legible and old.files.same(path, new.files, path)):
                yield Gap(new.files.shown(path), error.message, error.hint)
    yield from _package_changes(base, head)
    yield from _building_changes(base, head)
    yield from _environment_changes(old, new)


def _unknown_keys(before: Files, after: Files, path: str) -> Iterator[Gap]:
    if path not in PACKAGE_FILES:
        with suppress(UnreadableError):  # in a part that is not edited, which `blind_spots` reports
            old, new = (load_mapping(files.legible(path), path) for files in (before, after))
            if unknown := list(keys.unknown_edits(old, new, keys.PROPERTIES)):
                yield _unknown_gap(after.shown(path), unknown)


def _unknown_gap(path: str, unknown: Iterable[str]) -> Gap:
    return Gap(path, f"It edits {listing(unknown)}, whose effect downwind does not know.", _UNKNOWN_HINT)


def _unknown_configs(base: DbtProject, head: DbtProject, edited: Collection[str]) -> Iterator[Gap]:
    """Wherever a config is set, it is the one that a table ends up with that counts."""
    by_file: dict[str, dict[str, None]] = {}
    for name in sorted(edited):
        old, new = base.resolver.find(name), head.resolver.find(name)
        if not (isinstance(old, NodeDefinition) and isinstance(new, NodeDefinition)):
            continue
        before, after = base.resolver.config(old), head.resolver.config(new)
        differing = {key for key in before.keys() | after.keys() if before.get(key) != after.get(key)}
        kinds = {str(config.get("materialized", "view")) for config in (before, after)}
        unknown = differing - keys.CONFIG | (differing & {"materialized"} if kinds - keys.MATERIALIZATIONS else set())
        texts = [new.template, *(macro.source for macro in head.macros.reached_from(new.template))] if unknown else []
        # A config that the model's own code reads has its effect in the SQL, which is compared.
        read = {key for text in texts for key in re.findall(r"""config\.\w+\(\s*['"](\w+)""", text)}
        for key in sorted(unknown - read):
            is_inline = key in mentions(old.template) | mentions(new.template)
            in_entry = next((side.entry.path for side in (new, old) if side.entry and key in side.entry.text), None)
            path = (
                new.package.files.shown(new.path)
                if is_inline
                else in_entry or head.resolver.root.files.shown(PROJECT_FILE)
            )
            by_file.setdefault(path, {})[f"the config {key}"] = None
    yield from (_unknown_gap(path, unknown) for path, unknown in by_file.items())


def _passed_over(base: DbtProject, head: DbtProject) -> Iterator[Gap]:
    """Edits of a model that has several definitions, such as one for each warehouse, of which one was compared."""
    for name, definitions in head.inventory.by_name.items():
        earlier = {old.path: old.template for old in base.inventory.by_name.get(name, [])} if definitions[1:] else {}
        for new in definitions if earlier else ():
            is_off = not head.resolver.is_off_for_good(new) and head.resolver.find(name) is not new
            if is_off and earlier.get(new.path, new.template) != new.template:
                reason = f"Another definition of {name} is the one in use here, so this edit was not compared."
                yield Gap(
                    new.package.files.shown(new.path), reason, "Switch it on with `vars` or `target` under [review]."
                )


def _environment_changes(old: Package, new: Package) -> Iterator[Gap]:
    """A default stands for its variable, so with the same default, another variable renders the same SQL."""
    paths = {path for package in (old, new) for path in package.everywhere("sql", "yml", "yaml")} | {PROJECT_FILE}
    changed = [path for path in sorted(paths) if not old.files.same(path, new.files, path)]
    reads = {path: [_environment(package.files.legible(path)) for package in (old, new)] for path in changed}
    still_read = {name for _, after in reads.values() for name in after}
    for path, (before, after) in reads.items():
        lost = sorted(name for name in before - after if after - before or name not in still_read)
        if lost and new.files.legible(path):
            yield Gap(
                new.files.shown(path),
                f"It stops reading the environment variable {listing(lost)}, which was compared by its default alone.",
                "If that is set where dbt runs, check that the new code gets the same value.",
            )


def _environment(text: str) -> Counter[str]:
    """How often each variable is read with a default."""
    return Counter(re.findall(r"""\benv_var\(\s*\\?['"](\w+)\\?['"]\s*,""", text) if "env_var" in text else ())


def _building_changes(base: DbtProject, head: DbtProject) -> Iterator[Gap]:
    """Code that shapes tables from outside their SQL."""
    before, after = _building_code(base), _building_code(head)
    for subject in sorted(name for name in before.keys() & after.keys() if before[name] != after[name]):
        yield Gap(subject, "It changed, and what that does to the models was not compared.", "Review it by hand.")


def _building_code(project: DbtProject) -> dict[str, list[str]]:
    root = project.resolver.root
    texts = (root.files.legible(path) for _, path in root.paths("macro", "sql"))
    code: dict[str, list[str]] = {}
    for block in (block for text in texts if "materialization" in text for block in blocks(text, "materialization")):
        code.setdefault(f"materialization {block.name}", []).append(Macro(root.name, block.name, block.source).essence)
    hooks = [Macro(root.name, "", text) for text in statement_texts(root.settings, "on-run-start")]
    reached = [macro for hook in hooks for macro in (hook, *project.macros.reached_from(hook.source))]
    if functions := [macro.essence for macro in reached if _CREATES_FUNCTION.search(macro.source)]:
        code["a function that on-run-start creates"] = functions
    for key in ("on-run-start", "on-run-end"):
        statements = (row_changing(text, project.dialect) for text in statement_texts(root.settings, key))
        code[f"a statement in {key} that writes rows"] = sorted(filter(None, statements))
    for name in () if project.resolver.target.is_settled else NAMING_MACROS.values():
        # Tables are named for one target only, and it may not be production.
        if (macro := project.macros.of(root.name, name)) and _BRANCH_ON_TARGET.search(macro.source):
            code[f"macro {name}"] = [macro.essence]
    return code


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


def _package_changes(base: DbtProject, head: DbtProject) -> Iterator[Gap]:
    before, after = declared_versions(base.resolver.root.files), declared_versions(head.resolver.root.files)
    for package in sorted(name for name in before.keys() & after.keys() if before[name] != after[name]):
        names = {package, package.removeprefix("dbt_")}
        old, new = ([p for p in project.inventory.packages if p.name in names] for project in (base, head))
        if old and new and old[0].files is base.resolver.root.files:
            continue  # its code is in the repository, and was compared
        own_tables = [definition.called for definition in head.inventory if definition.package.name in names]
        users = sorted(head.usage.users([*names, *map(quoted, [*names, *own_tables])]))
        if users or own_tables or (not new and head.lacks_packages):
            reach = f" {count(len(users), 'model')} may use it: {listing(users)}." if users else ""
            yield Gap(
                package,
                f"The package goes from {before[package]} to {after[package]}, which were not compared.{reach}",
                "Run `dbt deps` and `dbt compile` on both revisions, and give --base-manifest and --manifest.",
            )
