"""The `drift` check: history, verdict, carriers, walk."""

import json
import shlex
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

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
from downwind.config import Config, ConfigSource, load_config
from downwind.lineage import Graph
from downwind.lineage.ml import unlinked_gaps
from downwind.mlcode.configured import configured_code
from downwind.pipeline.reach import Reach, owners_of, reach
from downwind.pipeline.runner import finding, finish
from downwind.pipeline.wording import models_with
from downwind.report import Finding, Gap
from downwind.report.drift import VERDICTS, DriftReport, TermDrift
from downwind.support import urns
from downwind.support.words import count

_CONSUMERS = ("chart", "dashboard", "mlModel")
_NOTABLE = ("BREAKING", "REVIEW")
_NOTHING = "The catalog has no glossary terms, structured properties or data contracts."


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
    with open_catalog(catalog, settings) as opened:
        report = _check(opened, settings, names, start)
    return finish(report, settings, now.date())


def _check(catalog: Catalog, config: Config, names: Sequence[str], since: int | None) -> DriftReport:
    definitions = find_definitions(catalog, names)
    timelines = read_timelines(catalog, definitions, read_accepted(catalog, definitions), since)
    edits = [edit for each in definitions if (edit := judge(each, timelines[each.urn], config.drift))]
    edits.sort(key=lambda edit: (VERDICTS.index(edit.verdict.label), edit.definition.name, edit.definition.urn))
    graph = Graph(catalog, config, configured_code(config))
    # To find who has a property means reading every asset, which a harmless edit is not worth.
    sought = [e.definition for e in edits if e.definition.type != PROPERTY or e.verdict.label in _NOTABLE]
    carriers = {edit.definition.urn: Carriers() for edit in edits} | find_carriers(catalog, graph, sought)
    reached = _reach_all(
        graph, {e.definition.urn: carriers[e.definition.urn] for e in edits if e.verdict.label in _NOTABLE}
    )

    terms, findings = [], []
    gaps = {each.urn: list(_history_gaps(each, timelines[each.urn])) for each in definitions}
    for edit in edits:
        urn = edit.definition.urn
        terms.append(term := _term(edit, carriers[urn], reached.get(urn, Reach((), (), {}))))
        if term.verdict == "BREAKING":
            gaps[urn] += [*reached[urn].gaps, *_carrier_gaps(graph, edit.definition, carriers[urn])]
        if term.alert:
            findings.append(_finding(graph, edit, term, carriers[urn]))
    checked = [urn for urn, found in gaps.items() if not found and not timelines[urn].narrowed]
    notes = graph.notes if reached else [] if definitions else [_NOTHING]
    return DriftReport(
        terms=tuple(terms),
        findings=tuple(findings),
        gaps=tuple(gap for found in gaps.values() for gap in found),
        notes=tuple(notes),
        checked=(*checked, *(() if names else _deleted(catalog, definitions))),
    )


def _reach_all(graph: Graph, carriers: dict[str, Carriers]) -> dict[str, Reach]:
    graph.assets.get(carriers)  # the definitions themselves, for their owners
    starts = {urn: found.nodes(graph) for urn, found in carriers.items()}

    def from_these(wanted: Iterable[str]) -> Reach:
        nodes = list(dict.fromkeys(node for urn in wanted for node in starts[urn]))
        return reach(graph, nodes, meaning_changed=True, including={node.asset for node in nodes})

    if len(starts) > 1:
        from_these(starts)  # one walk from all of them fetches, a level at a time, what the walk from each needs
    return {urn: from_these([urn]) for urn in starts}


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


def _carrier_gaps(graph: Graph, definition: Definition, carriers: Carriers) -> Iterator[Gap]:
    if any(urns.type_of(urn) == "dataset" for urn in carriers.places):
        yield from unlinked_gaps(graph.models)
    if carriers.truncated:
        yield Gap(definition.name, "More assets carry it than the catalog will list.", "See the rest in the catalog.")


def _term(edit: Judgement, carriers: Carriers, reached: Reach) -> TermDrift:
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
        impacts=reached.impacts,
        alert=verdict.label == "BREAKING" and any(impact.type in _CONSUMERS for impact in reached.impacts),
    )


def _finding(graph: Graph, edit: Judgement, term: TermDrift, carriers: Carriers) -> Finding:
    title = f"{term.name} changed meaning"
    return finding(
        rule="definition-changed",
        # The oldest version that is kept moves on with every edit, so it cannot stand in for one that is lost.
        identity=[json.dumps([edit.cause.version, edit.cause.content] if edit.cause.version else None, sort_keys=True)],
        scope=term.urn,
        subject=term.name,
        title=f"T{term.name[1:]} changed" if term.type == CONTRACT else title,
        impacts=term.impacts,
        datasets=[urn for urn in term.assets if urns.type_of(urn) == "dataset"],
        before=term.before,
        after=term.after,
        details=_details(edit, carriers),
        advice=_advice(edit.definition, term),
        owners=owners_of(graph, [graph.assets[term.urn]]),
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
