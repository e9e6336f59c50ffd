"""Finds the settings as the base has them, whether that is a commit, a folder or only a manifest."""

from pathlib import Path

from msgspec import Struct

from downwind.config import CONFIG_NAME, Config
from downwind.config.loading import nearest, parse_config
from downwind.config.trust import new_patterns, stricter
from downwind.errors import ProjectError
from downwind.project.readers.dbt import PROJECT_FILE
from downwind.project.readers.dbt.configuration.locating import project_folder
from downwind.repository.files import Files, joined, repository_root
from downwind.repository.folders import Folder, Grafted, checked_out
from downwind.repository.git import Commit, Repository

_EDITED = (
    "This change edits {path}, so it was judged by the stricter of the two versions. Its new links and waivers count; "
    "its other settings count once it is merged."
)
_PATTERN = "The waiver for {pattern} counts once it is merged: a change may waive only what it names, with no *."


class SettingsSides(Struct, frozen=True):
    """`judged` are the files under review: the head's commit, or with none given, the files as they are."""

    root: Path
    base: Files
    committed: Files
    judged: Files

    @classmethod
    def between(cls, folder: Path, base: str, head: str | None) -> "SettingsSides | None":
        """None if the settings on disk are sure to be the base's, or the user's own."""
        folder = folder if folder.is_dir() else folder.parent
        try:
            return cls._of_commits(Repository(folder), base, head)
        except ProjectError as error:
            if base and Path(base).is_dir() and Path(head or folder).is_dir():
                return cls._of_folders(*_counterparts(Path(base).resolve(), Path(head or folder)))
            _refuse_if_committed(folder, error)
        return None

    @classmethod
    def _of_commits(cls, repository: Repository, base: str, head: str | None) -> "SettingsSides | None":
        start = repository.merge_base(base or repository.default_branch(), head or "HEAD")
        end = repository.commit(head) if head else "HEAD"
        # Any TOML file could be what a link to the settings leads to.
        touched = (path.lower().endswith(".toml") for path in repository.differing(start, end))
        if not (any(touched) or repository.left_out):
            return None
        old, new = (Commit(repository, repository.entries(commit), "") for commit in (start, end))
        return cls(repository.root, old, new, new if head else checked_out(repository.root))

    @classmethod
    def _of_folders(cls, base: Path, head: Path) -> "SettingsSides":
        """Around the two folders, the default branch stands in for the base."""
        new = Folder(head)
        old, root = Folder(base, new.prefix), repository_root(head) or head
        before: Files = Folder(root)
        after = before
        if new.prefix:
            try:
                repository = Repository(root)
                start = repository.merge_base(repository.default_branch(), "HEAD")
                before, after = (Commit(repository, repository.entries(commit), "") for commit in (start, "HEAD"))
            except ProjectError as error:
                if not old.has(CONFIG_NAME):
                    _refuse_if_committed(new.path.parent, error)
        return cls(root, Grafted(before, old), Grafted(after, new), Folder(root))

    def trusted(self, near: Path | None) -> tuple[Config, tuple[str, ...]] | None:
        """With notes on how the change edits them. None if those on disk will do."""
        starts = [start.resolve() for start in (near, Path.cwd()) if start]
        folders = [f for start in starts for f in (start, *start.parents) if f.is_relative_to(self.root)]
        paths = [joined(folder.relative_to(self.root).as_posix(), CONFIG_NAME) for folder in folders]
        old, new = (
            next((p for p in paths if files.text(p) is not None), None) for files in (self.base, self.committed)
        )
        if self._is_private(nearest(CONFIG_NAME, near)):
            return None
        if old == new and (old is None or self.base.same(old, self.committed, old)):
            is_left_out = new and not (self.root / new).exists() and self.judged.has(new)  # by a sparse checkout
            return (self._read(self.judged, new, near), ()) if is_left_out else None
        after = self._read(self.judged, new, near)
        before = self._read(self.base, old, after.folder if new else near)
        refused = (_PATTERN.format(pattern=waiver.finding) for waiver in new_patterns(before, after))
        return stricter(before, after, self.root), (_EDITED.format(path=new or old), *refused)

    def _is_private(self, file: Path | None) -> bool:
        """A file of the repository that is in neither revision is the user's own."""
        if not (file and file.is_relative_to(self.root)):
            return False
        path = file.relative_to(self.root).as_posix()
        return self.base.text(path) is None and self.committed.text(path) is None

    def _read(self, files: Files, path: str | None, near: Path | None) -> Config:
        if path is None:
            return Config(folder=near or Path())
        return parse_config(files.text(path) or "", self.root / path)


def _refuse_if_committed(near: Path, cause: ProjectError) -> None:
    """With no base to compare them with, committed settings may be the request's, and could send a secret anywhere."""
    if (file := nearest(CONFIG_NAME, near)) and Folder(file.parent).is_tracked(file.name):
        problem = f"{cause.message} So there is no telling whether this change edits {CONFIG_NAME}."
        raise ProjectError(problem, f"{cause.hint} To vouch for that file, name it with --config.")


def _counterparts(base: Path, head: Path) -> tuple[Path, Path]:
    """The widest two folders that stand for each other. The base may be a copy of the project, or of all around it."""
    new = project_folder(head).resolve()
    prefix, root = Folder(new).prefix, repository_root(new)
    old = base / prefix if (base / prefix).is_dir() else base
    old = project_folder(old) if (new / PROJECT_FILE).exists() else old
    widest = old, new
    while old.name == new.name and new not in (root, new.parent):
        old, new = old.parent, new.parent
        if old.is_relative_to(base) or (old / CONFIG_NAME).exists():
            widest = old, new
    return widest
