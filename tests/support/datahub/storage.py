"""The server's SQL store: numbered versions, conditions, retention, and the hook that pairs siblings."""

from dataclasses import dataclass

from tests.support.datahub.model import HubError, check_urn, entity_type, is_timeseries, key_aspect, key_value
from tests.support.datahub.patches import patched

START = 1_767_225_600_000
SYSTEM = "urn:li:corpuser:__datahub_system"
DBT = "urn:li:dataset:(urn:li:dataPlatform:dbt,"


@dataclass
class Row:
    value: dict
    version: int
    actor: str
    time: int


@dataclass
class Change:
    urn: str
    aspect: str
    value: object
    change_type: str = "UPSERT"
    headers: dict | None = None
    actor: str = "urn:li:corpuser:service"
    time: int | None = None


class Storage:
    def __init__(self, model, changed):
        self.model = model
        self.rows = {}  # by URN and aspect, oldest first
        self.retention = 20
        self._changed = changed
        self._clock = START

    def current(self, urn, aspect):
        return self.rows.get(urn, {}).get(aspect, [None])[-1]

    def value(self, urn, aspect):
        row = self.current(urn, aspect)
        return row.value if row else {}

    def numbered(self, urn, aspect, version):
        return next((row for row in self.rows.get(urn, {}).get(aspect, ()) if row.version == version), None)

    def ingest(self, changes):
        """All of them or none."""
        checked = [(change, self._checked(change)) for change in changes]
        for change, value in checked:
            if value is not None:
                self.put(change.urn, change.aspect, value, change.actor, change.time)

    def put(self, urn, aspect, value, actor=SYSTEM, time=None):
        if urn not in self.rows:
            self.rows[urn] = {key_aspect(urn): [Row(key_value(urn), 1, actor, self._clock)]}
        rows = self.rows[urn].setdefault(aspect, [])
        if rows and rows[-1].value == value:
            return
        self._clock += 1000
        rows.append(Row(value, rows[-1].version + 1 if rows else 1, actor, time or self._clock))
        if is_timeseries(aspect):
            rows.sort(key=lambda row: row.value["timestampMillis"])
        else:
            del rows[: -self.retention]
        self._changed(urn)
        if aspect in ("upstreamLineage", "subTypes"):
            self._pair_siblings(urn)

    def delete(self, urn, aspect=None):
        if aspect:
            self.rows.get(urn, {}).pop(aspect, None)
        else:
            self.rows.pop(urn, None)
        self._changed(urn)

    def _checked(self, change):
        check_urn(change.urn)
        kind, headers = entity_type(change.urn), change.headers or {}
        if change.aspect not in self.model.aspects_of(kind):
            raise HubError(500, f"java.lang.RuntimeException: Unknown aspect {change.aspect} for entity {kind}")
        row = self.current(change.urn, change.aspect)
        actual = str(row.version) if row else "-1"
        if (expected := headers.get("If-Version-Match", actual)) != actual:
            raise HubError(422, f"Failed to validate MCP due to: Expected version {expected}, actual version {actual}")
        exists = row is not None if change.change_type == "CREATE" else change.urn in self.rows
        match change.change_type:
            case "CREATE" | "CREATE_ENTITY" if exists:
                if headers.get("If-None-Match") == "*":
                    return None
                raise HubError(422, "Cannot perform CREATE since it already exists.")
            case "PATCH":
                value = patched(change.aspect, row.value if row else {}, change.value)
            case "UPSERT" | "CREATE" | "CREATE_ENTITY" | "UPDATE" | "RESTATE":
                value = change.value
            case other:
                raise HubError(500, f"ChangeType not supported: {other}")
        self.model.validate(change.aspect, value)
        return value

    def _pair_siblings(self, urn):
        """On lineage alone: a table built by one dbt node, or a dbt source that reads one table."""
        upstreams = [upstream["dataset"] for upstream in self.value(urn, "upstreamLineage").get("upstreams", ())]
        if urn.startswith(DBT):
            is_source = "source" in map(str.lower, self.value(urn, "subTypes").get("typeNames", ()))
            twins = [other for other in upstreams if is_source and not other.startswith(DBT)]
        else:
            twins = [other for other in upstreams if other.startswith(DBT)]
        if len(twins) == 1:
            for one, other in ((urn, twins[0]), (twins[0], urn)):
                if other not in (known := self.value(one, "siblings").get("siblings", [])):
                    self.put(one, "siblings", {"siblings": [*known, other], "primary": one.startswith(DBT)})
