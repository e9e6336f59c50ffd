"""The classic patches that connectors send, of tags and of lineage. A path names a member by its key."""

from copy import deepcopy

from tests.support.datahub.model import HubError

KEYS = {("globalTags", "tags"): "tag", ("upstreamLineage", "upstreams"): "dataset"}


def patched(aspect, value, operations):
    if not isinstance(operations, list):
        raise HubError(500, "The stand-in takes only a list of operations as a patch")
    value = deepcopy(value)
    for operation in operations:
        name, *path = (part.replace("~1", "/").replace("~0", "~") for part in operation["path"].split("/")[1:])
        members = value.setdefault(name, [])
        if key := KEYS.get((aspect, name)):
            keyed = {member[key]: member for member in members} | {path[0]: operation.get("value")}
            value[name] = [member for member in keyed.values() if member]
        elif (aspect, name, operation["op"]) == ("upstreamLineage", "fineGrainedLineages", "add"):
            _add_column_lineage(members, *path, operation["value"])
        else:
            raise HubError(500, f"The stand-in cannot patch {name} of {aspect}")
    return value


def _add_column_lineage(entries, transformation, downstream, query, upstream, more):
    key = {"transformOperation": transformation, "downstreams": [downstream], "query": query}
    entry = next((e for e in entries if all(e.get(name, "NONE") == part for name, part in key.items())), None)
    if entry is None:
        entry = {name: part for name, part in key.items() if part != "NONE"}
        entries.append(entry)
    upstreams = list(dict.fromkeys([*entry.get("upstreams", ()), upstream]))
    entry |= {"upstreamType": "FIELD_SET", "downstreamType": "FIELD", "upstreams": upstreams, **more}
