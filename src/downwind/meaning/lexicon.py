"""The built-in English and a team's own vocabulary, as tables to look words up in."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from downwind.config.drift import DriftSettings

WORD = re.compile(
    r"\d{1,2}:\d\d|\d{4}-\d\d-\d\d|(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:st\b|nd\b|rd\b|th\b)?(?!_)"
    r"|(?i:can(?=not\b|'t\b)|[a-z]{1,6}(?=n't\b)|n't)|°[CFcf]|\w+(?:\.[^\W\d]\w*)*|[<>!]=|(?<= )-(?= )|-(?=\d)(?<!\w-)"
    r"|[$€£¥₹%<>=+*/&#,:()]"
)
_SPELLINGS = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=..)ie[sd]$", "y"),
        (r"(?<=..[^sui])s$", ""),
        (r"(?<=...)([iy])z(?=e|ing|ation)", r"\1s"),
        (r"(?<=...)our", "or"),
        (r"(?<=..)tre$", "ter"),
        (r"(?<=...)ence$", "ense"),
        (r"(?<=..)isation$", "ise"),
        (r"(?<=....)ly$", ""),
        (r"(?<=...[ct])tion$|(?<=...[ae])tion$", "t"),
        (r"(?<=....)ment$|(?<=..[^e])ed$|(?<=...)ing$|(?<=^[ou].)(?:ed|ing)$", ""),
        (r"(?<=.[^e])e$", ""),
        (r"(?<=..)([^aeious])\1$", r"\1"),
    )
)


class Sense(NamedTuple):
    """What a word or phrase stands for. `kind` is a dimension, a part in the grammar, or `word`."""

    kind: str
    key: str


@cache
def _english() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("english.toml").read_text(encoding="utf-8"))


def _group(line: str) -> list[str]:
    return [" ".join(phrase.split()) for phrase in line.split(",")]


@cache
def _irregular() -> dict[str, str]:
    return {form: base for form, base in map(str.split, _group(_english()["irregular"]))}


@lru_cache(maxsize=2**16)
def stem(word: str) -> str:
    """One spelling for the inflections of a lower-case word, British or American."""
    word = _irregular().get(word) or _irregular().get(word.removesuffix("s"), word)
    if word.isalpha():
        for pattern, replacement in _SPELLINGS:
            word = pattern.sub(replacement, word)
    return word


def stems(phrase: str) -> tuple[str, ...]:
    return tuple(stem(word.lower()) for word in WORD.findall(f" {phrase} "))


class Lexicon:
    """Phrases by their stems, and which keys are alike."""

    def __init__(self, own: DriftSettings) -> None:
        english = _english()
        self.glue = frozenset(phrase for phrase in _group(english["glue"]) if " " not in phrase)
        self.rulings = frozenset(map(stems, _group(english["rulings"])))
        self._senses: dict[tuple[str, ...], Sense] = {}
        self._groups: defaultdict[str, set[int]] = defaultdict(set)
        self._learn((phrase for phrase in _group(english["glue"]) if " " in phrase), "glue")
        self._learn(_group(english["filler"]), "filler")
        for kind in ("includes", "excludes", "excludes_if_passive", "negations", "divisions"):
            self._learn(_group(english[kind]), kind, kind)
        for kind in ("bounds", "bounds_before_number", "bounds_after_number", "seconds", "months"):
            for key, line in english[kind].items():
                self._learn(_group(line), kind, key)
        for dimension, choices in english["dimensions"].items():
            for choice in map(_group, choices):
                self._learn(choice, dimension, " ".join(stems(choice[0])))
        self._learn_thesaurus()
        self._learn_own(own)
        self._starts = {phrase[0] for phrase in self._senses if len(phrase) > 1}
        self._longest = max(map(len, self._senses))

    def _learn(self, phrases: Iterable[str], kind: str, key: str = "") -> None:
        for phrase in map(stems, phrases):
            self._senses[phrase] = Sense(kind, key or " ".join(phrase))

    def _learn_thesaurus(self) -> None:
        lines = files(__package__).joinpath("thesaurus.txt").read_text(encoding="utf-8").splitlines()
        for number, line in enumerate(lines):
            for phrase in () if line.startswith("#") else map(stems, _group(line)):
                self._groups[self._senses.setdefault(phrase, Sense("word", " ".join(phrase))).key].add(number)

    def _learn_own(self, own: DriftSettings) -> None:
        self._learn(own.filler, "filler")
        for group in own.contrasts:
            for phrase in group:
                self._learn([phrase], "term", f"own {' '.join(stems(phrase))}")
        for group in own.synonyms:
            known = [sense for phrase in group if (sense := self._senses.get(stems(phrase))) and sense.kind != "filler"]
            self._learn(group, *max(known, key=lambda sense: sense.kind != "word", default=("word", group[0].lower())))

    def longest(self, words: Sequence[str], start: int) -> tuple[int, Sense | None]:
        """The sense of the longest known phrase that these stems have at `start`, and its length."""
        most = min(self._longest, len(words) - start) if words[start] in self._starts else 1
        for length in range(most, 0, -1):
            if sense := self._senses.get(tuple(words[start : start + length])):
                return length, sense
        return 1, None

    def knows(self, word: str) -> bool:
        return word in self.glue or (stem(word),) in self._senses

    def alike(self, one: str, other: str) -> bool:
        return one in self._groups and other in self._groups and not self._groups[one].isdisjoint(self._groups[other])


@lru_cache(maxsize=8)
def lexicon_for(own: DriftSettings) -> Lexicon:
    return Lexicon(own)
