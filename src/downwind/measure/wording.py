"""Measurements in words."""

from collections.abc import Iterator

from downwind.report.measure import ColumnMeasurement, Measurement, ModelVerdict, PredictionEffect
from downwind.support.words import count, listing

_WORST_FIRST = ("fails", "leak", "worse", "retrain", "moves", None, "within-budget", "same")
_NEXT_STEPS: dict[ModelVerdict, str] = {
    "fails": "Do not merge until it can take the new rows.",
    "leak": "Do not retrain on this: check whether a feature now gives the label away.",
    "worse": "Rework the change: retraining does not mend it.",
    "retrain": "Retrain on this branch, and release the new model together with the merge.",
    "moves": "Retrain on this branch and compare, before you merge.",
    "within-budget": "Nothing to do.",
    "same": "Nothing to do.",
}


def percent(part: int, whole: int) -> str:
    """Only none is 0%, and only all is 100%."""
    share = 100 * part / whole if whole else 0
    if 0 < share < 1:
        return f"{share:.1g}%" if share >= 0.01 else "under 0.01%"
    return f"{round(share) if part == whole else min(round(share), 99)}%"


def shift(before: float | None, after: float | None) -> str:
    return " → ".join(told_apart(before, after))


def told_apart(*numbers: float | None) -> list[str]:
    """With as many digits as it takes to tell the first two apart."""

    def written(number: float | None, digits: int) -> str:
        if number is None:
            return "none"
        return f"{number:,.0f}" if 10**digits <= abs(number) + 0.5 < 1e15 else f"{number:,.{digits}g}"

    digits = next((n for n in range(3, 8) if written(numbers[0], n) != written(numbers[1], n)), 3)
    return [written(number, digits) for number in numbers]


def of_rows(table: Measurement) -> str:
    """How its rows come and go; empty if they do not."""
    moves = [f"{n:,} {verb}" for n, verb in ((table.rows_added, "added"), (table.rows_removed, "removed")) if n]
    if not moves and table.rows_before == table.rows_after:
        return ""
    counted = f" ({', '.join(moves)}{' in a sample' if table.sampled else ''})" if moves else ""
    return f"{table.rows_before:,} → {count(table.rows_after, 'row')}{counted}"


def of_column(column: ColumnMeasurement, table: Measurement) -> str:
    """What follows its name."""
    if column.unstable:
        return "differs from run to run"
    if column.changed:
        rows = "sampled rows" if table.sampled else "rows"
        return f"differs in {percent(column.changed, table.rows_paired or 0)} of {rows}"
    if column.differs:
        return "differs" if column.changed is None or not of_rows(table) else "is the same in the rows that stay"
    return "is the same in a sample" if table.sampled else f"is the same in all {count(table.rows_after, 'row')}"


def of_summaries(column: ColumnMeasurement) -> str:
    before, after = column.before, column.after
    parts = []
    if before.mean != after.mean:
        parts.append(f"mean {shift(before.mean, after.mean)}")
    if before.distinct != after.distinct:
        parts.append(f"distinct values {before.distinct:,} → {after.distinct:,}")
    if column.nulls_before != column.nulls_after:
        parts.append(f"NULLs {column.nulls_before:,} → {column.nulls_after:,}")
    if before.least or after.least:
        parts.append(f"range {before.least} to {before.greatest} → {after.least} to {after.greatest}")
    return ", ".join(parts)


def harm(effect: PredictionEffect) -> tuple[float, ...]:
    """Sorts the model that is hurt most first."""
    before, after = effect.error_before, effect.error_after
    rise = (after - before) / max(before, 1e-12) if before is not None and after is not None else 0
    return _WORST_FIRST.index(effect.verdict), -rise, -(effect.moved or effect.changed) / max(effect.rows, 1)


def scores(effect: PredictionEffect) -> tuple[str, list[str]]:
    """What is measured, and its figure today, once merged, once retrained and once refitted; each may be empty."""
    errors = effect.error_before, effect.error_after, effect.error_retrained, effect.error_refitted
    is_auc = effect.metric == "1 - AUC"
    figures = [1 - error if is_auc and error is not None else error for error in errors]
    texts = ["" if figure is None else text for figure, text in zip(figures, told_apart(*figures), strict=True)]
    return "AUC" if is_auc else effect.metric or "", texts


def next_step(effect: PredictionEffect) -> str:
    if effect.objection and effect.is_within_budget:
        return f"Check it by hand, since {effect.objection}."
    return _NEXT_STEPS[effect.verdict] if effect.verdict else ""


def advice(model: str, effect: PredictionEffect | None) -> str:
    """Its next step as a line of a finding's advice; empty where there is nothing to do."""
    step = next_step(effect) if effect else ""
    return "" if step in ("", _NEXT_STEPS["same"]) else f"{model}: {step}"


def of_effect(model: str, effect: PredictionEffect) -> str:
    """In a few words, for the size of a finding."""
    share = percent(effect.changed, effect.rows) if effect.changed else "none"
    if effect.verdict == "fails":
        return f"{model} fails on the new rows"
    if effect.inputs_only:
        parts = [f"{model}'s inputs differ in {share} of {count(effect.rows, 'row')}"]
    else:
        parts = [f"{share} of {model}'s predictions move"]
    if not effect.changed:
        parts += _rows_gained_and_lost(effect)
    metric, (today, merged, *_) = scores(effect)
    if effect.error_before != effect.error_after:
        parts.append(f"{metric if metric == 'AUC' else 'error'} {today or 'none'} → {merged or 'none'}")
    elif effect.mean_before != effect.mean_after and not metric:
        parts.append(f"mean {shift(effect.mean_before, effect.mean_after)}")
    return "; ".join(parts)


def particulars(effect: PredictionEffect) -> Iterator[str]:
    """Sentences on what lies behind a verdict."""
    if effect.failure:
        yield effect.failure
    if effect.moved:
        classifies = effect.metric in ("1 - AUC", "error rate")
        how = "decisions flip" if classifies else "predictions move by enough to matter"
        about = "About " if effect.sampled and effect.moved > 1 else ""
        yield f"{about}{effect.moved:,} of {effect.rows:,} {how} ({percent(effect.moved, effect.rows)})."
    if moves := _rows_gained_and_lost(effect):
        yield f"{' and '.join(moves).capitalize()}."
    if effect.repeated_key:
        yield f"In {effect.table}, {listing(effect.repeated_key)} is no longer unique."
    for each in effect.segments[:1]:
        shares = f"{each.share_of_rows:.0%} of the rows and {each.share_of_harm:.0%} of the harm"
        yield f"It is hurt most where {each.column} is {each.value}: {shares}."
    for new in effect.new_categories:
        what = f"{new.column} = {new.value}" if new.value is not None else f"some rare values of {new.column}"
        yield f"It has never seen {what} ({count(new.rows, 'row')})."


def _rows_gained_and_lost(effect: PredictionEffect) -> list[str]:
    moves = (effect.rows_added, "gains"), (effect.rows_removed, "loses")
    return [f"it {verb} {count(number, 'row')}" for number, verb in moves if number]
