"""Works out the writes that bring the catalog into line with a report. It reads, and writes nothing."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from downwind.catalog import Aspect, Catalog, Proposal
from downwind.catalog.datahub import DataHubCatalog
from downwind.catalog.ledger import Ending, Ledger, ledger_proposal, read_ledger
from downwind.publish.writeback import documents, incidents, tags
from downwind.publish.writeback.cases import Case, cases_of, endings_of, past_of
from downwind.publish.writeback.documents import document_urn
from downwind.publish.writeback.incidents import incident_urn
from downwind.publish.writeback.steps import WriteStep
from downwind.report import Report


class Plan(NamedTuple):
    """`ledger`, if there is one, must be stored before any of the steps."""

    ledger: Proposal | None
    steps: list[WriteStep]


def plan(
    report: Report,
    catalog: Catalog,
    origin: str,
    now: datetime,
    tagged: Collection[str] = (),
    settled: Mapping[str, str] = {},
) -> Plan:
    """`tagged` are the models that this run has tagged already, which another may since have cleared.

    `settled` holds a person's message for the key of each finding that they have just resolved.
    """
    ledger, version = read_ledger(catalog, report.check)
    tag, cases = tags.tag_of(report.check), cases_of(report, origin, ledger, now)
    entries = ledger.open | {case.key: case.entry for case in cases}
    models = {
        *ledger.untagging,
        *tagged,
        *(urn for e in (*ledger.open.values(), *entries.values()) for urn in e.models),
    }
    over = endings_of(report, origin, ledger)
    over |= {key: Ending(subject=entries[key].subject, message=said) for key, said in settled.items() if key in entries}
    held = _Holdings(catalog, [*entries, *ledger.ending, *over], cases, [tag.urn, *models], now)

    endings = {key: ending for key, ending in ledger.ending.items() if key not in entries}
    endings |= held.settled_elsewhere(ledger, origin) | over
    still_open = {key: entry for key, entry in entries.items() if key not in endings}
    at_risk = {urn for entry in still_open.values() for urn in entry.models if held.exists(urn)}

    closing = {key: left for key in sorted(endings) if (left := _real(held.closing(key, endings[key])))}
    untagging = {urn: tags.untagging(urn, tag, held.get(urn, tags.ASPECT)) for urn in sorted(models - at_risk)}
    steps = [
        *(step for case in cases for step in held.recording(case)),
        tags.defining(tag, held.get(tag.urn, tags.DEFINITION)) if at_risk else None,
        *(tags.tagging(urn, tag, held.get(urn, tags.ASPECT)) for urn in sorted(at_risk)),
        *(step for left in closing.values() for step in left),
        *untagging.values(),
    ]
    due = Ledger(
        open=still_open,
        ending={key: endings[key] for key in closing},
        untagging=tuple(urn for urn, step in untagging.items() if step),
        past=past_of(ledger, entries, endings, now),
    )
    return Plan(None if due == ledger else ledger_proposal(report.check, due, version), _real(steps))


class _Holdings:
    """What the catalog holds of everything that a plan may touch. Read by URN, as a search would lag."""

    def __init__(self, catalog: Catalog, keys: list[str], cases: list[Case], more: list[str], now: datetime) -> None:
        self._now = now
        self._has_documents = not isinstance(catalog, DataHubCatalog) or catalog.has_documents
        self._has_model_incidents = not isinstance(catalog, DataHubCatalog) or catalog.shows_model_incidents
        urns = {*more, *map(incident_urn, keys), *(urn for case in cases for urn in case.possible_causes)}
        if self._has_documents:
            urns.update(map(document_urn, keys), *map(documents.linkable, cases))
        self._entities = catalog.read(urns)

    def get(self, urn: str, aspect: str) -> Aspect | None:
        return self._entities.get(urn, {}).get(aspect)

    def exists(self, urn: str) -> bool:
        """A report can name a model that is only declared in the project. Writing to it would create it."""
        return urn in self._entities

    def settled_elsewhere(self, ledger: Ledger, origin: str) -> dict[str, Ending]:
        """Nothing checks a merged pull request again, so its findings end when a person resolves their incidents."""
        return {
            key: Ending(subject=entry.subject)
            for key, entry in ledger.open.items()
            if entry.origin != origin and incidents.resolved_by_a_person(self._incident(key), entry.digest)
        }

    def recording(self, case: Case) -> Iterator[WriteStep | None]:
        stored, on_models, in_full = self._incident(case.key), self._has_model_incidents, not self._has_documents
        yield incidents.raising(case, stored, self._entities, self._now, on_models=on_models, in_full=in_full)
        if self._has_documents:
            yield documents.publishing(case, self._entities, self._now)

    def closing(self, key: str, ending: Ending) -> Iterator[WriteStep | None]:
        yield incidents.resolving(key, ending, self._incident(key), self._now)
        yield documents.withdrawing(key, ending, self._document(key), self._now)

    def _incident(self, key: str) -> Aspect | None:
        return self.get(incident_urn(key), incidents.ASPECT)

    def _document(self, key: str) -> Aspect | None:
        return self.get(document_urn(key), documents.ASPECT)


def _real(steps: Iterable[WriteStep | None]) -> list[WriteStep]:
    return [step for step in steps if step]
