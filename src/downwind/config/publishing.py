"""`[comment]` and `[narration]`."""

import re

from downwind.config.section import Section

_HANDLE = re.compile(r"@?[A-Za-z0-9_][A-Za-z0-9_./-]{0,254}")


class CommentSettings(Section, frozen=True, kw_only=True):
    mentions: dict[str, str] = {}

    def __post_init__(self) -> None:
        for owner, handle in self.mentions.items():
            if not _HANDLE.fullmatch(handle):
                raise ValueError(f"the mention of {owner} must be one handle, such as @ana or @acme/ml")


class NarrationSettings(Section, frozen=True, kw_only=True):
    enabled: bool = False
    model: str | None = None
    url: str | None = None

    def __post_init__(self) -> None:
        if self.url and not self.url.lower().startswith(("http://", "https://")):
            raise ValueError("url must start with https:// or http://")
        if self.url and not self.model:
            raise ValueError("a url needs a model: name one that the server has")
