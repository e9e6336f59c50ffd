"""The JSON Schema of the reports, made from their types. `python -m downwind.render.schema` prints it."""

from typing import Any

import msgspec

from downwind.render.json import to_json
from downwind.report import Report
from downwind.report.reports import DriftReport, FreshnessReport, ReviewReport

_REPORTS = {"review": ReviewReport, "impact": Report, "freshness": FreshnessReport, "drift": DriftReport}


def report_schema() -> dict[str, Any]:
    references, definitions = msgspec.json.schema_components(_REPORTS.values())
    for definition in definitions.values():
        # A report spells out every field. Unknown ones stay allowed, since a later release may add some.
        definition["required"] = list(definition["properties"])
        for field in definition["properties"].values():
            field.pop("default", None)
    for check, report_type in _REPORTS.items():
        definitions[report_type.__name__]["properties"]["check"] = {"const": check}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "downwind report",
        "oneOf": references,
        "$defs": definitions,
    }


if __name__ == "__main__":
    print(to_json(report_schema()), end="")
