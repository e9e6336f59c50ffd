"""What no format may pass on: characters that drive a terminal or reorder text, and commands to a CI runner.

Names, SQL, definitions and narration stay text in every format.

- Control and bidirectional characters are spelled out, as `\\x1b`. A space is put into a CI command such as `::error::`
  or `##[error]`. JSON keeps all of these, as escapes.
- In Markdown, any word that could be a mention, a reference, a link or markup is put in a code span, and no line begins
  with `/`. Only a comment mentions anyone.
- The HTML file's content security policy allows its own script and no other.
"""

import re

from downwind.support.regexes import regex

# Controls but the newline, direction marks, invisible padding and tags, and halves of surrogate pairs.
_UNPRINTABLE = regex(
    r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb"
    r"\ud800-\udfff\U000e0000-\U000e007f]"
)
# GitHub obeys `::name::` at the start of a line, which wrapping could make of any word. A cast is left alone.
_COLON_COMMAND = regex(
    r"(?<!\S):+(?=:\S)|:(?=:(?:error|warning|notice|debug|(?:end)?group|echo|[a-z]+-[a-z]+)(?:::| [a-z]+=))"
)
# GitHub's older `##[name]`, Azure's `##vso[name]` and TeamCity's are obeyed anywhere in a line.
_HASH_COMMAND = regex(r"#(?=#[a-z]*\[)", re.IGNORECASE)


def printable(text: str) -> str:
    """Untrusted text, made safe for a terminal and a CI log. Newlines stay; other controls are spelled out."""
    spaced = text.replace("\r\n", "\n").replace("\t", " ")
    return without_commands(_UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], spaced))


def without_commands(text: str) -> str:
    return _HASH_COMMAND.sub("# ", _COLON_COMMAND.sub(lambda colons: ": " * len(colons[0]), text))


def one_line(text: str, limit: int = 2000) -> str:
    """Printable text on a single line, cut to `limit` characters."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= limit else f"{line[: limit - 1].rstrip()}…"
