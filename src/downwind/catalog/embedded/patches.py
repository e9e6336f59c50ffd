"""DataHub's JSON patches, in which a path names an array's members by key and not by position."""

from collections.abc import Mapping, Sequence
from typing import Any

from downwind.catalog.protocol import Json
from downwind.support.nested import pluck

_NESTED_KEY = "␟"
_ITSELF = ""
_ARRAY_KEYS: dict[str, Sequence[str]] = {
    "allowedValues": ["value"],
    "assets": ["destinationUrn"],
    "dashboards": ["destinationUrn"],
    "editableSchemaFieldInfo": ["fieldPath"],
    "elements": ["url"],
    "fields": ["fieldPath"],
    "owners": ["owner", "type", "typeUrn"],
    "properties": ["propertyUrn"],
    "tags": ["tag"],
    "terms": ["urn"],
    "upstreams": ["dataset"],
}


def patched(aspect: Json, patch: Any) -> Json:
    """Apply a list of operations, or `{arrayPrimaryKeys, patch}`, in place. Raises ValueError for a bad one."""
    declared = (patch.get("arrayPrimaryKeys") or {}) if isinstance(patch, dict) else {}
    operations = patch.get("patch") if isinstance(patch, dict) else patch
    if not isinstance(operations, list) or not isinstance(declared, dict):
        raise ValueError("a patch must be a list of operations")
    for operation in operations:
        match operation:
            case {"op": "add" | "replace" as op, "path": str(path), "value": value} if value is not None:
                pass
            case {"op": "remove" as op, "path": str(path)}:
                value = None
            case _:
                raise ValueError(f"cannot apply the operation {str(operation)[:80]}")
        parts = [part.replace("~1", "/").replace("~0", "~") for part in path.split("/")[1:]]
        if not parts:
            raise ValueError(f"cannot {op} at the path {path!r}")
        if parts[0] == "fineGrainedLineages" and len(parts) > 2:
            _patch_column_lineage(aspect.setdefault(parts[0], []), parts[1:], value)
        else:
            _patch_object(aspect, parts, value, {**_ARRAY_KEYS, **declared})
    return aspect


def _patch_object(target: Json, path: list[str], value: Any, keys: Mapping[str, Sequence[str]]) -> None:
    """A value of None removes."""
    name, *rest = path
    if not rest:
        if value is None:
            target.pop(name, None)
        else:
            target[name] = value
        return
    if target.get(name) is None:
        if value is None:
            return
        target[name] = [] if name in keys or rest[0].startswith("urn:li:") else {}
    if isinstance(target[name], list):
        default = ["destinationUrn"] if name.endswith("Edges") else [_ITSELF]
        _patch_array(target[name], keys.get(name, default), rest, value, keys)
    elif isinstance(target[name], dict):
        _patch_object(target[name], rest, value, keys)
    else:
        raise ValueError(f"{name} has no members to patch")


def _patch_array(
    members: list[Any], key_fields: Sequence[str], path: list[str], value: Any, keys: Mapping[str, Sequence[str]]
) -> None:
    wanted, rest = dict(zip(key_fields, path, strict=False)), path[len(key_fields) :]
    matches = [at for at, member in enumerate(members) if all(_key(member, f) == k for f, k in wanted.items())]
    if rest and any(rest):
        if not matches and value is not None:
            matches = [len(members)]
            members.append(wanted)
        for at in matches:
            if isinstance(members[at], dict):
                _patch_object(members[at], rest, value, keys)
    elif value is None:
        members[:] = [member for at, member in enumerate(members) if at not in matches]
    elif matches:
        members[matches[0]] = value
    else:
        members.append(value)


def _key(member: Any, field: str) -> str:
    found = member if field == _ITSELF else next(iter(pluck(member, field.replace(_NESTED_KEY, "."))), "")
    if isinstance(found, dict) and len(found) == 1:  # a union
        [found] = found.values()
    return str(found)


def _patch_column_lineage(entries: list[Json], path: list[str], value: Any) -> None:
    """The path is the transformation, the downstream column, the query and the upstream column."""
    transformation, downstream, query, upstream = (*path, None, None)[:4]
    matches = [
        entry
        for entry in entries
        if entry.get("downstreams") == [downstream]
        and (entry.get("transformOperation") or "NONE") == transformation
        and query in (None, entry.get("query") or "NONE")
    ]
    if value is None:
        for entry in matches:
            entry["upstreams"] = [urn for urn in entry.get("upstreams") or () if upstream not in (None, urn)]
            if not entry["upstreams"]:
                entries.remove(entry)
        return
    if not matches:
        named = {"transformOperation": transformation, "query": query}
        matches = [{"upstreamType": "FIELD_SET", "downstreamType": "FIELD", "downstreams": [downstream]}]
        matches[0] |= {field: name for field, name in named.items() if name not in (None, "NONE")}
        entries.append(matches[0])
    known = matches[0].get("upstreams") or []
    matches[0] |= value if isinstance(value, dict) else {}
    if upstream:
        matches[0]["upstreams"] = known if upstream in known else [*known, upstream]
