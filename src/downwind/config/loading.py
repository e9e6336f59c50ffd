"""Finds and reads `downwind.toml`, and explains what is wrong with it."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from downwind.config.settings import Config
from downwind.errors import ConfigError
from downwind.support.files import read_text
from downwind.support.words import did_you_mean, listing

CONFIG_NAME = "downwind.toml"
_MAX_BYTES = 2**20

ConfigSource = Config | str | os.PathLike[str] | None


def load_config(source: ConfigSource = None, near: Path | None = None) -> Config:
    """Read the given file, else the nearest one to `near` or to the working folder, else use the defaults."""
    if isinstance(source, Config):
        return source
    path = Path(source) if source is not None else nearest(CONFIG_NAME, near)
    if path is None:
        return Config(folder=near or Path())
    if source is None and path.is_symlink() and not _leads_to_settings(path):
        raise ConfigError(f"{path} is a link to no TOML file of this repository.", "Commit the file, or give --config.")
    return parse_config(read_text(path, _MAX_BYTES), path)


def _leads_to_settings(link: Path) -> bool:
    """An error quotes the file, so a link that a pull request commits must not lead to just any."""
    root = next((folder for folder in link.parents if (folder / ".git").exists()), None)
    return root is None or (link.resolve().suffix == ".toml" and link.resolve().is_relative_to(root))


def parse_config(text: str, path: Path) -> Config:
    try:
        settings = _tidy(tomllib.loads(text), inspect.type_info(Config), "")
        return msgspec.structs.replace(msgspec.convert(settings, Config), folder=path.parent)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.", "Correct that line.") from error
    except RecursionError as error:
        raise ConfigError(f"{path} is nested too deeply.", "Check that it is the right file.") from error
    except msgspec.ValidationError as error:
        problem = re.sub(r" - at `\$\.?(.*)`$", r" (at \1)", str(error))
        raise ConfigError(f"{path}: {problem}.", "See docs/reference.md.") from error
    except ConfigError as error:
        raise ConfigError(f"{path}: {error.message}", error.hint) from error


def nearest(name: Path | str, near: Path | None) -> Path | None:
    """The first such file at or above `near`, or else the working folder, inside their repository."""
    for start in filter(None, (near, Path.cwd())):
        for folder in (start.resolve(), *start.resolve().parents):
            if (folder / name).is_file():
                return folder / name
            if (folder / ".git").exists():
                break
    return None


def _tidy(value: Any, expected: inspect.Type, where: str) -> Any:
    """Forgive letter case and dashes in keys and choices, and refuse keys and choices that do not exist."""
    match expected, value:
        case inspect.UnionType(types=options), _:
            choices = [c for option in options if isinstance(option, inspect.LiteralType) for c in option.values]
            return _tidy(value, inspect.LiteralType(tuple(choices)) if choices else options[0], where)
        case inspect.StructType(fields=fields), dict():
            return _tidy_table(value, {f.name: f.type for f in fields if f.name == f.encode_name}, where)
        case inspect.DictType(value_type=inner), dict():
            return {key: _tidy(item, inner, f"{where}{key}.") for key, item in value.items()}
        case inspect.VarTupleType(item_type=inner), list():
            return [_tidy(item, inner, where) for item in value]
        case inspect.VarTupleType(item_type=inspect.StrType()), str():
            return [value]
        case inspect.LiteralType(values=allowed), str():
            spellings = {str(choice).lower(): choice for choice in allowed}
            if value.lower() not in spellings:
                raise ConfigError(f"{where[:-1]} cannot be {value!r}.", f"Use {listing(spellings, 20, 'or')}.")
            return spellings[value.lower()]
    return value


def _tidy_table(table: dict[str, Any], known: dict[str, inspect.Type], where: str) -> dict[str, Any]:
    tidied = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key not in known:
            hint = did_you_mean(key, known) or f"The settings here are {listing(known, 20)}."
            raise ConfigError(f"unknown setting {where}{written}.", hint)
        if key in tidied:
            raise ConfigError(f"{where}{key} is set twice.", "Keep one of them.")
        tidied[key] = _tidy(value, known[key], f"{where}{key}.")
    return tidied
