"""Text files as people really save them: any byte-order mark, any line ending."""

import codecs
from pathlib import Path

from downwind.errors import InputError

MAX_TEXT_BYTES = 16 * 2**20

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(start: bytes) -> str:
    """The codec for a file that begins with these bytes. It drops the mark."""
    return next((name for mark, name in _MARKS if start.startswith(mark)), "utf-8-sig")


def decode(data: bytes) -> str:
    """Text with `\\n` line endings. Bytes that are not Unicode are what Windows calls ANSI."""
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise unreadable(path, error) from error
    if len(data) > limit:
        raise InputError(f"{path} is larger than {limit // 2**20} MiB.", "Check that it is the right file.")
    return decode(data)


def unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions.")
