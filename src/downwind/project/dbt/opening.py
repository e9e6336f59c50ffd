"""Opens one or two revisions of a dbt project."""

import dataclasses

from msgspec.structs import replace

from downwind.config.settings import ReviewSettings
from downwind.project.dbt.edits import edited_tables
from downwind.project.dbt.gaps import open_skipped_branches, unread_changes
from downwind.project.dbt.packages import PACKAGE_FILES, PROJECT_FILE, VARS_FILE, Package, read_package
from downwind.project.dbt.profile import find_target
from downwind.project.dbt.project import DbtEnvironment, DbtProject
from downwind.project.dbt.refusals import new_refusals
from downwind.project.files import Files, Folder
from downwind.project.nodes import Revisions, SourceColumns
from downwind.sql.parse.platforms import adapter_dialect, guess_dialect, guess_note, platform_of

SETTINGS_FILES = (PROJECT_FILE, VARS_FILE, "profiles.yml", ".dbtignore", *PACKAGE_FILES)
_SAMPLE = 200  # files to guess the dialect from


def open_dbt(disk: Folder, settings: ReviewSettings) -> DbtProject:
    root = _root(disk)
    return DbtProject(root, _environment(root, disk, settings)[0])


def compare_dbt(
    before: Files, after: Files, disk: Folder, settings: ReviewSettings, source_columns: SourceColumns | None
) -> Revisions:
    base, head, notes = open_both(before, after, disk, settings, source_columns)
    found = revisions_of(base, head)
    return dataclasses.replace(found, notes=notes, refusals=tuple(new_refusals(base, head, found.edited)))


def open_both(
    before: Files, after: Files, disk: Folder, settings: ReviewSettings, source_columns: SourceColumns | None
) -> tuple[DbtProject, DbtProject, tuple[str, ...]]:
    """The base, the head, and notes on how they were read."""
    old, new = _root(before), _root(after)
    # One target for both: a profile says where a project is built, not what it builds.
    environment, notes = _environment(_judge(old, new), disk, settings)
    environment = replace(environment, source_columns=source_columns)
    base = DbtProject(old, environment)
    return base, DbtProject(new, environment, earlier=base), notes


def revisions_of(base: DbtProject, head: DbtProject) -> Revisions:
    edited = edited_tables(base, head)
    open_skipped_branches(base, head, edited)
    packages = ((side.resolver.root.files, package) for side in (base, head) for package in side.inventory.packages)
    folders = frozenset(files.shown(package.folder) for files, package in packages if package.files is files)
    gaps = (*unread_changes(base, head, edited), *head.semantic_layer.lost_exports(base.semantic_layer))
    return Revisions(base, head, edited, gaps, folders=folders, doubts=base.semantic_layer.export_doubts())


def stated_dialect(before: Files, after: Files, disk: Folder, settings: ReviewSettings) -> str | None:
    """That of the settings or of the profile, and no guess."""
    root = _judge(_root(before), _root(after))
    return adapter_dialect(settings.dialect or find_target(root, disk, settings.target).adapter)


def _judge(old: Package, new: Package) -> Package:
    """The revision that says how both are read. A head that chose the dialect could pass its edit off as a comment."""
    return new if old.is_absent else old


def _root(files: Files) -> Package:
    """A revision from before the project began, or after it ended, has no tables."""
    return read_package(files) or Package(files, "", {}, is_absent=True)


def _environment(root: Package, disk: Folder, settings: ReviewSettings) -> tuple[DbtEnvironment, tuple[str, ...]]:
    target = find_target(root, disk, settings.target)
    warehouse = target.adapter or settings.dialect
    known = adapter_dialect(settings.dialect or target.adapter)
    dialect = known or _guessed_dialect(root)
    target = replace(target, adapter=warehouse or dialect)
    environment = DbtEnvironment(disk, target, dialect, platform_of(warehouse) if warehouse else None, settings)
    return environment, () if known else (guess_note(dialect),)


def _guessed_dialect(root: Package) -> str:
    paths = [path for _, path in root.paths("model", "sql")][:_SAMPLE]
    root.files.preload(paths)
    return guess_dialect(map(root.files.legible, paths))
