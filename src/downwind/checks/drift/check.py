"""The `drift` check: history, verdict, carriers, walk."""

import json
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import cast

from msgspec import structs

from downwind.catalog import Catalog, CatalogSource, open_catalog
from downwind.catalog.ledger import read_ledger
from downwind.checks.drift.acknowledgement import read_accepted
from downwind.checks.drift.carriers import Carriers, find_carriers
from downwind.checks.drift.definitions import (
    Definition,
    VersionHistory,
    find_definitions,
    milliseconds,
    read_timelines,
    time_of,
)
from downwind.checks.drift.judgement import Judgement, judge
from downwind.checks.drift.kinds import CONTRACT, PROPERTY
from downwind.config import ConfigSource, load_config
from downwind.lineage import Graph
from downwind.pipeline import Cause, Check, Checked, Covered, Observation, Reach, Run, open_run, run_check
from downwind.pipeline.wording import models_with
from downwind.report import Gap
from downwind.report.drift import VERDICTS, DriftReport, TermDrift
from downwind.support import urns
from downwind.support.words import count

_CONSUMERS = ("chart", "dashboard", "mlModel")
_NOTABLE = ("BREAKING", "REVIEW")
_NOTHING = Gap(
    "definitions",
    "The catalog has no glossary terms, structured properties or data contracts.",
    "Load them with `downwind catalog load`, or point --catalog at the DataHub server that has them.",
)


def drift(
    terms: str | Iterable[str] = (),
    *,
    catalog: CatalogSource = None,
    config: ConfigSource = None,
    since: str | datetime | None = None,
    now: datetime | None = None,
) -> DriftReport:
    """Which glossary terms, structured properties and data contracts changed meaning, and whom that reaches.

    `terms` are names or URNs; with none, all are checked. `since` is a time, or a duration before `now` such as `7d`.
    """
    settings, now = load_config(config), now or datetime.now(UTC)
    names = [terms] if isinstance(terms, str) else list(terms)
    start = milliseconds(since, now)
    with open_catalog(catalog, settings) as opened, open_run(opened, settings, now) as run:
        return cast(DriftReport, run_check(DriftCheck(opened, names, start), run))


@dataclass
class DriftCheck(Check):
    name = "drift"

    catalog: Catalog
    names: Sequence[str]
    since: int | None
    _terms: dict[str, TermDrift] = field(default_factory=dict)

    def examine(self, run: Run) -> Iterator[Observation]:
        catalog, graph = self.catalog, run.graph
        definitions = find_definitions(catalog, self.names)
        timelines = read_timelines(catalog, definitions, read_accepted(catalog, definitions), self.since)
        edits = [edit for each in definitions if (edit := judge(each, timelines[each.urn], run.config.drift))]
        edits.sort(key=lambda edit: (VERDICTS.index(edit.verdict.label), edit.definition.name, edit.definition.urn))
        # To find who has a property means reading every asset, which a harmless edit is not worth.
        sought = [e.definition for e in edits if e.definition.type != PROPERTY or e.verdict.label in _NOTABLE]
        carriers = {edit.definition.urn: Carriers() for edit in edits} | find_carriers(catalog, graph, sought)
        graph.assets.get(edit.definition.urn for edit in edits if edit.verdict.label in _NOTABLE)  # for their owners

        gaps = {each.urn: list(_history_gaps(each, timelines[each.urn])) for each in definitions}
        for edit in edits:
            urn = edit.definition.urn
            self._terms[urn] = _term(edit, carriers[urn])
            if edit.verdict.label in _NOTABLE:
                yield _cause(graph, edit, self._terms[urn], carriers[urn])
            if edit.verdict.label == "BREAKING" and carriers[urn].truncated:
                reason = "More assets carry it than the catalog will list."
                gaps[urn].append(Gap(edit.definition.name, reason, "See the rest in the catalog."))
        yield from (gap for found in gaps.values() for gap in found)
        yield from (Checked(urn) for urn, found in gaps.items() if not found and not timelines[urn].narrowed)
        yield from map(Checked, () if self.names else _deleted(catalog, definitions))
        yield Covered(f"{count(len(definitions), 'definition')} compared") if definitions else _NOTHING

    def describe(self, cause: Cause, reach: Reach, run: Run) -> Cause | None:
        alert = not cause.advisory and any(impact.type in _CONSUMERS for impact in reach.impacts)
        term = self._terms[cause.scope] = structs.replace(self._terms[cause.scope], impacts=reach.impacts, alert=alert)
        return replace(cause, advice=list(_advice(cause.evidence, term))) if alert else None

    def report(self) -> DriftReport:
        return DriftReport(terms=tuple(self._terms.values()))


def _deleted(catalog: Catalog, definitions: list[Definition]) -> list[str]:
    """Definitions with an open incident that are gone from the catalog, and not just from its lagging search."""
    missing = {entry.scope for entry in read_ledger(catalog, "drift")[0].open.values()} - {d.urn for d in definitions}
    stored = catalog.read(missing)
    return [
        urn
        for urn in missing
        if urn not in stored or ("status" in stored[urn] and stored[urn]["status"].value.get("removed"))
    ]


def _history_gaps(definition: Definition, timeline: VersionHistory) -> Iterator[Gap]:
    if timeline.lost:
        which = "oldest versions" if definition.type == CONTRACT else f"versions before {timeline.revisions[0].version}"
        yield Gap(
            definition.name,
            f"The catalog no longer keeps its {which}, so an edit in that history cannot be seen.",
            f"Read the definition, then accept it with: {_ack_command(definition)}",
        )


def _term(edit: Judgement, carriers: Carriers) -> TermDrift:
    definition, verdict = edit.definition, edit.verdict
    return TermDrift(
        urn=definition.urn,
        name=definition.name,
        type=definition.type,
        verdict=verdict.label,
        reasons=verdict.reasons,
        before=definition.kind.wording(edit.baseline.content),
        after=definition.kind.wording(edit.present.content),
        from_version=edit.baseline.version or 0,
        to_version=edit.present.version or 0,
        changed_in=edit.cause.version,
        actor=edit.cause.actor,
        changed_at=time_of(edit.cause.time),
        assets=tuple(sorted(carriers.places)),
    )


def _cause(graph: Graph, edit: Judgement, term: TermDrift, carriers: Carriers) -> Cause:
    starts = list(dict.fromkeys(carriers.nodes(graph)))
    return Cause(
        rule="definition-changed",
        scope=term.urn,
        # The oldest version that is kept moves on with every edit, so it cannot stand in for one that is lost.
        identity=[json.dumps([edit.cause.version, edit.cause.content] if edit.cause.version else None, sort_keys=True)],
        subject=term.name,
        title=f"T{term.name[1:]} changed" if term.type == CONTRACT else f"{term.name} changed meaning",
        before=term.before,
        after=term.after,
        details=list(_details(edit, carriers)),
        starts=starts,
        datasets=[urn for urn in term.assets if urns.type_of(urn) == "dataset"],
        owned=[graph.assets[term.urn]],
        incident_type="Definition drift",
        including={start.asset for start in starts},
        meaning_changed=True,
        advisory=term.verdict != "BREAKING",
        evidence=edit.definition,
    )


def _details(edit: Judgement, carriers: Carriers) -> Iterator[str]:
    yield from edit.verdict.reasons
    for revision in edit.earlier:
        who = f" by {urns.name_of(revision.actor)}" if revision.actor else ""
        yield f"the meaning also moved in version {revision.version or 'unknown'}{who}"
    if edit.cause.version is None:
        yield "the version that made the change is no longer kept, so who made it and when is not known"
    if carriers.narrower:
        yield f"it is inherited through {count(len(carriers.narrower), 'narrower term')}"


def _advice(definition: Definition, term: TermDrift) -> Iterator[str]:
    if trained := models_with(term.impacts, "trained"):
        yield f"Check whether {trained} learned the old meaning, and retrain if so."
    if definition.type != CONTRACT:
        yield "Figures from before and after the edit may not be comparable: tell those who read them."
    yield f"If the change is meant, accept it with: {_ack_command(definition)}"


def _ack_command(definition: Definition) -> str:
    return f"downwind drift --ack {shlex.quote(definition.urn if definition.type == CONTRACT else definition.name)}"
