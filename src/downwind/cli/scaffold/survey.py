"""Looks at a repository. It reads files and runs none of them."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from downwind.catalog.datahub_settings import configured_url
from downwind.cli.scaffold.gitlab import MAIN_FILE, GitLabPipeline, read_pipeline
from downwind.config import Config
from downwind.config.settings import ReviewSettings
from downwind.errors import InputError, ProjectError
from downwind.importers.feast.registry import SETTINGS_FILE
from downwind.mlcode import CodeModel
from downwind.mlcode.configured import configured_code
from downwind.project import open_project
from downwind.project.readers.dbt import PROJECT_FILE
from downwind.project.warehouses import ProposedWarehouse, proposed_warehouse
from downwind.repository.files import repository_root
from downwind.support.files import read_text
from downwind.support.words import listing

ANY_REPOSITORY = "YOUR-ORG/downwind"

_DEPTH = 4
_NOT_OURS = frozenset({"dbt_modules", "dbt_packages", "mlruns", "node_modules", "site-packages", "target", "venv"})
_DEPENDENCIES = re.compile(
    r"requirements.*\.(?:txt|in)|pyproject\.toml|setup\.(?:cfg|py)|Pipfile|(?:conda|environment)\.ya?ml"
)
_GITHUB = re.compile(r"github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$")


@dataclass(frozen=True)
class RepositorySurvey:
    """Folders are relative to `root`, with forward slashes. `platform` is None when `dialect` is only a guess."""

    root: Path
    project: str
    kind: str
    dialect: str
    platform: str | None
    feast: tuple[str, ...]
    uses_mlflow: bool
    uses_datahub: bool
    on_gitlab: bool
    pipeline: GitLabPipeline
    models: tuple[CodeModel, ...] = ()
    warehouse: ProposedWarehouse | None = None


def survey(folder: Path) -> RepositorySurvey:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.", "Give the folder of the dbt project or of the SQL files.")
    folder = folder.resolve()
    root = repository_root(folder) or (Path.cwd() if folder.is_relative_to(Path.cwd()) else folder)
    files = list(_files(root))
    projects = [file.parent for file in files if file.name == PROJECT_FILE]
    place = _project_folder(folder, projects)
    project = open_project(place, ReviewSettings())
    if project.is_empty():
        raise ProjectError(f"{place} holds no dbt_project.yml and no SQL files.", "Give the project's folder.")
    remote = _remote(root)
    return RepositorySurvey(
        root=root,
        project=place.relative_to(root).as_posix(),
        kind=listing(dict.fromkeys(each.kind for each in project.members.values() if not each.is_empty())),
        dialect=project.dialect,
        platform=project.platform,
        feast=tuple(file.parent.relative_to(root).as_posix() for file in files if file.name == SETTINGS_FILE),
        uses_mlflow=bool(os.environ.get("MLFLOW_TRACKING_URI")) or any(map(_mentions_mlflow, files)),
        uses_datahub=configured_url() is not None,
        on_gitlab="github" not in remote and ("gitlab" in remote or (root / MAIN_FILE).exists()),
        pipeline=read_pipeline(root),
        models=configured_code(Config(folder=root), root=root).models,
        warehouse=proposed_warehouse(Config(folder=place)),
    )


def own_action() -> str:
    """`OWNER/REPOSITORY@REF` for what this copy of downwind was installed from. The ref is a tag or a commit."""
    own = distribution("downwind")
    installed, tag = json.loads(own.read_text("direct_url.json") or "{}"), f"v{own.version}"
    url, source = installed.get("url", ""), installed.get("vcs_info", {})
    commit, names = source.get("commit_id"), [source.get("requested_revision")]
    if url.startswith("file:") and ((clone := Path(url2pathname(urlsplit(url).path))) / ".git").exists():
        url = _remote(clone)
        if not commit:
            commit, names = _git(clone, "rev-parse", "--verify", "HEAD"), _git(clone, "tag", "--points-at").split()
    repository = found[1] if (found := _GITHUB.search(url)) else ANY_REPOSITORY
    return f"{repository}@{commit if commit and tag not in names else tag}"


def _project_folder(folder: Path, projects: list[Path]) -> Path:
    """Several projects are reviewed together, from the folder that holds them."""
    around = [project for project in projects if folder.is_relative_to(project)]
    below = [project for project in projects if project.is_relative_to(folder)]
    return around[-1] if around else below[0] if len(below) == 1 else folder


def _files(root: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(root):
        deep = len(Path(folder).relative_to(root).parts) >= _DEPTH
        inner[:] = () if deep else sorted(name for name in inner if name not in _NOT_OURS and not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names))


def _mentions_mlflow(file: Path) -> bool:
    if file.name in ("MLproject", "mlflow.db"):
        return True
    try:
        return bool(_DEPENDENCIES.fullmatch(file.name)) and "mlflow" in read_text(file).lower()
    except InputError:
        return False


def _remote(folder: Path) -> str:
    return _git(folder, "config", "--get", "remote.origin.url")


def _git(folder: Path, *arguments: str) -> str:
    """Empty if there is no answer."""
    try:
        command = ["git", *arguments]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace").stdout.strip()
    except OSError:
        return ""
