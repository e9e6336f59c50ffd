"""A person's acceptance of a definition as it now stands, which becomes its baseline."""

from collections.abc import Collection, Sequence
from datetime import datetime

from downwind.catalog import Catalog
from downwind.catalog.records import read_records, record_proposal
from downwind.checks.drift.definitions import Definition, DefinitionVersion, find_definitions, read_timelines
from downwind.report.drift import DriftReport

_KIND = "accepted-definition"


def read_accepted(catalog: Catalog, definitions: Collection[Definition]) -> dict[str, DefinitionVersion]:
    records = read_records(catalog, _KIND, [definition.urn for definition in definitions])
    return {urn: DefinitionVersion(value["version"], value["content"]) for urn, (value, _) in records.items() if value}


def acknowledge(
    catalog: Catalog, names: Sequence[str], *, now: datetime, dry_run: bool = False
) -> tuple[list[str], DriftReport]:
    """Accept these definitions, or all that were edited. Returns the steps, and a report that ends their findings."""
    definitions = find_definitions(catalog, names, one_each=True)
    accepted = read_accepted(catalog, definitions)
    timelines = read_timelines(catalog, definitions, accepted)
    steps, proposals = [], []
    for definition in definitions:
        revisions, lost, _ = timelines[definition.urn]
        present = revisions[-1]
        is_new = bool(names) and definition.urn not in accepted
        if is_new or lost or any(revision.content != present.content for revision in revisions):
            steps.append(f"Accept version {present.version} of {definition.name}")
            value = {"version": present.version, "content": present.content, "accepted_at": now.isoformat()}
            proposals.append(record_proposal(_KIND, definition.urn, value))
    if not dry_run:
        catalog.write(proposals)
    return steps, DriftReport(checked=tuple(definition.urn for definition in definitions))
