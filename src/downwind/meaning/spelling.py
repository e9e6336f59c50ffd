"""Spell two versions alike where they differ only by a typo, a hyphen, an acronym or an underscore."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from downwind.meaning.lexicon import WORD, Lexicon, stem

_NEGATING = re.compile(r"(un|non|in|im|ir|dis)(.{4,})")
_NEGATING_PARTICLE = re.compile(r"(?<![\w-])(?:off|out(?=-of-))(?=-[a-z])", re.IGNORECASE)  # "off-peak", "out-of-stock"
_SKIPPED_IN_ACRONYMS = frozenset({"of", "and", "the", "to", "for", "on", "per", "in", ","})
_CLOCK = re.compile(r"(\d{1,2})(:\d\d)? ?([ap]m)?")
_SECONDS = re.compile(r"(?:(?<=[ \d])(?<!\d{4})|(?<= \())s\b")  # not in "user's", "user(s)" or "1990s"
_SPELLED = {"n't": "not", "&": "and", "midnight": "0:00", "noon": "12:00", "midday": "12:00"}
_MOST_COMPARED = 200


class Word(NamedTuple):
    """In lower case, with its place in the sentence."""

    text: str
    start: int
    end: int


def spelled_alike(before: list[str], after: list[str], lexicon: Lexicon) -> tuple[list[list[Word]], list[list[Word]]]:
    """The words of each sentence of each version."""
    old, new = [_words(sentence) for sentence in before], [_words(sentence) for sentence in after]
    old_texts, new_texts = ([word.text for words in side for word in words] for side in (old, new))
    both = " ".join(before + after), old_texts + new_texts, lexicon
    acronyms = dict(_loose_acronyms(*both)) | dict(_acronyms(*both))
    old_fixes = acronyms | dict(_compounds(old_texts, new_texts, lexicon))
    new_fixes = acronyms | dict(_compounds(new_texts, old_texts, lexicon))
    for was, now in _typos(old_texts, new_texts, lexicon):
        if was in old_fixes or now in new_fixes:
            continue
        if lexicon.knows(was) or was in new_texts:
            new_fixes[now] = [was]
        else:
            old_fixes[was] = [now]
    return [_respelled(words, old_fixes) for words in old], [_respelled(words, new_fixes) for words in new]


def _words(sentence: str) -> list[Word]:
    special = {found.start(): "sec" for found in _SECONDS.finditer(sentence)}
    special |= {found.start(): "non" for found in _NEGATING_PARTICLE.finditer(sentence)}
    return [
        Word(special.get(found.start()) or _spelled(found[0].lower()), *found.span())
        for found in WORD.finditer(sentence)
    ]


def _spelled(text: str) -> str:
    if text[0].isdigit() and (clock := _CLOCK.fullmatch(text)) and (clock[2] or clock[3]):
        hour = int(clock[1]) % 12 + 12 * (clock[3] == "pm") if clock[3] else int(clock[1])
        return f"{hour}{clock[2] or ':00'}"
    return _SPELLED.get(text, text)


def _respelled(words: list[Word], fixes: dict[str, list[str]]) -> list[Word]:
    return [word._replace(text=text) for word in words for text in fixes.get(word.text, [word.text])]


def _acronyms(text: str, words: list[str], lexicon: Lexicon) -> Iterator[tuple[str, list[str]]]:
    """Each acronym that either version writes out, and the words that it stands for."""
    found = {name: letters.lower() for name, letters in re.findall(r"\b(([A-Z]{2,6})s?)\b", text)}
    if not found:
        return
    for places in (range(len(words)), [at for at, word in enumerate(words) if word not in _SKIPPED_IN_ACRONYMS]):
        initials = "".join(words[at][0] for at in places)
        for name, letters in islice(found.items(), _MOST_COMPARED):
            for match in () if lexicon.knows(letters) else re.finditer(f"(?={letters})", initials):
                phrase = words[places[match.start()] : places[match.start() + len(letters) - 1] + 1]
                if name.lower() not in phrase and not {phrase[0], phrase[-1]} & lexicon.glue:
                    yield name.lower(), phrase
                    break


def _loose_acronyms(text: str, words: list[str], lexicon: Lexicon) -> Iterator[tuple[str, list[str]]]:
    """Those that take a further letter or two from inside their words, as CSAT does from "customer satisfaction"."""
    for name in islice(dict.fromkeys(map(str.lower, re.findall(r"\b[A-Z]{3,4}\b", text))), _MOST_COMPARED):
        for first, second in () if lexicon.knows(name) else pairwise(words):
            if first[0] == name[0] and second[0] in name[1:] and not {first, second} & {name, *lexicon.glue}:
                head, _, tail = name[1:].partition(second[0])
                if head in first and second[1:].startswith(tail):
                    yield name, [first, second]
                    break


def _compounds(own: list[str], other: list[str], lexicon: Lexicon) -> Iterator[tuple[str, list[str]]]:
    """Words that the other version has in parts: `signup`, `order_date`, `unpaid`."""
    other_stems = set(map(stem, other))
    missing = {word for word in own if stem(word) not in other_stems}
    starts = {word[:1] for word in missing}
    joined = {stem(left + right): [left, right] for left, right in pairwise(other) if left[0] in starts}
    for word in missing:
        parts = re.split(r"[_.]+", word.strip("_"))
        if stem(word) in joined:
            yield word, joined[stem(word)]
        elif len(parts) > 1 and all(stem(part) in other_stems or part in lexicon.glue for part in parts):
            yield word, parts
        elif (negated := _NEGATING.fullmatch(word)) and stem(negated[2]) in other_stems:
            yield word, ["non", negated[2]]


def _typos(old: list[str], new: list[str], lexicon: Lexicon) -> Iterator[tuple[str, str]]:
    old_counts, new_counts = Counter(old), Counter(new)
    gone, added = list(old_counts - new_counts), list(new_counts - old_counts)
    for was in gone[:_MOST_COMPARED]:
        for now in added[:_MOST_COMPARED]:
            if not (was in new_counts and now in old_counts) and _is_typo(was, now, lexicon):
                yield was, now
                break


def _is_typo(one: str, other: str, lexicon: Lexicon) -> bool:
    """A slip of the fingers, as opposed to a near word such as `hired` and `fired`, or `payer` and `payee`."""
    size = max(len(one), len(other))
    if abs(len(one) - len(other)) > 2 or not 3 <= size <= 40 or not (one + other).replace("_", "").isalpha():
        return False
    known = lexicon.knows(one) + lexicon.knows(other)
    left, right = _differing(one, other)
    if known == 2 or (stem(one) == stem(other) and left + right != "e"):
        return False
    if size < 8 and one.endswith("s") and other.endswith("s"):  # "cars" and "cards", "trails" and "trials"
        return False
    if len(left) == 2 and left == right[::-1]:
        return True
    if one[0] != other[0] or {one.rstrip("s")[-2:], other.rstrip("s")[-2:]} in ({"er", "ee"}, {"or", "ee"}):
        return False
    if len(left) + len(right) == 1:
        return size >= 5 or known == 1
    if len(left) == len(right) == 1:
        return size >= 7 or (size >= 5 and {left, right} <= set("aeiouy"))
    letters, other_letters = Counter(one), Counter(other)
    return size >= 7 and (letters - other_letters).total() + (other_letters - letters).total() <= 1 + (
        set(one) == set(other)
    )


def _differing(one: str, other: str) -> tuple[str, str]:
    """What is left of each without their common start and end."""
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    while one and other and one[-1] == other[-1]:
        one, other = one[:-1], other[:-1]
    return one, other
