"""Reads YAML for the code that it runs and the files that it names, as a bundle, a component or Hydra's does."""

import re

from downwind.jobs.records import Block, Import, Source
from downwind.jobs.text import paths_in
from downwind.support.outline import outline

DECLARATIVE = (".yml", ".yaml")

_ARGUMENTS = re.compile(r"(?:\w+_)?(?:param(?:eter)?s|args|arguments|attributes|configuration|_target_)")
_CLASS = re.compile(r"([A-Za-z_]\w*(?:\.\w+)*)[.:]([A-Za-z_]\w*)")
_CLASS_KEYS = ("type", "_target_", "class", "operator", "python_callable", "callable", "entry_point")


def read_settings(text: str) -> Source:
    """Settings that only start a script, as a container's do, decide nothing. Those that give it arguments may."""
    settings = outline(text)
    has_arguments = any(_ARGUMENTS.fullmatch(key) for setting in settings for key in setting.keys)
    source = Source(blocks=[Block()], starts_scripts=has_arguments)
    for setting in settings:
        source.paths.update(path for path in paths_in(setting.value) if "." in path or "/" in path)
        if has_arguments and setting.key in _CLASS_KEYS and (named := _CLASS.fullmatch(setting.value)):
            source.imports.append(Import(named[1]))
            source.blocks[0].mentions.add(named[2])
    return source
