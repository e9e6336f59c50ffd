"""What to rebuild, for a person and for the next step of a CI job."""

import shlex
import textwrap

from downwind.report.review import Rebuild
from downwind.support.words import count

_MOST_SELECTED = 40


def summary(rebuild: Rebuild) -> str:
    """Counts and our own words, so it needs no escaping."""
    what = count(len(rebuild.select), "model")
    return f"Rebuild {what}" if rebuild.pruned else f"Rebuild {what}, not pruned because of the gaps"


def command(rebuild: Rebuild, width: int = 100) -> list[str]:
    """Lines that a shell takes as one. Part of a list would be taken for all of it, so a long one is left out."""
    is_short = len(rebuild.select) <= _MOST_SELECTED
    selected = shlex.join(rebuild.select) if is_short else "<rebuild.select in the JSON report>"
    whole = f"dbt build{' --full-refresh' if rebuild.full_refresh else ''} --select {selected}"
    *lines, last = textwrap.wrap(whole, width - 2, break_long_words=False, break_on_hyphens=False)
    return [*(f"{line} \\" for line in lines), last]


def variables(rebuild: Rebuild | None) -> str:
    """In the form of GitHub's step outputs and of GitLab's dotenv reports."""
    rebuild = rebuild or Rebuild()
    return f"select={' '.join(rebuild.select)}\nfull_refresh={' '.join(rebuild.full_refresh)}\n"
