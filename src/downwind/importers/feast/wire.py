"""Decodes the parts of Feast's protocol buffers that lineage needs, into the JSON of `feast registry-dump`.

Feast's own package pins too much to install beside downwind, and it unpickles the functions in a registry.
Field numbers never change in protocol buffers, so the tables below read every release.
"""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any, Literal, NamedTuple

from downwind.support.times import EPOCH

_VARINT, _FIXED_64, _LENGTH, _FIXED_32 = 0, 1, 2, 5
_MAX_DEPTH = 50
_LAST_SECOND = 253_402_300_799  # of the year 9999


class WireField(NamedTuple):
    """`type` is `text`, `time`, `opaque` (only its presence matters) or the name of a message."""

    name: str
    type: str = "text"
    shape: Literal["one", "list", "map"] = "one"


_NAME_AND_PROJECT = {1: WireField("name"), 2: WireField("project")}
_TABLE_OR_QUERY = {1: WireField("table"), 2: WireField("query")}

_MESSAGES: Mapping[str, Mapping[int, WireField]] = {
    "Registry": {
        3: WireField("registrySchemaVersion"),
        6: WireField("featureViews", "FeatureView", "list"),
        7: WireField("featureServices", "FeatureService", "list"),
        8: WireField("onDemandFeatureViews", "OnDemandFeatureView", "list"),
        14: WireField("streamFeatureViews", "StreamFeatureView", "list"),
        19: WireField("labelViews", "LabelView", "list"),
    },
    "FeatureView": {1: WireField("spec", "FeatureViewSpec"), 2: WireField("meta", "FeatureViewMeta")},
    "FeatureViewMeta": {3: WireField("materializationIntervals", "Interval", "list")},
    "Interval": {2: WireField("endTime", "time")},
    "FeatureViewSpec": {
        **_NAME_AND_PROJECT,
        4: WireField("features", "Feature", "list"),
        7: WireField("batchSource", "DataSource"),
        9: WireField("streamSource", "DataSource"),
        10: WireField("description"),
        11: WireField("owner"),
        12: WireField("entityColumns", "Feature", "list"),
        14: WireField("sourceViews", "FeatureViewSpec", "list"),
        15: WireField("featureTransformation", "Transformation"),
    },
    "StreamFeatureView": {1: WireField("spec", "StreamFeatureViewSpec")},
    "StreamFeatureViewSpec": {
        **_NAME_AND_PROJECT,
        4: WireField("features", "Feature", "list"),
        5: WireField("entityColumns", "Feature", "list"),
        6: WireField("description"),
        8: WireField("owner"),
        10: WireField("batchSource", "DataSource"),
        11: WireField("streamSource", "DataSource"),
        15: WireField("aggregations", "opaque", "list"),
        17: WireField("featureTransformation", "Transformation"),
    },
    "OnDemandFeatureView": {1: WireField("spec", "OnDemandFeatureViewSpec")},
    "OnDemandFeatureViewSpec": {
        **_NAME_AND_PROJECT,
        3: WireField("features", "Feature", "list"),
        4: WireField("sources", "OnDemandSource", "map"),
        6: WireField("description"),
        8: WireField("owner"),
    },
    "LabelView": {1: WireField("spec", "LabelViewSpec")},
    "LabelViewSpec": {
        **_NAME_AND_PROJECT,
        4: WireField("features", "Feature", "list"),
        7: WireField("source", "DataSource"),
        9: WireField("description"),
        10: WireField("owner"),
        11: WireField("entityColumns", "Feature", "list"),
    },
    "OnDemandSource": {1: WireField("featureView", "FeatureView"), 3: WireField("featureViewProjection", "Projection")},
    "FeatureService": {1: WireField("spec", "FeatureServiceSpec")},
    "FeatureServiceSpec": {**_NAME_AND_PROJECT, 3: WireField("features", "Projection", "list")},
    "Projection": {
        1: WireField("featureViewName"),
        2: WireField("featureColumns", "Feature", "list"),
        3: WireField("featureViewNameAlias"),
    },
    "Feature": {1: WireField("name"), 4: WireField("description")},
    "Transformation": {
        1: WireField("userDefinedFunction", "opaque"),
        2: WireField("substraitTransformation", "opaque"),
    },
    "DataSource": {
        2: WireField("fieldMapping", "text", "map"),
        3: WireField("timestampField"),
        5: WireField("createdTimestampColumn"),
        11: WireField("fileOptions", "FileOptions"),
        12: WireField("bigqueryOptions", "TableOptions"),
        13: WireField("kafkaOptions", "KafkaOptions"),
        15: WireField("redshiftOptions", "SchemaOptions"),
        16: WireField("customOptions", "CustomOptions"),
        17: WireField("dataSourceClassType"),
        19: WireField("snowflakeOptions", "SchemaOptions"),
        20: WireField("name"),
        22: WireField("pushOptions", "PushOptions"),
        26: WireField("batchSource", "DataSource"),
        27: WireField("sparkOptions", "SparkOptions"),
        30: WireField("trinoOptions", "TableOptions"),
        35: WireField("athenaOptions", "AthenaOptions"),
    },
    "FileOptions": {2: WireField("uri")},
    "PushOptions": {2: WireField("upstreamFeatureViewNames", "text", "list")},
    "KafkaOptions": {2: WireField("topic")},
    "TableOptions": _TABLE_OR_QUERY,
    "SchemaOptions": {**_TABLE_OR_QUERY, 3: WireField("schema"), 4: WireField("database")},
    "SparkOptions": {**_TABLE_OR_QUERY, 3: WireField("path")},
    "AthenaOptions": {**_TABLE_OR_QUERY, 3: WireField("database")},
    "CustomOptions": {1: WireField("configuration")},
}


def decode(data: bytes, message: str) -> dict[str, Any]:
    """Raises ValueError for bytes that are not this message."""
    return _message(memoryview(data), _MESSAGES[message], 0)


def _message(data: memoryview, fields: Mapping[int, WireField], depth: int) -> dict[str, Any]:
    if depth > _MAX_DEPTH:
        raise ValueError("it is nested too deeply")
    decoded: dict[str, Any] = {}
    for number, payload in _payloads(data):
        match fields.get(number):
            case WireField(name, kind, "one"):
                decoded[name] = _value(payload, kind, depth)
            case WireField(name, kind, "list"):
                decoded.setdefault(name, []).append(_value(payload, kind, depth))
            case WireField(name, kind, "map"):
                entry = _message(payload, {1: WireField("key"), 2: WireField("value", kind)}, depth + 1)
                if "value" in entry:
                    decoded.setdefault(name, {})[entry.get("key", "")] = entry["value"]
    return decoded


def _value(payload: memoryview, kind: str, depth: int) -> Any:
    if kind == "opaque":
        return {}
    if kind == "time":  # its first field is the seconds
        seconds = _varint(payload, 1)[0] if bytes(payload[:1]) == b"\x08" else 0
        return (EPOCH + timedelta(seconds=min(seconds, _LAST_SECOND))).isoformat().replace("+00:00", "Z")
    return str(payload, "utf-8", "replace") if kind == "text" else _message(payload, _MESSAGES[kind], depth + 1)


def _payloads(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """The number and bytes of each length-delimited field. No field of another wire type is needed."""
    position = 0
    while position < len(data):
        tag, start = _varint(data, position)
        number, wire_type = divmod(tag, 8)
        if wire_type == _VARINT:
            _, position = _varint(data, start)
        elif wire_type == _LENGTH:
            length, start = _varint(data, start)
            position = start + length
        elif wire_type in (_FIXED_32, _FIXED_64):
            position = start + (4 if wire_type == _FIXED_32 else 8)
        else:
            raise ValueError("it is not a protocol buffer")
        if position > len(data):
            raise ValueError("it is cut off")
        if wire_type == _LENGTH:
            yield number, data[start:position]


def _varint(data: memoryview, start: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, start + index + 1
    raise ValueError("it is cut off")
