"""Which project is reviewed, and with which settings. Those that the pull request itself edits are not trusted."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from downwind.config import CONFIG_NAME, Config, ConfigSource, load_config
from downwind.config.loading import nearest, parse_config
from downwind.config.trust import stricter
from downwind.errors import ProjectError
from downwind.project import project_folder
from downwind.project.files import Files, joined, repository_root
from downwind.project.git import Commit, Repository, checked_out

PathLike = str | os.PathLike[str]

_EDITED = (
    "This change edits {path}, so it was judged by the stricter of the two versions. Its new links and waivers count; "
    "its other settings count once it is merged."
)


@dataclass(frozen=True)
class ReviewRequest:
    """`is_chosen` says that a person chose the project, so that SQL elsewhere is left out on purpose."""

    folder: Path
    config: Config
    base: str
    head: str | None
    is_chosen: bool
    notes: tuple[str, ...] = ()

    @property
    def where(self) -> str:
        """The project's folder in its repository. Empty at the root, and outside any."""
        root = repository_root(self.folder.resolve()) or self.folder.resolve()
        return "/".join(self.folder.resolve().relative_to(root).parts)


@dataclass(frozen=True)
class MeasureOptions:
    """`is_config_given` says that a person chose the settings, and so vouches for them."""

    warehouses: Mapping[str, str]
    show_values: bool = False
    is_config_given: bool = False
    only_explains: bool = False


def locate(project: PathLike | None, config: ConfigSource, base: PathLike, head: str | None) -> ReviewRequest:
    """Settings may name the project. If they do not, it is looked for, and may have settings of its own."""
    base = os.fspath(base)
    edits = None if config is not None else _SettingsEdits.between(Path(project or "."), base, head)

    def settings_near(folder: Path | None) -> tuple[Config, tuple[str, ...]]:
        return (edits and edits.trusted(folder)) or (load_config(config, near=folder), ())

    settings, notes = settings_near(Path(project) if project else None)
    if project is None and settings.review.project:
        return ReviewRequest(
            project_folder(settings.folder / settings.review.project), settings, base, head, not notes, notes
        )
    folder = project_folder(Path(project or "."))
    settings, notes = settings_near(folder)
    return ReviewRequest(folder, settings, base, head, project is not None, notes)


def despite_edits(base: str) -> Config | None:
    """The settings that can be trusted here. None if the commits since `base` leave them alone."""
    edits = _SettingsEdits.between(Path(), base, None)
    trusted = edits and edits.trusted(None)
    return trusted[0] if trusted else None


def scope_of(name: str, folder: str) -> str:
    """Two projects of one repository may share a name, and must not resolve each other's findings."""
    return f"{name} in {folder}" if folder else name


@dataclass(frozen=True)
class _SettingsEdits:
    """`judged` are the files under review: the head's commit, or with none given, the files as they are."""

    root: Path
    base: Files
    committed: Files
    judged: Files

    @classmethod
    def between(cls, folder: Path, base: str, head: str | None) -> "_SettingsEdits | None":
        """None unless the commits touch something that could be settings, or a link to them."""
        with suppress(ProjectError):  # the base is a folder, or the review is about to say what is wrong with it
            repository = Repository(folder if folder.is_dir() else folder.parent)
            start = repository.merge_base(base, head or "HEAD")
            end = repository.commit(head) if head else "HEAD"
            if any(path.lower().endswith(".toml") for path in repository.differing(start, end)):
                old, new = (Commit(repository, repository.entries(commit), "") for commit in (start, end))
                return cls(repository.root, old, new, new if head else checked_out(repository.root))
        return None

    def trusted(self, near: Path | None) -> tuple[Config, tuple[str, ...]] | None:
        """None if the commits leave the settings of this folder as they were."""
        starts = [start.resolve() for start in (near, Path.cwd()) if start]
        folders = [f for start in starts for f in (start, *start.parents) if f.is_relative_to(self.root)]
        paths = [joined(folder.relative_to(self.root).as_posix(), CONFIG_NAME) for folder in folders]
        old, new = (
            next((p for p in paths if files.text(p) is not None), None) for files in (self.base, self.committed)
        )
        if old == new and (old is None or self.base.same(old, self.committed, old)):
            return None
        on_disk = nearest(CONFIG_NAME, near)
        if on_disk and (own := on_disk.relative_to(self.root).as_posix()) not in (old, new) and self._is_private(own):
            return None
        after = self._read(self.judged, new, near)
        before = self._read(self.base, old, after.folder if new else near)
        return stricter(before, after, self.root), (_EDITED.format(path=new or old),)

    def _is_private(self, path: str) -> bool:
        """A file that is in neither commit is the user's own."""
        return self.base.text(path) is None and self.committed.text(path) is None

    def _read(self, files: Files, path: str | None, near: Path | None) -> Config:
        if path is None:
            return Config(folder=near or Path())
        return parse_config(files.text(path) or "", self.root / path)
