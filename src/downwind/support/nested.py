"""Reads JSON that someone else wrote, where any part may be absent or null."""

from typing import Any


def pluck(value: Any, path: str) -> list[Any]:
    """Every value at a dotted path, going through each member of any list on the way.

    A path that meets a plain value early yields it, so `inputs.string` reads a union and a bare string alike.
    """
    found = value if isinstance(value, list) else [] if value is None else [value]
    for key in path.split("."):
        outer, found = found, []
        for item in outer:
            inner = item.get(key) if isinstance(item, dict) else item
            if isinstance(inner, list):
                found += inner
            elif inner is not None:
                found.append(inner)
    return found


def texts(value: Any, path: str) -> list[str]:
    return [item for item in pluck(value, path) if isinstance(item, str) and item]


def text(value: Any, path: str) -> str | None:
    if isinstance(value, dict) and isinstance(found := value.get(path), str) and "." not in path:  # as most are
        return found or None
    return next(iter(texts(value, path)), None)


def objects(value: Any, path: str) -> list[dict[str, Any]]:
    return [item for item in pluck(value, path) if isinstance(item, dict)]
