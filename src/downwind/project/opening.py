"""Finds a project and its two revisions, and chooses the reader for them. Readers load when chosen."""

import filecmp
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from downwind.config import Config
from downwind.config.settings import ReviewSettings
from downwind.errors import ConfigError, ProjectError
from downwind.project.dbt.opening import SETTINGS_FILES, compare_dbt, open_dbt
from downwind.project.dbt.packages import PROJECT_FILE
from downwind.project.files import Files, Folder, Grafted, joined, repository_root
from downwind.project.git import Commit, Repository, WorkingTree, checked_out
from downwind.project.mesh.members import NOT_OURS, Member, members_of, project_folders
from downwind.project.mesh.opening import compare_mesh, open_mesh
from downwind.project.nodes import Checkout, Project, Revisions, SourceColumns
from downwind.report import Gap
from downwind.sql.parse.platforms import chosen_dialect

_DEPTH = 3  # how far below a folder its dbt projects are looked for


def open_project(
    path: Path | str, settings: ReviewSettings, *, dialect: str | None = None, needs_sql: bool = True
) -> Project:
    """A folder as it is now, or a manifest.json."""
    settings = _with_dialect(settings, dialect)
    if Path(path).is_file() and Path(path).name != PROJECT_FILE:
        from downwind.project.dbt.manifest import ManifestProject

        return ManifestProject(Path(path), settings)
    disk = Folder(project_folder(Path(path)))
    if disk.text(PROJECT_FILE) is not None:
        return open_dbt(disk, settings)
    if below := [folder.relative_to(disk.path).as_posix() for folder in _projects_below(disk.path, _DEPTH)]:
        whole = Folder(repository_root(disk.path) or disk.path)
        members = members_of(whole, whole, list(map(disk.shown, below)), disk.prefix)
        if len(members) == 1:
            return open_dbt(Folder(whole.path / members[0].after.prefix), settings)
        if members:
            return open_mesh(members, whole.path, settings)
    from downwind.project.scripts.opening import open_scripts

    return open_scripts(disk, settings, needs_sql=needs_sql)


def nearby_project(config: Config, *, search: bool = True) -> Project | None:
    """The project that the settings name, else the dbt project at their folder. With `search`, also around it."""
    folder = config.folder / (config.review.project or "")
    if search and not config.review.project:
        folder = project_folder(folder)
    is_dbt = (folder / PROJECT_FILE).exists() or (search and any(_projects_below(folder, _DEPTH)))
    return open_project(folder, config.review) if config.review.project or is_dbt else None


def open_revisions(
    path: Path | str,
    base: str,
    head: str | None,
    settings: ReviewSettings,
    *,
    dialect: str | None = None,
    base_manifest: Path | str | None = None,
    manifest: Path | str | None = None,
    source_columns: SourceColumns | None = None,
) -> Revisions:
    """`base` is a git revision or a folder. Without `head`, the head is the files as they are now."""
    settings = _with_dialect(settings, dialect)
    if base_manifest and manifest:
        from downwind.project.dbt.manifest import compare_manifests

        return compare_manifests(Path(base_manifest), Path(manifest), settings, source_columns)
    if base_manifest or manifest:
        raise ConfigError("Only one of the two manifests was given.", "Give both --base-manifest and --manifest.")
    disk = Folder(project_folder(Path(path)))
    if _is_folder(base, disk):
        if head and not Path(head).is_dir():
            raise ConfigError(f"The base is a folder, and the head, {head!r}, is not.", "Give two folders or two refs.")
        disk = Folder(project_folder(Path(head))) if head else disk
        earlier = Path(base, disk.prefix) if Path(base, disk.prefix).is_dir() and disk.prefix else Path(base)
        old = Folder(_counterpart(earlier, disk.path), disk.prefix)
        if inner := _place_in_both(Path(base), old, disk):
            old, disk = Folder(old.path, inner), Folder(disk.path, inner)
            checkout = _two_folders(Folder(old.root, ""), Folder(disk.root, ""))
        else:
            checkout = _two_folders(old, disk)
        return replace(_compare(old, disk, disk, checkout, settings, source_columns), checkout=checkout)
    repository = Repository(disk.path)
    before, after = _commits(repository, base, head)
    checkout = _two_commits(repository.root, before.at_root(), after.at_root())
    revisions = _compare(before, after, disk, checkout, settings, source_columns)
    gaps = (*revisions.gaps, *_moved_submodules(before, after))
    return replace(revisions, gaps=gaps, branch=repository.branch(head or "HEAD"), checkout=checkout)


def _counterpart(base: Path, head: Path) -> Path:
    """A head that holds several dbt projects is compared with all of the base, even if that holds only one."""
    if (head / PROJECT_FILE).exists() or not any(_projects_below(head, _DEPTH)):
        return project_folder(base)
    if (base / PROJECT_FILE).exists():
        hint = f"Name the one to compare it with, as in `downwind review FOLDER --base {base}`."
        raise ProjectError(f"The base is one dbt project, and {head} holds several.", hint)
    return base


def _place_in_both(given: Path, base: Folder, head: Folder) -> str | None:
    """With no git, where the project lies in each of two larger folders, whose other files are part of the change."""
    if repository_root(head.path) or repository_root(base.path) or not base.path.is_relative_to(given.resolve()):
        return None
    parts = base.path.relative_to(given.resolve()).parts
    return "/".join(parts) if parts and head.path.parts[-len(parts) :] == parts else None


def _two_commits(root: Path, base: Commit, head: Commit) -> Checkout:
    return Checkout(root, base, head, head.changed_since(base))


def _two_folders(base: Folder, head: Folder) -> Checkout:
    """Only the two folders differ. Around them is the head's repository, if it is in one."""
    paths = {*base.under(""), *head.under("")}
    changed = frozenset(head.shown(path) for path in paths if not _is_same(path, base, head))
    if root := repository_root(head.path):
        around = checked_out(root)
        return Checkout(root, Grafted(around, base), Grafted(around, head), changed)
    return Checkout(head.path, base, head, changed)


def _is_same(path: str, base: Folder, head: Folder) -> bool:
    """A file that is not text, such as the data that a job reads, is compared by its bytes."""
    if base.same(path, head, path):
        return True
    files = base.path / path, head.path / path
    with suppress(OSError):
        return not any(map(Path.is_symlink, files)) and filecmp.cmp(*files, shallow=False)
    return False


def _with_dialect(settings: ReviewSettings, dialect: str | None) -> ReviewSettings:
    if named := dialect or settings.dialect:
        chosen_dialect(named)
    return structs.replace(settings, dialect=named)


def _is_folder(base: str, disk: Folder) -> bool:
    """A branch may share its name with a folder, such as `dev`. Written as a path, it is always the folder."""
    if not Path(base).is_dir():
        return False
    try:
        Repository(disk.path).commit(base)
    except ProjectError:
        return True
    return False


def project_folder(path: Path) -> Path:
    """The folder itself, unless one dbt project lies below it or holds it."""
    if path.name == PROJECT_FILE and path.is_file():
        return path.parent
    if not path.is_dir():
        problem = "is not a folder" if path.exists() else "does not exist"
        raise ProjectError(f"{path} {problem}.", "Give the folder that holds dbt_project.yml or the SQL files.")
    resolved = path.resolve()
    root = repository_root(resolved) or resolved
    for folder in (resolved, *resolved.parents):
        if folder.is_relative_to(root) and (folder / PROJECT_FILE).exists():
            return folder
    found = list(_projects_below(path, _DEPTH))
    return found[0] if len(found) == 1 else path


def _projects_below(folder: Path, depth: int) -> Iterator[Path]:
    with suppress(OSError):
        for inner in folder.iterdir():
            if (
                inner.is_dir()
                and not inner.is_symlink()
                and not inner.name.startswith(".")
                and inner.name not in NOT_OURS
            ):
                if (inner / PROJECT_FILE).exists():
                    yield inner
                elif depth > 1:
                    yield from _projects_below(inner, depth - 1)


def _commits(repository: Repository, base: str, head: str | None) -> tuple[Commit, Commit]:
    start = repository.merge_base(base, head or "HEAD")
    entries = repository.entries(start)
    if head:
        after = Commit(repository, repository.entries(repository.commit(head)), repository.prefix)
    else:
        after = WorkingTree(repository, start, entries)
    prefix = repository.prefix
    if joined(prefix, PROJECT_FILE) in after.entries.keys() - entries.keys():
        left = [path for path in entries.keys() - after.entries.keys() if path.rpartition("/")[2] == PROJECT_FILE]
        prefix = left[0].rpartition("/")[0] if len(left) == 1 else prefix  # the whole project was moved
    return Commit(repository, entries, prefix), after


def _moved_submodules(before: Commit, after: Commit) -> Iterator[Gap]:
    old, new = before.submodules, after.submodules
    for path in sorted(old.keys() | new.keys()):
        if old.get(path) != new.get(path) and path.startswith(f"{after.prefix}/".lstrip("/")):
            yield Gap(
                path, "This submodule changed, and its files were not compared.", "Give --base a checked-out folder."
            )


def _compare(
    before: Files,
    after: Files,
    disk: Folder,
    checkout: Checkout,
    settings: ReviewSettings,
    source_columns: SourceColumns | None,
) -> Revisions:
    for files in (before, after):
        files.preload(SETTINGS_FILES)
    is_dbt = any(files.text(PROJECT_FILE) is not None for files in (before, after))
    may_have_members = is_dbt or any(_projects_below(disk.path, _DEPTH))
    if may_have_members and (members := _members(checkout, before, after, is_dbt=is_dbt)):
        is_one = is_dbt or sum(member.is_reviewed for member in members) == 1
        return compare_mesh(members, members[0].label if is_one else None, checkout, settings, source_columns)
    if is_dbt:
        return compare_dbt(before, after, disk, settings, source_columns)
    from downwind.project.scripts.opening import compare_scripts

    return compare_scripts(before, after, disk, settings)


def _members(checkout: Checkout, before: Files, after: Files, *, is_dbt: bool) -> list[Member]:
    """The dbt projects of the repository; none if the one that was asked for stands alone, or cannot be read."""
    others = {*project_folders(checkout.base), *project_folders(checkout.head)} - {before.prefix, after.prefix}
    members = members_of(checkout.base, checkout.head, [after.prefix, *others], after.prefix) if others else []
    if not is_dbt:
        return members if any(member.is_reviewed for member in members) else []
    if len(members) < 2 or members[0].after.prefix != after.prefix:
        return []
    return [members[0]._replace(before=before, after=after), *members[1:]]  # which have followed it, if it moved
