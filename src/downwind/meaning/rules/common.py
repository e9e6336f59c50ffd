"""What several rules need to know of a sentence."""

from downwind.meaning.alignment import ClausePair
from downwind.meaning.cues import DESCRIBES_STORAGE, EXPLAINS
from downwind.meaning.tokens import UNTYPED

_CONDITIONS = frozenset({"who", "that", "whose", "where", "which", "when", "if"})


def describes_storage(pair: ClausePair) -> bool:
    """Whether the sentence is of the kind "The ID of ..." or "Table of ..."."""
    return any(DESCRIBES_STORAGE.search(side[0].text) for side in (pair.before, pair.after))


def hedges(pair: ClausePair) -> bool:
    """Whether the sentence says what may be so, or why."""
    return any(EXPLAINS.search(clause.text) for clause in pair.before + pair.after)


def measures(pair: ClausePair) -> bool:
    """Whether the sentence computes something or sets a condition, and does not just describe a field."""
    conditions = frozenset() if pair.before[0].text.startswith("The ") else _CONDITIONS
    return any(t.kind not in UNTYPED or t.divisor or t.scope or conditions & set(t.lead) for t in pair.old + pair.new)
