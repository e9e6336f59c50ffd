"""The target that a project is rendered for. Of a profile, only names are read: never a host or a credential."""

import re
from collections.abc import Iterator
from os import environ
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from downwind.project.dbt.context import evaluate
from downwind.project.dbt.packages import Package
from downwind.project.dbt.yamls import load_mapping, mapping
from downwind.project.files import Files, Folder, UnreadableError
from downwind.project.templates.unknown import WORD

GUESSED_DATABASE, GUESSED_SCHEMA = "target_database", "target_schema"
PRODUCTION = re.compile(r"prod|prd|production", re.IGNORECASE)


class Target(Struct, frozen=True):
    """`is_settled` says that this is production, or the user's choice, so that no other target matters."""

    name: str
    adapter: str
    database: str | None
    schema: str
    is_settled: bool
    profile_name: str | None = None


def is_guess(name: str | None) -> bool:
    return bool(name and (GUESSED_DATABASE in name.lower() or GUESSED_SCHEMA in name.lower() or WORD.search(name)))


_FILE = "profiles.yml"
_FOLDERS = ("", "profile/", "profiles/", ".dbt/", "ci/", "../")
_WITHOUT_DATABASES = ("clickhouse", "mysql", "spark")


def find_target(root: Package, disk: Files, wanted: str | None) -> Target:
    """Production if the profile has it, for that is what a merge changes; otherwise the profile's default."""
    # The project names its profile, so that is known even where profiles.yml is not at hand.
    name = _text(root.settings, "profile")
    return replace(_target(next(filter(None, _profiles(name, root, disk)), {}), wanted), profile_name=name)


def _target(profile: dict[str, Any], wanted: str | None) -> Target:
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


def _profiles(name: str | None, root: Package, disk: Files) -> Iterator[dict[str, Any]]:
    home = Folder(Path(environ.get("DBT_PROFILES_DIR") or Path("~/.dbt").expanduser()))
    for files, folder in [*((files, folder) for folder in _FOLDERS for files in (root.files, disk)), (home, "")]:
        try:
            yield mapping(load_mapping(files.legible(folder + _FILE), _FILE).get(name or ""))
        except UnreadableError:
            continue  # the error would quote a file that holds passwords


def _database(adapter: str, output: dict[str, Any]) -> str | None:
    if named := _text(output, "database", "dbname", "project", "catalog"):
        return named
    if adapter == "duckdb":
        path = (
            (_text({"path": ":memory:"} | output, "path") or "")
            .partition("?")[0]
            .removeprefix("md:")
            .replace("\\", "/")
        )
        return PurePosixPath(path).stem.strip(":") or GUESSED_DATABASE
    return None if adapter in _WITHOUT_DATABASES else GUESSED_DATABASE


def _text(values: dict[str, Any], *keys: str) -> str | None:
    """None if it is not given, or comes from the environment."""
    try:
        text = next((str(evaluate(values[key], {})) for key in keys if isinstance(values.get(key), str)), None)
    except UnreadableError:
        return None
    return None if is_guess(text) else text
