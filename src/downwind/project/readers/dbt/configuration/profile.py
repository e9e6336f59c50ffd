"""The target that a project is rendered for. Of a profile, only names are read: never a host or a credential."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from downwind.errors import InputError
from downwind.project.nodes import GUESSED_DATABASE, GUESSED_SCHEMA
from downwind.project.readers.dbt.configuration.context import evaluate
from downwind.project.readers.dbt.configuration.packages import Package
from downwind.project.templates.unknown import is_guess
from downwind.repository.files import UnreadableError
from downwind.repository.folders import Folder
from downwind.repository.yamls import load_mapping, mapping
from downwind.support.environment import variable
from downwind.support.files import read_text
from downwind.support.regexes import regex

PRODUCTION = regex(r"prod|prd|production", re.IGNORECASE)


class Target(Struct, frozen=True):
    """`is_settled` says that this is production, or the user's choice, so that no other target matters."""

    name: str
    adapter: str
    database: str | None
    schema: str
    is_settled: bool
    profile_name: str | None = None


PROFILES_FILE = "profiles.yml"
# Where projects keep a profile that they name with `--profiles-dir`, which cannot be seen from here.
_CUSTOMARY_FOLDERS = (".", "profile", "profiles", ".dbt", "ci", "..")
_WITHOUT_DATABASES = ("clickhouse", "mysql", "spark")


def profile_folders(project: Path | None) -> Iterator[Path]:
    """Where dbt looks for its profiles, in its order."""
    if chosen := variable("DBT_ENGINE_PROFILES_DIR", "DBT_PROFILES_DIR"):
        yield Path(chosen).expanduser()
        if project and not Path(chosen).expanduser().is_absolute():
            yield project / chosen  # dbt is run from there
        return
    if project:
        yield project
    yield Path("~/.dbt").expanduser()


def find_target(root: Package, disk: Folder, wanted: str | None) -> Target:
    """Production if the profile has it, for that is what a merge changes; otherwise the profile's default."""
    # The project names its profile, so that is known even where profiles.yml is not at hand.
    name = _text(root.settings, "profile")
    return replace(target_of(next(filter(None, _profiles(name, root, disk)), {}), wanted), profile_name=name)


def target_of(profile: dict[str, Any], wanted: str | None) -> Target:
    outputs = {str(name): mapping(output) for name, output in mapping(profile.get("outputs")).items()}
    if not outputs:
        return Target(wanted or "prod", "", GUESSED_DATABASE, GUESSED_SCHEMA, is_settled=bool(wanted))
    if wanted and wanted not in outputs:
        adapter = _text(next(iter(outputs.values())), "type")
        return Target(wanted, adapter or "", GUESSED_DATABASE, GUESSED_SCHEMA, is_settled=True)
    production = next((name for name in outputs if PRODUCTION.fullmatch(name)), None)
    name = wanted or production or _text(profile, "target") or ""
    name = name if name in outputs else next(iter(outputs))
    output = outputs[name]
    adapter = _text(output, "type") or ""
    default_schema = "main" if adapter == "duckdb" and "schema" not in output else GUESSED_SCHEMA
    schema = _text(output, "schema", "dataset") or default_schema
    return Target(name, adapter, _database(adapter, output), schema, is_settled=bool(wanted or production))


def _profiles(name: str | None, root: Package, disk: Folder) -> Iterator[dict[str, Any]]:
    for folder in (*profile_folders(disk.path), *(disk.path / folder for folder in _CUSTOMARY_FOLDERS)):
        with suppress(InputError, UnreadableError):  # the error would quote a file that holds passwords
            yield mapping(load_mapping(_profiles_text(folder, root, disk), PROFILES_FILE).get(name or ""))


def _profiles_text(folder: Path, root: Package, disk: Folder) -> str:
    """Within the repository it is this revision's file, or else the user's own. The disk holds the head's."""
    file = Path(os.path.normpath(folder.absolute() / PROFILES_FILE))
    if not file.is_relative_to(disk.root):
        file = folder.resolve() / PROFILES_FILE
    if not file.is_relative_to(disk.root):
        return read_text(file) if file.is_file() and not folder.is_relative_to(disk.path) else ""
    path = Path(os.path.relpath(file, disk.path)).as_posix()
    return root.files.legible(path) or (disk.legible(path) if file.is_file() and disk.is_private(path) else "")


def _database(adapter: str, output: dict[str, Any]) -> str | None:
    if named := _text(output, "database", "dbname", "project", "catalog"):
        return named
    if adapter == "duckdb":
        written = _text({"path": ":memory:"} | output, "path") or ""
        path = written.partition("?")[0].removeprefix("md:").replace("\\", "/")
        return PurePosixPath(path).stem.strip(":") or GUESSED_DATABASE
    return None if adapter in _WITHOUT_DATABASES else GUESSED_DATABASE


def _text(values: dict[str, Any], *keys: str) -> str | None:
    """None if it is not given, or comes from the environment."""
    try:
        text = next((str(evaluate(values[key], {})) for key in keys if isinstance(values.get(key), str)), None)
    except UnreadableError:
        return None
    return None if is_guess(text) else text
