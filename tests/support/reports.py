"""Sample reports, built from the types alone: one for each check, a huge one, and one full of hostile text."""

from msgspec.structs import replace

from downwind.report import Finding, Gap, Hop, Impact, Location, Report, Waiver, rank, worst
from downwind.report.drift import TermDrift
from downwind.report.freshness import TableFreshness
from downwind.report.reports import DriftReport, FreshnessReport, ReviewReport
from downwind.report.review import Change
from downwind.support.urns import platform_urn

GAP = Gap("legacy_rollup", "Its SQL does not parse at line 4.", "Set the dialect with --dialect.")
WAIVER = Waiver(reason="Retrained on Monday", source="downwind.toml", expires="2026-04-01")
HOSTILE = (
    "Sales @finance | #12",
    "select * from @landing_stage",
    '<script>window.pwned=1</script><img src=x onerror="window.pwned=1">',
    "</details></table><!-- downwind -->",
    "[click](https://evil.example/x) ![](https://evil.example/p.png) www.evil.example",
    "`tick` ``two ```\n```\n@everyone",
    "first\n/close\n/merge\r/approve",
    "\x1b[2J\x1b]8;;https://evil.example\x07red\x9b31m\x00",
    "::error::boom\n::stop-commands::x ##[error]boom ##vso[task.complete]",
    "left\u202eright\u2066 \u2028next \ud800",
    'quote" \' ] --> x; click x "javascript:1" %%{init: {}}%% {0}',
    "back\\|slash\\ **bold** _it_ ~~gone~~ $x$ :tada: &amp; <!channel> [bold]rich[/]",
    "売上 " * 40,
)
_REASONS = {
    "critical": "a deployed model that was trained on it: critical",
    "high": "any other deployed model: high",
    "medium": "a dashboard, or a model that is not deployed: medium",
    "low": "any other dataset or job: low",
}


def urn(name, type="dataset", platform="dbt"):
    if type in ("dataset", "mlModel"):
        return platform_urn(type, "mlflow" if type == "mlModel" else platform, name)
    return f"urn:li:{type}:({platform},{name})" if type in ("chart", "dashboard") else f"urn:li:{type}:{name}"


def hop(name, column=None, type="dataset", by="column", platform="dbt", **more):
    return Hop(urn=urn(name, type, platform), name=name, type=type, by=by, column=column, **more)


def impact(severity, *paths, owner=None, **more):
    """The asset at the end of these paths."""
    end = paths[0][-1]
    fields = {
        "reasons": (_REASONS[severity],),
        "owners": (f"urn:li:corpuser:{owner}",) if owner else (),
        "columns": (end.column,) if end.column else (),
        "certain": any(all(step.by != "table" for step in path) for path in paths),
        "path_count": len(paths),
    }
    return Impact(urn=end.urn, type=end.type, name=end.name, severity=severity, paths=paths, **fields | more)


def finding(subject, title, impacts, **more):
    ordered = tuple(sorted(impacts, key=lambda hit: -rank(hit.severity)))
    fields = {
        "id": f"dropped:{subject}",
        "rule": "dropped",
        "scope": "taxi",
        "severity": worst(hit.severity for hit in impacts),
        "explanation": "Whatever reads it will get other values, and nothing will raise an error.",
        "owners": tuple(dict.fromkeys(owner for hit in ordered for owner in hit.owners)),
        "datasets": tuple(dict.fromkeys(hit.paths[0][0].urn for hit in impacts if hit.paths)),
    }
    return Finding(subject=subject, title=title, impacts=ordered, **fields | more)


def with_findings(report, *findings):
    """The report with these findings, and their impacts as its own."""
    impacts = {hit.urn: hit for found in reversed(findings) for hit in found.impacts}
    ordered = sorted(impacts.values(), key=lambda hit: -rank(hit.severity))
    return replace(report, findings=findings, impacts=tuple(ordered))


def taxi_impacts():
    """A chain with a diamond, a trained-on, an inference-only and an undeployed model, and a dashboard."""
    cause = hop("stg_trips", "distance", by="cause")
    metric = (cause, hop("int_trips", "km", expression="distance * 1.609"))
    speed = (cause, hop("int_speeds", "mph", expression="distance / hours"))
    feature = hop("trip_features", "effort", expression="km / NULLIF(mph, 0)")
    fare = hop("fare_model", type="mlModel")
    guessed = hop("tip_model", type="mlModel", by="table", evidence="its run logged this table", confidence=0.8)
    served = {"deployed": True, "deployments": ("urn:li:mlModelDeployment:(urn:li:dataPlatform:k8s,fare-api,PROD)",)}
    return [
        impact(
            "critical", (*metric, feature, fare), (*speed, feature, fare), owner="pricing", usage="trained", **served
        ),
        impact("high", (*speed, hop("eta_model", type="mlModel")), owner="routing", usage="inference", deployed=True),
        impact("medium", (*metric, guessed), usage="trained", deployed=False),
        impact("medium", (*metric, hop("Fleet", type="dashboard", by="table", platform="looker")), owner="analytics"),
        impact("low", metric),
        impact("low", speed),
        impact("low", (*metric, feature), (*speed, feature)),
    ]


def review_report():
    location = Location("models/staging/stg_trips.sql", 7)
    edit = {"before": "trip_distance", "after": "trip_distance * 1.609", "location": location}
    found = finding(
        "stg_trips.distance",
        "stg_trips.distance is redefined",
        taxi_impacts(),
        id="redefined:stg_trips.distance",
        rule="redefined",
        advice=("Add the new value as a new column, and deprecate this one.", "Retrain fare_model."),
        **edit,
    )
    changes = (
        Change(model="stg_trips", column="distance", kind="redefined", **edit),
        Change(model="stg_trips", column="zone", kind="added"),
    )
    return with_findings(ReviewReport(project="taxi", changes=changes, checked=("taxi",)), found)


def clean_report():
    return ReviewReport(project="taxi", checked=("taxi",))


def impact_report():
    found = finding("stg_trips.distance", "A change to stg_trips.distance", taxi_impacts(), rule="impact")
    return with_findings(Report(check="impact"), found)


def freshness_report():
    def table(name, upstream, state, newest, **more):
        fields = {"column": "pickup_at", "column_reason": "by its name", "newest": newest} | more
        return TableFreshness(urn=urn(name), name=name, upstreams=tuple(map(urn, upstream)), state=state, **fields)

    stalled = {"lag_hours": 216.0, "catalog_updated": "2026-03-10T11:55:00+00:00"}
    tables = (
        table("zones", [], "static", None, column=None, column_reason=None),
        table("raw_trips", [], "fresh", "2026-03-10T11:00:00+00:00"),
        table("staging_trips", ["raw_trips"], "stale", "2026-03-01T11:00:00+00:00", root_cause=True, **stalled),
        table("mart_daily", ["staging_trips", "zones"], "stale", "2026-03-01", empty_loads=("2026-02-24",), **stalled),
    )
    path = (hop("staging_trips", by="cause"), hop("mart_daily", by="rows"), hop("fare_model", type="mlModel"))
    impacts = [impact("critical", path, owner="pricing", usage="trained", deployed=True), impact("low", path[:2])]
    found = finding(
        "staging_trips",
        "staging_trips is 9 days behind raw_trips",
        impacts,
        id="stale:staging_trips",
        rule="stale",
        scope=urn("staging_trips"),
        details=("1,204 rows have not arrived.",),
        advice=("Check the job that loads staging_trips.",),
    )
    checked = tuple(table.urn for table in tables)
    return with_findings(FreshnessReport(as_of="2026-03-10T12:00:00+00:00", tables=tables, checked=checked), found)


def term(name, verdict, before, after, **more):
    fields = {"from_version": 1, "to_version": 2, "actor": "urn:li:corpuser:finance"} | more
    when = "2026-03-09T08:30:00+00:00"
    return TermDrift(
        urn=urn(name, "glossaryTerm"), name=name, verdict=verdict, before=before, after=after, changed_at=when, **fields
    )


def drift_report(
    before="## Order Total\n\nThe **sum** of all [items](https://wiki.example/items), including `tax` and shipping.",
    after="## Order Total\n\nThe **sum** of all [items](https://wiki.example/items), excluding `tax` and shipping.",
):
    carrier = (hop("Order Total", type="glossaryTerm", by="cause"), hop("orders", "total"))
    boards = [hop("Revenue", type="dashboard", platform=platform) for platform in ("looker", "tableau")]
    why = ("a dashboard or chart, when the cause is a change of meaning: high",)
    impacts = [impact("high", (*carrier, board), owner="analytics", reasons=why) for board in boards]
    reasons = ("tax was included, now excluded",)
    raised = {"impacts": tuple(impacts), "alert": True, "finding": "meaning:Order Total"}
    moved = term("Order Total", "BREAKING", before, after, reasons=reasons, **raised)
    found = finding(
        "Order Total",
        "Order Total changed meaning",
        [*impacts, impact("low", carrier)],
        id="meaning:Order Total",
        rule="meaning",
        scope=moved.urn,
        datasets=(urn("orders"),),
        before=before,
        after=after,
        details=reasons,
    )
    terms = (
        moved,
        term("Active Rider", "REVIEW", "A rider with a trip.", "A rider with a proper trip.", reasons=("new words",)),
        term("Tip", "COSMETIC", "What the rider ads.", "What the rider adds."),
    )
    return with_findings(DriftReport(terms=terms, checked=tuple(edit.urn for edit in terms)), found)


def huge_report(assets=2000, findings=1, name_length=80):
    """Tables that fan out to models and dashboards, with long names that are not ASCII, shared among the findings."""

    def named(stem, number):
        return f"{stem}_{number}_größe_売上".ljust(name_length, "x")

    def reached(number, cause):
        table = hop(named("table", number // 20), "amount", expression=f"SUM(amount) * {number // 20}")
        if number % 20 == 0:
            return impact("low", (cause, table))
        if number % 20 == 19:
            path = (cause, table, hop(named("model", number), type="mlModel"))
            severity, usage = ("critical", "trained") if number % 100 == 99 else ("high", "inference")
            return impact(severity, path, owner=f"team{number % 7}", usage=usage, deployed=True)
        return impact("medium", (cause, table, hop(named("board", number), type="dashboard", platform="looker")))

    found = []
    for index in range(findings):
        cause = hop("stg_orders", f"c{index}", by="cause")
        impacts = [reached(number, cause) for number in range(index, assets, findings)]
        location = Location("models/stg_orders.sql", index + 1)
        found.append(finding(f"stg_orders.c{index}", f"stg_orders.c{index} is dropped", impacts, location=location))
    return with_findings(clean_report(), *sorted(found, key=lambda one: -rank(one.severity)))


def hostile_report(text=None, check="review"):
    """A report in which every field that a stranger can write holds `text`, or else all of `HOSTILE`."""
    text = " ".join(HOSTILE) if text is None else text
    said = {"expression": text + "1", "evidence": text, "confidence": 0.5}
    path = (hop(text, text, by="cause"), hop(text + "2", text, **said), hop(text + "3", type="mlModel", **said))
    odd = Hop(urn=f"urn:li:newThing:{text}", name="", type=text, by="table")
    shared = {"owners": (text,), "reasons": (text,), "platform": text}
    impacts = [
        impact("critical", path, usage="trained", deployed=True, deployments=(text,), **shared),
        impact("low", path[:2], **shared),
        impact("low", (path[0], odd), **shared),
    ]
    edit = {"before": text, "after": f"new {text}", "location": Location(text, 1)}
    words = {
        "id": text,
        "rule": text,
        "explanation": text,
        "narrated": True,
        "details": (text,),
        "advice": (text, text + "4"),
    }
    found = finding(text, text, impacts, **edit, **words)
    waived = replace(found, id=text + "5", waiver=Waiver(reason=text, source=text, expires=text))
    common = {"gaps": (Gap(text, text, text),), "notes": (text,)}
    column = {"column": text, "column_reason": text, "newest": text, "catalog_updated": text, "notes": (text,)}
    table = TableFreshness(urn=path[0].urn, name=text, state="stale", root_cause=True, empty_loads=(text,), **column)
    change = Change(model=text, column=text, kind="renamed", to=text, **edit)
    edits = [
        term(text, verdict, text, f"new {text}", reasons=(text,), actor=text) for verdict in ("REVIEW", "COSMETIC")
    ]
    reports = {
        "review": ReviewReport(project=text, changes=(change,), broken_models=(text,), **common),
        "freshness": FreshnessReport(as_of=text, tables=(table,), **common),
        "drift": DriftReport(terms=tuple(edits), **common),
        "impact": Report(check="impact", **common),
    }
    return with_findings(reports[check], found, waived)


CHECKS = ("review", "impact", "freshness", "drift")
