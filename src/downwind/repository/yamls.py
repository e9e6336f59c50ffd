"""YAML that a pull request may have written: it is loaded within limits, and any part may have the wrong shape."""

from functools import lru_cache
from typing import Any

import yaml

from downwind.repository.files import UnreadableError

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MAX_DEPTH = 100
_MAX_SIZE = 32_000_000  # characters, with its aliases expanded
_NODE_SIZE = 20  # what each node counts for beside its text, since it costs far more to build than a character
_FIX = "Correct the file."


def load(text: str, path: str) -> Any:
    try:
        return _load(text)
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UnreadableError(f"{path} is not valid YAML{line}: {error.problem}.", _FIX) from None
    except (yaml.YAMLError, ValueError) as error:
        raise UnreadableError(f"{path} is not valid YAML: {str(error).splitlines()[0]}.", _FIX) from None


def load_mapping(text: str, path: str) -> dict[str, Any]:
    loaded = load(text, path)
    if not isinstance(loaded, dict | None):
        raise UnreadableError(f"{path} does not hold keys and values.", _FIX)
    return loaded or {}


@lru_cache(maxsize=2**14)
def _load(text: str) -> Any:
    if sum(map(text.count, ("[", "{", "-  ", "- -", "? "))) > _MAX_DEPTH or " " * _MAX_DEPTH in text:
        _check_depth(text)
    loader = LOADER(text)
    document = loader.get_single_node()
    # Measured before it is built, because the loader copies what `<<` merges, so each line can double the last.
    if "&" in text and _size(document, {}) > _MAX_SIZE:
        raise ValueError(f"its aliases expand to more than {_MAX_SIZE:,} characters")
    return document and loader.construct_document(document)


def _check_depth(text: str) -> None:
    """The C loader recurses with no guard, and would take the process down."""
    depth = 0
    for event in yaml.parse(text, LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:
            raise ValueError(f"it nests more than {_MAX_DEPTH} levels deep")


def _size(node: object, sizes: dict[int, int]) -> int:
    if isinstance(node, yaml.ScalarNode):
        return _NODE_SIZE + len(node.value)
    if id(node) not in sizes:
        sizes[id(node)] = _MAX_SIZE  # what holds itself is endless
        members = node.value if isinstance(node, yaml.CollectionNode) else node if isinstance(node, tuple) else ()
        sizes[id(node)] = _NODE_SIZE + sum(_size(member, sizes) for member in members)
    return sizes[id(node)]


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    """One value stands for a list of one."""
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def mappings(value: Any) -> list[dict[str, Any]]:
    return [member for member in value if isinstance(member, dict)] if isinstance(value, list) else []
