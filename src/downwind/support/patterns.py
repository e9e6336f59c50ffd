"""Names in the settings that stand for several things."""

from fnmatch import fnmatchcase


def fits(name: str, pattern: str) -> bool:
    """In any letter case. `*` stands for anything, and no other character is special."""
    return fnmatchcase(name.lower(), pattern.lower().replace("[", "[[]").replace("?", "[?]"))
