"""Writing to stdout, stderr and `--output`, whatever is on the other end."""

import codecs
import io
import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from downwind.errors import InputError
from downwind.support.secrets import redact

_PIPED_WIDTH = 100
_WIDEST = 140
_LOOKALIKES = {"→": "->", "←": "<-", "…": "...", "·": "-", "─": "-", "│": "|", "└": "`", "├": "|", "█": "#"}
_LOOKALIKES |= dict(zip("▁▂▃▄▅▆▇", "_.:-=+*", strict=True))


def say(*lines: str) -> None:
    """Tell the person at the keyboard, on stderr."""
    from downwind.render.terminal import printable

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


def _is_database(path: Path) -> bool:
    """A slip of the hand must not put a report in the place of a catalog or a warehouse."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(15) == b"SQLite format 3"
    return False


def _write_file(parts: Iterable[str], output: Path) -> None:
    """Through a file beside it, so that a failure leaves what was there. A device or pipe is written directly."""
    if _is_database(output):
        raise InputError(f"{output} is a database, and was left untouched.", "Give --output another path.")
    replaceable = not output.is_symlink() and (output.is_file() or not output.exists())
    partial = output.with_name(f".{output.name}.{os.getpid()}") if replaceable else output
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
            file.writelines(parts)
        if replaceable:
            partial.replace(output)
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.", "Check the path and the disk space.") from error
    finally:
        if replaceable and partial.exists():
            partial.unlink()
