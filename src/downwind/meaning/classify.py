"""Decide whether an edit to a definition changed its meaning.

A typed change is `BREAKING` in the definition, a note, a title, a table or advice to the reader. It is `REVIEW` in a
remark on upkeep, such as a refresh time, a target, a past meaning or where the figure is used. It is `CLARIFYING` in an
example, and in a remark on upkeep that bears a date or a version.

Markdown, HTML, inflection, British spelling, typos, acronyms, number words, equal periods, synonyms, denied opposites
("did not pass" is "failed") and the order of a list make no difference.
"""

import re
from collections.abc import Collection, Iterator
from itertools import chain

from msgspec import Struct

from downwind.config.settings import DriftSettings
from downwind.meaning.alignment import Alignment, align
from downwind.meaning.clauses import read_clause
from downwind.meaning.cues import DATED
from downwind.meaning.formulas import FormulaChanges, compare_formulas
from downwind.meaning.lexicon import lexicon_for
from downwind.meaning.outline import Outline, outline
from downwind.meaning.rules import changed_claims, replaced_values
from downwind.meaning.rules.common import novel
from downwind.meaning.spelling import spelled_alike
from downwind.meaning.suspicions import suspicions
from downwind.meaning.tokens import quote
from downwind.report.drift import Verdict

# Past any of these, an edit is `REVIEW` without being compared.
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

    @property
    def is_substance(self) -> bool:
        """Whether the meaning changed, or may have."""
        return self.label in ("BREAKING", "REVIEW")


def classify_definition(before: str, after: str, *, vocabulary: DriftSettings | None = None) -> Classification:
    """Compare what two versions of a definition claim.

    `BREAKING`: it states another thing, number, unit or scope. `REVIEW`: it was rewritten, and may.
    `CLARIFYING`: detail, examples or notes changed. `COSMETIC`: only the wording did.
    """
    return _classify(before, after, vocabulary or DriftSettings(), is_deliberate=True)


def classify_description(before: str, after: str, vocabulary: DriftSettings) -> Classification:
    """For words that follow code and name things loosely: another word is only `REVIEW`, unless it has a type."""
    return _classify(before, after, vocabulary, is_deliberate=False)


def _classify(before: str, after: str, vocabulary: DriftSettings, *, is_deliberate: bool) -> Classification:
    if before == after:
        return Classification("COSMETIC", ("the text is the same",))
    if max(len(before), len(after)) > MOST_CHARACTERS:
        return Classification("REVIEW", (f"the text is over {MOST_CHARACTERS:,} characters, too long to compare",))
    old, new = outline(before), outline(after)
    if (old.is_blank and not new.is_blank) or _is_stub(before, after):
        return Classification("CLARIFYING", ("this is the first definition",))
    if new.is_blank and not old.is_blank and not any(map(_EMPTIED.search, new.prose)):
        return Classification("REVIEW", ("the definition was removed",))
    if max(len(old.formulas), len(new.formulas)) > MOST_FORMULAS:
        return Classification("REVIEW", (f"the text has over {MOST_FORMULAS} formulas, too many to compare",))
    edited = set(old.prose) ^ set(new.prose)
    if sum(len(re.findall(r"\w+|\S", sentence)) for sentence in edited) > MOST_EDITED_WORDS:
        return Classification("REVIEW", (f"over {MOST_EDITED_WORDS:,} words were edited, too many to compare",))
    alignment = _aligned(old.sentences, new.sentences, vocabulary)
    remarks = _aligned(old.remarks, new.remarks, vocabulary)
    upkeep = _aligned(_undated(old.upkeep), _undated(new.upkeep), vocabulary)
    formulas = compare_formulas(old.formulas, new.formulas)
    claims = changed_claims(alignment, is_deliberate=is_deliberate)
    verdicts: tuple[tuple[Verdict, Iterator[str]], ...] = (
        ("BREAKING", chain(claims, replaced_values(remarks), _other_value(old, new, formulas))),
        ("REVIEW", chain(suspicions(old, new, alignment), replaced_values(upkeep))),
        ("CLARIFYING", _changed_detail(old, new, alignment, formulas)),
    )
    for label, found in verdicts:
        if reasons := tuple(dict.fromkeys(found)):
            return Classification(label, reasons[:_MOST_REASONS])
    return Classification("COSMETIC", ("only the wording, spelling or layout changed",))


def _is_stub(before: str, after: str) -> bool:
    """One word that the sentence in its place does not take up, such as "explain"."""
    was, now = (set(re.findall(r"\w+", text.lower())) for text in (before, after))
    return len(was) == 1 and "".join(was).isalpha() and len(now) > 4 and was.isdisjoint(now)


def _undated(sentences: list[str]) -> list[str]:
    return [sentence for sentence in sentences if not DATED.search(sentence)]


def _aligned(old: Collection[str], new: Collection[str], vocabulary: DriftSettings) -> Alignment:
    if set(old) == set(new):
        return Alignment([], [], [], [], [])
    lexicon = lexicon_for(vocabulary)
    spelled = spelled_alike(list(old), list(new), lexicon)
    before, after = (
        [read_clause(sentence, words, lexicon) for sentence, words in zip(side, sentences, strict=True)]
        for side, sentences in zip((old, new), spelled, strict=True)
    )
    return align(before, after, lexicon)


def _other_value(old: Outline, new: Outline, formulas: FormulaChanges) -> Iterator[str]:
    for was, now in formulas.replaced:
        yield f"the formula was {was.sql}, now {now.sql}"
    was_emptied, emptied = (_EMPTIED.search(" ".join(side.prose)) for side in (old, new))
    if emptied and not was_emptied:
        yield f'the value is gone: "{emptied[0]}"'


def _changed_detail(old: Outline, new: Outline, alignment: Alignment, formulas: FormulaChanges) -> Iterator[str]:
    added = [edit.added for pair in alignment.pairs for edit in pair.edits] + [c.tokens for c in alignment.added]
    for tokens in added:
        if novel(tokens, alignment.old_keys):
            yield f"detail was added: {quote(tokens)}"
    for edit in (edit for pair in alignment.pairs for edit in pair.edits):
        if novel(edit.gone, alignment.new_keys):
            yield f"detail was removed: {quote(edit.gone)}"
    if any(clause.keys - alignment.new_keys for clause in alignment.dropped):
        yield "a note was removed"
    for name, was, now in (
        ("examples", old.examples, new.examples),
        ("remarks", old.remarks + old.upkeep, new.remarks + new.upkeep),
    ):
        if _letters(was) != _letters(now):
            yield f"{name} were {'added' if not was else 'removed' if not now else 'edited'}"
    for formula in formulas.unpaired:
        yield f"a formula was {'added' if formula in new.formulas else 'removed'}: {formula.sql}"


def _letters(passages: list[str]) -> list[str]:
    return sorted(re.findall(r"\w+", " ".join(passages).lower()))


def stated_formulas(before: str, after: str) -> tuple[str | None, str | None]:
    """The aggregate formula that each version states; of several, the first that changed."""
    old, new = (
        tuple(f for f in outline(text[:MOST_CHARACTERS]).formulas[:MOST_FORMULAS] if f.aggregates)
        for text in (before, after)
    )
    for was, now in compare_formulas(old, new).replaced:
        return was.sql, now.sql
    return (old[0].sql if old else None), (new[0].sql if new else None)
