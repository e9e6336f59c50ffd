"""The built-in English and a team's own vocabulary, as tables to look words up in."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from snowballstemmer.english_stemmer import EnglishStemmer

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
        (r"(?<=...)([iy])z(?=e|ing|ation)", r"\1s"),
        (r"(?<=...)our(?=s?$|ed|ing|abl|it|al|hood)", "or"),
        (r"(?:(?<=me|li)|(?<=cen))ter(?=s?$)", "tre"),
        (r"(?<=...)ense(?=[sd]?$)", "ence"),
        (r"(?<=.)[ao]e(?=[a-z]{3})", "e"),
    )
)
_DERIVATION = re.compile(r"(?<=...)(er|or|ion|ive|[ai]ble|[ae]nt|[ae]nce|al|ity|ure)s?$")


class Sense(NamedTuple):
    """What a word or phrase stands for. `kind` is a dimension, a part in the grammar, or `word`.

    The `key` of a choice in a dimension is its first name in `english.toml`, as written there.
    """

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
    """One spelling for the forms of a lower-case word. Rules compare stems, and never spell one out."""
    word = respelled(word)
    word = _irregular().get(word) or _irregular().get(word.removesuffix("s"), word)
    # A stemmer keeps state, so threads cannot share one.
    return str(EnglishStemmer().stemWord(word)) if word.isalpha() else word


@lru_cache(maxsize=2**16)
def respelled(word: str) -> str:
    """One spelling for the British and the American form of a lower-case word."""
    for pattern, replacement in _SPELLINGS:
        word = pattern.sub(replacement, word)
    return word


def derivation(word: str) -> str:
    """The ending that makes it another word than its stem, as "er" does of "provide"."""
    return found[1] if (found := _DERIVATION.search(word)) else ""


@cache
def word_pairs(table: str) -> dict[tuple[str, ...], list[str]]:
    """The pairs of a table in `english.toml` by their stems, both ways round."""
    pairs = [pair.split() for pair in _group(_english()[table])]
    return {tuple(map(stem, words)): words for pair in pairs for words in (pair, pair[::-1])}


def are_opposite(one: str, other: str) -> bool:
    return (one, other) in word_pairs("opposites")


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
        self._listed: set[str] = set()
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
                sense = Sense(dimension, choice[0])
                self._learn((phrase for phrase in choice if not phrase.isalpha()), *sense)
                # "Post" is a time and "posted" is not; nor is "shared" a share.
                self._uninflected |= {respelled(word): sense for word in choice if word.isalpha()}
        self._learn_thesaurus()
        self._learn_own(own)
        self._starts = {phrase[0] for phrase in self._senses if len(phrase) > 1}
        self._longest = max(map(len, self._senses))

    def _learn(self, phrases: Iterable[str], kind: str, key: str = "") -> None:
        for phrase in phrases:
            self._override(phrase, Sense(kind, key or " ".join(stems(phrase))))

    def _learn_thesaurus(self) -> None:
        lines = files(__package__).joinpath("thesaurus.txt").read_text(encoding="utf-8").splitlines()
        for number, line in enumerate(lines):
            for phrase in () if line.startswith("#") else _group(line):
                sense = self._senses.setdefault(stems(phrase), Sense("word", " ".join(stems(phrase))))
                for key in (sense.key, self._uninflected.get(respelled(phrase), sense).key):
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
        self._uninflected.pop(respelled(phrase.lower()), None)
        self._listed.add(respelled(phrase.lower()))
        self._senses[stems(phrase)] = sense

    def longest(self, word: str, stemmed: Sequence[str], start: int) -> tuple[int, Sense | None]:
        """The length and sense of the longest known phrase at `start`, where `word` stands."""
        most = min(self._longest, len(stemmed) - start) if stemmed[start] in self._starts else 1
        for length in range(most, 1, -1):
            if sense := self._senses.get(tuple(stemmed[start : start + length])):
                return length, sense
        return 1, self._sense_of(word)

    def _sense_of(self, word: str) -> Sense | None:
        word = respelled(word)
        exact = self._uninflected.get(word) or self._uninflected.get(word.removesuffix("s"))
        sense = self._senses.get((stem(word),))
        # "Provide" is filler and "except" excludes, but a provider and an exception are things.
        is_derived = derivation(word) and word.removesuffix("s") not in self._listed
        return exact or (None if is_derived and sense and sense.kind != "word" else sense)

    def knows(self, word: str) -> bool:
        return word in self.glue or self._sense_of(word) is not None

    def names_a_thing(self, word: str) -> bool:
        sense = self._sense_of(word)
        return word not in self.glue and word not in ("and", "but", "null") and (not sense or sense.kind == "word")

    def alike(self, one: str, other: str) -> bool:
        """Whether two keys are synonyms."""
        return one in self._groups and other in self._groups and not self._groups[one].isdisjoint(self._groups[other])


@lru_cache(maxsize=8)
def lexicon_for(own: DriftSettings) -> Lexicon:
    return Lexicon(own)


def things_in(text: str) -> frozenset[str]:
    """The stems of its words that are no grammar or filler. A name such as `order_total` counts by its parts."""
    words = re.findall(r"[a-z]{3,}", text.lower())
    return frozenset(map(stem, filter(lexicon_for(DriftSettings()).names_a_thing, words)))
