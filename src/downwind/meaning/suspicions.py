"""Edits that may have changed the meaning, though no typed change shows it."""

import re
from collections.abc import Iterator

from downwind.meaning.alignment import Alignment, ClausePair
from downwind.meaning.clauses import ARTICLES, COUNT
from downwind.meaning.lexicon import derivation, respelled, stem, stems, word_pairs
from downwind.meaning.outline import Outline
from downwind.meaning.tokens import Token, quote
from downwind.support.words import listing

# To state one of these for the first time explains a value and does not narrow it.
_DESCRIPTIVE = frozenset({"currency", "time zone", "unit", "period", "quantifier", "order", "comparison"})
_ORDERED_BACKWARDS = frozenset(stems("subtracted deducted"))  # "B subtracted from A" is "A minus B"
_QUOTED = re.compile(r"(?<!\w)(['\"])([^'\"]{1,80})\1(?!\w)")


def suspicions(old: Outline, new: Outline, alignment: Alignment) -> Iterator[str]:
    for pair in alignment.pairs:
        yield from _other_words(pair, alignment)
        yield from _near_words(pair)
        yield from _roles_swapped(pair)
        yield from _other_literals(pair)
    for clause in alignment.added:
        if clause.rules and clause.keys - alignment.old_keys:
            yield f"{quote(clause.tokens)} was added, which may be a new rule"
    for clause in alignment.dropped:
        if (clause.rules or old.sentences[clause.text] != "note") and clause.keys - alignment.new_keys:
            yield f"{quote(clause.tokens)} was removed"
    if old.type and new.type and not (old.type.startswith(new.type) or new.type.startswith(old.type)):
        yield f'the type was "{old.type}", now "{new.type}"'


def novel(tokens: list[Token], known: set[str]) -> list[Token]:
    """Those that the other version lacks. "All" and "total" go without saying."""
    return [token for token in tokens if token.key not in known and token.key not in ("all", "any", "total")]


def _other_words(pair: ClausePair, alignment: Alignment) -> Iterator[str]:
    for edit in pair.edits:
        gone = novel(edit.gone, alignment.new_keys)
        narrowing = [token for token in novel(edit.added, alignment.old_keys) if _may_narrow(token, pair)]
        if (gone and edit.added) or (edit.gone and narrowing):
            yield f"{quote(edit.gone)} became {quote(edit.added)}"
        elif any(not token.aside for token in gone):
            yield f"{quote(gone)} was removed"
        elif narrowing and (len(pair.edits) == 1 or narrowing[0].divisor):
            yield f"{quote(narrowing)} was added, which may narrow it"


def _may_narrow(token: Token, pair: ClausePair) -> bool:
    # "Revenue per user" is an average already.
    implied = (COUNT, "average", "share") if any(other.divisor for other in pair.old + pair.new) else (COUNT,)
    return not token.aside and token.key not in implied and (token.divisor or token.kind not in _DESCRIPTIVE)


def _near_words(pair: ClausePair) -> Iterator[str]:
    """Words that are mostly used alike, and those that share only a stem, as "account" and "accountant" do."""
    if pair.swapped_word and (words := word_pairs("near").get(pair.swapped_word)):
        yield '"{}" became "{}"'.format(*words)
    for tokens in pair.kept:
        was, now = (respelled(token.text.lower()) for token in tokens)
        is_in_place = pair.rewordings == 0 or (was.endswith("s") and now.endswith("s"))
        if is_in_place and stem(was) == stem(now) and derivation(was) != derivation(now):
            yield f"{quote(tokens[:1])} became {quote(tokens[1:])}"


def _roles_swapped(pair: ClausePair) -> Iterator[str]:
    """Two things that are not items of one list changed places, and nothing else moved."""
    moved = () if _ORDERED_BACKWARDS & pair.unshared_words else pair.exchanged
    if not moved or any((set(pair.old[at].lead) ^ set(pair.new[at].lead)) - ARTICLES for at in moved):
        return
    first, second = (pair.old[at] for at in moved)
    is_list = any(token.joint for token in pair.old[moved[0] + 1 : moved[1] + 1])
    if not is_list and set(second.lead) - ARTICLES - {"is"}:
        yield f"{quote([first])} and {quote([second])} changed places"


def _other_literals(pair: ClausePair) -> Iterator[str]:
    """A value in quotes is data, so no respelling of it is harmless."""
    was, now = (
        {found[2].strip(".,") for clause in side for found in _QUOTED.finditer(clause.text)}
        for side in (pair.before, pair.after)
    )
    if was - now and now - was:
        gone, added = (listing(f'"{value}"' for value in sorted(side)) for side in (was - now, now - was))
        yield f"the value {gone} became {added}"
