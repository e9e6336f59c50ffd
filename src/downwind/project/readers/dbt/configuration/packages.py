"""A dbt project and the packages that it installs."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from msgspec import Struct

from downwind.project.nodes import FileRole
from downwind.project.readers.dbt import PROJECT_FILE
from downwind.project.readers.dbt.configuration.context import evaluate, is_on
from downwind.project.templates.sandbox import is_template
from downwind.repository.files import Files, UnreadableError, joined, stem, suffix
from downwind.repository.folders import Folder
from downwind.repository.yamls import load_mapping, mapping, mappings, sequence
from downwind.support.patterns import path_matcher
from downwind.support.regexes import regex

VARS_FILE = "vars.yml"
LOCK_FILE = "package-lock.yml"
PACKAGE_FILES = ("packages.yml", "dependencies.yml", LOCK_FILE)
# Each kind of folder: its setting, the name that setting had before dbt 1.0, and its default.
_FOLDERS = {
    "model": ("model-paths", "source-paths", "models"),
    "seed": ("seed-paths", "data-paths", "seeds"),
    "snapshot": ("snapshot-paths", "snapshot-paths", "snapshots"),
    "macro": ("macro-paths", "macro-paths", "macros"),
    "function": ("function-paths", "function-paths", "functions"),
    "docs": ("docs-paths", "docs-paths", "models"),
}
_SUFFIXES = {
    "model": ("sql", "py"),
    "seed": ("csv",),
    "snapshot": ("sql",),
    "macro": ("sql",),
    "function": ("sql", "py", "js"),
    "docs": (),
}
_JINJA_ENDING = regex(r"(\.(?:sql|md))\.(?:j2|jinja2?)$")
# Folders from which dbt builds no table: each one's setting, and its default.
_INERT_FOLDERS = {
    "analysis-paths": ["analyses", "analysis"],
    "asset-paths": [],
    "target-path": ["target"],
}
# What may hold logic, in a folder that dbt reads.
_CODE = regex(r"\.(?:sql|py|csv|ya?ml|j2|jinja2?)(?:\.|$)", re.IGNORECASE)
# dbt keeps gaining files at the root of a project, so YAML there is unknown unless it is some other tool's.
_OF_OTHER_TOOLS = regex(
    r"(?:profiles?|selectors|mkdocs|(?:docker-)?compose|codecov|taskfile|environment|conda|action|renovate|dependabot"
    r"|bitbucket-pipelines|azure-pipelines|cloudbuild|buildspec|codefresh|skaffold|netlify|lefthook|databricks|meltano"
    r"|dbt_cloud|recce|dagster|prefect|pnpm|catalog-info|openapi|serverless|airflow|workspace)\b.*|.*\.(?:profiles|example)\.ya?ml",
    re.IGNORECASE,
)


class Package(Struct, eq=False, dict=True):
    files: Files
    folder: str
    settings: dict[str, Any]
    is_absent: bool = False
    allows_jinja_endings: bool = False

    @property
    def name(self) -> str:
        return str(self.settings.get("name") or "project")

    def suffix(self, path: str) -> str:
        return suffix(self._plain(path))

    def stem(self, path: str) -> str:
        return stem(self._plain(path))

    def _plain(self, path: str) -> str:
        return _JINJA_ENDING.sub(r"\1", path) if self.allows_jinja_endings else path

    def folders(self, kind: str) -> list[str]:
        key, old_key, default = _FOLDERS[kind]
        return [] if self.is_absent else self._listed(self.settings.get(key, self.settings.get(old_key, default)))

    def _listed(self, setting: Any) -> list[str]:
        return [joined(self.folder, _rendered(str(folder)).replace("\\", "/")) for folder in sequence(setting)]

    def role_of(self, shown: str) -> FileRole | None:
        """`shown` is a path from the root of the repository."""
        path = posixpath.relpath(shown, self.files.prefix or ".")
        inner = posixpath.relpath(path, self.folder or ".")
        if inner in (PROJECT_FILE, VARS_FILE, ".dbtignore", *PACKAGE_FILES):
            return "read"
        if suffix(path) == "json" and _is_under(path.lower(), map(str.lower, self.osi_folders)):
            return "read" if path in self.osi_files else "unknown"
        kinds = [kind for kind in _FOLDERS if _is_under(path, self.folders(kind))]
        if kinds and ("/." in path or self.ignores(path)):
            return "inert"
        if any(self.suffix(path) in (*_SUFFIXES[kind], "yml", "yaml", "md") for kind in kinds):
            return "read"
        if _is_under(path, self._test_folders):
            return "read" if self.suffix(path) in ("sql", "csv") else "inert"
        if _is_under(path, self.other_folders):
            return "inert"
        if kinds:
            return "unknown" if _CODE.search(path) else "inert"
        is_settings = "/" not in inner and not inner.startswith(".") and suffix(inner) in ("yml", "yaml")
        return "unknown" if is_settings and not _OF_OTHER_TOOLS.fullmatch(inner) else None

    def paths(self, kind: str, *suffixes: str) -> Iterator[tuple[str, str]]:
        """Each such file, with the folder that it was found under."""
        for folder in self.folders(kind):
            yield from ((folder, path) for path in self._listings[folder] if self.suffix(path) in suffixes)

    def tests(self, *suffixes: str) -> list[tuple[str, str]]:
        """Like `paths`, for the folders of tests. They build no table, so `everywhere` leaves them out."""
        found = [(folder, path) for folder, path in self._test_files if self.suffix(path) in suffixes]
        self.files.preload(path for _, path in found)
        return found

    @property
    def osi_folders(self) -> list[str]:
        """dbt reads metrics in Open Semantic Interchange's JSON from these."""
        return [] if self.is_absent else self._listed(self.settings.get("osi-paths", "osi"))

    @cached_property
    def osi_files(self) -> list[str]:
        return [path for folder in self.osi_folders for path in self.files.under(folder) if suffix(path) == "json"]

    @cached_property
    def _test_folders(self) -> list[str]:
        return [] if self.is_absent else self._listed(self.settings.get("test-paths", "tests"))

    @cached_property
    def _test_files(self) -> list[tuple[str, str]]:
        found = ((folder, path) for folder in self._test_folders for path in self.files.under(folder))
        return [(folder, path) for folder, path in found if not self.ignores(path)]

    def everywhere(self, *suffixes: str) -> list[str]:
        return sorted({path for paths in self._listings.values() for path in paths if self.suffix(path) in suffixes})

    @cached_property
    def property_files(self) -> list[str]:
        """dbt looks for no YAML in a folder that is only for docs."""
        return sorted({path for kind in _FOLDERS if kind != "docs" for _, path in self.paths(kind, "yml", "yaml")})

    def ignores(self, path: str) -> bool:
        return self._ignored(path.removeprefix(f"{self.folder}/"))

    @cached_property
    def _ignored(self) -> Callable[[str], bool]:
        return path_matcher(self.files.legible(joined(self.folder, ".dbtignore")).split("\n"))

    @cached_property
    def all_folders(self) -> set[str]:
        return {folder for kind in _FOLDERS for folder in self.folders(kind)}

    @property
    def other_folders(self) -> list[str]:
        """Those of its tests, analyses and output, whose SQL builds no table."""
        inert = (self._listed(self.settings.get(key, default)) for key, default in _INERT_FOLDERS.items())
        return [*self._test_folders, *(folder for folders in inert for folder in folders)]

    @cached_property
    def _listings(self) -> dict[str, list[str]]:
        return {
            folder: [path for path in self.files.under(folder) if not self.ignores(path)] for folder in self.all_folders
        }


def _rendered(setting: str) -> str:
    with suppress(UnreadableError):
        return str(evaluate(setting, {"var": lambda name, default="": default})) if is_template(setting) else setting
    return setting


def _is_under(path: str, folders: Iterable[str]) -> bool:
    return any(path.startswith(f"{folder}/") if folder else not path.startswith("../") for folder in folders)


def read_package(files: Files, folder: str = "", root: Package | None = None) -> Package | None:
    """`root` is the project that installs it. dbt takes flags and vars.yml from that alone."""
    path = joined(folder, PROJECT_FILE)
    if (text := files.text(path)) is None:
        return None
    settings = load_mapping(text, files.shown(path))
    if root:
        return Package(files, folder, settings, allows_jinja_endings=root.allows_jinja_endings)
    if variables := load_mapping(files.text(VARS_FILE) or "", files.shown(VARS_FILE)).get("vars"):
        if settings.get("vars"):
            problem = f"Both {files.shown(VARS_FILE)} and {PROJECT_FILE} define variables, which dbt refuses."
            raise UnreadableError(problem, "Keep `vars` in one of the two.")
        settings = settings | {"vars": variables}
    flags = mapping(settings.get("flags"))
    return Package(files, folder, settings, allows_jinja_endings=is_on(flags.get("allow_jinja_file_extensions")))


def installed_packages(root: Package, disk: Folder) -> list[Package]:
    """Those that the revision holds come first. `dbt deps` puts the others on disk, where git ignores them."""
    places = [(root.files, folder) for folder in local_packages(root)]
    install = root.settings.get("packages-install-path", root.settings.get("modules-path"))
    folders = [joined(str(install))] if install and "{" not in str(install) else ["dbt_packages", "dbt_modules"]
    places += [(root.files, inner) for folder in folders for inner in root.files.subfolders(folder)]
    # A committed one is the head's, and must not stand in for the base's.
    on_disk = (inner for folder in folders for inner in disk.subfolders(folder))
    places += [(disk, inner) for inner in on_disk if not disk.is_tracked(joined(inner, PROJECT_FILE))]
    found = {root.name: root}
    for files, folder in places:
        try:
            if package := read_package(files, folder, root):
                found.setdefault(package.name, package)
        except UnreadableError:
            continue  # its macros are then unknown, like those of a package that is not installed
    return list(found.values())[1:]


def local_packages(root: Package) -> list[str]:
    return [joined(str(package["local"])) for package in _declared(root.files) if "local" in package]


def declared_versions(files: Files, *, locked: bool = True) -> dict[str, str]:
    """Each package that is fetched from elsewhere, with its locked version or else the range that is asked for."""
    return {
        _name_of(package): " ".join(map(str, sequence(package.get("version") or package.get("revision") or "latest")))
        for package in _declared(files, locked=locked)
        if "local" not in package
    }


def project_names(package: str) -> set[str]:
    """What a declared package may call itself in its dbt_project.yml."""
    return {package, package.removeprefix("dbt_")}


def declared_projects(files: Files) -> list[str]:
    """The other projects whose public models it refers to."""
    return [str(project.get("name")) for project in _declared(files, "projects")]


def _declared(files: Files, section: str = "packages", *, locked: bool = True) -> list[dict[str, Any]]:
    found = []
    for path in (path for path in PACKAGE_FILES if locked or path != LOCK_FILE):
        try:
            found += mappings(load_mapping(files.legible(path), path).get(section))
        except UnreadableError:
            continue  # a change to it is reported as a gap
    return found


def _name_of(package: dict[str, Any]) -> str:
    address = str(next((package[key] for key in ("package", "git", "private", "name") if key in package), ""))
    return address.rstrip("/").rpartition("/")[2].removesuffix(".git").replace("-", "_").lower()
