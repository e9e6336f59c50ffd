"""Words to tokens: each token is one thing that a sentence says, however it is worded."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Literal

from downwind.meaning.lexicon import Lexicon, Sense, stem
from downwind.meaning.spelling import Word
from downwind.support.words import listing

QUANTITIES = frozenset({"number", "period", "percentage"})
UNTYPED = frozenset({"word", "name"})

_HYPHENATED = re.compile(r"\b\w+(?:-\w+)+")
_NUMBERS = {
    name: Fraction(value)
    for names, values in (
        ("zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen", range(15)),
        ("fifteen sixteen seventeen eighteen nineteen", range(15, 20)),
        ("twenty thirty forty fifty sixty seventy eighty ninety", range(20, 100, 10)),
        ("once twice dozen half", (1, 2, 12, 0.5)),
    )
    for name, value in zip(names.split(), values, strict=True)
}
_SCALES = {"hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6, "mn": 10**6, "billion": 10**9, "bn": 10**9}
_DIGITS = re.compile(r"([0-9][0-9,]{0,30}(?:\.[0-9]{1,30})?)(?:st|nd|rd|th)?")
_OPENS_SENTENCE = re.compile(r" [A-Z][a-z]\w*(?:,| (?:is|are|the)\b)")
_REFERENCES = frozenset({"step", "tab", "page", "section", "chapter", "appendix", "iso", "rfc", "#"})
_PUNCTUATION = frozenset({",", ":", "(", ")", "and", "or", "nor", "but", "#", "="})


@dataclass(slots=True, eq=False)
class Token:
    """`key` is equal for equal meaning. The fields from `joint` on say how the sentence uses the token."""

    kind: str
    key: str
    sentence: str
    start: int
    end: int
    bound: str = ""
    joint: str = ""  # the comma or conjunction before it
    lead: tuple[str, ...] = ()  # the glue before it
    scope: Literal["", "included", "excluded"] = ""
    negated: bool = False
    aside: bool = False  # in brackets, or otherwise said by the way
    divisor: bool = False

    @property
    def text(self) -> str:
        return self.sentence[self.start : self.end]

    @property
    def is_out(self) -> bool:
        return (self.scope == "excluded") != self.negated


def quote(tokens: Sequence[Token], limit: int = 80) -> str:
    """The words from the first token to the last, as they were written. A word with hyphens is quoted whole."""
    own = [token for token in tokens if token.sentence is tokens[0].sentence]
    sentence, start, end = own[0].sentence, min(token.start for token in own), max(token.end for token in own)
    words = (word.span() for word in _HYPHENATED.finditer(sentence) if word.start() < end and word.end() > start)
    starts, ends = zip((start, end), *words, strict=True)
    text = sentence[min(starts) : max(ends)]
    return f'"{text}"' if len(text) <= limit else f'"{text[: limit - 3].rstrip()}..."'


def quote_each(tokens: Sequence[Token], singular: str, plural: str) -> str:
    """The items that the tokens make up, and a verb that agrees: `"tips" and "city tolls" are`."""
    items = [[tokens[0]]]
    for previous, token in pairwise(tokens):
        between = token.sentence[previous.end : token.start].split()
        if token.joint or token.sentence is not previous.sentence or len(between) > len(token.lead) + 1:
            items.append([])
        items[-1].append(token)
    return f"{listing(map(quote, items))} {singular if len(items) == 1 else plural}"


def tokenize(sentence: str, words: list[Word], lexicon: Lexicon) -> list[Token]:
    return list(_with_bounds(list(_with_units(list(_phrases(sentence, words, lexicon))))))


def _phrases(sentence: str, words: list[Word], lexicon: Lexicon) -> Iterator[Token]:
    stems = [stem(word.text) for word in words]
    at = 0
    while at < len(words):
        text = words[at].text
        length, sense = lexicon.longest(text, stems, at)
        if length == 1 and (number := _number(words, at)):
            back = 3 if at >= 3 and words[at - 1].text in ("/", "of") else 1
            is_reference = at > 0 and words[at - back].text in _REFERENCES
            length, sense = number[0], Sense("filler" if is_reference else "number", str(number[1]))
        elif ":" in text[1:]:
            sense = Sense("time of day", text)
        elif length == 1 and text in _PUNCTUATION:
            sense = Sense("punctuation", text)
        elif length == 1 and text in lexicon.glue:
            sense = Sense("glue", text)
        elif text == "-" and _is_dash(sentence, words, at, lexicon):
            sense = Sense("punctuation", ",")
        elif text == "times" and at and (words[at - 1].text == "," or _number(words, at + 1)):
            sense = Sense("arithmetic", "multiplied by")
        kind, key = sense or Sense("name" if re.search(r"[_\d]|\w\.\w\w", text) else "word", stems[at])
        yield Token(kind, key, sentence, words[at].start, words[at + length - 1].end)
        at += length


def _is_dash(sentence: str, words: list[Word], at: int, lexicon: Lexicon) -> bool:
    """A hyphen between spaces is a minus, unless it ends a label or a word such as "this" or "if" follows it."""
    opens_prose = any(word.text in lexicon.glue and word.text != "the" for word in words[at + 1 : at + 2])
    last = words[max(at - 1, 0)]
    starts_anew = sentence[last.start].islower() and _OPENS_SENTENCE.match(sentence, words[at].end)
    return opens_prose or bool(starts_anew) or last.text in ("note", "only")


def _number(words: list[Word], start: int) -> tuple[int, Fraction] | None:
    """How many words the number at `start` takes, and its value: `10k`, `twenty-four`, `1.5 million`."""
    texts = [word.text for word in words[start : start + 6]]
    if not texts:
        return None
    if texts[0] == "-" and len(texts) > 1 and words[start].end == words[start + 1].start:
        positive = _number(words, start + 1)
        return positive and (positive[0] + 1, -positive[1])
    if digits := _DIGITS.fullmatch(texts[0]):
        value = Fraction(digits[1].replace(",", ""))
    elif texts[0] in _NUMBERS or texts[0] in ("hundred", "thousand", "million"):
        value = _NUMBERS.get(texts[0]) or Fraction(_SCALES.get(texts[0], 0))
    else:
        return None
    length = 1
    for text in texts[1:]:
        if text in _SCALES or (text == "m" and start and words[start - 1].text in "$€£"):
            value *= _SCALES.get(text, 10**6)
        elif not digits and text in _NUMBERS and value >= 20 and value % 10 == 0 and _NUMBERS[text] < value:
            value += _NUMBERS[text]
        else:
            break
        length += 1
    return length, value


def _with_units(tokens: list[Token]) -> Iterator[Token]:
    """Makes one token of a number and its length of time, so that `two weeks` is `14 days`."""
    taken: set[Token] = set()
    for at, token in enumerate(tokens):
        if token in taken:
            continue
        if token.kind in ("seconds", "months"):
            token.kind, token.key = "period", f"{Fraction(token.key)} {token.kind}"
        elif token.kind == "number":
            for following in tokens[at + 1 : at + 4]:
                if following.kind in ("seconds", "months"):
                    token.kind, token.key = (
                        "period",
                        f"{Fraction(token.key) * Fraction(following.key)} {following.kind}",
                    )
                elif following.key == "share" and following.text.lower().startswith(("%", "per")):
                    token.kind, token.key = "percentage", str(Fraction(token.key) / 100)
                elif following.key == "basis point":
                    token.kind, token.key = "percentage", str(Fraction(token.key) / 10_000)
                elif following.kind in ("time basis", "bounds_after_number") or following.text.lower() in (
                    "a",
                    "an",
                    "full",
                ):
                    continue
                else:
                    break
                token.end = following.end
                taken.add(following)
                break
        yield token


def _with_bounds(tokens: list[Token]) -> Iterator[Token]:
    """Moves `at least` and `or more` onto their number. For whole things, `more than 2` is `at least 3`."""
    for at, token in enumerate(tokens):
        if token.kind == "bounds_after_number":
            nearby = tokens[max(at - 4, 0) : at][::-1]
        elif token.kind in ("bounds", "bounds_before_number"):
            nearby = [other for other in tokens[at + 1 : at + 3] if other.kind != "currency" and other.key != "a"][:1]
        elif token.text == "+" and at and tokens[at - 1].kind != "word" and token.start <= tokens[at - 1].end:
            nearby, token.key = [tokens[at - 1]], ">="
        else:
            continue
        if number := next((other for other in nearby if other.kind in ("number", "period", "percentage")), None):
            number.bound, token.kind = token.key, ""
            number.start, number.end = min(number.start, token.start), max(number.end, token.end)
        elif token.kind != "includes":
            token.kind = "glue" if token.kind == "bounds_before_number" else "comparison"
    is_measured = any(token.kind in ("currency", "unit") for token in tokens)
    for token in tokens:
        if token.kind == "number" and token.bound in ("<", ">") and "/" not in token.key and not is_measured:
            token.key, token.bound = str(int(token.key) + (1 if token.bound == ">" else -1)), f"{token.bound}="
        if token.kind:
            yield token
