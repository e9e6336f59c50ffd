"""Finds a project and its two revisions, has each reader read them, and joins what they find."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from msgspec import structs

from downwind.config import Config
from downwind.config.loading import CONFIG_NAME
from downwind.config.settings import JobSettings, ReviewSettings
from downwind.errors import ConfigError, ProjectError
from downwind.project.focus import focus_on
from downwind.project.graph import ProjectGraph
from downwind.project.joining import join
from downwind.project.nodes import Project, Revisions, SourceColumns
from downwind.project.parts import Part, Reading, Scope
from downwind.project.readers import READERS
from downwind.project.readers.dbt import PROJECT_FILE
from downwind.project.readers.dbt.configuration.locating import project_folder, projects_below
from downwind.report import Gap
from downwind.repository.checkout import Checkout
from downwind.repository.files import repository_root
from downwind.repository.folders import Folder, WorkingTree
from downwind.repository.git import Commit, Repository
from downwind.repository.memory import kept, recent
from downwind.sql.parse.platforms import chosen_dialect
from downwind.support import dotted_names


def open_project(
    path: Path | str,
    settings: ReviewSettings,
    *,
    dialect: str | None = None,
    alone: bool = False,
    jobs: Mapping[Path, JobSettings] | None = None,
    below: Collection[str] = (),
) -> ProjectGraph:
    """A folder as it is now, with all that it is joined to unless it is wanted `alone`; or a manifest.json.

    With `below`, only what lies downstream of the tables of those names is sure to be joined.
    """
    settings = _with_dialect(settings, dialect)
    if Path(path).is_file() and Path(path).name != PROJECT_FILE:
        from downwind.project.readers.dbt.manifest import read_manifests

        return ProjectGraph(read_manifests([Path(path)], settings).parts, "head")
    disk = Folder(project_folder(Path(path)))
    root = repository_root(disk.path) or disk.path
    scope = Scope(Checkout.unchanged(root), disk, disk, disk, settings, jobs=jobs or {})
    parts = _read(scope, alone=alone)
    if below:
        focus_on(set(map(dotted_names.tail, below)), parts)
    return ProjectGraph(parts, "head")


def nearby_project(config: Config, *, search: bool = True, below: Collection[str] = ()) -> Project | None:
    """The project that the settings name, else the dbt project at their folder. With `search`, whatever is around."""
    folder = config.folder / (config.review.project or "")
    if config.review.project or (folder / PROJECT_FILE).exists():
        return open_project(folder, config.review, jobs=config.jobs_by_path, below=below)
    if not search:
        return None
    folder = project_folder(folder)
    # Outside a repository this may be any folder, such as a home, and far too large to look through for scripts.
    has_settings = any((folder / name).exists() for name in (PROJECT_FILE, CONFIG_NAME))
    if not (has_settings or repository_root(folder.resolve()) or any(projects_below(folder))):
        return None
    project = open_project(folder, config.review, jobs=config.jobs_by_path, below=below)
    return None if project.is_empty() else project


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
    is_chosen: bool = False,
    jobs: Mapping[Path, JobSettings] | None = None,
) -> Revisions:
    """`base` is a git revision or a folder. Without `head`, the head is the files as they are now."""
    settings = _with_dialect(settings, dialect)
    if base_manifest and manifest:
        from downwind.project.readers.dbt.manifest import read_manifests

        return join(read_manifests([Path(base_manifest), Path(manifest)], settings, source_columns).parts)
    if base_manifest or manifest:
        raise ConfigError("Only one of the two manifests was given.", "Give both --base-manifest and --manifest.")
    disk = Folder(project_folder(Path(path)))
    if _is_folder(base, disk):
        if head and not Path(head).is_dir():
            raise ConfigError(f"The base is a folder, and the head, {head!r}, is not.", "Give two folders or two refs.")
        disk = Folder(project_folder(Path(head))) if head else disk
        checkout, old, disk = _folders(Path(base), disk)
        revisions = join(_read(Scope(checkout, old, disk, disk, settings, source_columns, is_chosen, jobs or {})))
        return replace(revisions, gaps=(*revisions.gaps, *_uncompared(checkout, disk)), checkout=checkout)
    repository = Repository(disk.path)
    before, after = _commits(repository, base, head)
    checkout = Checkout.of_commits(repository.root, before.at_root(), after.at_root())
    scope = Scope(checkout, before, after, disk, settings, source_columns, is_chosen, jobs or {})
    revisions = join(_read(scope))
    gaps = (*revisions.gaps, *_moved_submodules(before, after))
    return replace(revisions, gaps=gaps, branch=repository.branch(head or "HEAD"), checkout=checkout)


def open_step(folder: Path, base: str, head: str | None, settings: ReviewSettings) -> Revisions:
    """One step of a project's history, by the ids of its commits, without what it is joined to or what dbt refuses.

    While `remembering`, the head of one step is read once, also as the base of the next.
    """
    disk, repository = kept((Folder, folder), partial(Folder, folder)), Repository(folder)
    before = recent(_commit, folder, base)
    after = recent(_commit, folder, head) if head else WorkingTree(repository, base, before.entries)
    before = _followed_back(before, after, repository)
    checkout = Checkout.of_commits(repository.root, before.at_root(), after.at_root())
    parts = _read(Scope(checkout, before, after, disk, _with_dialect(settings, None)), alone=True)
    revisions = join([replace(part, refusals=lambda edited: ()) for part in parts])
    return replace(revisions, gaps=(*revisions.gaps, *_moved_submodules(before, after)))


def _commit(folder: Path, commit: str) -> Commit:
    repository = Repository(folder)
    return Commit(repository, repository.entries(commit), repository.prefix)


def _folders(given: Path, head: Folder) -> tuple[Checkout, Folder, Folder]:
    """With the project's folder on each side. The base that is `given` may be a copy of it, or of all around it."""
    copy = given.resolve()
    is_whole = bool(head.prefix) and (given / head.prefix).is_dir()
    base = Folder(_counterpart(given / head.prefix if is_whole else given, head.path), head.prefix)
    if inner := _place_in_both(given, base, head):
        base, head = Folder(base.path, inner), Folder(head.path, inner)
        return Checkout.of_folders(Folder(base.root, ""), Folder(head.root, ""), copy), base, head
    if is_whole and not copy.is_relative_to(head.root):
        return Checkout.of_folders(Folder(copy, ""), Folder(head.root, ""), copy), base, head
    return Checkout.of_folders(base, head, copy), base, head


def _uncompared(checkout: Checkout, project: Folder) -> Iterator[Gap]:
    if checkout.is_partial:
        reason = "The files around this folder were not compared, since this clone does not reach a default branch."
        yield Gap(project.prefix, reason, "Give --base a revision, or a copy of the whole repository outside it.")


def _counterpart(base: Path, head: Path) -> Path:
    """A head that holds several dbt projects is compared with all of the base, even if that holds only one."""
    if (head / PROJECT_FILE).exists() or not any(projects_below(head)):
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


def _commits(repository: Repository, base: str, head: str | None) -> tuple[Commit, Commit]:
    start = repository.merge_base(base, head or "HEAD")
    entries = repository.entries(start)
    if head:
        after = Commit(repository, repository.entries(repository.commit(head)), repository.prefix)
    else:
        after = WorkingTree(repository, start, entries)
    return _followed_back(Commit(repository, entries, repository.prefix), after, repository), after


def _followed_back(before: Commit, after: Commit, repository: Repository) -> Commit:
    """The base, at the folder that the whole project was moved from, if it was."""
    if before.has(PROJECT_FILE) or not after.has(PROJECT_FILE):
        return before
    left = [path for path in before.entries.keys() - after.entries.keys() if path.rpartition("/")[2] == PROJECT_FILE]
    return Commit(repository, before.entries, left[0].rpartition("/")[0]) if len(left) == 1 else before


def _moved_submodules(before: Commit, after: Commit) -> Iterator[Gap]:
    old, new = before.submodules, after.submodules
    for path in sorted(old.keys() | new.keys()):
        if old.get(path) != new.get(path) and path.startswith(f"{after.prefix}/".lstrip("/")):
            yield Gap(
                path, "This submodule changed, and its files were not compared.", "Give --base a checked-out folder."
            )


def _read(scope: Scope, *, alone: bool = False) -> Sequence[Part]:
    for reader in READERS:
        found, earlier = resolve_name(reader)(scope), scope.earlier
        if alone and (own := [part for part in found.parts if part.is_reviewed]):
            return own
        scope = replace(scope, earlier=Reading([*earlier.parts, *found.parts], earlier.claimed + found.claimed))
    return scope.earlier.parts
