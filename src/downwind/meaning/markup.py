"""Take the Markdown, HTML and odd characters out of a definition."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.common.utils import unescapeAll
from markdown_it.token import Token

# In a description, an indented line is seldom code, and "[beta]: Sales" is no link.
_MARKDOWN = MarkdownIt("js-default", {"maxNesting": 20}).disable(["code", "reference"])
_MAY_BE_MARKDOWN = re.compile(r"[*`~\[\\&#|<>\0]|\b_|_\b|^ ?(?:[-+=]|\d+[.)])", re.MULTILINE)
_CHARACTERS = str.maketrans(
    dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\u00ad", "")
    | dict.fromkeys("\u2018\u2019", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | {"\u2014": ", ", "\u2265": ">=", "\u2264": "<=", "\u2260": "!=", "\u00d7": " * ", "\u00f7": " / "}
    | {"\u2022": "- ", "\u2044": "/", "\t": " "}
)
# Only the tags that editors write, since "<start date>" and "a <b and c> d" are text.
_HTML = (
    (r"<!--[^<]{0,2000}?-->", ""),
    (r"<li\b[^<>]{0,200}>", "\n- "),
    (r"<h[1-6]\b[^<>]{0,200}>", "\n# "),
    (r"</?(?:p|div|h[1-6])(?: [^<>]{0,200})?>|</[uo]l>", "\n\n"),
    (r"<br ?/?>", "\n"),
    (r"</?code>", "`"),
    (r"</?(?:a|b|i|u|em|strong|span|ul|ol|li|pre)(?: [\w-]{1,20}=[^<>]{0,500})?>", ""),
)


def unmarked(text: str) -> str:
    """What is left to mark structure is `- ` for an item or a row, `# ` for a heading and backticks for code."""
    text = "\n".join(_plain(text).splitlines())
    for pattern, replacement in _HTML if "<" in text else ():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    if _MAY_BE_MARKDOWN.search(text):  # most are plain, and a history has thousands
        text = _plain("".join(_blocks(text)))
    return "\n".join(line.strip() for line in text.splitlines()).strip()


def _plain(text: str) -> str:
    return re.sub(" +", " ", unicodedata.normalize("NFKC", text).translate(_CHARACTERS))


def _blocks(text: str) -> Iterator[str]:
    lines, tokens = text.split("\n"), _MARKDOWN.parse(text)
    if any(token.level >= _MARKDOWN.options["maxNesting"] - 1 for token in tokens):
        yield text  # the parser has skipped the rest
        return
    opener = ""
    for token in tokens:
        if token.type in ("list_item_open", "tr_open", "heading_open"):
            opener = "# " if token.type == "heading_open" else "- "
        elif token.type in ("th_close", "td_close", "tr_close"):
            opener = "" if token.type == "tr_close" else "|"
        elif token.type == "fence":
            first_line = re.sub(r"^\w+(?: |$)", "", token.info.strip())  # what is no language is code
            code = unescapeAll(f"{first_line}\n{token.content}").strip()
            yield f"\n```\n{code}\n```"
        elif token.type == "inline":
            follows_gap = token.map and not lines[token.map[0] - 1].strip("> ")
            yield " | " if opener == "|" else ("\n\n" if follows_gap else "\n") + opener
            yield _inline(token.children or [])
            opener = ""


def _inline(tokens: list[Token]) -> str:
    parts: list[str] = []
    marks: list[str] = []
    is_struck = False
    for previous, token in pairwise([Token("text", "", 0), *tokens]):
        if token.tag == "s":
            is_struck = token.nesting > 0
        elif is_struck or token.type == "image":
            continue
        elif token.tag in ("em", "strong") and token.nesting > 0:
            # Markdown sees emphasis in `a*b*c` and in `COUNT(*) / COUNT(*)`.
            marks.append(token.markup if re.match(r"[\w()]", previous.content[-1:]) else "")
            parts.append(marks[-1])
        elif token.tag in ("em", "strong"):
            parts.append(marks.pop() if marks else "")
        elif token.type == "code_inline":
            parts.append(f"`{unescapeAll(token.content)}`")
        else:
            parts.append("\n" if token.tag == "br" else token.content)
    return "".join(parts)
