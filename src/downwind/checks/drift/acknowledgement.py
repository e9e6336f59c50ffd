"""A person's acceptance of a definition as it now stands, which becomes its baseline."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from downwind.catalog import Catalog, Json
from downwind.catalog.records import record_proposal
from downwind.checks.drift.checkout import DbtCheckout
from downwind.checks.drift.checkout.accepted import ACCEPTED_FILE
from downwind.checks.drift.definitions import ACCEPTED, read_accepted, read_timelines
from downwind.checks.drift.descriptions import chosen
from downwind.checks.drift.glossary import judge_catalog
from downwind.checks.drift.sources import DefinitionSources
from downwind.checks.drift.stored import StoredDescriptions
from downwind.report.reports import DriftReport


class Acknowledgement(NamedTuple):
    """`steps` are by where they are written. `settled` is a report that ends the findings about what was accepted."""

    steps: dict[str, list[str]]
    settled: DriftReport


class _Accepted(NamedTuple):
    urn: str
    step: str
    version: int | None = None
    content: Json = {}  # noqa: RUF012


def acknowledge(sources: DefinitionSources, names: Sequence[str], *, dry_run: bool = False) -> Acknowledgement:
    """Accept these definitions, or all that were edited."""
    catalog, dbt = sources.catalog, sources.dbt
    settled = [each.urn for each in sources.in_catalog(names, one_each=True)]
    steps: dict[str, list[str]] = {}
    if isinstance(dbt, DbtCheckout):
        steps[str(dbt.folder / ACCEPTED_FILE)], urns = dbt.accept(names, dry_run=dry_run)
        settled += urns
    if catalog:
        accepted = list(_of_catalog(catalog, sources, names))
        if isinstance(dbt, StoredDescriptions):
            accepted += _of_stored(dbt, names)
            settled += [each.urn for each in chosen(dbt.subjects, names)] + [each.urn for each in accepted]
        steps[catalog.location] = [each.step for each in accepted]
        at = sources.run.now.isoformat()
        records = {each.urn: {"version": each.version, "content": each.content, "accepted_at": at} for each in accepted}
        if not dry_run:
            catalog.write([record_proposal(ACCEPTED, urn, value) for urn, value in records.items()])
    return Acknowledgement(steps, DriftReport(checked=tuple(dict.fromkeys(settled))))


def _of_catalog(catalog: Catalog, sources: DefinitionSources, names: Sequence[str]) -> Iterator[_Accepted]:
    definitions = sources.in_catalog(names, one_each=True)
    accepted = read_accepted(catalog, [each.urn for each in definitions])
    timelines = read_timelines(catalog, definitions, accepted)
    edits = judge_catalog(catalog, sources.run.graph, definitions, timelines, accepted, sources.look_back)
    outdated = {edit.definition.urn for edit in edits if edit.sql.edit}
    for definition in definitions:
        revisions, lost, _ = timelines[definition.urn]
        present = revisions[-1]
        is_new = bool(names) and definition.urn not in accepted
        if is_new or lost or definition.urn in outdated or any(each.content != present.content for each in revisions):
            step = f"Accept version {present.version} of {definition.name}"
            yield _Accepted(definition.urn, step, present.version, present.content)


def _of_stored(stored: StoredDescriptions, names: Sequence[str]) -> Iterator[_Accepted]:
    """A name stands for all that the same edit reaches."""
    named = set(chosen(stored.subjects, names))
    for edit in stored.judge().edits:
        if not named.isdisjoint(edit.subjects):
            yield from (_Accepted(each.urn, f"Accept {each.name} as it is now") for each in edit.subjects)
