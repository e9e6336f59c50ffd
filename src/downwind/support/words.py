"""Plain English for messages and findings."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


def count(number: int, singular: str, plural: str = "") -> str:
    """`1 model`, `2,000 models`."""
    plural = plural or re.sub(r"(?<![aeiou])y$", "ie", singular) + "s"
    return f"{number:,} {singular if number == 1 else plural}"


def listing(names: Iterable[str], limit: int = 5, conjunction: str = "and") -> str:
    """`a, b and c`, or `a, b and 7 more` past the limit."""
    shown = list(names)
    if len(shown) > limit:
        shown[limit:] = [f"{len(shown) - limit:,} more"]
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} {conjunction} {shown[-1]}"


def words_in(name: str) -> list[str]:
    """The words of a name in snake, kebab or camel case, in lower case and without digits."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def did_you_mean(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing when none is near."""
    spellings = {name.lower(): name for name in known}
    nearest = get_close_matches(wrong.lower(), sorted(spellings), n=1)
    return f"Did you mean {spellings[nearest[0]]}?" if nearest else ""


def amount(number: float) -> str:
    """`12.50`, `1,250`."""
    return f"{number:,.0f}" if abs(number) >= 1000 or number == round(number) else f"{number:,.2f}"
