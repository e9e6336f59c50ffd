"""The ML code that `[code]` in the settings points at: in the repository, and in folders beside it."""

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from downwind.config import CONFIG_NAME, Config
from downwind.errors import ConfigError
from downwind.mlcode import Code, CodeModel, Read, Site, find_models
from downwind.mlcode.candidates import Candidates
from downwind.project.readers.dbt import PROJECT_FILE
from downwind.repository.files import Files, is_within, joined, repository_root
from downwind.repository.folders import checked_out


def configured_code(config: Config, files: Files | None = None, root: Path | None = None) -> Code:
    """`files` are a revision of the repository at `root`. By default, that which holds the settings, as it is now."""
    root = root or _root(config)
    folders = _folders(config, root)
    inside = [folder for folder in folders if root and folder.is_relative_to(root)]
    for name, job in _jobs(config).items():
        if not any(job.is_relative_to(folder) for folder in (*folders, *filter(None, [root]))):
            problem = f"`code` under [models.{name}] is outside the repository."
            raise ConfigError(problem, "Add its folder to `paths` under [code].")
    parts = [code_beside(folder, config) for folder in folders if folder not in inside]
    declared = _declared(config, root) if root else {}
    if root and (inside or declared):
        wanted = [_within(folder, root) for folder in inside]
        parts.insert(0, find_models(files or checked_out(root), wanted, _excluded(config, root), root, declared))
    return together(*parts)


def other_jobs(config: Config, code: Code) -> dict[Site, list[str]]:
    """The tables of each script in the repository that reads some and is part of no model, by its first read."""
    from downwind.mlcode.readers.declared import table_readers

    root = _root(config)
    inside = [folder for folder in _folders(config, root) if root and folder.is_relative_to(root)]
    if not (root and inside):
        return {}
    picked = Candidates(checked_out(root), [_within(each, root) for each in inside], _excluded(config, root), root)
    return table_readers(picked, {path for model in code.models for path in model.files})


def _jobs(config: Config) -> dict[str, Path]:
    stated = {name: each.code for name, each in config.models.items() if each.code}
    return {name: Path(os.path.normpath(config.folder.resolve() / path)) for name, path in stated.items()}


def _declared(config: Config, root: Path) -> dict[str, str]:
    """The `code` of each model that has it in this repository."""
    return {name: _within(job, root) for name, job in _jobs(config).items() if job.is_relative_to(root)}


def configured_queries(config: Config, files: Files, root: Path, words: Collection[str]) -> Iterator[tuple[str, Site]]:
    """The queries in the same code that hold one of these words."""
    from downwind.mlcode.untraced.embedded import queries_naming

    for folder in _folders(config, root):
        home = root if folder.is_relative_to(root) else repository_root(folder) or folder
        own, start = (files, "") if home == root else (checked_out(home), f"{home.name}/")
        picked = Candidates(own, [_within(folder, home)], _excluded(config, home), home)
        yield from ((sql, Site(start + site.path, site.line)) for sql, site in queries_naming(picked, words))


def _folders(config: Config, root: Path | None) -> list[Path]:
    if config.code.paths is None:
        return [root] if root else []
    return [(config.folder / Path(path).expanduser()).resolve() for path in config.code.paths]


def _root(config: Config) -> Path | None:
    """With no git, as in an image, only a project's folder will do. Any other could be a home, with a disk of code."""
    folder = config.folder.resolve()
    is_project = any((folder / name).is_file() for name in (CONFIG_NAME, PROJECT_FILE))
    return repository_root(folder) or (folder if is_project else None)


def code_beside(folder: Path, config: Config) -> Code:
    """Code in another repository. Its paths start with the name of its folder, so that they can be told from ours."""
    if not folder.is_dir():
        raise ConfigError(f"{folder} is not a folder, so its ML code cannot be read.", "Correct the path.")
    root = repository_root(folder) or folder
    wanted = _within(folder, root)
    declared = {name: job for name, job in _declared(config, root).items() if is_within(job, wanted)}
    found = find_models(checked_out(root), [wanted], _excluded(config, root), root, declared)
    return Code(
        tuple(_under(root.name, model) for model in found.models),
        tuple(replace(file, path=f"{root.name}/{file.path}", files=()) for file in found.unread),
    )


def together(*parts: Code) -> Code:
    """Of two models with one name, the first is kept, unless they are in different files."""
    models: dict[str, CodeModel] = {}
    for model in (model for part in parts for model in part.models):
        known = models.setdefault(model.name, model)
        if not (model.site.path.endswith(known.site.path) or known.site.path.endswith(model.site.path)):
            models[model.name] = known.combined(model)
    return Code(tuple(models.values()), tuple(file for part in parts for file in part.unread))


def _excluded(config: Config, root: Path) -> list[str]:
    return [_within(config.folder.resolve() / pattern, root) for pattern in config.code.exclude]


def _within(path: Path, root: Path) -> str:
    return joined(Path(os.path.relpath(path, root)).as_posix())


def _under(folder: str, model: CodeModel) -> CodeModel:
    def moved(site: Site) -> Site:
        return Site(f"{folder}/{site.path}", site.line)

    def all_moved(sites: Mapping[str, Site]) -> dict[str, Site]:
        return {name: moved(site) for name, site in sites.items()}

    def moved_read(read: Read) -> Read:
        return replace(read, site=moved(read.site), named=all_moved(read.named))

    return replace(
        model,
        site=moved(model.site),
        files=tuple(f"{folder}/{path}" for path in model.files),
        reads=tuple(map(moved_read, model.reads)),
        paths=tuple(map(moved_read, model.paths)),
        outputs=all_moved(model.outputs),
        unnamed=tuple(map(moved, model.unnamed)),
        mentions=all_moved(model.mentions),
        artifacts=tuple(f"{folder}/{path}" for path in model.artifacts),
        elsewhere=tuple(map(moved, model.elsewhere)),
        scored_at=tuple(map(moved, model.scored_at)),
        scripts=tuple(f"{folder}/{path}" for path in model.scripts),
        uses=tuple(replace(use, site=moved(use.site)) for use in model.uses),
    )
