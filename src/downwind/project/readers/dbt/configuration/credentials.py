"""A target of profiles.yml, to connect with. Only when one is asked for, and never as a pull request has it.

A profile can send any variable of the environment to any host, so whoever writes it is trusted with CI's secrets.
"""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from downwind.config import Config
from downwind.errors import InputError, ProjectError, WarehouseError
from downwind.project.readers.dbt import PROJECT_FILE
from downwind.project.readers.dbt.configuration.context import evaluate
from downwind.project.readers.dbt.configuration.locating import project_folder
from downwind.project.readers.dbt.configuration.profile import PROFILES_FILE, Target, profile_folders, target_of
from downwind.repository.files import Files, UnreadableError, repository_root
from downwind.repository.git import Commit, Repository
from downwind.repository.yamls import load_mapping, mapping
from downwind.support.environment import variable
from downwind.support.files import read_text
from downwind.support.words import did_you_mean, listing
from downwind.warehouse.address import Address
from downwind.warehouse.dbt_targets import target_address

_CHECK = "Check it with `dbt debug`."


class DbtProfiles:
    """With a `base`, or in a pull request's CI, the repository's files are read as the base has them."""

    def __init__(self, config: Config, base: str | None) -> None:
        self._start = config.folder / (config.review.project or "")
        self._base = variable("GITHUB_BASE_REF", "CI_MERGE_REQUEST_DIFF_BASE_SHA") if base is None else base

    def address(self, asked: str) -> Address:
        """`asked` is TARGET, or PROFILE/TARGET."""
        name, _, target = asked.strip().rpartition("/")
        try:
            name = name or self._profile_name()
            path, profiles = self._profiles()
        except (InputError, ProjectError) as error:
            raise WarehouseError(error.message, error.hint) from None
        outputs = mapping(_member(profiles, name, f"{path} has no profile").get("outputs"))
        values = _member(outputs, target, f"The profile {name} in {path} has no target")
        return target_address(target, values, _rendered, self._project[0] if self._project else self._start)

    def production(self) -> Target:
        """The target that a review takes for production. Its adapter is empty if the profile has none."""
        return target_of(mapping(self._profiles()[1].get(self._profile_name())), None)

    @cached_property
    def _project(self) -> tuple[Path, dict[str, Any]] | None:
        """Its folder and its settings. A project that the base lacks is none, or a request could choose the folder."""
        try:
            folder = project_folder(self._start)
        except ProjectError:  # there are several, and none is chosen
            return None
        text = self._text(folder / PROJECT_FILE, or_private=False)
        return None if text is None else (folder, load_mapping(text, PROJECT_FILE))

    def _profile_name(self) -> str:
        if self._project and (name := _rendered(self._project[1].get("profile"))):
            return str(name)
        raise WarehouseError(
            f"No {PROJECT_FILE}{'' if self._base is None else ' of the base commit'} names a profile.",
            "Write dbt:PROFILE/TARGET, or set `project` under [review].",
        )

    def _profiles(self) -> tuple[Path, dict[str, Any]]:
        paths = [folder / PROFILES_FILE for folder in profile_folders(self._project[0] if self._project else None)]
        for path in paths:
            if (text := self._text(path)) is not None:
                try:
                    return path, load_mapping(text, PROFILES_FILE)
                except UnreadableError:  # its message could quote a password
                    raise WarehouseError(f"{path} is not valid YAML.", _CHECK) from None
        if untrusted := next(filter(Path.exists, paths), None):
            raise WarehouseError(
                f"{untrusted} is not in the base commit, and a change is not trusted to say where to connect.",
                "Merge it first, or set DBT_PROFILES_DIR to a folder outside the repository.",
            )
        raise WarehouseError(
            f"There is no {listing(map(str, paths), conjunction='or')}.", "Set DBT_PROFILES_DIR to its folder."
        )

    def _text(self, path: Path, *, or_private: bool = True) -> str | None:
        """None if there is no such file that can be trusted. One that git does not track is the user's own."""
        if self._base is not None and (inside := self._inside(path)):
            if self._earlier and (text := self._earlier.text(inside)) is not None:
                return text
            if not (or_private and self._is_private(inside)):
                return None
        return read_text(path) if path.is_file() else None

    @cached_property
    def _root(self) -> Path:
        return repository_root(self._start.resolve()) or self._start.resolve()

    def _inside(self, path: Path) -> str | None:
        """Its name in the repository. A link on the way in is followed, and one of the repository's own is not."""
        for folder in reversed(path.absolute().parents):
            if folder.resolve().is_relative_to(self._root):
                inside = Path(os.path.normpath(folder.resolve() / path.absolute().relative_to(folder)))
                return inside.relative_to(self._root).as_posix() if inside.is_relative_to(self._root) else None
        target = path.resolve()
        return target.relative_to(self._root).as_posix() if target.is_relative_to(self._root) else None

    @cached_property
    def _earlier(self) -> Files | None:
        """A base that is a folder may hold the whole repository or only the project, so it vouches for nothing."""
        if not self._base:
            return None
        try:
            repository = Repository(self._root)
            return Commit(repository, repository.entries(repository.commit(self._base)), "")
        except ProjectError:
            if Path(self._base).is_dir():
                return None
            raise

    def _is_private(self, inside: str) -> bool:
        """Neither it nor a link or submodule on the way to it is tracked."""
        try:
            tracked = {name.lower() for name in Repository(self._root).tracked()}
        except ProjectError:
            return False
        return tracked.isdisjoint(part.as_posix().lower() for part in (Path(inside), *Path(inside).parents))


def _member(members: dict[str, Any], name: str, problem: str) -> dict[str, Any]:
    known = {str(key): value for key, value in members.items()}
    if name not in known:
        choices = f"Choose {listing(known, 20, 'or')}." if known else _CHECK
        raise WarehouseError(f"{problem} {name!r}.", did_you_mean(name, known) or choices)
    return mapping(known[name])


def _rendered(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _rendered(item) for key, item in value.items()}
    if not isinstance(value, str) or not ("{{" in value or "{%" in value):
        return value
    missing: list[str] = []

    def env_var(var: str, default: Any = ...) -> Any:
        if var not in os.environ and default is ...:
            missing.append(var)
        return os.environ.get(var, "" if default is ... else default)

    with suppress(UnreadableError):  # its message could quote a password
        result = evaluate(value, {"env_var": env_var})
        if not missing:
            return result
    if missing:
        raise WarehouseError(f"The dbt profile needs ${missing[0]}, which is not set.", "Export it.")
    raise WarehouseError("The dbt profile has a template that cannot be rendered.", _CHECK)
