"""The kinds of pipeline that downwind reads. Each is a function from a `Scope` to a `Reading`."""

# The most particular comes first, as each leaves alone the files that an earlier one has claimed.
READERS = [
    "downwind.project.readers.dbt.opening:read",
    "downwind.project.readers.sqlmesh.opening:read",
    "downwind.project.readers.scripts.opening:read",
    "downwind.project.readers.jobs.presence:read",
]
