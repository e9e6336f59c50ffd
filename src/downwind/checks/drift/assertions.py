"""What an assertion of a data contract promises, and whether an edit promises more or less.

Bounds, sets of values, freshness intervals, failure thresholds and required columns are ranked. An assertion that is
replaced by one of the same kind on the same column counts as edited.
"""

import json
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from downwind.catalog import Json
from downwind.meaning import Classification
from downwind.support import urns
from downwind.support.nested import objects, pluck, text
from downwind.support.words import listing

_NO_PART_OF_THE_PROMISE = frozenset(
    {"description", "customProperties", "externalUrl", "source", "lastUpdated", "created", "note", "entityUrn"}
    | {"lastModified", "nativeType", "nativeParameters", "globalTags", "glossaryTerms", "failureSeverityConfig"}
)
_LOWER = {"GREATER_THAN": 1, "GREATER_THAN_OR_EQUAL_TO": 0, "EQUAL_TO": 0}
_UPPER = {"LESS_THAN": 1, "LESS_THAN_OR_EQUAL_TO": 0, "EQUAL_TO": 0}
_HOURS = {"SECOND": 1 / 3600, "MINUTE": 1 / 60, "HOUR": 1, "DAY": 24, "WEEK": 168, "MONTH": 730, "YEAR": 8760}


class _Clause(NamedTuple):
    """One part of a promise, in words. Of two `strictness` values, the greater (or the superset) promises more."""

    words: str
    strictness: Any = None


def promise_of(info: Json) -> Json:
    """An `assertionInfo` without what only describes it."""
    return {
        key: promise_of(value) if isinstance(value, dict) else value
        for key, value in info.items()
        if key not in _NO_PART_OF_THE_PROMISE and value is not None
    }


def describe_assertion(urn: str, info: Json) -> str:
    limits = [clause.words for clause in _clauses(info).values() if clause.strictness is not None]
    return f"{_subject(urn, info)}: {', '.join(limits)}" if limits else _subject(urn, info)


def assertion_changes(before: Json, after: Json) -> Iterator[Classification]:
    """To promise less breaks what consumers rely on. To promise more is listed, and pages nobody."""
    added = sorted(after.keys() - before.keys())
    for urn, old in sorted(before.items()):
        # Tools derive an assertion's URN from its content, so an edit may come as one removed and one added.
        alike = [other for other in added if _subject(other, after[other]) == _subject(urn, old)]
        successor = urn if urn in after else max(alike, key=lambda other: after[other] == old, default=None)
        if successor is None:
            yield Classification("BREAKING", (f"an assertion was removed: {describe_assertion(urn, old)}",))
            continue
        added = [other for other in added if other != successor]
        yield from _clause_changes(_subject(urn, old), _clauses(old), _clauses(after[successor]))
    for urn in added:
        yield Classification("REVIEW", (f"an assertion was added: {describe_assertion(urn, after[urn])}",))


def _clause_changes(subject: str, old: dict[str, _Clause], new: dict[str, _Clause]) -> Iterator[Classification]:
    for key in sorted(old.keys() | new.keys()):
        was, now = old.get(key), new.get(key)
        is_limit = all(clause.strictness is not None for clause in (was, now) if clause)
        if was == now or (was and now and is_limit and was.strictness == now.strictness):
            continue
        verb = "changed"
        if is_limit and (not was or (now and now.strictness > was.strictness)):
            verb = "tightened"
        elif is_limit and (not now or (was and was.strictness > now.strictness)):
            verb = "loosened"
        reason = (
            f"{subject} was {verb}: it was {was.words if was else 'not set'}, now {now.words if now else 'not set'}"
        )
        yield Classification("REVIEW" if verb == "tightened" else "BREAKING", (reason,))


def _subject(urn: str, info: Json) -> str:
    """Such as `the field assertion on email (null count)`."""
    if not info:
        return f"the assertion {urns.name_of(urn)}"
    fields = [urns.field_of(field) for field in pluck(info, "datasetAssertion.fields") if isinstance(field, str)]
    parts = [
        found
        for name in ("fieldValuesAssertion", "fieldMetricAssertion")
        for found in objects(info, f"fieldAssertion.{name}")
    ]
    columns = [field.column for field in fields if field] + [text(part, "field.path") or "" for part in parts]
    metric = text(info, "fieldAssertion.fieldMetricAssertion.metric") or text(info, "datasetAssertion.aggregation")
    kind = (text(info, "type") or "custom").lower().removeprefix("data_")
    subject = f"the {kind} assertion on {listing(columns)}" if columns else f"the {kind} assertion"
    return f"{subject} ({_words(metric)})" if metric else subject


def _clauses(info: Json) -> dict[str, _Clause]:
    # With no threshold stated, no row may fail.
    for part in objects(info, "fieldAssertion.fieldValuesAssertion"):
        info = info | {
            "fieldAssertion": info["fieldAssertion"] | {"fieldValuesAssertion": {"failThreshold": {}} | part}
        }
    return dict(_clauses_at("", info))


def _clauses_at(path: str, node: Json) -> Iterator[tuple[str, _Clause]]:
    rest = dict(node)
    if conditions := dict(_conditions(node)):
        yield from ((f"{path}.{name}", clause) for name, clause in conditions.items())
        rest = {key: value for key, value in node.items() if key not in ("operator", "parameters")}
    for key, value in sorted(rest.items()):
        at = f"{path}.{key}"
        if key == "fixedInterval" and isinstance(value, dict):
            hours = _HOURS.get(text(value, "unit") or "", 1) * (_number(value.get("multiple", 1)) or 1)
            yield at, _Clause(f"updated within {round(hours, 6):g} h", -round(hours, 6))
        elif key == "failThreshold" and isinstance(value, dict):
            allowed, unit = _number(value.get("value")) or 0, "%" if value.get("type") == "PERCENTAGE" else ""
            yield at + unit, _Clause(f"at most {allowed:g}{unit} failing rows", -allowed)
        elif key == "schema" and isinstance(value, dict):
            yield from ((f"{at}.{name}", clause) for name, clause in _columns(value))
        elif isinstance(value, dict):
            yield from _clauses_at(at, value)
        else:
            yield at, _Clause(f"{key} {' '.join(value.split()) if isinstance(value, str) else json.dumps(value)}")


def _conditions(node: Json) -> Iterator[tuple[str, _Clause]]:
    """An operator and its parameters, as limits that can be ranked."""
    operator = text(node, "operator") or ""
    value, low, high = (
        next(iter(pluck(node, f"parameters.{name}.value")), None) for name in ("value", "minValue", "maxValue")
    )
    if operator != "BETWEEN":
        low, high = (value if operator in _LOWER else None), (value if operator in _UPPER else None)
    if (least := _number(low)) is not None:
        strict = _LOWER.get(operator, 0)
        yield "least", _Clause(f"{'more than' if strict else 'at least'} {low}", (least, strict))
    if (most := _number(high)) is not None:
        strict = _UPPER.get(operator, 0)
        yield "most", _Clause(f"{'less than' if strict else 'at most'} {high}", (-most, strict))
    if operator in ("IN", "NOT_IN"):
        members = _members(value)
        words = f"{'one' if operator == 'IN' else 'none'} of {listing(sorted(members), 10, 'or')}"
        yield operator, _Clause(words, _Fewer(members) if operator == "IN" else members)
    elif operator and value is None and operator != "BETWEEN":
        yield operator, _Clause(_words(operator), 0)


class _Fewer(frozenset[str]):
    """A set of allowed values, which is the stricter for being smaller."""

    def __gt__(self, other: object) -> bool:
        return isinstance(other, frozenset) and self.issubset(other) and self != other


def _columns(schema: Json) -> Iterator[tuple[str, _Clause]]:
    for field in objects(schema, "fields"):
        name = urns.simple_path(text(field, "fieldPath") or "")
        kind = next((key for union in objects(field, "type.type") for key in union), "")
        kind = text(field, "nativeDataType") or kind.rpartition(".")[2].removesuffix("Type")
        yield name.lower(), _Clause(f"column {name} {kind}".strip(), frozenset([kind.lower()]))


def _members(value: object) -> frozenset[str]:
    try:
        listed = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        listed = str(value).split(",")
    return frozenset(str(member).strip() for member in (listed if isinstance(listed, list) else [listed]))


def _number(value: object) -> float | None:
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _words(constant: str) -> str:
    return constant.strip("_").lower().replace("_", " ")
