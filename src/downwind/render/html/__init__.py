"""The report as one HTML file. Its script only selects and searches."""

from functools import partial

from downwind.measure import wording as sizes
from downwind.render.content import anomalies, definitions, measurements, rebuild, tables, wording
from downwind.render.content.links import link
from downwind.render.content.models import acceptances, model_rows
from downwind.render.content.names import DisplayNames
from downwind.render.content.paths import clarified
from downwind.render.content.verdict import verdict
from downwind.render.html.lineage import Lineage
from downwind.render.html.page import page
from downwind.report import SEVERITIES, Report


def html(report: Report, *, catalog_ui: str | None = None) -> str:
    names = DisplayNames(report)
    known = {
        "report": report,
        "verdict": verdict(report),
        "names": names,
        "lineage": Lineage(report, names),
        "link": partial(link, catalog_ui),
        "wording": wording,
        "definitions": definitions,
        "tables": tables,
        "anomalies": anomalies,
        "measured": measurements,
        "verdicts": model_rows(report),
        "acceptances": acceptances(report),
        "sizes": sizes,
        "rebuild": rebuild,
        "clarified": clarified,
        "SEVERITIES": SEVERITIES,
    }
    return page(__name__, "report", known)
