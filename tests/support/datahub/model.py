"""What a release of DataHub knows: its entities, their aspects, and the fields that make edges."""

import json
from functools import cache
from pathlib import Path

from datahub.emitter.serialization_helper import post_json_transform
from datahub.metadata import schema_classes
from datahub.metadata.urns import Urn
from datahub.utilities.urns.error import InvalidUrnError

SCHEMAS = Path(schema_classes.__file__).with_name("schemas")

# The first release with an entity, an aspect of an entity, or a target of an incident.
ENTITIES_SINCE = {"document": (1, 4), "metric": (1, 7), "api": (1, 7), "repository": (1, 7)}
ASPECTS_SINCE = {
    ("glossaryTerm", "globalTags"): (1, 7),
    ("schemaField", "globalTags"): (1, 3),
    ("schemaField", "glossaryTerms"): (1, 3),
}
INCIDENT_TARGETS_SINCE = {"mlModel": (1, 7), "mlFeature": (1, 7), "mlFeatureTable": (1, 8)}


class HubError(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


def entity_type(urn):
    return urn.split(":")[2]


def key_aspect(urn):
    return schema_classes.KEY_ASPECTS[entity_type(urn)].ASPECT_NAME


def key_value(urn):
    try:
        return Urn.from_string(urn).to_key_aspect().to_obj()
    except (InvalidUrnError, AttributeError):
        return {}


def is_timeseries(aspect):
    return schema_classes.ASPECT_NAME_MAP[aspect].ASPECT_TYPE == "timeseries"


def check_urn(urn):
    if not urn.startswith("urn:li:") or urn.count(":") < 3 or urn.count("(") != urn.count(")") or urn != urn.strip():
        raise HubError(400, f"Invalid urn!: {urn}")


class Model:
    def __init__(self, release):
        self.release = release

    def aspects_of(self, kind):
        if kind not in schema_classes.KEY_ASPECTS or self.release < ENTITIES_SINCE.get(kind, (0, 0)):
            raise HubError(400, f"Failed to find entity with name {kind} in EntityRegistry")
        key = schema_classes.KEY_ASPECTS[kind]
        names = [key.ASPECT_NAME, *key.ASPECT_INFO["entityAspects"]]
        return [name for name in names if self.release >= ASPECTS_SINCE.get((kind, name), (0, 0))]

    def has(self, kind, aspect):
        try:
            return aspect in self.aspects_of(kind)
        except HubError:
            return False

    def validate(self, aspect, value):
        """With the client's own classes. The server also checks the type of entity that each edge leads to."""
        try:
            valid = schema_classes.ASPECT_NAME_MAP[aspect].from_obj(post_json_transform(value)).validate()
        except Exception as error:
            raise HubError(422, f"Failed to validate {aspect}: {str(error)[:200]}") from error
        if not valid:
            raise HubError(422, f"Failed to validate {aspect}")
        for name, target, allowed in edges(aspect, value):
            kind = entity_type(target) if target.startswith("urn:li:") else None
            if name == "IncidentOn" and self.release < INCIDENT_TARGETS_SINCE.get(kind, (0, 0)):
                raise HubError(500, "java.lang.RuntimeException: Invalid format for aspect: incident")
            if kind is None or (allowed and kind not in allowed):
                raise HubError(422, f"Entity type for urn: {target} is not a valid destination of {name}")


def edges(aspect, value):
    """(name, target, allowed types) for each edge that the aspect's schema declares."""
    return [
        (declared["name"], target, declared.get("entityTypes"))
        for path, declared in _relationships(aspect)
        for target in at(value, path)
        if isinstance(target, str)
    ]


def at(value, path):
    if not path or value is None:
        return [] if value is None else [value]
    step, *rest = path
    if step == "*":
        return [found for member in value for found in at(member, rest)] if isinstance(value, list) else []
    return at(value.get(step), rest) if isinstance(value, dict) else []


@cache
def _relationships(aspect):
    name = schema_classes.ASPECT_NAME_MAP[aspect].RECORD_SCHEMA.name
    return list(_annotated(json.loads((SCHEMAS / f"{name}.avsc").read_text()), (), {}, ()))


def _annotated(schema, path, named, inside):
    if isinstance(schema, list):
        for member in schema:
            yield from _annotated(member, path, named, inside)
    elif isinstance(schema, str):
        if (name := schema.rpartition(".")[2]) in named and name not in inside:
            yield from _annotated(named[name], path, named, inside)
    elif schema["type"] == "array":
        yield from _annotated(schema["items"], (*path, "*"), named, inside)
    elif schema["type"] == "record":
        named[schema["name"]] = schema
        for field in schema["fields"]:
            here, declared = (*path, field["name"]), field.get("Relationship") or {}
            for below, relationship in ({"": declared} if "name" in declared else declared).items():
                if relationship:
                    yield (*here, *below.split("/")[1:]), relationship
            # An annotation with paths replaces those of the type below it.
            if not declared:
                yield from _annotated(field["type"], here, named, (*inside, schema["name"]))
