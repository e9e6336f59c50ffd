"""The GraphQL queries that the stand-in answers. Any other is invalid, down to a misspelt field."""

import re

from tests.support.datahub.model import ENTITIES_SINCE, entity_type

EDGES = """query Edges($urns: [String!]!, $types: [String!]!, $start: Int!, $count: Int!) { entities(urns: $urns) {
  urn relationships(input: {types: $types, direction: INCOMING, start: $start, count: $count}) {
  total relationships { type entity { urn } } }
  counted: relationships(input: {types: $types, direction: INCOMING, start: 0, count: 0}) { total } } }"""
FIND = """query Find($types: [EntityType!], $or: [AndFilterInput!], $count: Int!, $after: String, $flags: SearchFlags) {
  scrollAcrossEntities(input: {types: $types, query: "*", orFilters: $or, count: $count, scrollId: $after,
  searchFlags: $flags}) { nextScrollId searchResults { entity { urn } } } }"""
SCHEMA = 'query Has {{ __typename {}(urn: "") @skip(if: true) {{ {} }} }}'

LISTED = """assertion chart dashboard dataJob dataProcessInstance dataset glossaryTerm incident mlFeature
    mlFeatureTable mlModel mlModelGroup mlPrimaryKey schemaField"""
TYPES = {re.sub(r"(?<!^ml)([A-Z])", r"_\1", kind).upper(): kind for kind in LISTED.split()}
# UrnToEntityMapper.java has no branch for these, and gives null.
UNMAPPED = ("api", "dataContract", "incident", "mlModelDeployment", "platformResource", "repository")
FLAGS = {"skipCache", "skipAggregates", "skipHighlighting"}


def answer(hub, request):
    query, variables = _tokens(request["query"]), request.get("variables", {})
    if query == _tokens(EDGES):
        return _edges(hub, **variables)
    if query == _tokens(FIND):
        return _find(hub, variables)
    for field, selection, known in (
        ("document", "__typename", hub.release >= ENTITIES_SINCE["document"]),
        ("mlModel", "incidents { __typename }", hub.shows_model_incidents),
    ):
        if query == _tokens(SCHEMA.format(field, selection)):
            return {"data": {"__typename": "Query"}} if known else _error("Validation error (FieldUndefined)")
    return _error("Validation error: the stand-in does not know this query")


def page(found, after, count, most):
    """A cursor comes with every page that is full, so the last may be empty. Pages overlap, as after a write."""
    size, start = min(count, most), int(after or 0)
    members = found[start : start + size]
    return found[max(start - 1, 0) : start + size] if members else [], str(start + size) if len(
        members
    ) == size else None


def _edges(hub, urns, types, start, count):
    if any(entity_type(urn) in UNMAPPED or urn in hub.unmappable for urn in urns):
        return _error("An unknown error occurred.", "DataFetchingException")
    if start + count > hub.offset_limit:
        return _error("Result window is too large", "DataFetchingException")
    return {"data": {"entities": [_entity(hub, urn, types, start, count) for urn in urns]}}


def _entity(hub, urn, types, start, count):
    if urn in hub.null_slots:
        return None
    if entity_type(urn) == "schemaField" and hub.release < (1, 1):
        return {"urn": urn, "relationships": None, "counted": None}
    found = hub.index.incoming(urn, types)
    asked = found[start : start + count]
    listed = [{"type": name, "entity": _mapped(hub, source)} for name, source in asked if source not in hub.hidden]
    # EntityRelationshipsResultResolver.java lowers the total by what it hides of this page.
    page = {"total": len(found) - len(asked) + len(listed), "relationships": listed}
    return {"urn": urn, "relationships": page, "counted": {"total": len(found)}}


def _mapped(hub, urn):
    return None if urn in hub.null_slots or entity_type(urn) in UNMAPPED else {"urn": urn}


def _find(hub, variables):
    flags = variables.get("flags") or {}
    for flag in flags.keys() - FLAGS - ({"filterNonLatestVersions"} if hub.release >= (1, 1) else set()):
        return _error(f"The variables input contains a field name '{flag}' that is not defined for 'SearchFlags'")
    for name in set(variables["types"]) - TYPES.keys():
        return _error(f"Invalid input for enum 'EntityType'. No value found for name '{name}'")
    # A release that is older than the flag hides nothing.
    older_versions = hub.release < (1, 1) or flags.get("filterNonLatestVersions") is False
    found = hub.index.search({TYPES[t] for t in variables["types"]}, variables.get("or"), older_versions=older_versions)
    urns, cursor = page(found, variables.get("after"), variables["count"], hub.page_size)
    if any(entity_type(urn) in UNMAPPED for urn in urns):
        return _error("The field 'entity' was declared as a non null type", "NullValueInNonNullableField")
    hits = [{"entity": {"urn": urn}} for urn in urns]
    return {"data": {"scrollAcrossEntities": {"nextScrollId": cursor, "searchResults": hits}}}


def _error(message, classification="ValidationError"):
    return {"errors": [{"message": message, "extensions": {"classification": classification}}], "data": None}


def _tokens(query):
    return re.findall(r"\w+|[^\s,]", query)
