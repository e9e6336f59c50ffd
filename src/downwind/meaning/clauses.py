"""Read a sentence for what it claims: what is in and out, what is denied, what is divided by what."""

from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Literal

from downwind.meaning.cues import BY_THE_WAY, TAKES_EFFECT
from downwind.meaning.lexicon import Lexicon, stem
from downwind.meaning.spelling import Word
from downwind.meaning.tokens import Token, tokenize

COUNT = "number of"  # the key of every way to say that something is counted
ARTICLES = frozenset({"a", "an", "the", "its", "their", "our", "s"})
_AUXILIARIES = frozenset(
    {"is", "are", "was", "were", "be", "been", "being", "do", "does", "will", "get", "still", "also"}
)
_MAKES_NO_RULE = ("plus", "minus", "less", "+", "-", "without")
_WHOLE_NEGATIONS = frozenset({"not", "no", "never", "n't", "neither", "none", "nothing", "nobody", "cannot"})
_WIDEST_SCOPE = 100  # tokens
_MARKERS = ("includes", "excludes", "excludes_if_passive")
_GRAMMAR = frozenset({*_MARKERS, "negations", "divisions", "glue", "filler", "punctuation"})


@dataclass(slots=True, eq=False)
class Clause:
    """One sentence. `tokens` are its content; the grammar around them has become their fields.

    `denials` counts its exclusions and negations. It `rules` if its verb decides what counts or how, and it
    `announces` if it says that this is new.
    """

    text: str
    words: tuple[str, ...]
    tokens: list[Token] = field(default_factory=list)
    filler: list[Token] = field(default_factory=list)
    denials: int = 0
    rules: bool = False
    announces: bool = False

    @property
    def keys(self) -> set[str]:
        return {token.key for token in self.tokens}

    @property
    def divides(self) -> bool:
        return any(token.divisor for token in self.tokens)


def read_clause(sentence: str, words: list[Word], lexicon: Lexicon) -> Clause:
    stems = tuple(stem(word.text) for word in words if word.text[-1].isalnum() and word.text not in ARTICLES)
    clause = Clause(sentence, stems)
    tokens = tokenize(sentence, words, lexicon)
    _mark_brackets(tokens)
    _mark_scopes(tokens, clause)
    _mark_negations(tokens, clause)
    _mark_divisor(tokens)
    _keep_content(tokens, clause)
    _drop_echoes(clause)
    if side := BY_THE_WAY.search(sentence):
        for token in clause.tokens:
            token.aside |= token.start >= side.start()
    phrases = {*pairwise(stems), *zip(stems)}
    is_passive = any(word.text in _AUXILIARIES for word in words) or any(w.text.endswith("ed") for w in words[:1])
    clause.announces = not phrases.isdisjoint(lexicon.announcements) or bool(TAKES_EFFECT.search(sentence))
    clause.rules |= clause.announces or (is_passive and not phrases.isdisjoint(lexicon.rulings))
    clause.rules |= any(token.key in ("only", "must") and not token.aside for token in tokens)
    return clause


def _mark_brackets(tokens: list[Token]) -> None:
    depth = 0
    for token in tokens:
        depth = max(depth + (token.key == "(") - (token.key == ")"), 0)
        token.aside = depth > 0


def _mark_scopes(tokens: list[Token], clause: Clause) -> None:
    """`excluding X` reaches forward, and `X are excluded` reaches back."""
    floor = 0
    for at, marker in enumerate(tokens):
        if marker.kind not in _MARKERS:
            continue
        before = tokens[max(at - 3, floor) : at]
        while any(token.kind not in ("glue", "negations", "filler") for token in before):
            before = before[1:]
        negation = next((token for token in before if token.kind == "negations"), None)
        has_auxiliary = any(token.key in _AUXILIARIES for token in before)
        word = marker.text.lower().split()[0]
        ahead = _reach(tokens, at)
        is_participle = word.endswith(("ed", "left", "taken")) and marker.text.lower() not in (
            "reduced by",
            "composed of",
        )
        has_object = bool(ahead) and (ahead[0].kind != "glue" or ahead[0].key in ARTICLES | {"those", "only", "both"})
        looks_back = (is_participle and has_auxiliary) or not (has_object or (ahead and ahead[0].kind == "punctuation"))
        is_verb = has_object and any(token.key == "we" for token in before) and not word.startswith("add")
        # "Is removed by a moderator" tells of an event, and not of what is counted.
        is_event = marker.kind == "excludes_if_passive" and any(token.key == "by" for token in ahead[:1])
        if is_event or (not is_verb and _is_plain_word(marker, looks_back, has_auxiliary, negation is not None, at)):
            marker.kind, marker.key = ("filler" if word.startswith("count") else "word"), stem(word)
            continue
        scope: Literal["included", "excluded"] = "included"
        if (marker.kind != "includes") != (negation is not None):
            scope = "excluded"
            clause.denials += 1
        if negation:
            negation.kind = "glue"
        for token in _subject(tokens, floor, at) if looks_back else ahead:
            token.scope = scope
        # "Includes trials" is a rule, and "These include trials" explains the sentence before it.
        opens = at <= 2 and (tokens[0].key not in ("this", "these") or tokens[at - 1].key == "also")
        clause.rules |= word not in _MAKES_NO_RULE and (looks_back or opens or scope == "excluded")
        floor = at + 1


def _is_plain_word(marker: Token, looks_back: bool, has_auxiliary: bool, is_negated: bool, position: int) -> bool:
    """`seat count`, `items added to a basket` and `qualified leads` say nothing of scope."""
    word = marker.text.lower().split()[0]
    if marker.kind == "excludes_if_passive" or word.startswith(("add", "qualif", "cover")):
        opens = position <= 1 and word in ("covers", "adds", "removes", "drops")
        return not (opens or (looks_back and has_auxiliary and position > 0 and not word.startswith("add")))
    if word in ("count", "counts"):
        return not (has_auxiliary or is_negated or word == "counts" or (looks_back and position > 2))
    return word.startswith("deducti") and word != "deducting"


def _reach(tokens: list[Token], at: int) -> list[Token]:
    """The list that follows a marker: up to the next marker, or a comma that starts something else."""
    reached: list[Token] = []
    for position in range(at + 1, min(at + _WIDEST_SCOPE, len(tokens))):
        token = tokens[position]
        if token.kind in ("excludes", "divisions") or token.key == "but" or (tokens[at].aside and not token.aside):
            break
        if token.key == "," and position + 1 < len(tokens) and _starts_phrase(tokens[position + 1 : position + 3]):
            break
        reached.append(token)
    return reached


def _starts_phrase(rest: list[Token]) -> bool:
    first = rest[0]
    if first.kind == "glue":
        return first.key not in ARTICLES
    is_participle = first.text.endswith(("ed", "shown")) and len(rest) > 1 and rest[1].kind == "glue"
    return is_participle or first.kind in ("includes", "arithmetic")


def _subject(tokens: list[Token], floor: int, at: int) -> list[Token]:
    """What a verb such as `are excluded` is said of: back to the last marker, bracket or lone comma."""
    subject: list[Token] = []
    in_list = False
    for token in reversed(tokens[floor:at]):
        in_list |= token.key in ("and", "or")
        if token.key in (":", "but") or (token.key == "," and subject and not in_list):
            break
        if tokens[at].aside and not token.aside:
            break
        subject.append(token)
    return subject


def _mark_negations(tokens: list[Token], clause: Clause) -> None:
    for at, negation in enumerate(tokens):
        if negation.kind != "negations":
            continue
        clause.denials += 1
        is_prefix = negation.text.lower() not in _WHOLE_NEGATIONS and " " not in negation.text
        for token in tokens[at + 1 : at + _WIDEST_SCOPE]:
            if token.kind == "divisions" or token.key in (",", ")", "and", "but"):
                break
            token.negated = not token.negated
            if is_prefix and token.kind not in _GRAMMAR:
                break


def _mark_divisor(tokens: list[Token]) -> None:
    dividing = is_ratio = False
    for token in tokens:
        is_slash_in_word = token.text == "/" and token.sentence[token.end : token.end + 1].islower()
        dividing |= (token.kind == "divisions" and not is_slash_in_word) or (is_ratio and token.key == "to")
        dividing &= token.key != ","
        is_ratio |= token.text.lower() == "ratio"
        token.divisor = dividing


def _keep_content(tokens: list[Token], clause: Clause) -> None:
    joint = ""
    lead: list[str] = []
    for token in tokens:
        # "Points" and "records" are filler, except where they are what is counted.
        is_counted = clause.tokens and clause.tokens[-1].key == COUNT and not lead and token.text.endswith("s")
        if token.kind == "filler" and is_counted and token.text.lower() != "times":
            token.kind = "word"
        if token.kind == "punctuation":
            joint = joint if token.key in "()" else "" if token.key == "but" else token.key
        elif token.kind == "filler" or (token.kind == "number" and token.key == "1" and token.bound in ("", ">=")):
            token.lead = tuple(lead)
            clause.filler.append(token)
        elif token.kind in _GRAMMAR:
            lead.append(token.text.lower())
            joint = "and" if token.text.lower() in ("plus", "+", "along with", "together with") else joint
        else:
            token.joint, token.lead = joint, tuple(lead)
            clause.tokens.append(token)
            joint, lead = "", []


def _drop_echoes(clause: Clause) -> None:
    """Brackets that only repeat the sentence, as an acronym after its words does, say nothing."""
    said = {token.key for token in clause.tokens if not token.aside}
    runs = [(aside, list(run)) for aside, run in groupby(clause.tokens, key=lambda token: token.aside)]
    clause.tokens = [
        t for aside, run in runs if not (aside and all(t.key in said and not t.scope for t in run)) for t in run
    ]
