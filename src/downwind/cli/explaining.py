"""`--explain`: the SQL that a check would run."""

from pathlib import Path
from typing import TYPE_CHECKING

from downwind.cli.console import emit, say
from downwind.cli.delivery import GAPS, PASSED

if TYPE_CHECKING:
    from downwind.report import Gap


def print_queries(queries: dict[str, list[str]], gaps: "list[Gap]", output: Path | None) -> int:
    from downwind.render.content.safety import one_line, printable

    parts = (f"-- {one_line(urn)}\n" + "".join(f"{sql};\n\n" for sql in own) for urn, own in queries.items() if own)
    emit(map(printable, parts), output)
    say(*(f"{gap.subject}: {gap.reason} {gap.hint}" for gap in gaps))
    return GAPS if gaps else PASSED
