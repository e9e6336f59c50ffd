"""Rules on the core statement: what is counted, what it is divided by, when the clock starts and who qualifies.

No list holds all that a business counts, so another word is another thing unless the two are known to be alike.
So is a qualifier that comes or goes ("customers", "paying customers"), or two things that change places. A sentence
whose content changes at several places may be a paraphrase, and is left to `suspicions`.
"""

from collections.abc import Iterator

from downwind.meaning.alignment import Alignment, ClausePair
from downwind.meaning.clauses import ARTICLES
from downwind.meaning.cues import GRAIN
from downwind.meaning.lexicon import are_opposite, stem, stems
from downwind.meaning.rules.common import (
    CONDITIONS,
    describes_storage,
    hedges,
    may_narrow,
    measures,
    novel,
    share_only_a_stem,
    telling_edits,
)
from downwind.meaning.tokens import Token, quote

_LONGEST_NAME = 5  # tokens; more at one place is another account of the thing, and not another thing
_ORDERED_BACKWARDS = frozenset(stems("subtracted deducted"))  # "B subtracted from A" is "A minus B"
_RESTRICTING = CONDITIONS | {"with", "only", "for", "from", "in", "on", "by", "at", "per", "to"}


def core_changes(pair: ClausePair, alignment: Alignment) -> Iterator[str]:
    """A paraphrase also brings other words, so the rest must stand: of the definition, or of its opening sentence."""
    is_opening = pair.before[0] is alignment.before[0]
    if (alignment.is_targeted and (is_opening or not hedges(pair))) or (is_opening and pair.swapped_word):
        yield from _thing_replaced(pair, alignment)
        yield from _qualifier_changed(pair, alignment)
        yield from _relative_in_place(pair)
        yield from roles_swapped(pair)


def _thing_replaced(pair: ClausePair, alignment: Alignment) -> Iterator[str]:
    gone = [token for edit in pair.edits for token in edit.gone if not token.aside]
    added = [token for edit in pair.edits for token in edit.added if not token.aside]
    # "All" and "total" go without saying, until a condition takes their place.
    is_narrowed = pair.is_one_edit and any(may_narrow(token, pair) for token in novel(added, alignment.old_keys))
    is_other = novel(gone, alignment.new_keys) or is_narrowed or pair.swapped_word
    if not (gone and added and is_other) or max(len(gone), len(added)) > _LONGEST_NAME or _is_renamed(gone, added):
        return
    was, now = gone[0], added[0]
    is_condition = not CONDITIONS.isdisjoint(was.lead) and not CONDITIONS.isdisjoint(now.lead)
    is_owner = pair.swapped_word and "of" in was.lead  # as in "Name of the customer"
    if describes_storage(pair) and not (are_opposite(was.key, now.key) or is_condition or is_owner):
        return
    if _otherwise_stands(pair):
        yield f"{quote(gone)} became {quote(added)}"


def _otherwise_stands(pair: ClausePair) -> bool:
    """Whoever redefines a term puts other content at one place. Whoever rewords it does so at several."""
    if pair.rewordings == 1:
        return pair.likeness >= 0.3
    if not pair.kept:
        return False
    is_one_place = len(pair.edits) == 1 or (pair.overlap >= 0.75 and pair.rewordings <= 3)
    if is_one_place:
        return pair.likeness >= 0.45
    return pair.likeness >= (0.55 if pair.rewordings == 2 else 1)


def _is_renamed(gone: list[Token], added: list[Token]) -> bool:
    """Whether a name of several parts only gained, lost or moved some, as `stg_order_day` to `day_order`."""
    was, now = (set(stems(" ".join(t.text for t in side).replace("_", " "))) for side in (gone, added))
    return any("_" in token.text for token in gone + added) and (was <= now or now <= was)


def _qualifier_changed(pair: ClausePair, alignment: Alignment) -> Iterator[str]:
    """A measure or a class gained or lost a condition, and nothing else was touched."""
    edits = telling_edits(pair)
    if len(edits) != 1 or pair.rewordings > 2 or not pair.kept:
        return
    if describes_storage(pair) or GRAIN.search(pair.after[0].text):
        return
    (edit,) = edits
    tokens, own = (edit.added, pair.new) if edit.added else (edit.gone, pair.old)
    others = [token for clause in (pair.before if edit.added else pair.after) for token in clause.filler]
    known = (alignment.old_keys if edit.added else alignment.new_keys) | {token.key for token in others}
    if (edit.gone and edit.added) or len(tokens) > _LONGEST_NAME or stem("currency") in pair.unshared_words:
        return
    if not any(may_narrow(token, pair) for token in novel(tokens, known)):
        return
    # A word that is mostly filler was meant in full, as in "units made" beside "units sold".
    if light := [token for token in others if stem(token.text.lower()) in (pair.swapped_word or ())][:1]:
        yield "{} became {}".format(*map(quote, (light, tokens) if edit.added else (tokens, light)))
    elif _is_qualifier(tokens, own) and (pair.rewordings == 1 or measures(pair)):
        yield f"the condition {quote(tokens)} was {'added' if edit.added else 'removed'}"


def _is_qualifier(tokens: list[Token], sentence: list[Token]) -> bool:
    first, following = tokens[0], sentence[sentence.index(tokens[-1]) + 1 :][:1]
    is_modifier = any(not token.lead and not token.joint for token in following)
    # Far from the head of the sentence, a proper name says which thing was meant all along.
    if is_modifier and sentence.index(first) > 2 and first.text[0].isupper() and not first.divisor:
        return False
    is_phrase = not first.joint and (not _RESTRICTING.isdisjoint(first.lead) or first.text.endswith(("ed", "ly")))
    # "For the order" points back to what is being described.
    is_phrase &= len(tokens) > 1 or {"the", "this"}.isdisjoint(first.lead)
    return (is_modifier or is_phrase or first.divisor) and first.key != "any"


def _relative_in_place(pair: ClausePair) -> Iterator[str]:
    """A word shares only its stem with the one in whose place it stands."""
    if pair.rewordings:
        return
    for was, now in pair.kept:
        if was.lead == now.lead and share_only_a_stem(was, now):
            yield f"{quote([was])} became {quote([now])}"


def roles_swapped(pair: ClausePair) -> Iterator[str]:
    """Two things that are not items of one list changed places, and nothing else moved."""
    moved = () if _ORDERED_BACKWARDS & pair.unshared_words else pair.exchanged
    if not moved or any((set(pair.old[at].lead) ^ set(pair.new[at].lead)) - ARTICLES for at in moved):
        return
    first, second = (pair.old[at] for at in moved)
    is_list = any(token.joint for token in pair.old[moved[0] + 1 : moved[1] + 1])
    if not is_list and set(second.lead) - ARTICLES - {"is"}:
        yield f"{quote([first])} and {quote([second])} changed places"
