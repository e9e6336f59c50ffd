"""Which project is reviewed, and with which settings. Those that the pull request itself edits are not trusted."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from downwind.checks.review.settings import SettingsSides
from downwind.config import Config, ConfigSource, load_config
from downwind.errors import ProjectError
from downwind.project.readers.dbt import PROJECT_FILE
from downwind.project.readers.dbt.configuration.locating import project_folder
from downwind.project.readers.dbt.members import project_folders
from downwind.repository.files import repository_root
from downwind.repository.folders import Folder
from downwind.repository.memory import remembering

PathLike = str | os.PathLike[str]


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


@remembering()
def locate(project: PathLike | None, config: ConfigSource, base: PathLike, head: str | None) -> ReviewRequest:
    """Settings may name the project. If they do not, it is looked for, and may have settings of its own."""
    base = os.fspath(base)
    sides = None if config is not None else SettingsSides.between(Path(project or "."), base, head)

    def settings_near(folder: Path | None) -> tuple[Config, tuple[str, ...]]:
        return (sides and sides.trusted(folder)) or (load_config(config, near=folder), ())

    settings, notes = settings_near(Path(project) if project else None)
    if project is None and settings.review.project:
        named = settings.folder / settings.review.project
        folder = project_folder(named)
        return ReviewRequest(folder, settings, base, head, not (notes or _is_all_around(named, folder)), notes)
    folder = project_folder(Path(project or "."))
    _require_checked_out(Folder(folder))
    settings, notes = settings_near(folder)
    is_chosen = project is not None and not _is_all_around(Path(project), folder)
    return ReviewRequest(folder, settings, base, head, is_chosen, notes)


def _is_all_around(named: Path, project: Path) -> bool:
    """Whoever names the whole repository leaves nothing out, though its dbt project is found in a folder."""
    named = named.resolve()
    return named in project.resolve().parents and repository_root(named) in (named, None)


def _require_checked_out(disk: Folder) -> None:
    """With none of its dbt projects on disk, a folder would be taken for plain SQL."""
    hidden = project_folders(disk.left_out) if disk.left_out and not disk.has(PROJECT_FILE) else []
    if hidden and hidden == project_folders(disk):
        problem = f"This sparse checkout leaves out the dbt project in {disk.shown(hidden[0])}."
        raise ProjectError(problem, f"Run `git sparse-checkout add {disk.shown(hidden[0])}`.")


def despite_edits(base: str) -> Config | None:
    """The settings that can be trusted here. None if the commits since `base` leave them alone."""
    sides = SettingsSides.between(Path(), base, None)
    settings, edits = (sides and sides.trusted(None)) or (None, ())
    return settings if edits else None


def scope_of(name: str, folder: str) -> str:
    """Two projects of one repository may share a name, and must not resolve each other's findings."""
    return f"{name} in {folder}" if folder else name
