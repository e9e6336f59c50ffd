"""Take the Markdown, HTML and odd characters out of a definition."""

import html
import re
import unicodedata

_CHARACTERS = str.maketrans(
    dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\u00ad", "")
    | dict.fromkeys("\u2018\u2019", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | {"\u2014": ", ", "\u2265": ">=", "\u2264": "<=", "\u2260": "!=", "\u00d7": " * ", "\u00f7": " / "}
    | {"\u2022": "- ", "\u2044": "/", "\t": " "}
)
_ENTITY = re.compile(r"&#?\w{1,30};")
_REWRITES = tuple(
    (re.compile(pattern, re.MULTILINE | re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"\\([!-/:-@\[-`{-~])", r"\1"),
        (r"<!--[^<]{0,2000}?-->|~~[^~\n]{1,500}~~|!\[[^\[\]\n]{0,200}\]\([^()\s]{0,500}\)", ""),
        (r"<li\b[^<>]{0,200}>", "\n- "),
        (r"<h[1-6]\b[^<>]{0,200}>", "\n# "),
        (r"</?(?:p|div|h[1-6])(?: [^<>]{0,200})?>|</[uo]l>", "\n\n"),
        (r"<br ?/?>", "\n"),
        (r"</?code>", "`"),
        (r"</?(?:a|b|i|u|em|strong|span|ul|ol|li|pre)(?: [\w-]{1,20}=[^<>]{0,500})?>", ""),
        (r"\[([^\[\]\n]{0,200})\]\([^()\s]{0,500}\)", r"\1"),
        (r" +", " "),
        (r"^ ?(?:> )+|^ | $", ""),
        (r"^(?:[-*_=] ?){3,}$|^\|[-:| ]+$", ""),
        (r"^(?:[-*+]|\d{1,2}[.)]) |^\| ?", "- "),
        (r" ?\|$", ""),
        (r"(?<![\w*(])(\*{1,3}|_{1,3})(?=[^\s*_])([^\n*]{1,300}?)(?<=[^\s_])\1(?![\w*])", r"\2"),
    )
)


def unmarked(text: str) -> str:
    """What is left to mark structure is `- ` for an item, `#` for a heading and backticks for code."""
    text = "\n".join(
        unicodedata.normalize("NFKC", _ENTITY.sub(lambda found: html.unescape(found[0]), text))
        .translate(_CHARACTERS)
        .splitlines()
    )
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()
