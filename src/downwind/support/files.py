"""Text files: read as UTF-8 or UTF-16 with any line ending, and written whole or not at all."""

import codecs
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from downwind.errors import InputError

MAX_TEXT_BYTES = 16 * 2**20


class UndecodableError(InputError):
    """`legible` is as much of the text as can be made out. It is good for finding names, and for no comparison."""

    def __init__(self, message: str, hint: str = "", legible: str = "") -> None:
        super().__init__(message, hint)
        self.legible = legible


def encoding_of(start: bytes) -> str:
    """The codec for a file that begins with these bytes. It drops the byte-order mark."""
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def decode(data: bytes, name: str) -> str:
    """Text with `\\n` line endings."""
    try:
        return data.decode(encoding_of(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        legible = data.decode(errors="replace")
        raise UndecodableError(f"{name} is not UTF-8 at line {line}.", "Save it as UTF-8.", legible) from None


def read_text(path: Path, limit: int = MAX_TEXT_BYTES, name: str = "") -> str:
    """`name` is what an error calls the file."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise unreadable(name or path, error) from error
    if len(data) > limit:
        raise too_large(name or path, limit)
    return decode(data, name or str(path))


def replace_text(path: Path, parts: Iterable[str]) -> None:
    """Through a file beside it, so that a failure leaves what was there. A link is replaced, and not followed."""
    partial = path.with_name(f".downwind-{os.urandom(8).hex()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = partial.open("x", encoding="utf-8", errors="replace", newline="\n")
        try:
            with file:
                if path.is_file() and not path.is_symlink():
                    shutil.copymode(path, partial)
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(path, error) from error


def unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror}.", "Check the path, its permissions and the disk space.")


def unreadable(path: Path | str, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions.")


def too_large(path: Path | str, limit: int = MAX_TEXT_BYTES) -> InputError:
    return InputError(f"{path} is larger than {limit // 2**20} MiB.", "Check that it is the right file.")
