"""Where the dbt projects around a folder are."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from downwind.errors import ProjectError
from downwind.project.readers.dbt import PROJECT_FILE
from downwind.repository.files import repository_root

NOT_OURS = frozenset({"dbt_packages", "dbt_modules", "node_modules", "site-packages", "target"})
_DEPTH = 3  # how far below a folder its dbt projects are looked for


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
    found = list(projects_below(path))
    return found[0] if len(found) == 1 else path


def projects_below(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    with suppress(OSError):
        for inner in folder.iterdir():
            is_skipped = inner.name.startswith(".") or inner.name in NOT_OURS
            if not inner.is_dir() or inner.is_symlink() or is_skipped:
                continue
            if (inner / PROJECT_FILE).exists():
                yield inner
            elif depth > 1:
                yield from projects_below(inner, depth - 1)
