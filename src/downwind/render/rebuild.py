"""What to rebuild, for a person and for the next step of a CI job."""

import shlex

from downwind.report.review import Rebuild
from downwind.support.words import count

_LONGEST_COMMAND = 1500


def summary(rebuild: Rebuild) -> str:
    """Counts and our own words, so it needs no escaping."""
    what = count(len(rebuild.select), "model")
    return f"Rebuild {what}" if rebuild.pruned else f"Rebuild {what}, not pruned because of the gaps"


def command(rebuild: Rebuild) -> str:
    """Part of a list would be taken for all of it, so a long one is left to the JSON."""
    selected = shlex.quote(" ".join(rebuild.select))
    selected = selected if len(selected) <= _LONGEST_COMMAND else "<rebuild.select in the JSON report>"
    return f"dbt build --select {selected}" + (" --full-refresh" if rebuild.full_refresh else "")


def variables(rebuild: Rebuild | None) -> str:
    """In the form of GitHub's step outputs and of GitLab's dotenv reports."""
    rebuild = rebuild or Rebuild()
    return f"select={' '.join(rebuild.select)}\nfull_refresh={' '.join(rebuild.full_refresh)}\n"
