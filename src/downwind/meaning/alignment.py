"""Line two statements up, sentence by sentence and then token by token."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby

from downwind.meaning.clauses import Clause
from downwind.meaning.lexicon import Lexicon, are_opposite
from downwind.meaning.tokens import UNTYPED, Token

_MOST_PROSE = 10  # tokens of whole sentences that may come or go beside a targeted edit


@dataclass(frozen=True)
class WordEdit:
    """Tokens that gave way to others at one place. Either side may be empty; tokens that only moved are left out."""

    gone: list[Token]
    added: list[Token]


@dataclass(frozen=True)
class ClausePair:
    """Sentences that say something of the same thing. One may have been split in two, or two joined."""

    before: list[Clause]
    after: list[Clause]

    @cached_property
    def old(self) -> list[Token]:
        return [token for clause in self.before for token in clause.tokens]

    @cached_property
    def new(self) -> list[Token]:
        return [token for clause in self.after for token in clause.tokens]

    @cached_property
    def _matcher(self) -> SequenceMatcher[str]:
        return SequenceMatcher(None, [t.key for t in self.old], [t.key for t in self.new])

    @cached_property
    def kept(self) -> list[tuple[Token, Token]]:
        """The tokens that stand in the same order in both."""
        blocks = self._matcher.get_matching_blocks()
        return [(self.old[a + step], self.new[b + step]) for a, b, size in blocks for step in range(size)]

    @cached_property
    def edits(self) -> list[WordEdit]:
        old_keys, new_keys = Counter(t.key for t in self.old), Counter(t.key for t in self.new)
        lost, gained = old_keys - new_keys, new_keys - old_keys
        edits: list[WordEdit] = []
        end = 0
        for operation, a, b, c, d in self._matcher.get_opcodes():
            edit = (
                WordEdit([], [])
                if operation == "equal"
                else WordEdit(_take(self.old[a:b], lost), _take(self.new[c:d], gained))
            )
            if not (edit.gone or edit.added):
                continue
            # A qualifier that is replaced may also cross its noun: "rate of the day", "closing rate".
            if edits and a - end <= 1 and not (edits[-1].gone and edit.gone) and not (edits[-1].added and edit.added):
                last = edits.pop()
                edit = WordEdit(last.gone + edit.gone, last.added + edit.added)
            edits.append(edit)
            end = b
        return edits

    @cached_property
    def _wording(self) -> SequenceMatcher[str]:
        old, new = ([word for clause in side for word in clause.words] for side in (self.before, self.after))
        return SequenceMatcher(None, old, new)

    @cached_property
    def _changes(self) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
        """The old and the new stems at each place where the wording differs. One replacement throughout is one."""
        old, new = (tuple(word for clause in side for word in clause.words) for side in (self.before, self.after))
        changes = [(old[a:b], new[c:d]) for code, a, b, c, d in self._wording.get_opcodes() if code != "equal"]
        return changes[:1] if len(set(changes)) == 1 else changes

    @property
    def rewordings(self) -> int:
        """At how many places the wording differs. An edit of meaning is usually made at one; a paraphrase at many."""
        return len(self._changes)

    @cached_property
    def is_one_edit(self) -> bool:
        return len(self.edits) == 1 and self.rewordings <= 2

    @property
    def _replaced(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The old and the new stems, if the wording differs at one place and no more."""
        return self._changes[0] if self.rewordings == 1 else ((), ())

    @property
    def swapped_word(self) -> tuple[str, str] | None:
        """The old and the new stem, if the two differ by one word and no more."""
        old, new = self._replaced
        return (old[0], new[0]) if len(old) == len(new) == 1 else None

    @property
    def swapped_link(self) -> tuple[str, str] | None:
        """Likewise, where "out of" and "outside of" are one word."""
        old, new = (side[:1] if side[1:] == ("of",) else side for side in self._replaced)
        return (old[0], new[0]) if len(old) == len(new) == 1 else None

    @cached_property
    def exchanged(self) -> tuple[int, ...]:
        """The positions of two tokens that changed places, if nothing else moved."""
        if self.edits or len(self.old) != len(self.new):
            return ()
        moved = tuple(at for at, (was, now) in enumerate(zip(self.old, self.new, strict=True)) if was.key != now.key)
        return moved if len(moved) == 2 else ()

    @cached_property
    def unshared_words(self) -> set[str]:
        """The stems that only one version has."""
        old, new = ({word for clause in side for word in clause.words} for side in (self.before, self.after))
        return old ^ new

    @cached_property
    def likeness(self) -> float:
        """The part of the wording that stands."""
        return self._wording.ratio()

    @cached_property
    def overlap(self) -> float:
        """The part of the shorter version that the other has too."""
        gone = sum(len(edit.gone) for edit in self.edits)
        return (len(self.old) - gone) / max(min(len(self.old), len(self.new)), 1)


@dataclass(frozen=True)
class Alignment:
    """All sentences of both versions; those that were edited; and those with no counterpart."""

    before: list[Clause]
    after: list[Clause]
    pairs: list[ClausePair]
    dropped: list[Clause]
    added: list[Clause]

    @cached_property
    def is_targeted(self) -> bool:
        """Whoever redefines a term touches a sentence or two. Whoever documents it touches many."""
        edited = sum(bool(pair.edits) for pair in self.pairs)
        prose = [clause for clause in self.dropped + self.added if not clause.rules]
        return edited <= 1 and edited + len(prose) <= 2 and sum(len(c.tokens) for c in prose) <= _MOST_PROSE

    @cached_property
    def old_keys(self) -> set[str]:
        return {token.key for clause in self.before for token in clause.tokens}

    @cached_property
    def new_keys(self) -> set[str]:
        return {token.key for clause in self.after for token in clause.tokens}


def _take(tokens: list[Token], wanted: Counter[str]) -> list[Token]:
    taken = []
    for token in tokens:
        if wanted[token.key]:
            wanted[token.key] -= 1
            taken.append(token)
    return taken


def align(before: list[Clause], after: list[Clause], lexicon: Lexicon) -> Alignment:
    _merge_synonyms(before, after, lexicon)
    _merge_opposites(before, after)
    _merge_opposites(after, before)
    old_texts, new_texts = {clause.text for clause in before}, {clause.text for clause in after}
    old = [clause for clause in before if clause.text not in new_texts]
    new = [clause for clause in after if clause.text not in old_texts]
    pairs = list(_pairs(old, new))
    paired = {clause for pair in pairs for clause in pair.before + pair.after}
    # The opening sentences define the term, however little they have in common.
    if old and new and old[0] is before[0] and new[0] is after[0] and paired.isdisjoint((old[0], new[0])):
        pairs.insert(0, ClausePair([old[0]], [new[0]]))
        paired |= {old[0], new[0]}
    return Alignment(before, after, pairs, [c for c in old if c not in paired], [c for c in new if c not in paired])


def _merge_synonyms(before: list[Clause], after: list[Clause], lexicon: Lexicon) -> None:
    """Gives one key to a word that left and its synonym that came."""
    old, new = ([token for clause in side for token in clause.tokens + clause.filler] for side in (before, after))
    old_keys, new_keys = Counter(token.key for token in old), Counter(token.key for token in new)
    gained = list(new_keys - old_keys)
    renamed = {}
    for lost in old_keys - new_keys:
        synonym = next((key for key in gained if lexicon.alike(lost, key)), None)
        if synonym and not (lost in new_keys and synonym in old_keys):
            renamed[synonym] = lost
            gained.remove(synonym)
    for token in old + new:
        token.key = renamed.get(token.key, token.key)


def _merge_opposites(own: list[Clause], other: list[Clause]) -> None:
    """Reads `did not pass` as `failed`, if that is what the other version says."""
    for clause in (clause for clause in own if clause.denials):
        for negated, run in groupby(clause.tokens, key=lambda token: token.negated):
            denied = list(run)
            affirmed = (t.key for c in other if negated and c.text != clause.text for t in c.tokens if not t.negated)
            opposite = next((key for key in affirmed if are_opposite(key, denied[0].key)), None)
            if opposite and opposite not in clause.keys:
                denied[0].key = opposite
                clause.denials -= 1
                for token in denied:
                    token.negated = False
                    token.key = "all" if token.key == "any" else token.key


def _pairs(old: list[Clause], new: list[Clause]) -> Iterator[ClausePair]:
    """The most similar sentences pair first. One left over joins the pair that has lost or gained its words."""
    keys = {clause: clause.keys for clause in old + new}
    scored = [(len(keys[a] & keys[b]) / max(len(keys[a] | keys[b]), 1), a, b) for a in old for b in new]
    homes: dict[Clause, tuple[list[Clause], list[Clause]]] = {}
    for _, a, b in sorted(scored, key=lambda entry: -entry[0]):
        shared = len(keys[a] & keys[b])
        if a not in homes and b not in homes and shared and 2 * shared >= min(len(keys[a]), len(keys[b])):
            homes[a] = homes[b] = ([a], [b])
    # "Amounts are in USD" and "Amounts are in EUR" share no content, only the frame around it.
    for _, a, b in scored:
        if a not in homes and b not in homes and _is_one_frame(a, b):
            homes[a] = homes[b] = ([a], [b])
    groups = [homes[clause] for clause in old if clause in homes]
    for side, clauses in enumerate((old, new)):
        for clause in clauses:
            for group in () if clause in homes else groups:
                unmatched = keys[group[1 - side][0]] - keys[group[side][0]]
                if keys[clause] and 2 * len(keys[clause] & unmatched) >= len(keys[clause]):
                    group[side].append(clause)
                    break
    return (ClausePair(*group) for group in groups)


def _is_one_frame(a: Clause, b: Clause) -> bool:
    old, new = ([token.kind for token in clause.tokens] for clause in (a, b))
    if UNTYPED.isdisjoint(old + new):
        share_a_unit = not {"currency", "unit", "scale", "time zone"}.isdisjoint({*old} & {*new})
        return share_a_unit or (old == new and len(old) == 1)
    return old == new and not UNTYPED.issuperset(old) and a.words[:1] == b.words[:1]
