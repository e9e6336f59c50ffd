"""The forms that a record of a metadata file takes: two of a proposal, and the older snapshot."""

from typing import Any, get_args

import msgspec

from downwind.catalog import Json, Proposal
from downwind.catalog.protocol import ChangeType
from downwind.importers.metadata.stream import MAX_DEPTH, nests_too_deep
from downwind.support.nested import pluck, text
from downwind.support.urns import is_urn
from downwind.support.words import listing

# The aspects that are not named after their class.
_ASPECT_NAMES = {
    "CaveatsAndRecommendations": "mlModelCaveatsAndRecommendations",
    "EthicalConsiderations": "mlModelEthicalConsiderations",
    "EvaluationData": "mlModelEvaluationData",
    "Metrics": "mlModelMetrics",
    "QuantitativeAnalyses": "mlModelQuantitativeAnalyses",
    "TrainingData": "mlModelTrainingData",
}


def proposals_in(record: Any) -> list[Proposal]:
    """Raises ValueError, saying what is wrong, for anything that is not a record."""
    match record:
        case {"proposedSnapshot": dict(snapshots)}:
            return [found for snapshot in snapshots.values() for found in _from_snapshot(snapshot, record)]
        case {"entityUrn": urn}:
            return [_from_proposal(_urn(urn), record)]
        case {"proposal": dict(inner)}:
            return proposals_in(inner)
        case {"metadata": {"dbt_schema_version": _}}:
            raise ValueError("this is one of dbt's files; load a manifest with --dbt")
    raise ValueError("this is not a metadata record, as it has neither entityUrn nor proposedSnapshot")


def _from_proposal(urn: str, record: Json) -> Proposal:
    change_type: Any = str(record.get("changeType") or "UPSERT").strip().upper()
    if change_type not in get_args(ChangeType):
        raise ValueError(f"changeType must be {listing(get_args(ChangeType), 10, 'or')}")
    name = record.get("aspectName")
    if not isinstance(name, str | None) or not (name or change_type == "DELETE"):
        raise ValueError("aspectName is missing")
    match record.get("aspect"):
        case _ if change_type == "DELETE":
            value = None
        case {"json": dict(value) | list(value)}:
            pass
        case {"value": str(wire)}:
            try:
                value = msgspec.json.decode(wire.encode(errors="replace"))
            except (msgspec.DecodeError, RecursionError) as error:
                raise ValueError(f"aspect.value of {name} is not valid JSON") from error
            if nests_too_deep(value):
                raise ValueError(f"{name} is nested more than {MAX_DEPTH} levels deep")
        case _:
            raise ValueError(f"the aspect {name} has neither `json` nor `value`")
    return Proposal(urn, name, value, change_type, **_stamp(record))


def _from_snapshot(snapshot: Any, record: Json) -> list[Proposal]:
    if not isinstance(snapshot, dict) or not all(isinstance(union, dict) for union in pluck(snapshot, "aspects")):
        raise ValueError("a snapshot must have a urn and a list of aspects")
    return [
        Proposal(_urn(snapshot.get("urn")), _aspect_name(class_name), _as_served(value), **_stamp(record))
        for union in pluck(snapshot, "aspects")
        for class_name, value in union.items()
    ]


def _urn(value: Any) -> str:
    if not isinstance(value, str) or not is_urn(value.strip()):
        raise ValueError(f"{str(value)[:80]!r} is not a URN")
    return value.strip()


def _aspect_name(class_name: str) -> str:
    name = class_name.rpartition(".")[2]
    initial = 2 if name.startswith("ML") else 1
    return _ASPECT_NAMES.get(name, name[:initial].lower() + name[initial:])


def _as_served(value: Any) -> Any:
    """Snapshots name unions as Avro does, and spell out nulls."""
    if isinstance(value, dict):
        return {k.replace(".pegasus2avro.", "."): _as_served(v) for k, v in value.items() if v is not None}
    return [_as_served(item) for item in value] if isinstance(value, list) else value


def _stamp(record: Json) -> dict[str, Any]:
    """Who made the edit and when, if the record says. `lastObserved` is only when it was last sent."""
    for path in ("systemMetadata.aspectModified", "auditStamp", "created"):
        for stamp in pluck(record, path):
            if isinstance(stamp, dict) and isinstance(time := stamp.get("time"), int) and 0 < time < 10**14:
                return {"actor": text(stamp, "actor"), "time": time}
    return {}
