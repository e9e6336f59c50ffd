"""What happens to a finished report: it is worded, printed, sent on if asked, and gives the exit code."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from downwind.cli.console import emit, say, terminal_width, wants_color
from downwind.cli.frame import COULD_NOT_RUN
from downwind.publish.deliver import Channels, narrated

if TYPE_CHECKING:
    from downwind.catalog import Catalog
    from downwind.config import Config
    from downwind.report import FailOn, Report

PASSED, FINDINGS, GAPS = 0, 1, 3


@dataclass(frozen=True)
class Delivery(Channels):
    format: str = "text"
    output: Path | None = None
    fail_on: "FailOn | None" = None
    narrate: bool = False
    closed: bool = False

    def deliver(self, report: "Report", config: "Config", catalog: "Catalog | None", origin: str = "") -> int:
        """Returns the exit code. The report is printed first, so that nothing that fails later can lose it."""
        from msgspec.structs import replace

        from downwind.render import render
        from downwind.render.json import json_parts

        if self.narrate or (config.narration.enabled and not report.is_an_answer):
            report = narrated(report, config, say)
        config = replace(config, fail_on=self.fail_on or config.fail_on)
        on_screen = self.output is None and self.format == "text"
        color = on_screen and wants_color()
        if self.format == "json":
            shown: Iterable[str] = json_parts(report)
        else:
            width, links = terminal_width(), config.catalog_ui
            shown = [render(report, self.format, catalog_ui=links, width=width, color=color, fail_on=config.fail_on)]
        emit(shown, self.output, for_people=on_screen)

        sent = self.send_and_say(report, config, catalog, origin)
        code = exit_code(report, config.fail_on)
        return code if sent or code == FINDINGS else COULD_NOT_RUN

    def send_and_say(self, report: "Report", config: "Config", catalog: "Catalog | None", origin: str = "") -> bool:
        """Whether everything that was asked for was sent."""
        failures = self.send(report, config, catalog, say, origin)
        say(*(f"Error: {error}" for error in failures))
        return not failures


def exit_code(report: "Report", fail_on: "FailOn") -> int:
    return {"passed": PASSED, "failed": FINDINGS, "incomplete": GAPS}[report.outcome(fail_on)]
