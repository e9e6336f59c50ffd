"""Scores an ML model on both sides of a table, and gives the verdict."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from downwind.config.settings import Budget
from downwind.errors import DownwindError, InputError
from downwind.measure.models import metrics, refitting
from downwind.measure.models.metrics import Answer, Judged
from downwind.measure.models.pairs import Pair, Row, sample
from downwind.measure.models.predictors import Inputs, ModelRaisedError, Predictor
from downwind.measure.models.rows import are_close
from downwind.measure.models.segments import hurt_most, new_categories
from downwind.measure.tables.bins import FEWEST_SUMMARISED, binned, span_of, tidy
from downwind.measure.tables.change import MeasuredTable
from downwind.report.measure import ErrorMetric, ModelVerdict, PredictionEffect

_MATTERS = 0.1  # of the deviation: a number that moves by less changes no decision
_MEMORISED = 0.5  # of its error on unseen rows: a model that does better than this has learnt today's rows
_FAR_OFF = 1.25  # times the error of guessing, which no model that gets its own features comes to


class Outcome(NamedTuple):
    """`answers` are all that the model gave. `doubt` is a clause that says what these rows could not show."""

    effect: PredictionEffect
    answers: Sequence[Answer] = ()
    doubt: str | None = None


class _Scored(NamedTuple):
    pair: Pair
    old: Answer | None
    new: Answer | None


class ScoredTable:
    """`features` gives the column, in lower case, behind each name that the model takes."""

    def __init__(self, table: MeasuredTable, features: Mapping[str, str], label: str | None) -> None:
        self._fewest = 1 if table.comparison.show_values else FEWEST_SUMMARISED
        self._table, self._settings, self._names = table, table.comparison.sides.settings, list(features)
        columns = [table.shared[column] for column in features.values()]
        if unstable := [column.name for column in columns if column in table.comparison.unstable]:
            raise InputError(f"Its input {unstable[0]} differs between two runs of the base.")
        if not table.measurement.rows_before:
            raise InputError(f"{table.measurement.model} has no rows.")
        self._sample = sample(table, columns, table.shared.get(label or ""))

    def of_inputs(self) -> PredictionEffect:
        """Without the model, all that can be said is in how many rows an input differs."""
        pairs, found = self._sample.pairs, self._table.measurement
        both = [(pair, pair.old, pair.new) for pair in pairs if pair.old and pair.new]
        tolerances = self._settings.tolerance, self._settings.absolute_tolerance
        return PredictionEffect(
            method="proxy",
            inputs_only=True,
            table=found.model,
            rows=_rows(pair for pair, _, _ in both),
            changed=_rows(pair for pair, old, new in both if not are_close(old.inputs, new.inputs, *tolerances)),
            rows_removed=_rows(pair for pair in pairs if not pair.new),
            rows_added=_rows(pair for pair in pairs if not pair.old),
            sampled=not self._sample.is_whole or self._table.comparison.window is not None,
            new_categories=tuple(new_categories(self._names, pairs, self._table.comparison.show_values)),
            repeated_key=found.repeated_key,
        )

    def by_model(self, predictor: Predictor, budget: Budget) -> Outcome:
        """Raises DownwindError if it cannot be scored on the base."""
        pairs, olds, doubt = self._on_the_base(predictor)
        labels = [pair.old.label for pair in pairs if pair.old and pair.old.label is not None]
        are_scores = metrics.are_scores(olds, labels)
        if numbers := metrics.class_numbers(olds, labels):
            pairs = [_with_numbered_labels(pair, numbers) for pair in pairs]

        def read(answers: list[Answer]) -> list[Answer]:
            return list(map(metrics.as_probability, answers)) if are_scores else answers

        def refit(training: Inputs, labels: Sequence[object], rows: Inputs) -> list[Answer]:
            return read(predictor.refit(self._names, training, labels, rows))

        effect = replace(self.of_inputs(), method="model", inputs_only=False)
        is_changed = any(pair.is_changed for pair in pairs)
        try:
            news = self._on_the_head(predictor, pairs, olds) if is_changed else olds
        except ModelRaisedError as error:
            today = self._figures(_aligned(pairs, read(olds), ()))
            known = {name: today[name] for name in ("metric", "error_before", "mean_before")}
            return Outcome(replace(effect, verdict="fails", failure=str(error), **known))
        scored = _aligned(pairs, read(olds), read(news))
        effect = replace(effect, **self._figures(scored), **self._movement(scored))
        answers = [answer for each in scored for answer in (each.old, each.new) if answer]
        if not is_changed:
            return Outcome(replace(effect, verdict="same"), answers, doubt)
        guessing = metrics.guessing_error(effect.metric, _judged(scored, 0)) if effect.metric else 0
        effect = self._with_verdict(effect, scored, budget, guessing, refit if predictor.can_refit else None)
        if predictor.is_saved and (effect.error_before or 0) > _FAR_OFF * guessing:
            doubt = "today it does worse than guessing, so its code must prepare its inputs or its label"
            if effect.verdict != "within-budget" and not effect.failure:
                effect = replace(effect, failure=f"Its errors are in doubt: {doubt}.")
        if effect.verdict != "within-budget":
            effect = replace(effect, segments=hurt_most(self._sample.groupings, _harms(scored, effect.metric)))
        return Outcome(effect, answers, doubt or effect.objection)

    def _on_the_base(self, predictor: Predictor) -> tuple[list[Pair], list[Answer], str | None]:
        """A model that refuses today's rows with a NULL is scored without them, as its job must drop or fill those."""
        pairs = self._sample.pairs
        doubt = None if self._sample.sees_changes else "with no key, only a sample of its rows was compared"
        try:
            return pairs, self._predict(predictor, pairs, 0), doubt
        except ModelRaisedError:
            complete = [pair for pair in pairs if None not in pair.row.inputs]
            if len(complete) == len(pairs) or not any(pair.old for pair in complete):
                raise
        if any(pair.is_changed and None in pair.row.inputs for pair in pairs):
            doubt = "it refuses rows with a NULL, and some of those changed"
        return complete, self._predict(predictor, complete, 0), doubt

    def _on_the_head(self, predictor: Predictor, pairs: list[Pair], olds: list[Answer]) -> list[Answer]:
        """Each side is scored alone, as an answer may depend on the other rows. It may also be drawn at random."""
        news = self._predict(predictor, pairs, 1)
        scored = _aligned(pairs, olds, news)
        is_odd = any(self._differ(old, new) for pair, old, new in scored if old and new and not pair.is_changed)
        if is_odd and any(map(self._differ, olds, self._predict(predictor, pairs, 0))):
            return [new if pair.is_changed or not old else old for pair, old, new in scored if new]
        return news

    def _predict(self, predictor: Predictor, pairs: list[Pair], side: int) -> list[Answer]:
        rows = [row.inputs for pair in pairs if (row := (pair.old, pair.new)[side])]
        return predictor.predict(self._names, rows) if rows else []

    def _differ(self, old: Answer, new: Answer) -> bool:
        one, other = ((it.value, *it.probabilities.values()) if it.probabilities else it.value for it in (old, new))
        return not are_close(one, other, self._settings.prediction_tolerance, self._settings.absolute_tolerance)

    def _movement(self, scored: list[_Scored]) -> dict[str, Any]:
        both = [(pair, old, new) for pair, old, new in scored if old and new]
        changed = [(pair, old, new) for pair, old, new in both if self._differ(old, new)]
        classifies = any(old.probabilities for _, old, _ in both)
        step = 0 if classifies else _step([(old.value, pair.weight) for pair, old, _ in both])
        return {
            "rows": _rows(pair for pair, _, _ in both),
            "changed": _rows(pair for pair, _, _ in changed),
            "moved": _rows(pair for pair, old, new in changed if _matters(old.value, new.value, step)),
        }

    def _figures(self, scored: list[_Scored]) -> dict[str, Any]:
        """A side of too few rows gets none, as they would give its values away."""
        numbers = [_numbers(scored, side) for side in (0, 1)]
        spreads = [
            metrics.spread([n for n, _ in side], [p.weight for _, p in side]) if side else (0, 0) for side in numbers
        ]
        span = span_of(each for each, side in zip(spreads, numbers, strict=True) if len(side) >= FEWEST_SUMMARISED)
        judged = [_judged(scored, side) for side in (0, 1)]
        metric = metrics.metric_for([*judged[0], *judged[1]])
        figures: dict[str, Any] = {"span": span, "metric": metric}
        for name, side, (mean, _), rows in zip(("before", "after"), numbers, spreads, judged, strict=True):
            is_shown = len(side) >= self._fewest
            error = metrics.error(metric, rows) if metric and len(rows) >= self._fewest else None
            figures[f"mean_{name}"] = tidy(mean) if is_shown else None
            figures[f"bins_{name}"] = (
                binned((n for n, pair in side if pair.is_uniform), span) if span and is_shown else ()
            )
            figures[f"error_{name}"] = None if error is None else tidy(error)
        return figures

    def _with_verdict(
        self,
        effect: PredictionEffect,
        scored: list[_Scored],
        budget: Budget,
        guessing: float,
        refit: refitting.Refit | None,
    ) -> PredictionEffect:
        pairs = [each.pair for each in scored]
        labels = [(pair, pair.old.label, pair.new.label) for pair in pairs if pair.old and pair.new]
        step = _step([(old, pair.weight) for pair, old, _ in labels]) if effect.metric == "mean absolute error" else 0
        relabelled = _rows(pair for pair, old, new in labels if pair.is_changed and _matters(old, new, step))
        before = effect.error_before or 0
        rise = (effect.error_after or 0) - before

        def is_over_budget(usual_error: float) -> bool:
            is_worse = rise > metrics.allowance(budget.error, usual_error, guessing) + self._settings.absolute_tolerance
            return is_worse or max(effect.moved or 0, relabelled) > budget.moved * effect.rows

        is_relabelled = any(not are_close(old, new, self._settings.tolerance, 0) for _, old, new in labels)
        learns_anew = is_relabelled or effect.rows_added or effect.rows_removed
        unrefitted: ModelVerdict = "moves" if is_over_budget(before) or learns_anew else "within-budget"
        if not refit:
            return replace(effect, verdict=unrefitted)
        try:
            if not effect.metric:
                raise InputError("Its predictions cannot be held against a label.", "Set its `label`.")
            old = refitting.held_out_answers(refit, pairs, 0)
            try:
                new = refitting.held_out_answers(refit, pairs, 1)
            except ModelRaisedError as error:
                return replace(effect, verdict="fails", failure=f"When it is retrained: {error}")
            except DownwindError as error:  # on the head's rows alone, so the change may be why
                return replace(effect, verdict="moves", failure=f"It could not be refitted. {error}")
            refits = refitting.compared(effect.metric, old, new)
        except DownwindError as error:
            return replace(effect, verdict=unrefitted, failure=f"It could not be refitted. {error}")
        usual_error = refits.before if before < _MEMORISED * refits.before else before
        effect = replace(effect, error_retrained=tidy(refits.after), error_refitted=tidy(refits.before))
        if refits.is_too_good:
            return replace(effect, verdict="leak")
        if refits.is_worse(budget.error):
            return replace(effect, verdict="worse")
        if is_over_budget(usual_error):
            return replace(effect, verdict="retrain")
        objection = "a retrained copy does worse, and these rows are too few to tell that from chance"
        return replace(
            effect, verdict="within-budget", objection=objection if refits.may_be_worse(budget.error) else None
        )


def _aligned(pairs: Sequence[Pair], olds: Iterable[Answer], news: Iterable[Answer]) -> list[_Scored]:
    old, new = iter(olds), iter(news)
    return [
        _Scored(pair, next(old, None) if pair.old else None, next(new, None) if pair.new else None) for pair in pairs
    ]


def _with_numbered_labels(pair: Pair, numbers: Mapping[str, int]) -> Pair:
    """A word that only the head has is one more class."""

    def numbered(row: Row | None) -> Row | None:
        return row._replace(label=numbers.get(row.label, len(numbers))) if row and row.label is not None else row

    return pair._replace(old=numbered(pair.old), new=numbered(pair.new))


def _numbers(scored: Sequence[_Scored], side: int) -> list[tuple[float, Pair]]:
    """The answers of one side that can be averaged."""
    answers = ((new if side else old, pair) for pair, old, new in scored)
    return [(answer.number, pair) for answer, pair in answers if answer and answer.number is not None]


def _judged(scored: Sequence[_Scored], side: int) -> list[Judged]:
    """The base's labelled rows. One that the head has lost keeps its answer, so both sides have the same rows."""
    found = []
    for pair, old, new in scored:
        answer = new if side and pair.new else old
        if answer and answer.value is not None and pair.old and pair.old.label is not None:
            found.append(Judged(answer, refitting.served(pair, side).label, pair.weight))
    return found


def _harms(scored: Sequence[_Scored], metric: ErrorMetric | None) -> list[tuple[Pair, float]]:
    """How much a row's error rises. An AUC is of no single row, so for a classifier, how far its answer moves."""

    def harm(row: Row, now: Row, old: Answer, new: Answer) -> float:
        if old.number is None or new.number is None:
            return float(old.value != new.value)
        if metric == "mean absolute error" and None not in (row.label, now.label):
            return max(metrics.loss(metric, Judged(new, now.label)) - metrics.loss(metric, Judged(old, row.label)), 0)
        return abs(new.number - old.number)

    found = [(pair, harm(pair.row, pair.new, old, new) if pair.new and new else 0) for pair, old, new in scored if old]
    # Where no answer moves, the harm is that of the rows that are lost.
    return found if any(each for _, each in found) else [(pair, float(not pair.new)) for pair, _ in found]


def _step(values: Sequence[tuple[Any, float]]) -> float:
    """The least movement that matters."""
    numbers = [(value, weight) for value, weight in values if isinstance(value, int | float)]
    return _MATTERS * metrics.spread([n for n, _ in numbers], [w for _, w in numbers])[1] if numbers else 0


def _matters(old: Any, new: Any, step: float) -> bool:
    if isinstance(old, int | float) and isinstance(new, int | float):
        return abs(new - old) > step
    return bool(old != new)


def _rows(pairs: Iterable[Pair]) -> int:
    return round(sum(pair.weight for pair in pairs))
