"""What the reader needs to know of a repository's dbt projects: which files are theirs, and which are ML models."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from downwind.mlcode.candidates import YAML
from downwind.project.readers.dbt import PROJECT_FILE
from downwind.project.readers.dbt.configuration.configs import inherited
from downwind.project.readers.dbt.configuration.entries import entries_of
from downwind.project.readers.dbt.configuration.packages import Package, read_package
from downwind.repository.files import Files, UnreadableError, joined, stem
from downwind.repository.yamls import mapping
from downwind.sql.text import closing, masked, uncommented
from downwind.support.regexes import regex

_CONFIG_CALL = regex(r"\{\{-?\s*config\s*\(")
_MATERIALIZED = regex(r"""materialized["']?\s*[:=]\s*["'](\w+)""")
_OWN_FILES = (PROJECT_FILE, "profiles.yml", "packages.yml", "selectors.yml", "analyses/", "target/")


class DbtProjects:
    def __init__(self, files: Files, paths: Sequence[str]) -> None:
        self._files = files
        self.folders = [posixpath.dirname(path) for path in paths if f"/{path}".endswith(f"/{PROJECT_FILE}")]
        self.configs: dict[str, str] = {}  # of the ML models, by path: what dbt_project.yml and their YAML set

    @cached_property
    def _packages(self) -> list[Package]:
        packages = []
        for folder in self.folders:
            with suppress(UnreadableError):  # the review of that project says so
                packages.append(read_package(self._files, folder))
        return [package for package in packages if package]

    @cached_property
    def _owned(self) -> tuple[str, ...]:
        built = (folder for kind in ("model", "seed", "snapshot", "macro") for folder in self._folders_of(kind))
        return (*built, *(posixpath.join(folder, name) for folder in self.folders for name in _OWN_FILES))

    def _folders_of(self, kind: str) -> tuple[str, ...]:
        return tuple(f"{folder}/" for package in self._packages for folder in package.folders(kind))

    def owns(self, path: str) -> bool:
        return path.startswith(self._owned)

    def node(self, path: str) -> str | None:
        return stem(path) if path.startswith(self._folders_of("model")) else None

    def ml_models(self, candidates: Sequence[str]) -> list[str]:
        """The files of the models with `materialized='model'`. The candidates are the files that say so."""
        return (
            [path for package in self._packages for path in self._ml_models(package, candidates)] if candidates else []
        )

    def _ml_models(self, package: Package, candidates: Sequence[str]) -> Iterator[str]:
        described: dict[str, dict[str, object]] = {}
        for path in candidates:
            if path.endswith(YAML) and self.node(path):
                with suppress(UnreadableError):
                    entries = (
                        entry for entry in entries_of(self._files.legible(path), path) if entry.section == "models"
                    )
                    described |= {entry.name: mapping(entry.value.get("config")) for entry in entries}
        for folder, path in package.paths("model", "sql"):
            address = [package.name, *joined(posixpath.relpath(path, folder)).removesuffix(".sql").split("/")]
            config = inherited(package, "models", address) | described.get(stem(path), {})
            if path in candidates or config.get("materialized") == "model":
                own = _MATERIALIZED.search(split_config(self._files.legible(path))[0])
                if (own[1] if own else config.get("materialized")) == "model":
                    self.configs[path] = repr(config.get("ml_config") or mapping(config.get("meta")).get("ml_config"))
                    yield path


def split_config(sql: str) -> tuple[str, str]:
    """The arguments of a model's `config()`, and its SQL without that call or comments, on the same lines."""
    sql = uncommented(sql)
    call = _CONFIG_CALL.search(sql)
    if not call:
        return "", sql
    end = closing(masked(sql), call.end())
    call_end, _, rest = sql[end:].partition("}}")
    return sql[call.end() : end], sql[: call.start()] + "\n" * (sql[call.start() : end] + call_end).count("\n") + rest
