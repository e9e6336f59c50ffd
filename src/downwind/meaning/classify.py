"""Decide whether an edit to a definition changed its meaning."""

import re
from collections.abc import Iterator

from msgspec import Struct

from downwind.config.settings import DriftSettings
from downwind.meaning.alignment import Alignment, align
from downwind.meaning.clauses import read_clause
from downwind.meaning.formulas import changed_formulas
from downwind.meaning.lexicon import Lexicon, lexicon_for
from downwind.meaning.outline import Outline, outline
from downwind.meaning.rules import changed_claims
from downwind.meaning.spelling import spelled_alike
from downwind.meaning.tokens import Token, quote
from downwind.report.drift import Verdict

MOST_CHARACTERS = 100_000
MOST_EDITED_WORDS = 2_000
MOST_FORMULAS = 200
_MOST_REASONS = 8
_EMPTIED = re.compile(
    r"\b(?:(?:now|always) (?:always |returns? |be |is |set to ){0,3}(?:null|empty|blank)"
    r"|no longer (?:populated|filled|updated))\b",
    re.IGNORECASE,
)


class Classification(Struct, frozen=True):
    """The verdict on an edit, and the reasons for it in words."""

    label: Verdict
    reasons: tuple[str, ...] = ()


def classify_definition(before: str, after: str, *, vocabulary: DriftSettings | None = None) -> Classification:
    """Compare what two versions of a definition claim.

    `BREAKING`: a claim changed. `REVIEW`: the content changed in a way that no rule can name.
    `CLARIFYING`: detail, examples or notes changed. `COSMETIC`: only the wording did.
    """
    if before == after:
        return Classification("COSMETIC", ("the text is the same",))
    if max(len(before), len(after)) > MOST_CHARACTERS:
        return Classification("REVIEW", (f"the text is over {MOST_CHARACTERS:,} characters, too long to compare",))
    old, new = outline(before), outline(after)
    if (old.is_blank and not new.is_blank) or _is_stub(before, after):
        return Classification("CLARIFYING", ("this is the first definition",))
    if new.is_blank and not old.is_blank and not any(map(_EMPTIED.search, new.remarks)):
        return Classification("REVIEW", ("the definition was removed",))
    if max(len(old.formulas), len(new.formulas)) > MOST_FORMULAS:
        return Classification("REVIEW", (f"the text has over {MOST_FORMULAS} formulas, too many to compare",))
    edited = old.sentences.keys() ^ new.sentences.keys()
    if sum(len(re.findall(r"\w+|\S", sentence)) for sentence in edited) > MOST_EDITED_WORDS:
        return Classification("REVIEW", (f"over {MOST_EDITED_WORDS:,} words were edited, too many to compare",))
    alignment = _aligned(old, new, lexicon_for(vocabulary or DriftSettings()))
    verdicts: tuple[tuple[Verdict, Iterator[str]], ...] = (
        ("BREAKING", _breaks(old, new, alignment)),
        ("REVIEW", _unexplained(old, alignment)),
        ("CLARIFYING", _changed_detail(old, new, alignment)),
    )
    for label, found in verdicts:
        if reasons := tuple(dict.fromkeys(found)):
            return Classification(label, reasons[:_MOST_REASONS])
    return Classification("COSMETIC", ("only the wording, spelling or layout changed",))


def _is_stub(before: str, after: str) -> bool:
    """One word that the sentence in its place does not take up, such as "explain"."""
    was, now = (set(re.findall(r"\w+", text.lower())) for text in (before, after))
    return len(was) == 1 and "".join(was).isalpha() and len(now) > 4 and was.isdisjoint(now)


def _aligned(old: Outline, new: Outline, lexicon: Lexicon) -> Alignment:
    if old.sentences == new.sentences:
        return Alignment([], [], [], [], [])
    spelled = spelled_alike(list(old.sentences), list(new.sentences), lexicon)
    before, after = (
        [read_clause(sentence, words, lexicon) for sentence, words in zip(side.sentences, sentences, strict=True)]
        for side, sentences in zip((old, new), spelled, strict=True)
    )
    return align(before, after, lexicon)


def _breaks(old: Outline, new: Outline, alignment: Alignment) -> Iterator[str]:
    yield from changed_claims(alignment)
    for was, now in changed_formulas(tuple(old.formulas), tuple(new.formulas)):
        yield f"the formula was {was.sql}, now {now.sql}"
    was_emptied, emptied = (_EMPTIED.search(" ".join([*side.sentences, *side.remarks])) for side in (old, new))
    if emptied and not was_emptied:
        yield f'the value is gone: "{emptied[0]}"'


def _unexplained(old: Outline, alignment: Alignment) -> Iterator[str]:
    for pair in alignment.pairs:
        for edit in pair.edits:
            gone = _novel(edit.gone, alignment.new_keys)
            if gone and edit.added:
                yield f"{quote(edit.gone)} became {quote(edit.added)}"
            elif any(not token.aside for token in gone):
                yield f"{quote(gone)} was removed"
            elif len(pair.edits) == 1 and (
                new := [t for t in _novel(edit.added, alignment.old_keys) if _may_narrow(t)]
            ):
                yield f"{quote(new)} was added, which may narrow it"
    for clause in alignment.added:
        if clause.rules and clause.keys - alignment.old_keys:
            yield f"{quote(clause.tokens)} was added, which may be a new rule"
    for clause in alignment.dropped:
        if (clause.rules or old.sentences[clause.text] != "note") and clause.keys - alignment.new_keys:
            yield f"{quote(clause.tokens)} was removed"


def _novel(tokens: list[Token], known: set[str]) -> list[Token]:
    """Those that the other version lacks. "All" and "total" go without saying."""
    return [token for token in tokens if token.key not in known and token.key not in ("all", "any", "total")]


def _may_narrow(token: Token) -> bool:
    return not token.aside and token.kind in ("word", "name")


def _changed_detail(old: Outline, new: Outline, alignment: Alignment) -> Iterator[str]:
    added = [edit.added for pair in alignment.pairs for edit in pair.edits] + [c.tokens for c in alignment.added]
    for tokens in added:
        if _novel(tokens, alignment.old_keys):
            yield f"detail was added: {quote(tokens)}"
    for edit in (edit for pair in alignment.pairs for edit in pair.edits):
        if _novel(edit.gone, alignment.new_keys):
            yield f"detail was removed: {quote(edit.gone)}"
    if any(clause.keys - alignment.new_keys for clause in alignment.dropped):
        yield "a note was removed"
    for name, was, now in (
        ("examples", old.examples, new.examples),
        ("remarks", old.remarks, new.remarks),
        ("formulas", [formula.shape for formula in old.formulas], [formula.shape for formula in new.formulas]),
    ):
        if _letters(was) != _letters(now):
            yield f"{name} were {'added' if not was else 'removed' if not now else 'edited'}"


def _letters(passages: list[str]) -> list[str]:
    return sorted(re.findall(r"\w+", " ".join(passages).lower()))


def stated_formulas(before: str, after: str) -> tuple[str | None, str | None]:
    """The aggregate formula that each version states; of several, the first that changed."""
    old, new = (
        tuple(f for f in outline(text[:MOST_CHARACTERS]).formulas[:MOST_FORMULAS] if f.aggregates)
        for text in (before, after)
    )
    for was, now in changed_formulas(old, new):
        return was.sql, now.sql
    return (old[0].sql if old else None), (new[0].sql if new else None)
