"""The rules that show a change of meaning. Each rule yields reasons that quote the words.

Those in `subject` judge a glossary term's core statement. The others find a *typed* change, in which a value of a known
type gives way to another, and they judge dbt's descriptions too:

    inclusion       including tax -> excluding tax; rent and power -> rent, water and power
    negation        who paid -> who never paid
    number          $10k -> $100k; at 00:00 -> at 08:00
    comparator      more than 30 days -> 30 days or more; and -> or; every -> at least one
    unit            ms -> s; USD -> EUR; UTC -> local time
    aggregation     mean -> median; count -> distinct count; one row per day -> one row per product per day
    time window     30 days -> two weeks; last -> next; calendar -> fiscal; Monday -> Sunday
    formula         divided by revenue -> divided by cost

Their words are in `english.toml` and `thesaurus.txt`. Other languages show only numbers, formulas and new words.
"""

from collections.abc import Callable, Iterator

from downwind.meaning.alignment import Alignment, ClausePair
from downwind.meaning.rules import calculation, scope, subject

MeaningRule = Callable[[ClausePair], Iterator[str]]

# One value gave way to another of its type. That is as plain in a remark as anywhere.
REPLACEMENTS: tuple[MeaningRule, ...] = (
    scope.scope_reversed,
    calculation.choice_changed,
    calculation.threshold_changed,
)
RULES: tuple[MeaningRule, ...] = (
    *REPLACEMENTS,
    scope.exclusion_changed,
    calculation.numbers_swapped,
    calculation.method_changed,
    calculation.limit_changed,
    calculation.connective_changed,
    scope.list_changed,
)
# These name a change less exactly, so each speaks only when none before it has.
FALLBACKS: tuple[MeaningRule, ...] = (
    scope.denial_changed,
    calculation.ratio_changed,
    calculation.quantifier_changed,
    scope.inputs_changed,
    calculation.grain_changed,
)


def changed_claims(alignment: Alignment, *, is_deliberate: bool) -> Iterator[str]:
    for pair in alignment.pairs:
        reasons = [reason for rule in RULES for reason in rule(pair)]
        for rule in FALLBACKS:
            reasons = reasons or list(rule(pair))
        yield from subject.core_changes(pair, alignment) if is_deliberate and not reasons else reasons
    yield from scope.rule_changed(alignment)


def replaced_values(remarks: Alignment) -> Iterator[str]:
    """Only where the remark otherwise stands: another remark in its place says nothing of it."""
    for pair in remarks.pairs:
        for rule in REPLACEMENTS if pair.likeness >= 0.5 or len(pair.old + pair.new) == 2 else ():
            yield from rule(pair)
