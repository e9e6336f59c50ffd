"""A place in a repository's code."""

from msgspec import Struct


class Site(Struct, frozen=True, order=True):
    """A line of a file, whose path starts at the root of its repository. A notebook's line is that of the file."""

    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"
