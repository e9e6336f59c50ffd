"""Packages that are upgraded or removed. Their code is not in the repository, so it cannot be compared."""

from collections.abc import Collection, Iterator

from downwind.project.readers.dbt.configuration.packages import (
    LOCK_FILE,
    declared_versions,
    local_packages,
    project_names,
)
from downwind.project.readers.dbt.jinja.mentions import quoted
from downwind.project.readers.dbt.project import DbtProject
from downwind.report import Gap
from downwind.support.words import count, listing


def package_changes(base: DbtProject, head: DbtProject) -> Iterator[Gap]:
    yield from _upgraded(base, head)
    yield from _removed(base, head)


def _upgraded(base: DbtProject, head: DbtProject) -> Iterator[Gap]:
    before, after = declared_versions(base.resolver.root.files), declared_versions(head.resolver.root.files)
    for package in sorted(name for name in before.keys() & after.keys() if before[name] != after[name]):
        names = project_names(package)
        old, new = ([p for p in project.inventory.packages if p.name in names] for project in (base, head))
        if old and new and old[0].files is base.resolver.root.files:
            continue  # its code is in the repository, and was compared
        users = _users(names, head)
        if users or _tables(names, head) or (not new and head.lacks_packages):
            reach = f" {count(len(users), 'model')} may use it: {listing(users)}." if users else ""
            yield Gap(
                package,
                f"The package goes from {before[package]} to {after[package]}, which were not compared.{reach}",
                "Run `dbt deps` and `dbt compile` on both revisions, and give --base-manifest and --manifest.",
            )


def _removed(base: DbtProject, head: DbtProject) -> Iterator[Gap]:
    """Its macros still render here, from what is installed or built in. After `dbt deps` they would be gone."""
    before, after = base.resolver.root.files, head.resolver.root.files
    # The lock file is left behind until `dbt deps` rewrites it. Once rewritten, it lists indirect packages too.
    unlocked = declared_versions(before).keys() - declared_versions(after).keys()
    dropped = declared_versions(before, locked=False).keys() - declared_versions(after, locked=False).keys()
    is_relocked = not before.same(LOCK_FILE, after, LOCK_FILE)
    was_local, local = _local_names(base), _local_names(head)
    still_installed = was_local & {each.name for each in head.inventory.packages}
    for package in sorted({*(unlocked if is_relocked else dropped), *still_installed}):
        names = project_names(package)
        if names & local or (package in was_local and package in declared_versions(after)):
            continue  # it is still there, in the repository or fetched
        definitions = map(head.resolver.find, _users(names, head))
        callers = [each.name for each in definitions if each and each.package.name not in names]
        if callers:
            reason = f"The package is removed, and {count(len(callers), 'model')} may still use it: {listing(callers)}."
            yield Gap(package, reason, "Keep the package, unless another one installs it.")


def _local_names(project: DbtProject) -> set[str]:
    folders = local_packages(project.resolver.root)
    return {package.name for package in project.inventory.packages if package.folder in folders}


def _tables(names: Collection[str], project: DbtProject) -> list[str]:
    return [definition.called for definition in project.inventory if definition.package.name in names]


def _users(names: Collection[str], project: DbtProject) -> list[str]:
    """The tables that may call a macro of the package with these names, or refer to one of its tables."""
    return sorted(project.usage.users([*names, *map(quoted, [*names, *_tables(names, project)])]))
