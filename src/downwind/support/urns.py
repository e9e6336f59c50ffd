"""DataHub's identifiers: `urn:li:<type>:<id>`, where the id may be a tuple that holds other URNs."""

import re
from functools import lru_cache
from typing import NamedTuple

from downwind.support.regexes import regex

_PREFIX = "urn:li:"
_FIELD_PREFIX = "urn:li:schemaField:("
_URN = regex(r"urn:li:[A-Za-z]\w*:[^\0\ud800-\udfff]+")
_PUNCTUATION = regex(r"[(),]")
_ESCAPES = {"(": "%28", ")": "%29", ",": "%2C", "␟": "%E2%90%9F"}
_V2_ANNOTATION = regex(r"\[[^\[\]]*\]\.?")


class Field(NamedTuple):
    """A column of a dataset, chart or dashboard."""

    parent: str
    column: str


def is_urn(text: str) -> bool:
    return _URN.fullmatch(text) is not None


def type_of(urn: str) -> str:
    return urn[len(_PREFIX) :].partition(":")[0]


@lru_cache(maxsize=2**14)
def parts_of(urn: str) -> tuple[str, ...]:
    """The members of the id, still escaped. A plain id is one member."""
    key = urn[len(_PREFIX) :].partition(":")[2]
    if not (key.startswith("(") and key.endswith(")")):
        return (key,)
    parts, depth, start = [], 0, 1
    for mark in _PUNCTUATION.finditer(key, 1, len(key) - 1):
        if mark[0] != ",":
            depth += 1 if mark[0] == "(" else -1
        elif depth == 0:
            parts.append(key[start : mark.start()])
            start = mark.end()
    return (*parts, key[start:-1])


def platform_of(urn: str) -> str | None:
    parts = parts_of(urn)
    if parts[0].startswith("urn:li:dataFlow:"):
        parts = parts_of(parts[0])
    elif parts[0].startswith("urn:li:dataPlatform:"):
        return parts[0].rpartition(":")[2]
    return parts[0] if len(parts) > 1 and type_of(urn) in ("chart", "dashboard", "dataFlow", "dataJob") else None


def name_of(urn: str) -> str:
    """The part of the id that a person would call the name."""
    parts = parts_of(urn)
    if len(parts) >= 3 and parts[0].startswith("urn:li:dataPlatform:"):
        return unescape(",".join(parts[1:-1]))  # a server that is not strict lets raw commas into a name
    return unescape(parts[min(1, len(parts) - 1)])


def environment_of(urn: str) -> str | None:
    parts = parts_of(urn)
    return parts[-1] if len(parts) >= 3 else None


@lru_cache(maxsize=2**14)
def field_of(urn: str) -> Field | None:
    """The column that a `schemaField` URN names; None for any other URN."""
    if not (urn.startswith(_FIELD_PREFIX) and urn.endswith(")")):
        return None
    parent, comma, path = urn[len(_FIELD_PREFIX) : -1].partition("),")
    parent += ")"
    if not comma or parent.count("(") != parent.count(")"):  # not the usual parent, which has one tuple
        parent, *rest = parts_of(urn)
        path = ",".join(rest)
    return Field(parent, simple_path(unescape(path))) if path and parent.startswith(_PREFIX) else None


def simple_path(field_path: str) -> str:
    """`buyer.zip` for `[version=2.0].[type=struct].buyer.[type=string].zip`."""
    return _V2_ANNOTATION.sub("", field_path).rstrip(".") if field_path.startswith("[version=") else field_path


def dataset_urn(platform: str, name: str, environment: str = "PROD") -> str:
    return platform_urn("dataset", platform, name, environment)


def platform_urn(entity_type: str, platform: str, name: str, environment: str = "PROD") -> str:
    """The URN of a dataset, model, model group or deployment."""
    return f"{_PREFIX}{entity_type}:({_PREFIX}dataPlatform:{platform},{escape(name)},{environment})"


def feast_view_urn(name: str) -> str:
    return f"{_PREFIX}mlFeatureTable:({_PREFIX}dataPlatform:feast,{escape(name)})"


def endpoint_by_name(urn: str) -> str:
    """SageMaker's connector lists a model's endpoint by its ARN, and stores it by its name. Other URNs are kept."""
    return re.sub(r",arn:aws[\w-]*:sagemaker:[^,]*:endpoint/", ",", urn) if type_of(urn) == "mlModelDeployment" else urn


def field_urn(parent: str, column: str) -> str:
    return f"{_FIELD_PREFIX}{parent},{escape(column)})"


def escape(part: str) -> str:
    for character, code in _ESCAPES.items():
        part = part.replace(character, code)
    return part


def unescape(part: str) -> str:
    if "%" in part:
        for character, code in _ESCAPES.items():
            part = part.replace(code, character)
    return part
