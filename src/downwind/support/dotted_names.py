"""Names such as `database.schema.table`. How many parts must agree is each caller's policy; the splitting is here."""

from collections.abc import Sequence

_QUOTES = str.maketrans("", "", '"`[]')


def unquoted(name: str) -> str:
    return name.strip().translate(_QUOTES)


def parts(name: str | Sequence[str]) -> tuple[str, ...]:
    """Without quotes, and in lower case. A name that is split already stays so, even where a part holds a dot."""
    return tuple(unquoted(name).lower().split(".") if isinstance(name, str) else map(str.lower, name))


def tail(name: str) -> str:
    return parts(name)[-1]


def ends_with(whole: str | Sequence[str], ending: str | Sequence[str]) -> bool:
    wanted = parts(ending)
    return parts(whole)[-len(wanted) :] == wanted


def agree(one: str | Sequence[str], other: str | Sequence[str], depth: int = 3) -> bool:
    """Whether the two are alike from the end, as far as both go, and for no more than `depth` parts."""
    return all(a == b for a, b in zip(parts(one)[::-1][:depth], parts(other)[::-1], strict=False))


def is_same_path(one: str, other: str) -> bool:
    """Either may end with the other, as each piece of code may leave open where its own path starts."""
    return all(a == b for a, b in zip(*(each.strip("/").split("/")[::-1] for each in (one, other)), strict=False))


def may_mean(written: str, name: str) -> bool:
    """SQL may leave out the database or the schema, but `raw.orders` is never a plain `orders`."""
    return ends_with(name, written) or ("." in name and ends_with(written, name))
