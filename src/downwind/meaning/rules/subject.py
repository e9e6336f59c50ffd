"""Rules on what is measured: its population, grain, basis and qualifiers."""

from collections.abc import Iterator
from itertools import dropwhile, takewhile

from downwind.meaning.alignment import Pair
from downwind.meaning.clauses import ARTICLES
from downwind.meaning.rules.common import COUNT, UNTYPED, measures, words_of
from downwind.meaning.tokens import Token, quote

# To state one of these for the first time explains a value and does not narrow it.
_DESCRIPTIVE = frozenset({"currency", "time zone", "unit", "quantifier"})
_RESTRICTING = frozenset(
    {"who", "that", "whose", "where", "with", "only", "if", "when", "for", "from", "in", "on", "by", "at", "per"}
)


def population_changed(pair: Pair) -> Iterator[str]:
    """Both versions count something, and neither mentions what the other counts."""
    was, now = _counted(pair.old), _counted(pair.new)
    if (
        was
        and now
        and was[-1].key not in {t.key for t in pair.new}
        and {t.key for t in now}.isdisjoint(t.key for t in was)
    ):
        yield f"the population was {quote(was)}, now {quote(now)}"


def _counted(tokens: list[Token]) -> list[Token]:
    rest = list(dropwhile(lambda token: token.key != COUNT, tokens))[1:]
    noun = rest[:1] + list(takewhile(lambda token: not token.lead and not token.joint, rest[1:]))
    return [token for token in noun if token.kind in UNTYPED] if noun and set(noun[0].lead) <= ARTICLES else []


def subject_replaced(pair: Pair) -> Iterator[str]:
    """In a sentence that otherwise stands, a word gave way to one that is not known to mean the same."""
    for edit in pair.edits:
        if not (edit.gone and edit.added) or edit.gone[0].is_out != edit.added[0].is_out or edit.gone[0].aside:
            continue
        is_named = any(token.kind == "name" for token in edit.gone) and pair.overlap >= 0.6
        is_small = min(len(edit.gone), len(edit.added)) <= 3 and max(len(edit.gone), len(edit.added)) <= 5
        if is_small and (is_named or (pair.rewordings <= 2 and len(pair.kept) >= 1 and _is_in_place(pair))):
            yield f"{_part(edit.gone[0], pair)} was {quote(edit.gone)}, now {quote(edit.added)}"


def name_replaced(pair: Pair) -> Iterator[str]:
    """A column's name took the place of a word that alone says little, as `net_amount` of `amount`."""
    for edit in pair.edits if pair.swapped_word else ():
        if names := [token for token in edit.gone + edit.added if "_" in token.key]:
            yield f"it {'now' if edit.added else 'no longer'} refers to {quote(names)}"


def _is_in_place(pair: Pair) -> bool:
    return pair.likeness >= (0.3 if pair.rewordings == 1 else 0.55)


def _part(token: Token, pair: Pair) -> str:
    """What the token is to its sentence, as far as the words before it tell."""
    at = pair.old.index(token)
    if token.scope:
        return f"what is {token.scope}"
    if "per" in token.lead or token.lead[-1:] == ("each",):
        return "the grain"
    if at and pair.old[at - 1].kind in ("aggregation", "counting"):
        return "the population"
    return "the basis" if {"by", "at", "on", "from", "between"} & set(token.lead) else "what it refers to"


def condition_changed(pair: Pair) -> Iterator[str]:
    """A measure or a class gained or lost a qualifier, and nothing else was touched."""
    if not pair.is_one_edit or not measures(pair) or (pair.edits[0].gone and pair.edits[0].added):
        return
    came = bool(pair.edits[0].added)
    tokens, own = (pair.edits[0].added, pair.new) if came else (pair.edits[0].gone, pair.old)
    longer, shorter = (pair.after, pair.before) if came else (pair.before, pair.after)
    replaces_filler = pair.rewordings > 1 and not {t.key for c in shorter for t in c.filler} <= {
        t.key for c in longer for t in c.filler
    }
    if replaces_filler or "currency" in words_of(longer) - words_of(shorter) or not _can_narrow(tokens):
        return
    end = own.index(tokens[-1]) + 1
    is_modifier = end < len(own) and not own[end].lead and not own[end].joint
    is_phrase = not tokens[0].joint and (bool(_RESTRICTING & set(tokens[0].lead)) or tokens[0].text.endswith("ed"))
    if is_modifier or is_phrase or "only" in words_of(longer) - words_of(shorter):
        part = "grain" if "per" in tokens[0].lead else "condition"
        yield f"the {part} {quote(tokens)} was {'added' if came else 'removed'}"


def _can_narrow(tokens: list[Token]) -> bool:
    content = [t for t in tokens if not t.aside and t.kind not in _DESCRIPTIVE and t.key not in ("total", COUNT)]
    return any(token.kind != "order" for token in content) and not tokens[0].scope and tokens[0].key != "any"
