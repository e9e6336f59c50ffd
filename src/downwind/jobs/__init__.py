"""Finds the jobs that write tables, and the files that decide what they do. The code is parsed and never run.

`sources` reads one file, `links` finds which files use which, and `finding` walks those links from a file, or from the
name of a table, to its jobs. `slices` tells whether an edit can get to a write, and `handoffs` who reads a saved file.
"""

from downwind.jobs.finding import Jobs
from downwind.jobs.sources import is_same_logic

__all__ = ["Jobs", "is_same_logic"]
