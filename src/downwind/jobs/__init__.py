"""Finds the jobs that write tables, and the files that decide what they do. The code is parsed and never run.

`sources` reads one file, `writes` knows what a write looks like, `links` finds which files use which, and `finding`
walks those links from a file to its jobs. `change` asks that of both revisions.
"""

from downwind.jobs.change import JobChange
from downwind.jobs.finding import Jobs
from downwind.jobs.sources import is_same_logic

__all__ = ["JobChange", "Jobs", "is_same_logic"]
