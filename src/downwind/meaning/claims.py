"""The rules that show a change of meaning. Each yields reasons that quote the words."""

from collections.abc import Callable, Iterator
from itertools import groupby, product

from downwind.meaning.alignment import Alignment, Pair
from downwind.meaning.clauses import ARTICLES, Clause
from downwind.meaning.tokens import Token, quote

_QUANTITIES = frozenset({"number", "period", "percentage"})
_UNTYPED = frozenset({"word", "name"})
# A change of one of these is plain even in a sentence that was rewritten around it.
_UNMISTAKABLE = _QUANTITIES | {"currency", "time zone", "unit", "term", "basis", "direction", "aggregation"}
# To state one of these for the first time explains a value and does not narrow it.
_DESCRIPTIVE = frozenset({"currency", "time zone", "unit", "quantifier"})
_RESTRICTING = frozenset(
    {"who", "that", "whose", "where", "with", "only", "if", "when", "for", "from", "in", "on", "by", "at"}
)
_CONDITIONS = frozenset({"who", "that", "whose", "where", "which", "when", "if"})


def scope_reversed(pair: Pair) -> Iterator[str]:
    """Something that was counted is now left out, or was affirmed and is now denied; or the reverse."""
    denials = [sum(clause.denials for clause in side) for side in (pair.before, pair.after)]
    flips = list(_flips(pair.old, pair.new))
    both_ways = len({now.is_out for _, now in flips}) == 2
    real = [
        (was, now)
        for was, now in flips
        if (was.scope and now.scope) or (both_ways and (was.scope or now.scope)) or denials[0] != denials[1]
    ]
    for (old_state, new_state), group in groupby(real, key=lambda flip: (_state(flip[0]), _state(flip[1]))):
        yield f"{quote([now for _, now in group])} was {old_state}, now {new_state}"


def _flips(old: list[Token], new: list[Token]) -> Iterator[tuple[Token, Token]]:
    # "Before tax" leaves tax out and "before discounts" leaves them in, so neither word settles a side.
    unsure = {
        tokens[at + 1].key for tokens in (old, new) for at in range(len(tokens) - 1) if tokens[at].kind == "order"
    }
    for key in dict.fromkeys(token.key for token in new):
        was, now = ([token for token in side if token.key == key] for side in (old, new))
        if key not in unsure and was and {t.is_out for t in was}.isdisjoint(t.is_out for t in now):
            yield was[0], now[0]


def _state(token: Token) -> str:
    if token.negated:
        return "negated"
    return token.scope or "included"


def exclusion_changed(pair: Pair) -> Iterator[str]:
    """An exclusion, an inclusion or a negated condition came or went, with the words that it governs."""
    denials = [sum(clause.denials for clause in side) for side in (pair.before, pair.after)]
    for edit in pair.edits:
        for tokens, other, came in ((edit.added, edit.gone, True), (edit.gone, edit.added, False)):
            governed = [t for t in tokens if t.scope == "excluded" or (t.negated and not t.bracketed)]
            if governed and (denials[came] > denials[not came]) and (not other or governed[0].scope):
                state = _state(governed[0])
                yield f"{quote(governed)} is now {state}" if came else f"{quote(governed)} is no longer {state}"
            elif not other and _is_inclusion(tokens, pair):
                yield f"{quote(tokens)} is {'now' if came else 'no longer said to be'} included"


def _is_inclusion(tokens: list[Token], pair: Pair) -> bool:
    opens = tokens and tokens[0].scope == "included" and any(word.startswith("incl") for word in tokens[0].lead)
    return bool(opens) and _is_only_edit(pair) and _measures(pair)


def choice_changed(pair: Pair) -> Iterator[str]:
    """One number, period, aggregation, currency, time zone or other choice gave way to another of its kind."""
    gone = [(token, edit) for edit in pair.edits for token in edit.gone if token.kind not in _UNTYPED]
    added = [(token, edit) for edit in pair.edits for token in edit.added if token.kind not in _UNTYPED]
    said: set[Token] = set()
    for (was, old_edit), (now, new_edit) in product(gone, added):
        is_plain = was.kind in _UNMISTAKABLE and pair.overlap >= 0.4
        is_in_place = old_edit is new_edit and len(old_edit.gone) + len(old_edit.added) <= 6
        same_kind = was.kind == now.kind or (is_in_place and {was.kind, now.kind} <= _QUANTITIES)
        if same_kind and (is_plain or is_in_place or pair.rewordings <= 2) and said.isdisjoint((was, now)):
            said |= {was, now}
            yield f"the {was.kind} was {quote([was])}, now {quote([now])}"


def threshold_changed(pair: Pair) -> Iterator[str]:
    """The number stayed and its comparison did not, or a threshold came or went."""
    for was in pair.old:
        same = [now for now in pair.new if now.key == was.key] if was.bound else []
        if same and all(now.bound and now.bound != was.bound for now in same):
            yield f"the threshold was {quote([was])}, now {quote(same[:1])}"
    for side, ones, came in ((pair.new, pair.before, True), (pair.old, pair.after, False)):
        changed = [t for edit in pair.edits for t in (edit.added if came else edit.gone) if t.kind in _QUANTITIES]
        others = [t for edit in pair.edits for t in (edit.gone if came else edit.added) if t.kind in _QUANTITIES]
        one = [token for clause in ones for token in clause.filler if token.kind == "number"]
        for token in changed if side and not others and pair.overlap >= 0.6 else ():
            if one and token.kind == "number":
                was, now = (one[:1], [token]) if came else ([token], one[:1])
                yield f"the number was {quote(was)}, now {quote(now)}"
            elif token.bound and not token.bracketed:
                yield f"the threshold {quote([token])} was {'added' if came else 'removed'}"


def ratio_changed(pair: Pair) -> Iterator[str]:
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


def connective_changed(pair: Pair) -> Iterator[str]:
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
    multiplies = [any(token.kind == "arithmetic" for token in side) for side in (pair.old, pair.new)]
    divides = [any(clause.divides for clause in side) for side in (pair.before, pair.after)]
    if multiplies[0] != multiplies[1] and divides == multiplies[::-1]:
        yield f"the calculation was {quote(pair.old)}, now {quote(pair.new)}"


def roles_swapped(pair: Pair) -> Iterator[str]:
    """Two things that are not items of one list changed places, and nothing else moved."""
    if pair.edits or len(pair.old) != len(pair.new):
        return
    moved = [at for at, (was, now) in enumerate(zip(pair.old, pair.new, strict=True)) if was.key != now.key]
    if len(moved) != 2 or any(pair.old[at].lead != pair.new[at].lead for at in moved):
        return
    first, second = (pair.old[at] for at in moved)
    is_list = any(token.joint for token in pair.old[moved[0] + 1 : moved[1] + 1])
    if (first.kind in _QUANTITIES and moved[1] - moved[0] > 1) or (not is_list and set(second.lead) - ARTICLES):
        yield f"{quote([first])} and {quote([second])} changed places"


def list_changed(pair: Pair) -> Iterator[str]:
    """A list of parts, conditions or members gained or lost an item."""
    if pair.overlap < 0.75 or any("whether" in token.lead or "or not" in token.lead for token in pair.old + pair.new):
        return
    for edit in pair.edits:
        tokens, own, other = (edit.added, pair.new, pair.old) if edit.added else (edit.gone, pair.old, pair.new)
        is_longer = sum(bool(t.joint) for t in own) > sum(bool(t.joint) for t in other)
        if not (edit.gone and edit.added) and is_longer and _is_item(tokens, own):
            yield f"{quote(tokens)} was {'added to' if edit.added else 'removed from'} the list"


def _is_item(tokens: list[Token], sentence: list[Token]) -> bool:
    start, end = sentence.index(tokens[0]), sentence.index(tokens[-1]) + 1
    following = sentence[end] if end < len(sentence) else None
    if tokens[0].bracketed and not (start and sentence[start - 1].bracketed):
        return False
    if tokens[0].joint in ("and", "or"):
        return True
    is_series = any(t.joint in ("and", "or") for t in sentence[end:]) or any(
        t.joint == ":" for t in sentence[: start + 1]
    )
    is_series |= sum(token.joint == "," for token in sentence) >= 3
    if tokens[0].joint == ",":
        return is_series and set(tokens[0].lead) <= ARTICLES
    return following is not None and (following.joint in ("and", "or") or (following.joint == "," and is_series))


def subject_replaced(pair: Pair) -> Iterator[str]:
    """In a sentence that otherwise stands, a word gave way to one that is not known to mean the same."""
    for edit in pair.edits:
        if not (edit.gone and edit.added) or edit.gone[0].is_out != edit.added[0].is_out:
            continue
        is_named = any(token.kind == "name" for token in edit.gone) and pair.overlap >= 0.6
        is_small = min(len(edit.gone), len(edit.added)) <= 3 and max(len(edit.gone), len(edit.added)) <= 5
        if is_small and (is_named or (pair.rewordings <= 2 and len(pair.kept) >= 1 and _is_in_place(pair))):
            yield f"{_part(edit.gone[0], pair)} was {quote(edit.gone)}, now {quote(edit.added)}"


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
    if not _is_only_edit(pair) or not _measures(pair):
        return
    (edit,) = pair.edits
    tokens, own = (edit.added, pair.new) if edit.added else (edit.gone, pair.old)
    content = [t for t in tokens if not t.bracketed and t.kind not in _DESCRIPTIVE and t.key != "total"]
    if (edit.gone and edit.added) or not content or tokens[0].scope or tokens[0].kind == "quantifier":
        return
    end = own.index(tokens[-1]) + 1
    is_modifier = end < len(own) and not own[end].lead and not own[end].joint
    is_clause = tokens[0].joint == "" and not _RESTRICTING.isdisjoint(tokens[0].lead)
    is_participle = not tokens[0].joint and tokens[0].text.endswith("ed")
    if is_modifier or is_clause or is_participle or "only" in _words(pair.after) ^ _words(pair.before):
        yield f"the condition {quote(tokens)} was {'added' if edit.added else 'removed'}"


def _words(clauses: list[Clause]) -> set[str]:
    return {word for clause in clauses for word in clause.words}


def _is_only_edit(pair: Pair) -> bool:
    return len(pair.edits) == 1 and pair.rewordings <= 2


def _measures(pair: Pair) -> bool:
    """Whether the sentence computes something or sets a condition, and does not just describe a field."""
    return any(t.kind not in _UNTYPED or t.divisor or t.scope or _CONDITIONS & set(t.lead) for t in pair.old + pair.new)


def rule_changed(alignment: Alignment) -> Iterator[str]:
    """A whole sentence that decides what counts came or went, under "Note:" or anywhere else."""
    for clauses, others, verb in (
        (alignment.added, alignment.before, "added"),
        (alignment.dropped, alignment.after, "removed"),
    ):
        said = {(token.key, token.is_out) for other in others for token in other.tokens}
        for clause in clauses:
            if clause.rules and any((token.key, token.is_out) not in said for token in clause.tokens):
                yield f"a rule was {verb}: {quote([Token('', '', clause.text, 0, len(clause.text))], 120)}"


# The first rules name a change best. The last two speak only when no other has.
PAIR_RULES: tuple[Callable[[Pair], Iterator[str]], ...] = (
    scope_reversed,
    exclusion_changed,
    choice_changed,
    threshold_changed,
    connective_changed,
    roles_swapped,
    list_changed,
)
FALLBACK_RULES: tuple[Callable[[Pair], Iterator[str]], ...] = (ratio_changed, subject_replaced, condition_changed)
