"""Which project is reviewed, with which settings, and the name that its findings are kept under."""

import os
from pathlib import Path

from downwind.config import Config, ConfigSource, load_config
from downwind.project import project_folder
from downwind.project.files import repository_root

PathLike = str | os.PathLike[str]


def locate(project: PathLike | None, config: ConfigSource) -> tuple[Path, Config]:
    """Settings may name the project. If they do not, it is looked for, and may have settings of its own."""
    settings = load_config(config, near=Path(project) if project else None)
    if project is None and settings.review.project:
        return project_folder(settings.folder / settings.review.project), settings
    folder = project_folder(Path(project or "."))
    return folder, load_config(config, near=folder)


def within_repository(folder: Path) -> str:
    """Empty at the root of a repository, and outside any."""
    root = repository_root(folder.resolve()) or folder.resolve()
    return "/".join(folder.resolve().relative_to(root).parts)


def scope_of(name: str, folder: str) -> str:
    """Two projects of one repository may share a name, and must not resolve each other's findings."""
    return f"{name} in {folder}" if folder else name
