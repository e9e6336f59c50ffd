"""What several rules need to know of a sentence."""

from downwind.meaning.alignment import Pair
from downwind.meaning.clauses import Clause

COUNT = "number of"  # the key of every way to say that something is counted
QUANTITIES = frozenset({"number", "period", "percentage"})
UNTYPED = frozenset({"word", "name"})
_CONDITIONS = frozenset({"who", "that", "whose", "where", "which", "when", "if"})


def words_of(clauses: list[Clause]) -> set[str]:
    return {word for clause in clauses for word in clause.words}


def measures(pair: Pair) -> bool:
    """Whether the sentence computes something or sets a condition, and does not just describe a field."""
    return any(t.kind not in UNTYPED or t.divisor or t.scope or _CONDITIONS & set(t.lead) for t in pair.old + pair.new)
