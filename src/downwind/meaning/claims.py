"""The rules that show a change of meaning. Each yields reasons that quote the words."""

from collections.abc import Callable, Iterator
from itertools import dropwhile, groupby, product, takewhile

from downwind.meaning.alignment import Alignment, Pair
from downwind.meaning.clauses import ARTICLES, Clause
from downwind.meaning.lexicon import opposed_glue
from downwind.meaning.tokens import Token, quote, quote_each

_QUANTITIES = frozenset({"number", "period", "percentage"})
_COUNT = "number of"
_UNTYPED = frozenset({"word", "name"})
# A change of one of these is plain even in a sentence that was rewritten around it.
_UNMISTAKABLE = _QUANTITIES | {"currency", "time zone", "unit", "term", "basis", "direction", "aggregation"}
# To state one of these for the first time explains a value and does not narrow it.
_DESCRIPTIVE = frozenset({"currency", "time zone", "unit", "quantifier"})
_RESTRICTING = frozenset(
    {"who", "that", "whose", "where", "with", "only", "if", "when", "for", "from", "in", "on", "by", "at", "per"}
)
_CONDITIONS = frozenset({"who", "that", "whose", "where", "which", "when", "if"})


def scope_reversed(pair: Pair) -> Iterator[str]:
    """Something that was counted is now left out, or was affirmed and is now denied; or the reverse."""
    denials = [sum(clause.denials for clause in side) for side in (pair.before, pair.after)]
    # "The difference between A and B" subtracts B without a word that says so.
    is_difference = "differens" in _words(pair.before) ^ _words(pair.after)
    flips = [flip for flip in _flips(pair.old, pair.new) if not is_difference or (flip[0].scope and flip[1].scope)]
    both_ways = len({now.is_out for _, now in flips}) == 2
    real = [
        (was, now)
        for was, now in flips
        if (was.scope and now.scope) or (both_ways and (was.scope or now.scope)) or denials[0] != denials[1]
    ]
    for (old_state, new_state), group in groupby(real, key=lambda flip: (_state(flip[0]), _state(flip[1]))):
        yield f"{quote_each([now for _, now in group], 'was', 'were')} {old_state}, now {new_state}"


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
            governed = [t for t in tokens if t.scope == "excluded" or (t.negated and not t.aside)]
            if governed and (denials[came] > denials[not came]) and (not other or governed[0].scope):
                yield _scope_reason(governed, came)
            elif not other and _is_inclusion(tokens, pair):
                yield f"{quote(tokens)} is {'now' if came else 'no longer said to be'} included"


def _scope_reason(tokens: list[Token], came: bool) -> str:
    return f"{quote_each(tokens, 'is', 'are')} {'now' if came else 'no longer'} {_state(tokens[0])}"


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


def method_changed(pair: Pair) -> Iterator[str]:
    """A count became distinct or a value became a count, or an adjustment such as a cap came or went."""
    if pair.rewordings > 2:
        return
    counts = any(token.key == _COUNT for token, _ in pair.kept)
    for edit in pair.edits:
        for token in () if edit.gone and edit.added else edit.gone + edit.added:
            if token.kind == "adjustment" or (token.kind == "counting" and counts):
                yield f"{quote([token])} was {'added to' if edit.added else 'removed from'} the calculation"
    if pair.swapped_word in (("valu", "number"), ("valu", "count")):
        yield "it was a value, now a count"
    elif pair.swapped_word in (("number", "valu"), ("count", "valu")):
        yield "it was a count, now a value"


def threshold_changed(pair: Pair) -> Iterator[str]:
    """The number stayed and its comparison did not."""
    for was in pair.old:
        same = [now for now in pair.new if now.key == was.key] if was.bound else []
        if same and all(now.bound and now.bound != was.bound for now in same):
            yield f"the threshold was {quote([was])}, now {quote(same[:1])}"


def limit_changed(pair: Pair) -> Iterator[str]:
    """A threshold or a time window came or went, or a plain "one" gave way to a number."""
    gone = [token for edit in pair.edits for token in edit.gone if token.kind in _QUANTITIES]
    added = [token for edit in pair.edits for token in edit.added if token.kind in _QUANTITIES]
    if (gone and added) or not pair.kept:
        return
    ones = [t for clause in (pair.before if added else pair.after) for t in clause.filler if t.kind == "number"]
    for token in gone + added:
        is_window = token.kind == "period" and " " in token.text.replace("-", " ")
        if ones and token.kind == "number" and pair.overlap >= 0.6:
            was, now = (ones[0], token) if added else (token, ones[0])
            yield f"the number was {quote([was])}, now {quote([now])}"
        elif not token.aside and (is_window or (token.bound and pair.overlap >= 0.6)):
            yield f"the limit {quote([token])} was {'added' if added else 'removed'}"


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
    rest = list(dropwhile(lambda token: token.key != _COUNT, tokens))[1:]
    noun = rest[:1] + list(takewhile(lambda token: not token.lead and not token.joint, rest[1:]))
    return [token for token in noun if token.kind in _UNTYPED] if noun and set(noun[0].lead) <= ARTICLES else []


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
    if pair.swapped_word and frozenset(pair.swapped_word) in opposed_glue():
        yield '"{}" became "{}"'.format(*map(opposed_glue()[frozenset(pair.swapped_word)].get, pair.swapped_word))
    multiplies = [any(token.kind == "arithmetic" for token in side) for side in (pair.old, pair.new)]
    divides = [any(clause.divides for clause in side) for side in (pair.before, pair.after)]
    if multiplies[0] != multiplies[1] and divides == multiplies[::-1]:
        yield f"the calculation was {quote(pair.old)}, now {quote(pair.new)}"


def roles_swapped(pair: Pair) -> Iterator[str]:
    """Two things that are not items of one list changed places, and nothing else moved."""
    if pair.edits or len(pair.old) != len(pair.new):
        return
    moved = [at for at, (was, now) in enumerate(zip(pair.old, pair.new, strict=True)) if was.key != now.key]
    if len(moved) != 2 or any((set(pair.old[at].lead) ^ set(pair.new[at].lead)) - ARTICLES for at in moved):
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
            if tokens[0].scope == "excluded":
                yield _scope_reason(tokens, bool(edit.added))
            else:
                yield f"{quote_each(tokens, 'was', 'were')} {'added to' if edit.added else 'removed from'} the list"


def _is_item(tokens: list[Token], sentence: list[Token]) -> bool:
    start, end = sentence.index(tokens[0]), sentence.index(tokens[-1]) + 1
    following = sentence[end] if end < len(sentence) else None
    if tokens[0].aside and not (start and sentence[start - 1].aside and "(" in tokens[0].sentence[: tokens[0].start]):
        return False
    if tokens[0].joint in ("and", "or"):
        return True
    is_series = any(t.joint in ("and", "or") for t in sentence[end:]) or any(
        t.joint == ":" for t in sentence[: start + 1]
    )
    is_series |= sum(token.joint == "," for token in sentence) >= 3
    if tokens[0].joint == ",":
        is_parallel = any(
            other.lead[:1] == tokens[0].lead[:1] for other in sentence if other.joint and other not in tokens
        )
        return is_series and (is_parallel or set(tokens[0].lead) <= ARTICLES)
    return following is not None and (following.joint in ("and", "or") or (following.joint == "," and is_series))


def subject_replaced(pair: Pair) -> Iterator[str]:
    """In a sentence that otherwise stands, a word gave way to one that is not known to mean the same."""
    for edit in pair.edits:
        if not (edit.gone and edit.added) or edit.gone[0].is_out != edit.added[0].is_out or edit.gone[0].aside:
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
    if not _is_only_edit(pair) or not _measures(pair) or (pair.edits[0].gone and pair.edits[0].added):
        return
    came = bool(pair.edits[0].added)
    tokens, own = (pair.edits[0].added, pair.new) if came else (pair.edits[0].gone, pair.old)
    longer, shorter = (pair.after, pair.before) if came else (pair.before, pair.after)
    replaces_filler = pair.rewordings > 1 and not {t.key for c in shorter for t in c.filler} <= {
        t.key for c in longer for t in c.filler
    }
    if replaces_filler or "currency" in _words(longer) - _words(shorter) or not _can_narrow(tokens):
        return
    end = own.index(tokens[-1]) + 1
    is_modifier = end < len(own) and not own[end].lead and not own[end].joint
    is_phrase = not tokens[0].joint and (bool(_RESTRICTING & set(tokens[0].lead)) or tokens[0].text.endswith("ed"))
    if is_modifier or is_phrase or "only" in _words(longer) - _words(shorter):
        part = "grain" if "per" in tokens[0].lead else "condition"
        yield f"the {part} {quote(tokens)} was {'added' if came else 'removed'}"


def _can_narrow(tokens: list[Token]) -> bool:
    content = [t for t in tokens if not t.aside and t.kind not in _DESCRIPTIVE and t.key not in ("total", _COUNT)]
    return any(token.kind != "order" for token in content) and not tokens[0].scope and tokens[0].key != "any"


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


PAIR_RULES: tuple[Callable[[Pair], Iterator[str]], ...] = (
    scope_reversed,
    exclusion_changed,
    choice_changed,
    method_changed,
    threshold_changed,
    limit_changed,
    connective_changed,
    roles_swapped,
    list_changed,
)
# These name a change less exactly, so each speaks only when none before it has.
FALLBACK_RULES: tuple[Callable[[Pair], Iterator[str]], ...] = (
    ratio_changed,
    population_changed,
    subject_replaced,
    condition_changed,
)
