"""Rules on how a value is worked out: numbers, units, aggregations and operands."""

from collections.abc import Iterator
from itertools import product

from downwind.meaning.alignment import ClausePair
from downwind.meaning.clauses import COUNT
from downwind.meaning.cues import GRAIN
from downwind.meaning.lexicon import stem, word_pairs
from downwind.meaning.rules.common import describes_storage, hedges
from downwind.meaning.tokens import QUANTITIES, UNTYPED, Token, quote

# A change of one of these is plain even in a sentence that was rewritten around it.
_UNMISTAKABLE = QUANTITIES | {"currency", "time zone", "unit", "scale", "term", "basis", "direction", "aggregation"}
# Each is loosely used for the others.
_SUMS = frozenset({"sum", "total", COUNT})


def choice_changed(pair: ClausePair) -> Iterator[str]:
    """One number, period, aggregation, currency, time zone or other choice gave way to another of its kind."""
    gone = [(token, edit) for edit in pair.edits for token in edit.gone if token.kind not in UNTYPED]
    added = [(token, edit) for edit in pair.edits for token in edit.added if token.kind not in UNTYPED]
    said: set[Token] = set()
    for (was, old_edit), (now, new_edit) in product(gone, added):
        is_plain = (was.kind in _UNMISTAKABLE and pair.overlap >= 0.4) or _is_other_statistic(was, now, pair)
        is_in_place = old_edit is new_edit and len(old_edit.gone) + len(old_edit.added) <= 6
        same_kind = was.kind == now.kind or (is_in_place and {was.kind, now.kind} <= QUANTITIES)
        # "Across all devices" is "on any device".
        same_kind &= was.kind != "quantifier" or was.lead == now.lead
        if same_kind and (is_plain or is_in_place or pair.rewordings <= 2) and said.isdisjoint((was, now)):
            said |= {was, now}
            yield f"the {was.kind} was {quote([was])}, now {quote([now])}"


def _is_other_statistic(was: Token, now: Token, pair: ClausePair) -> bool:
    """Whether they open their sentences, as in "Share of ..." and "Average ..."."""
    opens = was.kind == "aggregation" and (was, now) == (pair.old[0], pair.new[0])
    return opens and bool(pair.kept) and _SUMS.isdisjoint((was.key, now.key))


def numbers_swapped(pair: ClausePair) -> Iterator[str]:
    """Two numbers changed places, as weights do, and nothing else moved."""
    moved = pair.exchanged
    if moved and moved[1] - moved[0] > 1 and all(pair.old[at].kind in QUANTITIES for at in moved):
        yield "{} and {} changed places".format(*(quote([pair.old[at]]) for at in moved))


def method_changed(pair: ClausePair) -> Iterator[str]:
    """A count became distinct, or an adjustment such as a cap came or went."""
    if pair.rewordings > 2:
        return
    counts = any(token.key == COUNT for token, _ in pair.kept)
    for edit in pair.edits:
        for token in () if edit.gone and edit.added else edit.gone + edit.added:
            is_adjustment = token.kind == "adjustment" and not token.aside and pair.likeness >= 0.4
            is_adjustment &= not describes_storage(pair)
            is_basis = token.kind == "time basis" and token.key != "calendar" and pair.is_one_edit
            is_pick = token.kind == "time window" and edit.gone + edit.added == [token] and describes_storage(pair)
            is_basis |= token.kind == "scale" and any(kept.kind in ("unit", "currency") for kept, _ in pair.kept)
            if is_adjustment or is_basis or is_pick or (token.kind == "counting" and counts):
                yield f"{quote([token])} was {'added to' if edit.added else 'removed from'} the calculation"


def threshold_changed(pair: ClausePair) -> Iterator[str]:
    """The number stayed and its comparison did not."""
    for was in pair.old:
        same = [now for now in pair.new if now.key == was.key] if was.bound else []
        if same and all(now.bound and now.bound != was.bound for now in same):
            yield f"the threshold was {quote([was])}, now {quote(same[:1])}"


def limit_changed(pair: ClausePair) -> Iterator[str]:
    """A threshold or a time window came or went, or a plain "one" gave way to a number."""
    gone = [token for edit in pair.edits for token in edit.gone if token.kind in QUANTITIES]
    added = [token for edit in pair.edits for token in edit.added if token.kind in QUANTITIES]
    if (gone and added) or not pair.kept or (hedges(pair) and pair.rewordings > 1):
        return
    ones = [t for clause in (pair.before if added else pair.after) for t in clause.filler if t.kind == "number"]
    for token in gone + added:
        is_window = token.kind == "period" and " " in token.text.replace("-", " ")
        if ones and token.kind == "number" and pair.overlap >= 0.6:
            was, now = (ones[0], token) if added else (token, ones[0])
            yield f"the number was {quote([was])}, now {quote([now])}"
        elif not token.aside and (is_window or (token.bound and pair.overlap >= 0.6)):
            yield f"the limit {quote([token])} was {'added' if added else 'removed'}"


def quantifier_changed(pair: ClausePair) -> Iterator[str]:
    """What had to hold of all must now hold of at least one, or the reverse."""
    if not pair.is_one_edit or [token.key for token in pair.edits[0].gone + pair.edits[0].added] != ["all"]:
        return
    was, now = (
        tokens or [token for clause in side for token in clause.filler if token.bound == ">="]
        for tokens, side in ((pair.edits[0].gone, pair.before), (pair.edits[0].added, pair.after))
    )
    if was and now and stem("one") in pair.unshared_words:
        yield f"the quantifier was {quote(was[:1])}, now {quote(now[:1])}"


def ratio_changed(pair: ClausePair) -> Iterator[str]:
    """The numerator or the denominator is another thing, or they changed places."""
    if not (any(clause.divides for clause in pair.before) and any(clause.divides for clause in pair.after)):
        return
    edited = {token for edit in pair.edits for token in edit.gone + edit.added}
    for name, divisor in (("numerator", False), ("denominator", True)):
        was, now = ([token for token in side if token.divisor == divisor] for side in (pair.old, pair.new))
        lost = [token for token in was if token.key not in {other.key for other in now}]
        gained = [token for token in now if token.key not in {other.key for other in was}]
        crossed = edited.isdisjoint(lost + gained)
        if lost and gained and (crossed or any("divided by" in token.lead for token in pair.old + pair.new)):
            yield f"the {name} was {quote(was)}, now {quote(now)}"


def connective_changed(pair: ClausePair) -> Iterator[str]:
    """Conditions that all had to hold are now alternatives, or the reverse; or the operation is another."""
    joints = [{token.joint for token in side} & {"and", "or"} for side in (pair.old, pair.new)]
    for was, now in pair.kept:
        is_listed = was.scope or now.scope or was.negated != now.negated
        if (
            {was.joint, now.joint} == {"and", "or"}
            and joints[0] != joints[1]
            and not is_listed
            and pair.rewordings <= 2
        ):
            yield f'"{was.joint}" became "{now.joint}" before {quote([now])}'
    if pair.swapped_link and (words := word_pairs("opposed").get(pair.swapped_link)):
        yield '"{}" became "{}"'.format(*words)
    multiplies = [any(token.kind == "arithmetic" for token in side) for side in (pair.old, pair.new)]
    divides = [any(clause.divides for clause in side) for side in (pair.before, pair.after)]
    gained_factor = pair.is_one_edit and len(pair.edits[0].gone + pair.edits[0].added) > 1 and pair.overlap == 1
    if multiplies[0] != multiplies[1] and (divides == multiplies[::-1] or gained_factor):
        yield f"the calculation was {quote(pair.old)}, now {quote(pair.new)}"


def grain_changed(pair: ClausePair) -> Iterator[str]:
    """Both versions say what one row stands for, and they differ."""
    was, now = ([token for token in side if _states_grain(token)] for side in (pair.old, pair.new))
    if was and now and pair.likeness >= 0.6 and {token.key for token in was} != {token.key for token in now}:
        yield f"the grain was {quote(was)}, now {quote(now)}"


def _states_grain(token: Token) -> bool:
    stated = GRAIN.search(token.sentence)
    return stated is not None and not token.aside and stated.start(stated.lastindex or 0) <= token.start < stated.end()
