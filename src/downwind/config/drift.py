"""`[drift]`."""

from downwind.config.section import Section


class DriftSettings(Section, frozen=True, kw_only=True):
    """A team's own vocabulary, which goes before the built-in one."""

    synonyms: tuple[tuple[str, ...], ...] = ()
    contrasts: tuple[tuple[str, ...], ...] = ()
    filler: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for key, groups in (("synonyms", self.synonyms), ("contrasts", self.contrasts)):
            if any(len(group) < 2 for group in groups):
                raise ValueError(f'each entry of {key} needs two words or more, as in {key} = [["a", "b"]]')
        for phrase in (*self.filler, *(phrase for group in (*self.synonyms, *self.contrasts) for phrase in group)):
            if not any(character.isalnum() for character in phrase):
                raise ValueError(f"{phrase!r} is no word: remove it from the vocabulary")
