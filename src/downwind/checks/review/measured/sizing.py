"""Lets a measurement speak for a cause: how large it is, and which of its impacts it does not reach after all."""

from collections.abc import Callable, Collection
from dataclasses import replace

from msgspec import structs

from downwind.checks.review.causes.edits import EditGroup
from downwind.checks.review.measured.measuring import Measurer
from downwind.checks.review.measured.scoring import ModelScore
from downwind.lineage import Note, Position, Step
from downwind.lineage.walk import Untraced
from downwind.measure import wording
from downwind.measure.tables.change import MeasuredTable
from downwind.measure.tables.evidence import Evidence
from downwind.pipeline import Cause, Reach
from downwind.pipeline.reach import reach, worst_first
from downwind.project.metrics import is_semantic_name
from downwind.report import Impact, Severity, rank
from downwind.sql.results import Place
from downwind.support.graphs import reachable

# Other edits change a table's shape, which harms its readers whatever the values.
_OF_VALUES = ("redefined", "rows")
_UNMOVED = "nothing that it reads moved when measured: low"
_UNHARMED = "its predictions did not move when measured: low"
_WITHIN_BUDGET = "the change is within the budget of the ML model: medium"
_RESHAPED = "a name or a type changes, which its code may depend on"
_ALARMS = {"fails": "it raises on the new rows: high", "leak": "it is too good to be true after retraining: high"}
_ADVICE = "What did not move was measured on today's data. Check that the same holds for rows yet to come."
_MOST_NAMED = 2


def sized(
    cause: Cause, reached: Reach, measurer: Measurer, describe: Callable[[Cause, Reach], Cause | None]
) -> tuple[Cause, Reach]:
    """`describe` words the advice again, for the impacts that are left."""
    if not isinstance(group := cause.evidence, EditGroup):
        return cause, reached
    graph = measurer.run.graph
    models = [graph.assets[impact.urn] for impact in reached.impacts if impact.type == "mlModel"]
    scores = {model.urn: measurer.score(model) for model in models}
    unharmed = {Position(model) for model in models if scores[model.urn].is_unharmed}
    is_about_values = cause.rule != "table-moved" and all(edit.kind in _OF_VALUES for edit in group.edits)
    evidence = measurer.evidence if is_about_values else None
    moved, objections = _still_reached(cause, group, measurer, evidence, unharmed) if evidence else (None, [])
    passing = {Position(model) for model in models if scores[model.urn].passes}
    at_risk = _still_reached(cause, group, measurer, evidence, passing)[0] if evidence and passing - unharmed else moved

    def rated(impact: Impact) -> Impact:
        score = scores.get(impact.urn, ModelScore())
        is_reached = moved is None or impact.urn in moved
        impact = _with_effect(impact, score, is_reached=is_reached, has_evidence=evidence is not None)
        if impact.effect and impact.effect.verdict in _ALARMS and rank(impact.severity) < rank("high"):
            return _with_severity(impact, "high", _ALARMS[impact.effect.verdict])
        if impact.severity == "low" or moved is None or at_risk is None:
            return impact
        if score.is_unharmed or not is_reached:
            return _with_severity(impact, "low", _UNHARMED if is_reached else _UNMOVED)
        if (score.passes or impact.urn not in at_risk) and impact.severity != "medium":
            return _with_severity(impact, "medium", _WITHIN_BUDGET)
        return impact

    impacts = [rated(impact) for impact in reached.impacts]
    scored = sorted(
        ((impact.name, impact.effect) for impact in impacts if impact.effect), key=lambda s: wording.harm(s[1])
    )
    size = "; ".join([*_sizes(group, measurer), *(wording.of_effect(*worst) for worst in scored[:1])]) or None
    notes = (*objections, *(note for score in scores.values() for note in score.notes))
    # A model that has a verdict has its own next step.
    judged = {impact.urn for impact in impacts if impact.effect and impact.effect.verdict}
    left = tuple(impact for impact in impacts if impact.urn not in judged and (moved is None or impact.urn in moved))
    advice = cause.advice
    if len(left) < len(impacts):
        described = describe(cause, reached._replace(impacts=left)) if left else None
        is_lowered = moved is not None and any(impact.urn not in moved for impact in impacts)
        steps = filter(None, (wording.advice(name, effect) for name, effect in scored))
        advice = [*steps, *(described.advice if described else ())]
        if is_lowered or unharmed:
            advice.append(_ADVICE)
    return (
        replace(cause, size=size, advice=advice),
        reached._replace(impacts=tuple(sorted(impacts, key=worst_first)), doubts=(*reached.doubts, *notes)),
    )


def _with_effect(impact: Impact, score: ModelScore, *, is_reached: bool, has_evidence: bool) -> Impact:
    """A score is of the whole change. Where this cause does not reach the model, what moved is another's doing."""
    effect = score.effect
    is_unmoved = effect and effect.verdict in (None, "same") and not effect.changed
    if not (is_reached or is_unmoved):
        effect = impact.effect
    if effect and not is_reached:
        effect = structs.replace(effect, objection=None)
    elif effect and score.passes and not has_evidence:
        effect = structs.replace(effect, objection=_RESHAPED)
    return structs.replace(impact, effect=effect)


def _with_severity(impact: Impact, severity: Severity, reason: str) -> Impact:
    return structs.replace(impact, severity=severity, reasons=(*impact.reasons, reason))


def _still_reached(
    cause: Cause, group: EditGroup, measurer: Measurer, evidence: Evidence, unharmed: set[Position]
) -> tuple[set[str], list[Note]]:
    """The URNs that a second walk finds, which goes through nothing that is cleared, and why the rest is not."""
    graph, analysis, steps = measurer.run.graph, measurer.analysis, cause.steps
    assert steps
    targets: dict[Place, list[Place]] = {}
    sources: dict[Place, list[Place]] = {}
    for effect in analysis.effects:
        targets.setdefault(effect.source, []).append(effect.target)
        sources.setdefault(effect.target, []).append(effect.source)
    own, edited = [edit.place for edit in group.edits], {edit.place for edit in analysis.edits}
    places = reachable(own, lambda place: targets.get(place, ()))

    def is_in_doubt(place: Place) -> bool:
        """It was not measured in full, or it moved and no other edit accounts for that."""
        table = measurer.tables.get(place.table)
        is_explained = place in edited or not all(map(evidence.clears, sources.get(place, ())))
        if table is None:
            return not is_semantic_name(place.table)  # which moves only if what it reads does
        return bool(table.measurement.sampled or table.blind_spot) or not (is_explained or is_alike(place, table))

    def is_alike(place: Place, table: MeasuredTable) -> bool:
        column = table.shared.get((place.column or "").lower())
        return table.is_same(place.column) and not (column and column.is_retyped)

    def position(place: Place) -> Position:
        assert graph.project
        asset = graph.project[place.table]
        return Position(asset, asset.column(place.column) if place.column else None)

    cleared = {position(place) for place in places if evidence.clears(place)}
    uncleared = reachable(
        [place for place in own if not evidence.clears(place)],
        lambda place: [target for target in targets.get(place, ()) if not evidence.clears(target)],
    )
    objections = {each for place in uncleared if evidence.is_same(place) and (each := evidence.objection(place))}
    starts = [position(place) for place in places if place in own or is_in_doubt(place)]
    starts = [start for start in starts if start not in cleared]

    def onward(positions: Collection[Position]) -> dict[Position, list[Step | Untraced]]:
        found = steps(positions)
        return {
            at: [s for s in found[at] if at not in unharmed and not (isinstance(s, Step) and s.target in cleared)]
            for at in positions
        }

    again = replace(cause, starts=starts, steps=onward, including={start.asset for start in starts})
    notes = [Note(f"Where no difference showed, that lowers nothing: {each}.") for each in sorted(objections)]
    return {impact.urn for impact in reach(graph, again).impacts}, notes


def _sizes(group: EditGroup, measurer: Measurer) -> list[str]:
    """In words, with what differs before what is the same."""
    differing: list[str] = []
    same: list[str] = []
    for name, edited in dict.fromkeys(edit.place for edit in group.edits):
        if not (table := measurer.tables.get(name)):
            continue
        found = table.measurement
        if edited:
            columns = [column for column in found.columns if column.name.lower() == edited.lower()]
        else:
            columns = [column for column in found.columns if column.differs]
            if rows := wording.of_rows(found):
                differing.append(f"{name} goes from {rows.replace(' → ', ' to ')}")
                columns = [column for column in columns if column.changed]
            elif table.is_same(None):
                same.append(f"{name} has the same {found.rows_after:,} rows{' in a sample' if found.sampled else ''}")
        prefix = f"{name}." if len(group.tables) > 1 else ""
        for column in columns:
            words = f"{prefix}{column.name} {wording.of_column(column, found)}"
            if column.differs and not column.changed and (summaries := wording.of_summaries(column)):
                words += f" ({summaries})"
            (differing if column.differs else same).append(words)
    return [*differing, *same][:_MOST_NAMED]
