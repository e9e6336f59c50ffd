"""Edits that may have changed the meaning, though no rule is sure of it.

A sentence was rewritten or removed, or a quoted value or the stated data type changed.
"""

import re
from collections.abc import Iterator

from downwind.meaning.alignment import Alignment, ClausePair
from downwind.meaning.lexicon import respelled, stem, stems, word_pairs
from downwind.meaning.outline import Outline
from downwind.meaning.rules.common import may_narrow, novel, share_only_a_stem, telling_edits
from downwind.meaning.rules.subject import roles_swapped
from downwind.meaning.tokens import quote
from downwind.support.words import listing

# Filler that is meant in full when one takes the place of another, as in "units made" and "units used".
_TELLING = frozenset(stems("make use report record show hold give take get provide need put see actual possible"))
_QUOTED = re.compile(r"(?<!\w)(['\"])([^'\"]{1,80})\1(?!\w)")


def suspicions(old: Outline, new: Outline, alignment: Alignment) -> Iterator[str]:
    for pair in alignment.pairs:
        yield from _other_words(pair, alignment)
        yield from _near_words(pair)
        yield from roles_swapped(pair)
        yield from _other_head(pair)
        yield from _other_literals(pair)
    for clause in alignment.added:
        if clause.rules and clause.keys - alignment.old_keys:
            yield f"{quote(clause.tokens)} was added, which may be a new rule"
    for clause in alignment.dropped:
        if (clause.rules or old.sentences[clause.text] != "note") and clause.keys - alignment.new_keys:
            yield f"{quote(clause.tokens)} was removed"
    if old.type and new.type and not (old.type.startswith(new.type) or new.type.startswith(old.type)):
        yield f'the type was "{old.type}", now "{new.type}"'


def _other_words(pair: ClausePair, alignment: Alignment) -> Iterator[str]:
    for edit in pair.edits:
        gone = novel(edit.gone, alignment.new_keys)
        narrowing = [token for token in novel(edit.added, alignment.old_keys) if may_narrow(token, pair)]
        if (gone and edit.added) or (edit.gone and narrowing):
            yield f"{quote(edit.gone)} became {quote(edit.added)}"
        elif any(not token.aside for token in gone):
            yield f"{quote(gone)} was removed"
        elif narrowing and (len(telling_edits(pair)) == 1 or narrowing[0].divisor):
            yield f"{quote(narrowing)} was added, which may narrow it"


def _near_words(pair: ClausePair) -> Iterator[str]:
    """Words that are mostly used alike, and those that share only a stem."""
    if pair.swapped_word and (words := word_pairs("near").get(pair.swapped_word)):
        yield '"{}" became "{}"'.format(*words)
    lost, gained = (
        [t for clause in side for t in clause.filler if stem(t.text.lower()) in (pair.swapped_word or ())]
        for side in (pair.before, pair.after)
    )
    if lost and gained and lost[0].key != gained[0].key and _TELLING.issuperset(pair.swapped_word or ()):
        yield f"{quote(lost[:1])} became {quote(gained[:1])}"
    for was, now in pair.kept:
        is_in_place = pair.rewordings == 0 or all(respelled(t.text.lower()).endswith("s") for t in (was, now))
        if is_in_place and share_only_a_stem(was, now):
            yield f"{quote([was])} became {quote([now])}"


def _other_head(pair: ClausePair) -> Iterator[str]:
    """The same words may count another thing: "vehicles with a repair", "repairs to a vehicle"."""
    was, now = ([token for token in side if token.text.endswith("s")] for side in (pair.old, pair.new))
    if was and now and not pair.edits and {t.key for t in was}.isdisjoint(t.key for t in now):
        yield f"it was about {quote(was[:1])}, now {quote(now[:1])}"


def _other_literals(pair: ClausePair) -> Iterator[str]:
    """A value in quotes is data, so no respelling of it is harmless."""
    was, now = (
        {found[2].strip(".,") for clause in side for found in _QUOTED.finditer(clause.text)}
        for side in (pair.before, pair.after)
    )
    if was - now and now - was:
        gone, added = (listing(f'"{value}"' for value in sorted(side)) for side in (was - now, now - was))
        yield f"the value {gone} became {added}"
