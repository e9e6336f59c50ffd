"""A table and three models in a catalog, findings about them, and what write-back has left there."""

import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from unittest.mock import patch

from downwind.catalog import Proposal
from downwind.publish.writeback import write_back
from downwind.publish.writeback.cases import digest
from downwind.report import Finding, Impact, Report
from downwind.report.reports import FreshnessReport
from tests.support.catalogs import Builder

ANA = {"time": 1_772_000_000_000, "actor": "urn:li:corpuser:ana"}
STALE = "downwind-stale-data"


class Scene:
    def __init__(self, catalog, own=None):
        self.catalog = catalog
        self.own = own or f"t{uuid.uuid4().hex[:12]}"  # so that tests can share a real server
        self.now = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)
        self.between_runs = timedelta(days=1)
        build = Builder()
        self.table = build.table(f"{self.own}.orders", "id")
        tags = {"churn": ["Tier1"], "fraud": [], "ltv": []}
        self.models = {name: build.model(f"{self.own}_{name}", tags=tags[name]) for name in tags}
        catalog.write(build.proposals)

    def finding(self, *models, rule="stale", severity="critical", scope="orders", incident_type="FRESHNESS"):
        return Finding(
            incident_type=incident_type,
            id=f"{rule}-{self.own}-{scope}",
            rule=rule,
            severity=severity,
            subject="orders",
            scope=f"{self.own}.{scope}",
            datasets=(self.table,),
            title="orders is 2 days behind",
            explanation="It reaches models.",
            advice=("Rerun the load.",),
            impacts=tuple(
                Impact(urn=self.models[name], type="mlModel", name=name, severity=severity, reasons=("deployed",))
                for name in models
            ),
        )

    def write(self, *findings, check="freshness", checked=None, gaps=(), as_of=None, **options):
        self.now += self.between_runs
        checked = (f"{self.own}.orders",) if checked is None else tuple(checked)
        kind = partial(FreshnessReport, as_of=as_of or self.now.isoformat()) if check == "freshness" else Report
        report = kind(check=check, findings=findings, checked=checked, gaps=tuple(gaps))
        return write_back(report, self.catalog, now=self.now, **options)

    @contextmanager
    def expecting_no_write(self):
        """Runs follow within minutes here, since after an hour the ledger notes that a finding was seen again."""
        soon = patch.object(self, "between_runs", timedelta(minutes=5))
        with soon, patch.object(self.catalog, "write", wraps=self.catalog.write) as write:
            yield
        assert write.call_args_list == []

    def urn(self, entity_type, finding, check="freshness", origin=""):
        return f"urn:li:{entity_type}:downwind-{check}-{digest(origin, finding.id)}"

    def value(self, urn, aspect):
        found = self.catalog.read([urn], [aspect])
        return found[urn][aspect].value if found else None

    def incident(self, *which):
        return self.value(self.urn("incident", *which), "incidentInfo")

    def document(self, *which):
        return self.value(self.urn("document", *which), "documentInfo")

    def state(self, *which):
        return self.incident(*which)["status"]["state"]

    def tags(self, model):
        tags = (self.value(self.models[model], "globalTags") or {"tags": []})["tags"]
        return [tag["tag"].removeprefix("urn:li:tag:") for tag in tags]

    def edit(self, *which, **fields):
        self.catalog.write([Proposal(self.urn("incident", *which), "incidentInfo", self.incident(*which) | fields)])

    def resolve_by_hand(self, *which):
        self.edit(*which, status={"state": "RESOLVED", "message": "Known", "lastUpdated": ANA})
