"""The `drift` check: history, verdict, carriers, walk."""

import json
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import cast

from msgspec import structs

from downwind.catalog import Catalog, CatalogSource
from downwind.catalog.ledger import read_ledger
from downwind.checks.drift.carriers import Carriers
from downwind.checks.drift.checkout import DbtCheckout
from downwind.checks.drift.definitions import Definition, VersionHistory, read_accepted, read_timelines, time_of
from downwind.checks.drift.descriptions import (
    DescriptionEdit,
    Descriptions,
    ack_advice,
    cause_of,
    details_of,
    ranked,
    term_of,
)
from downwind.checks.drift.glossary import CatalogEdit, judge_catalog
from downwind.checks.drift.judgement import Judgement
from downwind.checks.drift.kinds import CONTRACT, KINDS
from downwind.checks.drift.sources import DefinitionSources, open_sources
from downwind.checks.drift.stored import StoredDescriptions
from downwind.config import ConfigSource, load_config
from downwind.lineage import Graph
from downwind.pipeline import Cause, Check, Checked, Covered, Note, Observation, Reach, Run, run_check
from downwind.pipeline.wording import models_with
from downwind.report import Gap
from downwind.report.drift import VERDICTS, TermDrift
from downwind.report.reports import DriftReport
from downwind.support import urns
from downwind.support.runtime import tuned
from downwind.support.words import count

_CONSUMERS = ("chart", "dashboard", "mlModel")
_NOTHING = Gap(
    "definitions",
    "The catalog has no glossary terms, structured properties or data contracts.",
    "Load them with `downwind catalog load`, or point --catalog at the DataHub server that has them.",
)
_NOTHING_IN_DBT = Gap(
    "definitions",
    "The dbt project has no metrics, and no descriptions of models or columns.",
    "Write some, or point --catalog at a DataHub server that has a glossary.",
)


@tuned
def drift(
    terms: str | Iterable[str] = (),
    *,
    catalog: CatalogSource = None,
    config: ConfigSource = None,
    since: str | datetime | None = None,
    now: datetime | None = None,
) -> DriftReport:
    """Which definitions changed meaning, and whom that reaches.

    They are a catalog's glossary terms, structured properties and data contracts, and dbt's descriptions and metrics.
    `terms` are names or URNs; with none, all are checked. `since` is a time, or a duration before `now` such as `7d`.
    """
    names = [terms] if isinstance(terms, str) else list(terms)
    with open_sources(catalog, load_config(config), since, now or datetime.now(UTC)) as sources:
        return run_drift(sources, names)


def run_drift(sources: DefinitionSources, names: Sequence[str]) -> DriftReport:
    return cast(DriftReport, run_check(DriftCheck(sources, names), sources.run))


@dataclass
class DriftCheck(Check):
    name = "drift"

    sources: DefinitionSources
    names: Sequence[str]
    _terms: list[TermDrift] = field(default_factory=list)
    _places: dict[Cause, int] = field(default_factory=dict)  # where in `_terms` each cause has its term

    def examine(self, run: Run) -> Iterator[Observation]:
        catalog, dbt = self.sources.catalog, self.sources.dbt
        definitions = self.sources.in_catalog(self.names)
        described = dbt.judge(self.names) if dbt else Descriptions()
        if catalog:
            yield from self._of_catalog(catalog, definitions, run.graph)
        if dbt:
            yield from self._of_dbt(dbt, described, run.graph)
        yield from self.sources.gaps
        if catalog and not self.names:
            known = {each.urn for each in definitions} | {each.urn for each in described.subjects}
            yield from map(Checked, self._deleted(catalog, known))
        if total := len(definitions) + len(described.subjects):
            yield Covered(f"{count(total, 'definition')} compared")
        elif not self.sources.gaps:
            yield _NOTHING if catalog else _NOTHING_IN_DBT

    def _of_catalog(self, catalog: Catalog, definitions: list[Definition], graph: Graph) -> Iterator[Observation]:
        look_back, accepted = self.sources.look_back, read_accepted(catalog, [each.urn for each in definitions])
        timelines = read_timelines(catalog, definitions, accepted, look_back.since)
        edits = judge_catalog(catalog, graph, definitions, timelines, accepted, look_back)
        graph.assets.get(e.definition.urn for e in edits if e.judgement.verdict.is_substance)  # for their owners

        gaps = {each.urn: list(_history_gaps(each, timelines[each.urn])) for each in definitions}
        for edit in edits:
            term = _term(edit)
            yield from self._listed(term, _cause(graph, edit, term) if edit.judgement.verdict.is_substance else None)
            if term.verdict == "BREAKING" and edit.carriers.truncated:
                reason = "More assets carry it than the catalog will list."
                gaps[term.urn].append(Gap(term.name, reason, "See the rest in the catalog."))
        yield from (gap for found in gaps.values() for gap in found)
        yield from (Checked(urn) for urn, found in gaps.items() if not found and not timelines[urn].narrowed)

    def _of_dbt(
        self, dbt: DbtCheckout | StoredDescriptions, found: Descriptions, graph: Graph
    ) -> Iterator[Observation]:
        for edit in found.edits:
            is_walked = edit.verdict.label == "BREAKING" or (edit.is_correction and self.sources.has_consumers)
            starts = [dbt.position(each, graph) for each in edit.subjects] if is_walked else []
            term = term_of(edit, starts)
            yield from self._listed(term, cause_of(edit, term, starts) if starts else None)
        yield from found.gaps
        yield from map(Note, found.notes)
        yield from map(Checked, found.settled)

    def _listed(self, term: TermDrift, cause: Cause | None) -> Iterator[Cause]:
        self._terms.append(term)
        if cause:
            self._places[cause] = len(self._terms) - 1
            yield cause

    def _deleted(self, catalog: Catalog, known: set[str]) -> list[str]:
        """Definitions with an open incident that are gone, and not just from the catalog's lagging search."""
        missing = {entry.scope for entry in read_ledger(catalog, "drift")[0].open.values()} - known
        stored, dbt = catalog.read(missing), self.sources.dbt

        def is_gone(urn: str) -> bool:
            if urns.type_of(urn) not in KINDS:
                return bool(dbt and dbt.owns(urn))
            return urn not in stored or ("status" in stored[urn] and bool(stored[urn]["status"].value.get("removed")))

        return list(filter(is_gone, missing))

    def describe(self, cause: Cause, reach: Reach, run: Run) -> Cause | None:
        term, edit = self._terms[self._places[cause]], cause.evidence
        is_found = not cause.advisory and any(impact.type in _CONSUMERS for impact in reach.impacts)
        details = cause.details
        if isinstance(edit, DescriptionEdit):
            # The readers of a dbt project are mostly outside it, so a change of meaning needs no known consumer.
            # A correction with none is left to the digest of commits, where there is one.
            is_found |= term.verdict == "BREAKING" or not term.commit
            others = ranked(edit, cause.starts, reach.impacts)
            term, details = structs.replace(term, also=tuple(each.name for each in others)), [*details_of(edit, others)]
        alert = is_found and term.verdict == "BREAKING"
        term = structs.replace(term, impacts=reach.impacts, alert=alert, finding=cause.id if is_found else None)
        self._terms[self._places[cause]] = term
        if not is_found:
            return None
        at_least = run.config.severity.redefined_dashboard if alert else "low"
        return replace(cause, details=details, advice=cause.advice or list(_advice(term)), at_least=at_least)

    def report(self) -> DriftReport:
        return DriftReport(terms=tuple(sorted(self._terms, key=lambda term: VERDICTS.index(term.verdict))))


def _history_gaps(definition: Definition, timeline: VersionHistory) -> Iterator[Gap]:
    if timeline.lost:
        which = "oldest versions" if definition.type == CONTRACT else f"versions before {timeline.revisions[0].version}"
        yield Gap(
            definition.name,
            f"The catalog no longer keeps its {which}, so an edit in that history cannot be seen.",
            f"Read the definition, then accept it with: {_ack_command(definition)}",
        )


def _term(found: CatalogEdit) -> TermDrift:
    definition, edit, carriers, sql = found
    verdict = edit.verdict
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
        sql=sql.state,
        sql_before=sql.sides[0],
        sql_after=sql.sides[1],
    )


def _cause(graph: Graph, found: CatalogEdit, term: TermDrift) -> Cause:
    edit, carriers = found.judgement, found.carriers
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
    )


def _details(edit: Judgement, carriers: Carriers) -> Iterator[str]:
    yield from edit.verdict.reasons
    for revision in edit.earlier:
        who = f" by {urns.name_of(revision.actor)}" if revision.actor else ""
        yield f"the meaning also moved in {revision.label}{who}"
    if edit.cause.version is None:
        yield "the version that made the change is no longer kept, so who made it and when is not known"
    if carriers.narrower:
        yield f"it is inherited through {count(len(carriers.narrower), 'narrower term')}"


def _advice(term: TermDrift) -> Iterator[str]:
    if trained := models_with(term.impacts, "trained"):
        yield f"Check whether {trained} learned the old meaning, and retrain if so."
    if term.type != CONTRACT:
        yield "Figures from before and after the edit may not be comparable: tell those who read them."
    yield ack_advice(term.urn if term.type == CONTRACT else term.name)


def _ack_command(definition: Definition) -> str:
    return f"downwind drift --ack {shlex.quote(definition.urn if definition.type == CONTRACT else definition.name)}"
