"""Keeps credentials out of anything that a person or a log may see."""

import os
import re

from downwind.support.regexes import regex

_MASK = "***"
_SHORTEST_SECRET = 8  # masking a shorter value would blot out ordinary words
_SECRET_NAME = r"token|secret|passw(?:or)?d|pwd|api_?key|access_?key|private_?key|credentials?|webhook"
_URL_USER = regex(r"(?<=://)([^/\s:@]*):\S*@|(?<=://)[^/\s:@]{20,}@")
_URL_PARAMETER = regex(rf"([?&;][\w.-]{{0,40}}(?:{_SECRET_NAME})\w{{0,20}}=)[^&;\s]+", re.IGNORECASE)
_SECRET_VARIABLE = regex(rf"(?!(?:old)?pwd$).*(?:{_SECRET_NAME})(?:_url)?", re.IGNORECASE)  # PWD is a folder
_remembered: set[str] = set()


def remember(secret: str | None) -> None:
    """Mask this value from now on. For a secret that came from a file; the environment's are known."""
    if secret:
        _remembered.add(secret)


def redact(text: str) -> str:
    from_environment = {value for name, value in os.environ.items() if _SECRET_VARIABLE.fullmatch(name)}
    for secret in sorted(_remembered | from_environment, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, _MASK)
    text = _URL_USER.sub(lambda found: f"{found[1]}:{_MASK}@" if found[1] is not None else f"{_MASK}@", text)
    return _URL_PARAMETER.sub(rf"\1{_MASK}", text)
