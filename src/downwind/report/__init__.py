"""What a check found, as plain data. These fields are the JSON report, so they are only ever added to."""

from downwind.report.core import (
    SEVERITIES,
    FailOn,
    Finding,
    Gap,
    Hop,
    Impact,
    Location,
    Severity,
    Usage,
    Waiver,
    rank,
    worst,
)
from downwind.report.reports import Report

__all__ = [
    "SEVERITIES",
    "FailOn",
    "Finding",
    "Gap",
    "Hop",
    "Impact",
    "Location",
    "Report",
    "Severity",
    "Usage",
    "Waiver",
    "rank",
    "worst",
]
