"""What a GitHub Actions job can show without a token: its summary page, and notes on the changed lines."""

import sys
from collections import Counter
from pathlib import Path

from downwind.errors import InputError
from downwind.render.content.rebuild import variables
from downwind.render.content.safety import one_line
from downwind.report import Finding, Report
from downwind.report.review import Rebuild
from downwind.support.environment import variable

_LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "notice"}
_MAX_OF_A_LEVEL = 10  # GitHub drops a step's further ones
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def summarize(markdown: str) -> bool:
    """Add to the job's summary. False if there is none to add to."""
    path = variable("GITHUB_STEP_SUMMARY")
    if not path:
        return False
    try:
        with Path(path).open("a", encoding="utf-8") as summary:
            summary.write(f"{markdown}\n\n")
    except OSError:
        return False
    return True


def write_rebuild(rebuild: Rebuild | None, path: Path) -> None:
    """The file is added to, since it may hold the step's other outputs."""
    try:
        with path.open("a", encoding="utf-8", newline="\n") as outputs:
            outputs.write(variables(rebuild))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.", "Give --rebuild-output another file.") from error


def annotate(report: Report) -> None:
    """Mark the line of each open finding. The runner reads stderr too, which leaves stdout to the report."""
    if variable("GITHUB_ACTIONS") != "true":
        return
    used: Counter[str] = Counter()
    for finding in report.findings:
        level = _LEVELS[finding.severity]
        if not finding.waiver and used[level] < _MAX_OF_A_LEVEL:
            used[level] += 1
            print(_command(level, finding), file=sys.stderr)


def _command(level: str, finding: Finding) -> str:
    place = finding.location
    properties = {"file": place and place.file, "line": place and place.line, "title": finding.title}
    listed = ",".join(
        f"{name}={one_line(str(value), 250).translate(_IN_PROPERTY)}" for name, value in properties.items() if value
    )
    message = "\n".join(one_line(line, 600) for line in (finding.explanation, *finding.advice[:5]))
    return f"::{level} {listed}::{message.translate(_IN_MESSAGE)}"
