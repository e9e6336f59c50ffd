"""What changed in a dbt project and was not compared."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from downwind.project.dbt.inventory import NodeDefinition
from downwind.project.dbt.macros import Macro, blocks
from downwind.project.dbt.mentions import quoted
from downwind.project.dbt.packages import PACKAGE_FILES, PROJECT_FILE, Package, declared_versions
from downwind.project.dbt.project import DbtProject
from downwind.project.dbt.properties import statement_texts
from downwind.project.dbt.yamls import entries_of, load_mapping
from downwind.project.files import Files, UnreadableError
from downwind.report import Gap
from downwind.support.words import count, listing

_CREATES_FUNCTION = re.compile(r"\bcreate\s+(?:\w+\s+){0,3}(?:function|macro)\b", re.IGNORECASE)
_BRANCH_ON_VARIABLE = re.compile(r"\{%[-+]?\s*(?:el)?if\b[^%]*\bvar\s*\(")


def skipped_edits(base: DbtProject, head: DbtProject) -> Iterator[str]:
    """Edits of code that does not run with these variables. They change nothing, unless production has others."""
    skipped = []
    for name, (new, *_) in sorted(head.inventory.by_name.items()):
        old, *_ = base.inventory.by_name.get(name, [new])
        if old.template != new.template and _is_skipped(old, new, base, head):
            skipped.append(name)
    if skipped:
        yield (
            f"Some edited code in {listing(skipped)} is switched off, and was not compared. "
            "If production runs with other variables, set them in `[review] vars`."
        )


def _is_skipped(old: NodeDefinition, new: NodeDefinition, base: DbtProject, head: DbtProject) -> bool:
    if not base.resolver.find(old.name) and not head.resolver.find(new.name):
        return True
    if not _BRANCH_ON_VARIABLE.search(new.template):
        return False
    tables = filter(None, (base.table(old.name), head.table(new.name)))
    rendered = "\n".join(query.sql for table in tables for query in table.queries)
    before, after = ({line.strip() for line in side.template.split("\n")} for side in (old, new))
    return bool(rendered) and any(line not in rendered for line in before ^ after if not re.search("[{}]", line))


def unread_changes(base: DbtProject, head: DbtProject) -> Iterator[Gap]:
    """Files that changed and cannot be read, and packages whose code changed out of sight."""
    old, new = base.resolver.root, head.resolver.root
    for path in sorted({*old.everywhere("yml", "yaml"), *new.everywhere("yml", "yaml"), *PACKAGE_FILES}):
        if not old.files.same(path, new.files, path):
            yield from _unread_yaml(old.files, new.files, path)
    for path in sorted({path for package in (old, new) for _, path in package.paths("macro", "sql")}):
        try:
            old.files.text(path), new.files.text(path)
        except UnreadableError as error:
            yield Gap(new.files.shown(path), error.message, error.hint)
    yield from _package_changes(base, head)
    yield from _building_changes(base, head)
    yield from _environment_changes(old, new)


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
