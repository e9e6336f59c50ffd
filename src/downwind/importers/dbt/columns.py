"""The schema and the lineage of a dbt node."""

from collections.abc import Iterable, Mapping

from downwind.catalog import Json
from downwind.importers import aspects
from downwind.project.nodes import Node
from downwind.sql.results import Place, Trace
from downwind.support.column_types import Family, family_of
from downwind.support.secrets import redact
from downwind.support.urns import field_urn

_LONGEST_EXPRESSION = 2000
# DataHub's type for each family.
_TYPES: dict[Family | None, str] = {
    "boolean": "BooleanType",
    "integer": "NumberType",
    "decimal": "NumberType",
    "float": "NumberType",
    "date": "DateType",
    "timestamp": "TimeType",
    "time": "TimeType",
    "text": "StringType",
    None: "NullType",
}


def schema(node: Node, columns: Mapping[str, str | None]) -> Json:
    """`columns` gives the type of each, where that is known."""
    described = {name.lower(): description for name, description in node.column_descriptions.items()}
    fields: Iterable[Json] = (
        {
            "fieldPath": name,
            "nativeDataType": native or "",
            "type": {"type": {f"com.linkedin.schema.{_TYPES[family_of(native or '')]}": {}}},
            "description": described.get(name.lower()) or None,
        }
        for name, native in columns.items()
    )
    return {
        "schemaName": node.unique_id or node.name,
        **aspects.platform("dbt"),
        "version": 0,
        "hash": "",
        "platformSchema": {"com.linkedin.schema.OtherSchema": {"rawSchema": ""}},
        "fields": list(map(aspects.present, fields)),
    }


def lineage(urn: str, parents: Iterable[str], trace: Trace | None, urn_of: Mapping[str, str]) -> Json:
    """`urn_of` has the URN of every table that `parents` and the trace name."""

    def fields(places: Iterable[Place]) -> list[str]:
        """None of a table whose unknown columns pass through a `*`: some of its lineage would be taken for all."""
        known = (place for place in places if trace and place.table not in trace.stars and urn_of[place.table] != urn)
        return sorted({field_urn(urn_of[table], column) for table, column in known if column})

    entries: list[Json] = [
        {
            "upstreams": fields(output.inputs),
            "downstreams": [field_urn(urn, output.name)],
            "transformOperation": redact(output.expression)[:_LONGEST_EXPRESSION],
        }
        for output in (trace.outputs if trace else ())
    ]
    # Filters and joins lead to no column. They come last, since the server indexes nothing after such an entry.
    entries.append({"upstreams": fields(trace.row_inputs if trace else ())})
    return {
        "upstreams": [
            {"dataset": parent, "type": "TRANSFORMED", "auditStamp": aspects.STAMP}
            for parent in sorted({urn_of[name] for name in parents} - {urn})
        ],
        "fineGrainedLineages": [
            {"upstreamType": "FIELD_SET", "downstreamType": "FIELD", **entry} for entry in entries if entry["upstreams"]
        ],
    }
