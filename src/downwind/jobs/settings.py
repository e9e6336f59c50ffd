"""Reads YAML for the code that it runs and the files that it names, as a bundle, a component or Hydra's does."""

import re
from collections import defaultdict

from downwind.jobs.records import Block, Import, Source
from downwind.jobs.text import paths_in
from downwind.support.outline import outline

DECLARATIVE = (".yml", ".yaml")

_ARGUMENTS = re.compile(r"(?:\w+_)?(?:param(?:eter)?s|args|arguments|attributes|configuration|_target_)")
_OF_A_TABLE = re.compile(r"/(schema|metadata)\.(?:ya?ml|json)$")
_CLASS = re.compile(r"([A-Za-z_]\w*(?:\.\w+)*)[.:]([A-Za-z_]\w*)")
_CLASS_KEYS = ("type", "_target_", "class", "operator", "python_callable", "callable", "entry_point")
# How a scheduler runs a job, and whom it tells. None of it decides what the job computes.
OPERATIONAL = re.compile(
    r"(?:max_)?retr(?:y|ies)\w*|\w*timeout\w*|\w*notifications?\w*|email\w*|on_\w+_callback|owners?|permissions"
    r"|(?:custom_)?tags|description|doc_md|pool|queue|priority_weight|sla|max_(?:active|concurrent)_\w+|concurrency"
    r"|schedule(?:_interval)?|autoscale|(?:num|min|max)_(?:workers|executors)|\w*node_type\w*"
    r"|(?:driver_|executor_)?(?:memory|cores|cpu)"
)


def what_it_gives(text: str) -> list[tuple[tuple[str, ...], str]]:
    """The settings that a script may see, without their lines."""
    return [
        (tuple(key for key in each.keys if not key.isdigit()), each.value)
        for each in outline(text)
        if any(map(_ARGUMENTS.fullmatch, each.keys))
        or "variables" in each.keys
        or not any(map(OPERATIONAL.fullmatch, each.keys))
    ]


def only_describes(path: str, before: str, after: str) -> bool:
    """Whether an edit to a table's `schema` or `metadata` is to words and owners, or adds a table or a column."""
    if not (kind := _OF_A_TABLE.search(path)):
        return False
    if kind[1] == "metadata":
        return not before or what_it_gives(before) == what_it_gives(after)
    return _entries(before) <= _entries(after)


def _entries(text: str) -> set[frozenset[tuple[tuple[str, ...], str]]]:
    """The settings of each member of a list, such as a column, and those outside any."""
    found = defaultdict(set)
    for each in (each for each in outline(text) if not any(map(OPERATIONAL.fullmatch, each.keys))):
        member = tuple(filter(str.isdigit, each.keys))
        found[member].add((tuple(key for key in each.keys if not key.isdigit()), each.value))
    return set(map(frozenset, found.values()))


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
