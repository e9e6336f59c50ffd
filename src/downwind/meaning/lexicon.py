"""The built-in English and a team's own vocabulary, as tables to look words up in."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from downwind.config.settings import DriftSettings

WORD = re.compile(
    r"\d{1,2}(?::\d\d)? ?(?i:[ap]m)\b|\d{1,2}:\d\d|\d{4}-\d\d-\d\d"
    r"|(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:st\b|nd\b|rd\b|th\b)?(?!_)"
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
        (r"[ao]e(?=...)", "e"),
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
_DERIVATIONS = frozenset({"ity", "al", "ion", "at", "anc", "ens", "ness", "iv", "ur", "y", "ic", "ag", "ful", "ship"})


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
    return dict(map(str.split, _group(_english()["irregular"])))


@lru_cache(maxsize=2**16)
def stem(word: str) -> str:
    """One spelling for the inflections of a lower-case word, British or American."""
    word = _irregular().get(word) or _irregular().get(word.removesuffix("s"), word)
    if word.isalpha():
        for pattern, replacement in _SPELLINGS:
            word = pattern.sub(replacement, word)
    return word


@lru_cache(maxsize=2**16)
def _british(word: str) -> str:
    return re.sub(r"(?<=me|li)ter(?=s?$)", "tre", word).replace("ized", "ised")


@cache
def opposed_glue() -> dict[frozenset[str], dict[str, str]]:
    """Each pair by its stems, with the word for each stem."""
    return {frozenset(stems(pair)): {stem(w): w for w in pair.split()} for pair in _group(_english()["opposed"])}


@cache
def _opposites() -> frozenset[frozenset[str]]:
    return frozenset(frozenset(stems(pair)) for pair in _group(_english()["opposites"]))


@cache
def choice_words() -> frozenset[str]:
    """The stems of the words that each name one choice of a dimension, such as "net" and "first"."""
    phrases = (stems(p) for choices in _english()["dimensions"].values() for choice in choices for p in _group(choice))
    return frozenset(phrase[0] for phrase in phrases if len(phrase) == 1)


def are_opposite(one: str, other: str) -> bool:
    return frozenset((one, other)) in _opposites()


def stems(phrase: str) -> tuple[str, ...]:
    return tuple(stem(word.lower()) for word in WORD.findall(f" {phrase} "))


class Lexicon:
    """Phrases by their stems, and which keys are alike."""

    def __init__(self, own: DriftSettings) -> None:
        english = _english()
        self.glue = frozenset(phrase for phrase in _group(english["glue"]) if " " not in phrase)
        self.rulings = frozenset(map(stems, _group(english["rulings"])))
        self.announcements = frozenset(map(stems, _group(english["announcements"])))
        self._senses: dict[tuple[str, ...], Sense] = {}
        self._uninflected: dict[str, Sense] = {}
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
                sense = Sense(dimension, " ".join(stems(choice[0])))
                self._learn((phrase for phrase in choice if not phrase.isalpha()), *sense)
                # "Post" is a time and "posted" is not; nor is "shared" a share.
                self._uninflected |= dict.fromkeys(filter(str.isalpha, choice), sense)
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
            for phrase in () if line.startswith("#") else _group(line):
                sense = self._senses.setdefault(stems(phrase), Sense("word", " ".join(stems(phrase))))
                for key in (sense.key, self._uninflected.get(phrase, sense).key):
                    self._groups[key].add(number)

    def _learn_own(self, own: DriftSettings) -> None:
        for phrase in own.filler:
            self._override(phrase, Sense("filler", phrase.lower()))
        for phrase in (phrase for group in own.contrasts for phrase in group):
            self._override(phrase, Sense("term", f"{phrase.lower()}, as this team means it"))
        for group in own.synonyms:
            # A synonym of a word that the rules know, such as "excluding", takes on its part.
            known = (self._uninflected.get(phrase.lower()) or self._senses.get(stems(phrase)) for phrase in group)
            typed = (sense for sense in known if sense and sense.kind not in ("word", "filler"))
            sense = next(typed, Sense("word", " ".join(stems(group[0]))))
            for phrase in group:
                self._override(phrase, sense)

    def _override(self, phrase: str, sense: Sense) -> None:
        self._uninflected.pop(phrase.lower(), None)
        self._senses[stems(phrase)] = sense

    def longest(self, word: str, stemmed: Sequence[str], start: int) -> tuple[int, Sense | None]:
        """The length and sense of the longest known phrase at `start`, where `word` stands."""
        most = min(self._longest, len(stemmed) - start) if stemmed[start] in self._starts else 1
        for length in range(most, 1, -1):
            if sense := self._senses.get(tuple(stemmed[start : start + length])):
                return length, sense
        return 1, self._sense_of(word)

    def _sense_of(self, word: str) -> Sense | None:
        british = _british(word)
        exact = self._uninflected.get(british) or self._uninflected.get(british.removesuffix("s"))
        return exact or self._senses.get((stem(word),))

    def knows(self, word: str) -> bool:
        return word in self.glue or self._sense_of(word) is not None

    def alike(self, one: str, other: str) -> bool:
        """Whether two keys are synonyms, or one is derived from the other, as `activity` is from `active`."""
        root, derived = sorted((one, other), key=len)
        if len(root) >= 4 and derived.startswith(root) and derived[len(root) :] in _DERIVATIONS:
            return True
        return one in self._groups and other in self._groups and not self._groups[one].isdisjoint(self._groups[other])


@lru_cache(maxsize=8)
def lexicon_for(own: DriftSettings) -> Lexicon:
    return Lexicon(own)
