"""The one way from a check to its report: causes, the walk, severity, waivers."""

from downwind.lineage import Note
from downwind.pipeline.check import Cause, Check, Checked, Covered, Observation, Reach
from downwind.pipeline.run import Run, open_run
from downwind.pipeline.runner import run_check

__all__ = ["Cause", "Check", "Checked", "Covered", "Note", "Observation", "Reach", "Run", "open_run", "run_check"]
