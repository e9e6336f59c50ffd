"""Rules on what is measured: its population, grain, basis and qualifiers."""

from collections.abc import Iterator
from itertools import dropwhile, takewhile

from downwind.meaning.alignment import ClausePair, WordEdit
from downwind.meaning.clauses import ARTICLES, COUNT
from downwind.meaning.cues import GRAIN
from downwind.meaning.lexicon import are_opposite, choice_words, stem, stems
from downwind.meaning.rules.common import (
    CONDITIONS,
    SHARE,
    UNTYPED,
    describes_moment,
    describes_rows,
    describes_storage,
    measures,
    words_of,
)
from downwind.meaning.tokens import Token, quote

# To state one of these for the first time explains a value and does not narrow it.
_DESCRIPTIVE = frozenset({"currency", "time zone", "unit", "quantifier"})
_RESTRICTING = frozenset(
    {"who", "that", "whose", "where", "with", "only", "if", "when", "for", "from", "in", "on", "by", "at", "per"}
)

_TELLING_FILLER = frozenset({"recorded", "reported", "used", "call", "shown", "displayed", "following", "other"})
# What a field holds of the thing that it describes.
_ATTRIBUTES = frozenset(stems("id identifier key name description url code email type status"))


def population_changed(pair: ClausePair) -> Iterator[str]:
    """Both versions count something, and neither mentions what the other counts."""
    was, now = _counted(pair.old), _counted(pair.new)
    if (
        was
        and now
        and was[-1].key not in {t.key for t in pair.new}
        and {t.key for t in now}.isdisjoint(t.key for t in was)
        and not _is_renamed(WordEdit(was, now))
    ):
        yield f"the population was {quote(was)}, now {quote(now)}"


def _counted(tokens: list[Token]) -> list[Token]:
    rest = list(dropwhile(lambda token: token.key not in (COUNT, SHARE), tokens))[1:]
    noun = rest[:1] + list(takewhile(lambda token: not token.lead and not token.joint, rest[1:]))
    return [token for token in noun if token.kind in UNTYPED] if noun and set(noun[0].lead) <= ARTICLES else []


def inputs_changed(pair: ClausePair) -> Iterator[str]:
    """A list of names, such as the columns of a key or the systems that a table covers, has other members."""
    was, now = _listed_names(pair.old), _listed_names(pair.new)
    old_keys, new_keys = ({token.key for token in side} for side in (pair.old, pair.new))
    differ = any(t.key not in new_keys for t in was) or any(t.key not in old_keys for t in now)
    if differ and min(len(was), len(now)) >= 2:
        yield f"the list was {quote(was)}, now {quote(now)}"


def _listed_names(tokens: list[Token]) -> list[Token]:
    return [
        token
        for token, following in zip(tokens, [*tokens[1:], *tokens[-1:]], strict=True)
        if ("_" in token.key or (token.start and token.text[0].isupper() and token.kind in UNTYPED))
        and not token.aside
        and any(t.joint in (",", "and") and not t.lead for t in (token, following))
    ]


def grain_changed(pair: ClausePair) -> Iterator[str]:
    """Both versions say what one row stands for, and they differ."""
    was, now = ([token for token in side if _states_grain(token)] for side in (pair.old, pair.new))
    if was and now and pair.likeness >= 0.6 and {token.key for token in was} != {token.key for token in now}:
        yield f"the grain was {quote(was)}, now {quote(now)}"


def _states_grain(token: Token) -> bool:
    stated = GRAIN.search(token.sentence)
    return stated is not None and not token.aside and stated.start(stated.lastindex or 0) <= token.start < stated.end()


def name_replaced(pair: ClausePair) -> Iterator[str]:
    """A column's name or a fixed value gave way to another, or one attribute to another, as an ID to a name."""
    for edit in _replacements(pair):
        is_exact = any(token.kind == "name" or token.key == "null" for token in edit.gone)
        is_attribute = all(any(token.key in _ATTRIBUTES for token in side) for side in (edit.gone, edit.added))
        if (is_exact or is_attribute) and pair.overlap >= 0.6:
            yield _replacement(edit, pair)


def name_introduced(pair: ClausePair) -> Iterator[str]:
    """A column's name took the place of a word that alone says little, as `net_amount` of `amount`."""
    for edit in pair.edits if pair.swapped_word else ():
        names = [token for token in edit.gone + edit.added if "_" in token.key and not token.aside]
        if names and not (edit.gone and edit.added):
            yield f"it {'now' if edit.added else 'no longer'} refers to {quote(names)}"


def filler_replaced(pair: ClausePair) -> Iterator[str]:
    """A word that is mostly filler was meant in full, as in "hours used" beside "hours reserved"."""
    for edit in pair.edits if pair.swapped_word and not describes_storage(pair) else ():
        words, others = edit.gone + edit.added, pair.after if edit.gone else pair.before
        for filler in (token for clause in others for token in clause.filler if token.text in _TELLING_FILLER):
            if len(words) == 1 and filler.key != words[0].key and stem(filler.text) in (pair.swapped_word or ()):
                was, now = (words, [filler]) if edit.gone else ([filler], words)
                yield f"what it refers to was {quote(was)}, now {quote(now)}"


def subject_replaced(pair: ClausePair) -> Iterator[str]:
    """In a sentence that otherwise stands, a word gave way to one that is not known to mean the same."""
    for edit in _replacements(pair) if pair.rewordings <= 2 and pair.kept and _is_in_place(pair) else ():
        was, now = edit.gone[0], edit.added[0]
        is_condition = CONDITIONS & set(was.lead) & set(now.lead)
        if not describes_storage(pair) or are_opposite(was.key, now.key) or is_condition or _is_owner(was, pair):
            yield _replacement(edit, pair)


def _is_owner(token: Token, pair: ClausePair) -> bool:
    """Whether it alone changed, and is the thing whose attribute the field holds: "Name of the customer"."""
    before = [other.key for other in pair.old[: pair.old.index(token)]]
    return bool(pair.swapped_word and before) and before[-1] in _ATTRIBUTES and "of" in token.lead


def _replacements(pair: ClausePair) -> Iterator[WordEdit]:
    for edit in pair.edits:
        sizes = sorted((len(edit.gone), len(edit.added)))
        is_small = 1 <= sizes[0] <= 3 and sizes[1] <= 5
        is_aside = is_small and (edit.gone[0].aside or edit.added[0].aside)
        if is_small and edit.gone[0].is_out == edit.added[0].is_out and not (is_aside or _is_renamed(edit)):
            yield edit


def _is_renamed(edit: WordEdit) -> bool:
    """Whether a name of several parts only gained, lost or moved some, as `stg_order_day` to `day_order`."""
    tokens = edit.gone + edit.added
    if len(tokens) > 4 or not any("_" in token.text for token in tokens):
        return False
    was, now = (set(stems(" ".join(t.text for t in side).replace("_", " "))) for side in (edit.gone, edit.added))
    return (was <= now or now <= was) and (was ^ now).isdisjoint(choice_words())


def _replacement(edit: WordEdit, pair: ClausePair) -> str:
    return f"{_part(edit.gone[0], pair)} was {quote(edit.gone)}, now {quote(edit.added)}"


def _is_in_place(pair: ClausePair) -> bool:
    return pair.likeness >= (0.3 if pair.rewordings == 1 else 0.55)


def _part(token: Token, pair: ClausePair) -> str:
    """What the token is to its sentence, as far as the words before it tell."""
    at = pair.old.index(token)
    if token.scope:
        return f"what is {token.scope}"
    if "per" in token.lead or token.lead[-1:] == ("each",):
        return "the grain"
    if at and pair.old[at - 1].kind in ("aggregation", "counting"):
        return "the population"
    return "the basis" if {"by", "at", "on", "from", "between"} & set(token.lead) else "what it refers to"


def condition_changed(pair: ClausePair) -> Iterator[str]:
    """A measure or a class gained or lost a qualifier, and nothing else was touched."""
    if not pair.is_one_edit or (pair.edits[0].gone and pair.edits[0].added) or not pair.kept:
        return
    is_description = describes_storage(pair) or describes_moment(pair) or describes_rows(pair)
    if is_description or len(pair.edits[0].gone + pair.edits[0].added) > 3:
        return
    came = bool(pair.edits[0].added)
    tokens, own = (pair.edits[0].added, pair.new) if came else (pair.edits[0].gone, pair.old)
    longer, shorter = (pair.after, pair.before) if came else (pair.before, pair.after)
    is_reworded = not pair.is_insertion and not all(clause.rules for clause in pair.before + pair.after)
    is_notation = {"currency", "format"} & (words_of(longer) - words_of(shorter))
    if is_reworded or is_notation or not _can_narrow(tokens, pair):
        return
    end = own.index(tokens[-1]) + 1
    is_modifier = end < len(own) and not own[end].lead and not own[end].joint
    is_phrase = bool(_RESTRICTING & set(tokens[0].lead)) or tokens[0].text.endswith(("ed", "ly"))
    is_phrase &= not tokens[0].joint
    # "For the order" points back to what is being described.
    is_phrase &= len(tokens) > 1 or {"the", "this"}.isdisjoint(tokens[0].lead)
    # Far from the head of the sentence, a proper name says which thing was meant all along.
    if is_modifier and own.index(tokens[0]) > 2 and tokens[0].text[0].isupper() and not tokens[0].divisor:
        return
    is_exact = measures(pair) or (is_modifier and pair.rewordings == 1 and not pair.before[0].text.startswith("The "))
    is_qualifier = is_modifier or is_phrase or _extends_divisor(tokens[0])
    if (is_qualifier and is_exact) or "only" in words_of(longer) - words_of(shorter):
        part = "grain" if "per" in tokens[0].lead else "condition"
        yield f"the {part} {quote(tokens)} was {'added' if came else 'removed'}"


def _extends_divisor(token: Token) -> bool:
    """As "kilometre" does in "per passenger kilometre"."""
    return token.divisor and token.kind == "unit" and not (token.lead or token.joint)


def _can_narrow(tokens: list[Token], pair: ClausePair) -> bool:
    # "Revenue per user" is an average already.
    implied = ("total", COUNT, *(stems("average share") if any(token.divisor for token in pair.old) else ()))
    content = [t for t in tokens if not t.aside and t.key not in implied]
    content = [t for t in content if t.kind not in _DESCRIPTIVE or _extends_divisor(t)]
    # "In seconds" and "for that day" spell out a unit or a grain that was there all along.
    content = [t for t in content if t.kind != "period" or t.divisor or not t.lead]
    is_scoped = tokens[0].scope and "only" not in tokens[0].lead
    return any(token.kind != "order" for token in content) and not is_scoped and tokens[0].key != "any"
