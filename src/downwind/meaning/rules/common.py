"""What several rules need to know of a sentence."""

from downwind.meaning.alignment import ClausePair, WordEdit
from downwind.meaning.clauses import COUNT
from downwind.meaning.cues import DESCRIBES_STORAGE, EXPLAINS
from downwind.meaning.lexicon import derivation, respelled, stem
from downwind.meaning.tokens import UNTYPED, Token

CONDITIONS = frozenset({"who", "that", "whose", "where", "which", "when", "if"})
# To state one of these for the first time explains a value and does not narrow it.
_DESCRIPTIVE = frozenset({"currency", "time zone", "unit", "scale", "period", "quantifier", "order", "comparison"})


def describes_storage(pair: ClausePair) -> bool:
    """Whether the sentence is of the kind "The ID of ..." or "Table of ..."."""
    return any(DESCRIBES_STORAGE.search(side[0].text) for side in (pair.before, pair.after))


def hedges(pair: ClausePair) -> bool:
    """Whether the sentence says what may be so, or why."""
    return any(EXPLAINS.search(clause.text) for clause in pair.before + pair.after)


def measures(pair: ClausePair) -> bool:
    """Whether the sentence computes something or sets a condition, and does not just describe a field."""
    conditions = frozenset() if pair.before[0].text.startswith("The ") else CONDITIONS
    return any(t.kind not in UNTYPED or t.divisor or t.scope or conditions & set(t.lead) for t in pair.old + pair.new)


def novel(tokens: list[Token], known: set[str]) -> list[Token]:
    """Those that the other version lacks. "All" and "total" go without saying."""
    return [token for token in tokens if token.key not in known and token.key not in ("all", "any", "total")]


def telling_edits(pair: ClausePair) -> list[WordEdit]:
    return [edit for edit in pair.edits if novel(edit.gone + edit.added, set())]


def may_narrow(token: Token, pair: ClausePair) -> bool:
    # "Revenue per user" is an average already.
    implied = (COUNT, "average", "share") if any(other.divisor for other in pair.old + pair.new) else (COUNT,)
    return not token.aside and token.key not in implied and (token.divisor or token.kind not in _DESCRIPTIVE)


def share_only_a_stem(one: Token, other: Token) -> bool:
    """As "account" and "accountant" do."""
    was, now = respelled(one.text.lower()), respelled(other.text.lower())
    return stem(was) == stem(now) and derivation(was) != derivation(now)
