"""Finds the dbt projects of a repository, and opens one or two revisions of each."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from downwind.project.dialects import dialect_of_tools
from downwind.project.nodes import Revisions
from downwind.project.parts import Part, Reading, Scope
from downwind.project.readers.dbt import PROJECT_FILE
from downwind.project.readers.dbt.changes.edits import edited_tables
from downwind.project.readers.dbt.changes.gaps import skipped_branches, unread_changes
from downwind.project.readers.dbt.changes.rebuild import rebuild_for
from downwind.project.readers.dbt.changes.refusals import new_refusals
from downwind.project.readers.dbt.configuration.locating import NOT_OURS
from downwind.project.readers.dbt.configuration.packages import (
    PACKAGE_FILES,
    VARS_FILE,
    Package,
    installed_packages,
    local_packages,
    read_package,
)
from downwind.project.readers.dbt.configuration.profile import find_target
from downwind.project.readers.dbt.members import Member, members_of, project_folders
from downwind.project.readers.dbt.project import DbtEnvironment, DbtProject
from downwind.project.readers.dbt.tables.inventory import Inventory
from downwind.project.readers.dbt.tables.parsing import ParsedProject
from downwind.project.readers.dbt.tables.resolver import Peers, Resolver
from downwind.repository.checkout import Checkout
from downwind.repository.files import Files, is_within
from downwind.repository.folders import Folder
from downwind.repository.memory import recent
from downwind.sql.parse.guessing import guess_dialect, guess_note
from downwind.sql.parse.platforms import adapter_dialect, platform_of
from downwind.support.words import listing

SETTINGS_FILES = (PROJECT_FILE, VARS_FILE, "profiles.yml", ".dbtignore", *PACKAGE_FILES)
_SAMPLE = 200  # files to guess the dialect from


def read(scope: Scope) -> Reading:
    for files in (scope.before, scope.after):
        files.preload(SETTINGS_FILES)
    folders = {*project_folders(scope.checkout.base), *project_folders(scope.checkout.head)}
    members = _members(scope, folders)
    if not members:
        return Reading(claimed=tuple(folders))
    plain = _plain(members, scope)
    environments, notes = _environments(members, plain or _touched(members, scope.checkout), scope)

    # Every resolver is made before any is asked, since a `ref` may lead into any other project.
    sides: list[list[Resolver]] = [[], []] if scope.is_comparison else [[]]
    resolvers: dict[Member, list[Resolver]] = {member: [] for member in environments}
    for member, environment in environments.items():
        for files, projects in zip((member.before, member.after), sides, strict=False):
            parsed = recent(_parsed, files, environment)
            resolver = Resolver(parsed, Peers(resolvers[member], projects, member.label, member is plain))
            resolvers[member].append(resolver)
            projects.append(resolver)

    parts = [_part(member, resolvers[member], environments[member], notes) for member in environments]
    read_here = {files.prefix for member in environments for files in (member.before, member.after)}
    own = (path for side in sides for resolver in side for path in _claimed(resolver.root))
    return Reading(parts, (*(folders - read_here), *own))


def _parsed(files: Files, environment: DbtEnvironment) -> ParsedProject:
    root = _root(files)
    inventory = Inventory([root, *installed_packages(root, environment.disk)])
    return ParsedProject(inventory, environment.target, environment.dialect, environment.settings.vars)


def _part(member: Member, resolvers: Sequence[Resolver], environment: DbtEnvironment, notes: tuple[str, ...]) -> Part:
    projects, is_plain = DbtProject.each(resolvers, environment, {}), resolvers[0].peers.is_plain
    if len(projects) == 1:
        return Part(member.label, Revisions(projects[0], projects[0], frozenset()), member.is_reviewed, is_plain)
    base, head = projects
    edited = edited_tables(base, head)
    if doubted := skipped_branches(base, head, edited):
        base, head = DbtProject.each(resolvers, environment, doubted)
    packages = ((side.resolver.root.files, package) for side in (base, head) for package in side.inventory.packages)
    revisions = Revisions(
        base,
        head,
        edited,
        (*unread_changes(base, head, edited), *head.semantic_layer.lost_exports(base.semantic_layer)),
        notes,
        folders=frozenset(files.shown(package.folder) for files, package in packages if package.files is files),
        doubts=base.semantic_layer.export_doubts,
        rebuild=rebuild_for,
    )
    return Part(member.label, revisions, member.is_reviewed, is_plain, partial(new_refusals, base, head))


def _members(scope: Scope, folders: Collection[str]) -> list[Member]:
    """The project that was asked for comes first. It is read even if it is damaged, so as to say how."""
    before, after, checkout = scope.before, scope.after, scope.checkout
    others = {*folders} - {before.prefix, after.prefix}
    members = members_of(checkout.base, checkout.head, [after.prefix, *others], after.prefix) if others else []
    if all(files.text(PROJECT_FILE) is None for files in (before, after)):
        return members
    if len(members) < 2 or members[0].after.prefix != after.prefix:
        return [Member(_trusted(_root(before), _root(after)).name, before, after, is_reviewed=True)]
    return [members[0]._replace(before=before, after=after), *members[1:]]  # which have followed it, if it moved


def _plain(members: Sequence[Member], scope: Scope) -> Member | None:
    """The project whose tables go by their own names: the one that was asked for, or the only one under review."""
    is_one = members[0].after is scope.after or sum(member.is_reviewed for member in members) == 1
    return members[0] if is_one else None


def _touched(members: Sequence[Member], checkout: Checkout) -> Member:
    """A project that the change adds does not get to choose the warehouse of those that it edits."""
    for member in sorted(members, key=_is_new):
        if any(is_within(path, member.after.prefix) for path in checkout.changed):
            return member
    return members[0]


def _is_new(member: Member) -> bool:
    return not member.before.has(PROJECT_FILE)


def _environments(
    members: Sequence[Member], lead: Member, scope: Scope
) -> tuple[dict[Member, DbtEnvironment], tuple[str, ...]]:
    """For those on the lead's warehouse, as the others share no table with it.

    A project with no profile is taken to be on it. One target serves both revisions:
    a profile says where a project is built, and not what it builds.
    """
    root, settings = scope.checkout.root, scope.settings
    disks = {each: scope.disk if each.after is scope.after else Folder(root / each.after.prefix) for each in members}
    trusted = {each: _trusted(_root(each.before), _root(each.after)) for each in members}
    targets = {each: find_target(trusted[each], disks[each], settings.target) for each in members}
    stated = {each: adapter_dialect(settings.dialect or targets[each].adapter) for each in members}
    known = stated[lead] or next(filter(None, (stated[each] for each in members if not _is_new(each))), None)
    dialect = known or _guessed_dialect(trusted[lead], scope.checkout.base)

    found = {}
    for member in (member for member in members if stated[member] in (None, dialect) or member is lead):
        warehouse = targets[member].adapter or settings.dialect or known
        target, platform = replace(targets[member], adapter=warehouse or dialect), warehouse and platform_of(warehouse)
        found[member] = DbtEnvironment(disks[member], target, dialect, platform, settings, scope.source_columns)
    notes = () if known else (guess_note(dialect),)
    if apart := [member.label for member in members if member not in found]:
        return found, (*notes, f"Projects on another kind of warehouse were not followed: {listing(apart)}.")
    return found, notes


def _claimed(root: Package) -> Iterator[str]:
    return map(root.files.shown, (*root.all_folders, *root.other_folders, *local_packages(root), *NOT_OURS))


def _trusted(old: Package, new: Package) -> Package:
    """The revision that says how both are read. A head that chose the dialect could pass its edit off as a comment."""
    return new if old.is_absent else old


def _root(files: Files) -> Package:
    """A revision from before the project began, or after it ended, has no tables."""
    return read_package(files) or Package(files, "", {}, is_absent=True)


def _guessed_dialect(root: Package, repository: Files) -> str:
    paths = [path for _, path in root.paths("model", "sql")][:_SAMPLE]
    root.files.preload(paths)
    usual = dialect_of_tools(root.files, repository)
    return guess_dialect(map(root.files.legible, [PROJECT_FILE, *paths]), usual)
