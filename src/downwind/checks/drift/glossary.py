"""Edits to a catalog's terms, properties and contracts, with the SQL of the columns that carry a term."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from downwind.catalog import Catalog
from downwind.checks.drift.carriers import Carriers, find_carriers
from downwind.checks.drift.definitions import Definition, DefinitionVersion, LookBack, VersionHistory
from downwind.checks.drift.evidence import Rewording, SqlEvidence, weigh
from downwind.checks.drift.judgement import Judgement, judge
from downwind.checks.drift.kinds import PROPERTY, TERM
from downwind.checks.drift.stored import StoredSql
from downwind.lineage import Graph
from downwind.report.drift import VERDICTS


class CatalogEdit(NamedTuple):
    definition: Definition
    judgement: Judgement
    carriers: Carriers
    sql: SqlEvidence = SqlEvidence()


def judge_catalog(
    catalog: Catalog,
    graph: Graph,
    definitions: Collection[Definition],
    timelines: Mapping[str, VersionHistory],
    accepted: Mapping[str, DefinitionVersion],
    look_back: LookBack,
) -> list[CatalogEdit]:
    """The gravest first."""
    words = {each.urn: judge(each.kind, timelines[each.urn], graph.config.drift) for each in definitions}

    def is_sought(definition: Definition) -> bool:
        # To find who has a property means reading every asset, which a harmless edit is not worth.
        edit = words[definition.urn]
        return bool(edit and (definition.type != PROPERTY or edit.verdict.is_substance)) or definition.type == TERM

    carriers = find_carriers(catalog, graph, list(filter(is_sought, definitions)))
    columns = {d.urn: [at for at in carriers[d.urn].nodes(graph) if at.column] for d in definitions if d.type == TERM}
    starts = {urn: _start(words[urn], accepted.get(urn), look_back) for urn in columns}
    stored = StoredSql(catalog, graph, min(starts.values(), default=look_back.start))
    stored.read({at.asset for own in columns.values() for at in own})

    edits = []
    for each in definitions:
        found = (stored.beneath(at, starts[each.urn], Rewording()) for at in columns.get(each.urn, ()))
        sql, sql_cause = next((pair for pair in found if pair[0].edit), (SqlEvidence(), None))
        edit, present = words[each.urn], timelines[each.urn].revisions[-1]
        if verdict := weigh(edit.verdict if edit else None, sql, each.kind.wording(present.content), is_authority=True):
            edit = (edit or Judgement(verdict, present, present, present))._replace(verdict=verdict)
            if sql_cause and verdict.label == "REVIEW":
                edit = edit._replace(cause=sql_cause._replace(version=None))
            edits.append(CatalogEdit(each, edit, carriers.get(each.urn, Carriers()), sql))
    return sorted(edits, key=lambda e: (VERDICTS.index(e.judgement.verdict.label), e.definition.name, e.definition.urn))


def _start(words: Judgement | None, accepted: DefinitionVersion | None, look_back: LookBack) -> int:
    """A term's history may be years long, so SQL counts from one look-back before the edit to its words."""
    if accepted or look_back.is_given or not (words and words.cause.time and words.verdict.is_substance):
        return look_back.start_for(accepted)
    return max(words.cause.time - look_back.length, words.baseline.time or 0)
