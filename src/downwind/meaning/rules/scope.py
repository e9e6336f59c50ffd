"""Rules on what is in and what is out: inclusions, exclusions, negations and lists."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from downwind.meaning.alignment import Alignment, ClausePair
from downwind.meaning.clauses import ARTICLES, COUNT
from downwind.meaning.cues import EXPLAINS
from downwind.meaning.lexicon import stem, stems
from downwind.meaning.rules.common import describes_storage, hedges, measures
from downwind.meaning.tokens import UNTYPED, Token, quote, quote_each

_LONGEST_RULE = 10  # tokens
_DEDUCTIONS = frozenset({"net of", "after deducting", "after subtracting", "less", "minus"})


def scope_reversed(pair: ClausePair) -> Iterator[str]:
    """Something that was counted is now left out, or was affirmed and is now denied; or the reverse."""
    denials = [sum(clause.denials for clause in side) for side in (pair.before, pair.after)]
    # "The difference between A and B" subtracts B without a word that says so.
    is_difference = stem("difference") in pair.unshared_words
    flips = [flip for flip in _flips(pair.old, pair.new) if not is_difference or (flip[0].scope and flip[1].scope)]
    both_ways = len({now.is_out for _, now in flips}) == 2
    real = [
        (was, now)
        for was, now in flips
        if (was.scope and now.scope)
        or ((was.scope or now.scope) and both_ways)
        or (denials[0] != denials[1] and _stands(pair))
    ]
    for (old_state, new_state), group in groupby(real, key=lambda flip: (_state(flip[0]), _state(flip[1]))):
        yield f"{quote_each([now for _, now in group], 'was', 'were')} {old_state}, now {new_state}"


def _stands(pair: ClausePair) -> bool:
    """A rewrite moves a "not" about, the more so in a sentence that hedges."""
    if hedges(pair):
        return pair.rewordings == 1
    return pair.likeness >= 0.5 or pair.rewordings <= 2


def _flips(old: list[Token], new: list[Token]) -> Iterator[tuple[Token, Token]]:
    # "Before tax" leaves tax out and "before discounts" leaves them in, so only a deduction settles the sides.
    deducted = {token.key for token in old + new if not _DEDUCTIONS.isdisjoint(token.lead)}
    unsure = {
        token.key
        for word, token in (*pairwise(old), *pairwise(new))
        if word.kind == "order" and not (word.key == "before" and token.key in deducted)
    }
    for key in dict.fromkeys(token.key for token in new):
        was, now = ([token for token in side if token.key == key] for side in (old, new))
        is_by_the_way = all(token.aside and not token.scope for token in was + now)
        if (
            key not in unsure
            and not is_by_the_way
            and was
            and {t.is_out for t in was}.isdisjoint(t.is_out for t in now)
        ):
            yield was[0], now[0]


def _state(token: Token) -> str:
    if token.negated:
        return "negated"
    return token.scope or "included"


def denial_changed(pair: ClausePair) -> Iterator[str]:
    """A "not" came or went and nothing else did, in a sentence whose subject is only "it" or "this"."""
    denials = {sum(clause.denials for clause in side) for side in (pair.before, pair.after)}
    if len(denials) == 2 and tuple(pair.unshared_words) in (stems("not"), stems("never")):
        yield f'"{pair.before[0].text}" became "{pair.after[0].text}"'


def exclusion_changed(pair: ClausePair) -> Iterator[str]:
    """An exclusion, an inclusion or a negated condition came or went, with the words that it governs."""
    denials = [sum(clause.denials for clause in side) for side in (pair.before, pair.after)]
    for edit in pair.edits if pair.kept and (pair.rewordings == 1 or not hedges(pair)) else ():
        for tokens, other, came in ((edit.added, edit.gone, True), (edit.gone, edit.added, False)):
            # "If none is set" and ", which is not rounded" say more of the value, and leave nothing out.
            is_gloss = any("if" in t.lead or (t.joint == "," and "is" in t.lead) for t in tokens)
            governed = [t for t in tokens if t.scope == "excluded" or (t.negated and not (t.aside or is_gloss))]
            if governed and (denials[came] > denials[not came]) and (not other or governed[0].scope):
                yield _scope_reason(governed, came)
            elif not other and _is_inclusion(tokens, pair):
                yield f"{quote(tokens)} is {'now' if came else 'no longer said to be'} included"


def _scope_reason(tokens: list[Token], came: bool) -> str:
    return f"{quote_each(tokens, 'is', 'are')} {'now' if came else 'no longer'} {_state(tokens[0])}"


def _is_inclusion(tokens: list[Token], pair: ClausePair) -> bool:
    opens = tokens and tokens[0].scope == "included" and any(word.startswith("incl") for word in tokens[0].lead)
    return bool(opens) and pair.is_one_edit and measures(pair)


def list_changed(pair: ClausePair) -> Iterator[str]:
    """A list of parts, conditions or members gained or lost an item."""
    if pair.overlap < 0.75 or any("whether" in token.lead or "or not" in token.lead for token in pair.old + pair.new):
        return
    for edit in pair.edits:
        tokens, own, other = (edit.added, pair.new, pair.old) if edit.added else (edit.gone, pair.old, pair.new)
        is_longer = sum(bool(t.joint) for t in own) > sum(bool(t.joint) for t in other)
        if not (edit.gone and edit.added) and is_longer and _is_item(tokens, own) and _is_member(tokens, pair):
            if tokens[0].scope == "excluded":
                yield _scope_reason(tokens, bool(edit.added))
            else:
                yield f"{quote_each(tokens, 'was', 'were')} {'added to' if edit.added else 'removed from'} the list"


def _is_member(tokens: list[Token], pair: ClausePair) -> bool:
    """As opposed to a further remark joined on with "and", or a by-product of a rewrite."""
    has_verb = "is" in tokens[0].lead or (len(tokens) > 1 and tokens[0].text.endswith("s") and bool(tokens[1].lead))
    if (has_verb and (describes_storage(pair) or not measures(pair))) or all(t.key == COUNT for t in tokens):
        return False
    return pair.rewordings <= 3 or pair.likeness >= 0.7 or any(token.kind == "name" for token in tokens)


def _is_item(tokens: list[Token], sentence: list[Token]) -> bool:
    start, end = sentence.index(tokens[0]), sentence.index(tokens[-1]) + 1
    following = sentence[end] if end < len(sentence) else None
    if tokens[0].aside and not (start and sentence[start - 1].aside and "(" in tokens[0].sentence[: tokens[0].start]):
        return False
    if tokens[0].joint in ("and", "or"):
        return True
    is_series = any(t.joint in ("and", "or") for t in sentence[start + 1 :]) or any(
        t.joint == ":" for t in sentence[: start + 1]
    )
    is_series |= sum(token.joint == "," for token in sentence) >= 3
    if tokens[0].joint == ",":
        is_parallel = any(
            other.lead[:1] == tokens[0].lead[:1] for other in sentence if other.joint and other not in tokens
        )
        return is_series and (is_parallel or set(tokens[0].lead) <= ARTICLES)
    if "to" in tokens[0].lead:  # a purpose
        return False
    return following is not None and (following.joint in ("and", "or") or (following.joint == "," and is_series))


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
        if ("_" in token.text or (token.start and token.text[0].isupper() and token.kind in UNTYPED))
        and not token.aside
        and any(t.joint in (",", "and") and not t.lead for t in (token, following))
    ]


def _is_touched_up(pair: ClausePair) -> bool:
    return pair.rewordings <= 2 and pair.likeness >= 0.7


def rule_changed(alignment: Alignment) -> Iterator[str]:
    """A whole sentence that says what is in or out came or went, under "Note:" or anywhere else.

    It counts if it is short and the rest stands, or if it says "now", "no longer" or since when.
    """
    is_alone = alignment.is_targeted and all(not pair.edits or _is_touched_up(pair) for pair in alignment.pairs)
    for clauses, others, verb in (
        (alignment.added, alignment.before, "added"),
        (alignment.dropped, alignment.after, "removed"),
    ):
        said = {(token.key, token.is_out) for other in others for token in other.tokens}
        for clause in clauses:
            # Unless it announces a change, a long or hedged sentence, or one of many edits, is a fuller account.
            is_plain = len(clause.tokens) <= _LONGEST_RULE and not EXPLAINS.search(clause.text)
            is_rule = clause.announces or (clause.rules and is_alone and is_plain)
            is_typed = any(t.scope or t.negated or t.kind not in UNTYPED or "only" in t.lead for t in clause.tokens)
            if is_rule and is_typed and any((token.key, token.is_out) not in said for token in clause.tokens):
                yield f"a rule was {verb}: {quote([Token('', '', clause.text, 0, len(clause.text))], 120)}"
