"""The values that R code takes from a YAML file, as in `params$model$learning_rate`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from downwind.mlcode.readers.r_scripts import RScripts, RStatement
from downwind.python.source.codebase import ancestors
from downwind.repository.files import Files, UnreadableError, joined
from downwind.repository.yamls import load_mapping

_READ = re.compile(r"""(?:read_yaml|yaml\.load_file)\s*\([^"'\n]*["']([^"'\n]+\.ya?ml)["']""")
_LOOKUP = re.compile(r"(?:(?<![\w.$])[A-Za-z.][\w.]*|\))((?:\$[\w.]+)+)")


def settings_used(
    script: str, statements: Sequence[RStatement], scripts: RScripts, files: Files
) -> dict[str, list[object]]:
    """By file, the values that these statements look up. A set-up script often loads it, under any name."""
    lookups = sorted({tuple(keys.split("$")[1:]) for each in statements for keys in _LOOKUP.findall(each.mask)})
    found: dict[str, list[object]] = {}
    for path in sorted(set(_loaded_around(script, scripts, files))) if lookups else ():
        with suppress(UnreadableError):
            settings = load_mapping(files.legible(path), path)
            if values := [_value(settings, keys) for keys in lookups if keys[0] in settings]:
                found[path] = values
    return found


def _loaded_around(script: str, scripts: RScripts, files: Files) -> Iterator[str]:
    for reader in (script, *scripts.around(script, "yaml")):
        for name in _READ.findall(files.legible(reader)):
            places = (joined(folder, name) for folder in ancestors(reader))
            yield from [path for path in places if not path.startswith(("..", "/")) and files.has(path)][:1]


def _value(settings: object, keys: Sequence[str]) -> object:
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings
