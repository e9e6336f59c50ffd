"""The report as one HTML file that needs no network. Its script only selects and searches."""

from base64 import b64encode
from functools import partial
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from downwind.measure import wording as sizes
from downwind.render import anomalies, definitions, measurements, rebuild, tables, wording
from downwind.render.html.layout import BOX_HEIGHT
from downwind.render.html.lineage import Lineage
from downwind.render.links import link
from downwind.render.models import acceptances, model_rows
from downwind.render.names import DisplayNames
from downwind.render.paths import clarified
from downwind.render.safety import printable, without_commands
from downwind.render.verdict import verdict
from downwind.report import SEVERITIES, Report
from downwind.support.words import count


def html(report: Report, *, catalog_ui: str | None = None) -> str:
    names, script = DisplayNames(report), _source("report.js")
    environment = Environment(
        loader=FunctionLoader(_source),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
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
        "count": count,
        "SEVERITIES": SEVERITIES,
        "BOX_HEIGHT": BOX_HEIGHT,
    }
    page = environment.get_template("report.html.jinja").render(
        style=Markup(_source("report.css")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    # In ASCII, the file is the same whatever the encoding of the console that it passed through.
    return without_commands(page).encode("ascii", "xmlcharrefreplace").decode() + "\n"


def _source(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _printable(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
