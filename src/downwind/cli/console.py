"""Writing to stdout, stderr and `--output`, whatever is on the other end."""

import codecs
import io
import os
import re
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from downwind.errors import InputError
from downwind.support.files import replace_text, unwritable
from downwind.support.secrets import redact

_PIPED_WIDTH = 100
_WIDEST = 140
# How a file of SQLite, DuckDB or Parquet begins.
_DATABASE = re.compile(rb"SQLite format 3\0|.{8}DUCK|PAR1", re.DOTALL)
_DESCRIPTORS = ("/dev/std", "/dev/fd/", "/proc/")
_LOOKALIKES = {"→": "->", "←": "<-", "…": "...", "·": "-", "─": "-", "│": "|", "└": "`", "├": "|", "█": "#"}
_LOOKALIKES |= dict(zip("▁▂▃▄▅▆▇", "_.:-=+*", strict=True))


def say(*lines: str) -> None:
    """Tell the person at the keyboard, on stderr."""
    from downwind.render.content.safety import printable

    for line in lines:
        print(printable(redact(line)), file=sys.stderr)


def emit(parts: Iterable[str], output: Path | None = None, *, for_people: bool = True) -> None:
    """Write a result. Text for programs is UTF-8 whatever the console is."""
    if output:
        _write_file(parts, output)
        return
    try:
        for part in parts:
            if for_people:
                sys.stdout.write(part)
            else:
                sys.stdout.buffer.write(part.encode(errors="replace"))
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough. The exit code still gives the verdict.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        raise InputError(f"Cannot write the output: {error.strerror}.", "Check the free disk space.") from error


def refuse_database(path: Path) -> None:
    """A slip of the hand must not put a report in the place of a catalog or a warehouse."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                if _DATABASE.match(file.read(16)):
                    raise InputError(f"{path} is a database, and was left untouched.", "Write to another path.")


def terminal_width() -> int:
    shown = sys.stdout.isatty() or "COLUMNS" in os.environ
    return min(shutil.get_terminal_size().columns, _WIDEST) if shown else _PIPED_WIDTH


def wants_color() -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return sys.stdout.isatty() or bool(os.environ.get("FORCE_COLOR"))


def use_any_console() -> None:
    """Have a console that lacks a character show something like it, and not fail."""
    codecs.register_error("lookalike", _lookalike)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="lookalike")


def _lookalike(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(_LOOKALIKES.get(c, "?") for c in error.object[error.start : error.end]), error.end


def _write_file(parts: Iterable[str], output: Path) -> None:
    """A link is followed. A device, a pipe or an open descriptor cannot be replaced, and is written directly."""
    refuse_database(output)
    try:
        if str(output).startswith(_DESCRIPTORS) or (output.exists() and not output.is_file()):
            with output.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
                file.writelines(parts)
        else:
            replace_text(Path(os.path.realpath(output)) if output.is_symlink() else output, parts)
    except OSError as error:
        raise unwritable(output, error) from error
