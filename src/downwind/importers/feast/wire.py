"""Decodes the parts of Feast's protocol buffers that lineage needs, into the JSON of `feast registry-dump`.

Feast's own package pins too much to install beside downwind, and it unpickles the functions in a registry.
Field numbers never change in protocol buffers, so the tables below read every release.
"""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

_VARINT, _FIXED_64, _LENGTH, _FIXED_32 = 0, 1, 2, 5
_MAX_DEPTH = 50


class Field(NamedTuple):
    """`type` is `text`, `opaque` (only its presence matters) or the name of a message."""

    name: str
    type: str = "text"
    shape: Literal["one", "list", "map"] = "one"


_NAME_AND_PROJECT = {1: Field("name"), 2: Field("project")}
_TABLE_OR_QUERY = {1: Field("table"), 2: Field("query")}

_MESSAGES: Mapping[str, Mapping[int, Field]] = {
    "Registry": {
        3: Field("registrySchemaVersion"),
        6: Field("featureViews", "FeatureView", "list"),
        7: Field("featureServices", "FeatureService", "list"),
        8: Field("onDemandFeatureViews", "OnDemandFeatureView", "list"),
        14: Field("streamFeatureViews", "StreamFeatureView", "list"),
        19: Field("labelViews", "LabelView", "list"),
    },
    "FeatureView": {1: Field("spec", "FeatureViewSpec")},
    "FeatureViewSpec": {
        **_NAME_AND_PROJECT,
        4: Field("features", "Feature", "list"),
        7: Field("batchSource", "DataSource"),
        9: Field("streamSource", "DataSource"),
        10: Field("description"),
        11: Field("owner"),
        12: Field("entityColumns", "Feature", "list"),
        14: Field("sourceViews", "FeatureViewSpec", "list"),
        15: Field("featureTransformation", "Transformation"),
    },
    "StreamFeatureView": {1: Field("spec", "StreamFeatureViewSpec")},
    "StreamFeatureViewSpec": {
        **_NAME_AND_PROJECT,
        4: Field("features", "Feature", "list"),
        5: Field("entityColumns", "Feature", "list"),
        6: Field("description"),
        8: Field("owner"),
        10: Field("batchSource", "DataSource"),
        11: Field("streamSource", "DataSource"),
        15: Field("aggregations", "opaque", "list"),
        17: Field("featureTransformation", "Transformation"),
    },
    "OnDemandFeatureView": {1: Field("spec", "OnDemandFeatureViewSpec")},
    "OnDemandFeatureViewSpec": {
        **_NAME_AND_PROJECT,
        3: Field("features", "Feature", "list"),
        4: Field("sources", "OnDemandSource", "map"),
        6: Field("description"),
        8: Field("owner"),
    },
    "LabelView": {1: Field("spec", "LabelViewSpec")},
    "LabelViewSpec": {
        **_NAME_AND_PROJECT,
        4: Field("features", "Feature", "list"),
        7: Field("source", "DataSource"),
        9: Field("description"),
        10: Field("owner"),
        11: Field("entityColumns", "Feature", "list"),
    },
    "OnDemandSource": {1: Field("featureView", "FeatureView"), 3: Field("featureViewProjection", "Projection")},
    "FeatureService": {1: Field("spec", "FeatureServiceSpec")},
    "FeatureServiceSpec": {**_NAME_AND_PROJECT, 3: Field("features", "Projection", "list")},
    "Projection": {
        1: Field("featureViewName"),
        2: Field("featureColumns", "Feature", "list"),
        3: Field("featureViewNameAlias"),
    },
    "Feature": {1: Field("name"), 4: Field("description")},
    "Transformation": {1: Field("userDefinedFunction", "opaque"), 2: Field("substraitTransformation", "opaque")},
    "DataSource": {
        2: Field("fieldMapping", "text", "map"),
        3: Field("timestampField"),
        5: Field("createdTimestampColumn"),
        11: Field("fileOptions", "FileOptions"),
        12: Field("bigqueryOptions", "TableOptions"),
        13: Field("kafkaOptions", "KafkaOptions"),
        15: Field("redshiftOptions", "SchemaOptions"),
        16: Field("customOptions", "CustomOptions"),
        17: Field("dataSourceClassType"),
        19: Field("snowflakeOptions", "SchemaOptions"),
        20: Field("name"),
        22: Field("pushOptions", "PushOptions"),
        26: Field("batchSource", "DataSource"),
        27: Field("sparkOptions", "SparkOptions"),
        30: Field("trinoOptions", "TableOptions"),
        35: Field("athenaOptions", "AthenaOptions"),
    },
    "FileOptions": {2: Field("uri")},
    "PushOptions": {2: Field("upstreamFeatureViewNames", "text", "list")},
    "KafkaOptions": {2: Field("topic")},
    "TableOptions": _TABLE_OR_QUERY,
    "SchemaOptions": {**_TABLE_OR_QUERY, 3: Field("schema"), 4: Field("database")},
    "SparkOptions": {**_TABLE_OR_QUERY, 3: Field("path")},
    "AthenaOptions": {**_TABLE_OR_QUERY, 3: Field("database")},
    "CustomOptions": {1: Field("configuration")},
}


def decode(data: bytes, message: str) -> dict[str, Any]:
    """Raises ValueError for bytes that are not this message."""
    return _message(memoryview(data), _MESSAGES[message], 0)


def _message(data: memoryview, fields: Mapping[int, Field], depth: int) -> dict[str, Any]:
    if depth > _MAX_DEPTH:
        raise ValueError("it is nested too deeply")
    decoded: dict[str, Any] = {}
    for number, payload in _payloads(data):
        match fields.get(number):
            case Field(name, kind, "one"):
                decoded[name] = _value(payload, kind, depth)
            case Field(name, kind, "list"):
                decoded.setdefault(name, []).append(_value(payload, kind, depth))
            case Field(name, kind, "map"):
                entry = _message(payload, {1: Field("key"), 2: Field("value", kind)}, depth + 1)
                if "value" in entry:
                    decoded.setdefault(name, {})[entry.get("key", "")] = entry["value"]
    return decoded


def _value(payload: memoryview, kind: str, depth: int) -> Any:
    if kind == "opaque":
        return {}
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
