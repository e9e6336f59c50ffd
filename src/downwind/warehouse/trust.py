"""What a pull request's SQL may be run on."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Trust:
    """`is_suspect` says whether the request may have written a file. The defaults are for the user's own SQL."""

    is_suspect: Callable[[Path], bool] = lambda _: False
    allows_superuser: bool = True
