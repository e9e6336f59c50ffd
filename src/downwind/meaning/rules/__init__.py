"""The rules that show a change of meaning. Each yields reasons that quote the words."""

from collections.abc import Callable, Iterator

from downwind.meaning.alignment import Alignment, ClausePair
from downwind.meaning.rules import calculation, scope, subject
from downwind.meaning.rules.common import hedges

MeaningRule = Callable[[ClausePair], Iterator[str]]

RULES: tuple[MeaningRule, ...] = (
    scope.scope_reversed,
    scope.exclusion_changed,
    calculation.choice_changed,
    calculation.method_changed,
    calculation.threshold_changed,
    calculation.limit_changed,
    calculation.connective_changed,
    calculation.roles_swapped,
    scope.list_changed,
)
# These name a change less exactly, so each speaks only when none before it has.
FALLBACKS: tuple[MeaningRule, ...] = (
    scope.denial_changed,
    calculation.ratio_changed,
    calculation.criterion_changed,
    calculation.quantifier_changed,
    subject.inputs_changed,
    subject.grain_changed,
    subject.population_changed,
    subject.name_replaced,
    subject.name_introduced,
)
# A rewording can set these off, so they also need the rest of the definition to stand.
SUSPICIONS: tuple[MeaningRule, ...] = (
    subject.subject_replaced,
    subject.filler_replaced,
    subject.condition_changed,
    calculation.divisor_changed,
)


def changed_claims(alignment: Alignment) -> Iterator[str]:
    for pair in alignment.pairs:
        reasons = [reason for rule in RULES for reason in rule(pair)]
        is_commentary = pair.before[0] is not alignment.before[0] and hedges(pair)
        for rule in FALLBACKS + (SUSPICIONS if alignment.is_targeted and not is_commentary else ()):
            reasons = reasons or list(rule(pair))
        yield from reasons
    yield from scope.rule_changed(alignment)
