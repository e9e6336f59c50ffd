"""Reads YAML for the code that it runs and the files that it names, as a bundle, a component or Hydra's does."""

import posixpath
import re
from itertools import pairwise

from downwind.jobs.records import Block, Import, Source
from downwind.jobs.text import paths_in
from downwind.repository.files import Files, stem
from downwind.support.outline import outline

DECLARATIVE = (".yml", ".yaml")

_ARGUMENTS = re.compile(r"(?:\w+_)?(?:param(?:eter)?s|(?:kw)?args|arguments|attributes|configuration|_target_)")
_OF_A_TABLE = re.compile(r"/(?:schema|metadata)\.(?:ya?ml|json)$")
_WORDS = frozenset({"description", "friendly_name", "owner", "owners"})
_CLASS = re.compile(r"([A-Za-z_]\w*(?:\.\w+)*)[.:]([A-Za-z_]\w*)")
_CLASS_KEYS = ("type", "_target_", "class", "operator", "python_callable", "callable", "entry_point")
# How a scheduler runs a job, and whom it tells. None of it decides what the job computes.
OPERATIONAL = re.compile(
    r"(?:max_)?retr(?:y|ies)\w*|\w*timeout\w*|\w*notifications?\w*|email\w*|on_\w+_callback|owners?|permissions"
    r"|(?:custom_)?tags|description|doc_md|pool|queue|priority_weight|sla|max_(?:active|concurrent)_\w+|concurrency"
    r"|schedule(?:_interval)?|autoscale|(?:num|min|max)_(?:workers|executors)|\w*node_type\w*"
    r"|(?:driver_|(?:total_)?executor_)?(?:memory|cores|cpu)|container_resources"
    r"|(?:driver_)?instance_pool_id|existing_cluster_id|job_cluster_key|autotermination_minutes|run_as"
)

# How a Databricks bundle is deployed, and with which libraries. Their versions are not followed anywhere.
_OF_A_BUNDLE = re.compile(
    r"^(?:artifacts|sync)\.|cluster\.policy_id$|\bworkspace\.(?:profile|\w+_path)$"
    r"|\blibraries\.(?:\d+\.)?(?:whl|pypi|maven|requirements)\b|\bpause_status$"
    r"|\benvironments\.\d+\.spec\.(?:client|dependencies|environment_version)\b"
)


def what_it_gives(text: str) -> list[tuple[tuple[str, ...], str]]:
    """The settings that a script may see, without their lines."""
    settings = outline(text)
    calls = {each.keys[:-1] for each in settings if each.key == "_target_"}  # Hydra passes on all that is beside one

    def is_given(keys: tuple[str, ...]) -> bool:
        if _is_an_argument(keys) or "variables" in keys or any(keys[: len(call)] == call for call in calls):
            return True
        return not (_OF_A_BUNDLE.search(".".join(keys)) or any(map(OPERATIONAL.fullmatch, keys)))

    given = (each for each in settings if is_given(each.keys))
    return [(tuple(key for key in each.keys if not key.isdigit()), each.value) for each in given]


def _is_an_argument(keys: tuple[str, ...]) -> bool:
    """Compose's `build: args:` go to the image's builder, and to no script."""
    is_of_an_image = keys[:1] == ("services",) and keys[2:3] == ("build",)
    return not is_of_an_image and any(map(_ARGUMENTS.fullmatch, keys))


def only_describes(path: str, base: Files, head: Files) -> bool:
    """Whether an edit to a table's `schema` or `metadata` is to its words and owners, or lists a query's new column."""
    if not (_OF_A_TABLE.search(path) and base.has(path)):
        return False
    old, new = (_entries(side.legible(path)) for side in (base, head))
    has_query = stem(path) == "schema" and any(each.endswith(".sql") for each in head.under(posixpath.dirname(path)))
    if not has_query:
        return old == new
    rest = iter(new[1:])
    return old[0] == new[0] and all(each in rest for each in old[1:])


def _entries(text: str) -> list[set[tuple[tuple[str, ...], str]]]:
    """The settings outside any list, and then those of each member of one, such as a column."""
    found: dict[tuple[str, ...], set[tuple[tuple[str, ...], str]]] = {(): set()}
    for keys, value, _ in outline(text):
        # Deeper down, such a key is as likely the name of a column.
        tops = (key for before, key in pairwise(("0", *keys)) if before.isdigit())
        if _WORDS.isdisjoint(tops):
            member = tuple(filter(str.isdigit, keys))
            found.setdefault(member, set()).add((tuple(key for key in keys if not key.isdigit()), value))
    return list(found.values())


def read_settings(text: str) -> Source:
    """Settings that only start a script, as a container's do, decide nothing. Those that give it arguments may."""
    settings = outline(text)
    has_arguments = any(_is_an_argument(setting.keys) for setting in settings)
    source = Source(blocks=[Block()], starts_scripts=has_arguments)
    for setting in settings:
        source.paths.update(path for path in paths_in(setting.value) if "." in path or "/" in path)
        if has_arguments and setting.key in _CLASS_KEYS and (named := _CLASS.fullmatch(setting.value)):
            source.imports.append(Import(named[1]))
            source.blocks[0].mentions.add(named[2])
    return source
