"""The checks, by name. A line here gives a check its command and lets a waiver name it.

Each is the path of a class, which is imported only when the check runs.
"""

CHECKS = {
    "drift": "downwind.checks.drift.check:DriftCheck",
    "freshness": "downwind.checks.freshness.check:FreshnessCheck",
    "review": "downwind.checks.review.check:ReviewCheck",
}
