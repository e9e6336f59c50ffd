"""A report as text. Each format is a pure function that does its own escaping, and is imported when asked for."""

from downwind.errors import ConfigError
from downwind.report import FailOn, Report

FORMATS = ("text", "markdown", "json", "brief", "sarif", "html")


def render(
    report: Report,
    format: str,
    *,
    catalog_ui: str | None = None,
    width: int = 100,
    color: bool = False,
    fail_on: FailOn = "high",
) -> str:
    """The report in one of `FORMATS`, ending in a newline. `catalog_ui` is the address of DataHub's web pages."""
    match format:
        case "text":
            from downwind.render.terminal import terminal

            return terminal(report, width=width, color=color)
        case "markdown":
            from downwind.render.markdown import markdown

            return markdown(report, catalog_ui=catalog_ui)
        case "json":
            from downwind.render.json import to_json

            return to_json(report)
        case "brief":
            from downwind.render.brief import brief

            return brief(report, fail_on)
        case "sarif":
            from downwind.render.sarif import sarif

            return sarif(report)
        case "html":
            from downwind.render.html import html

            return html(report, catalog_ui=catalog_ui)
    raise ConfigError(f"{format!r} is not a report format.", f"Choose one of {', '.join(FORMATS)}.")
