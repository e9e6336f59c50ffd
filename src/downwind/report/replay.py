"""What `replay` answers."""

from typing import Literal

from msgspec import Struct

from downwind.report.core import Finding, Gap


class ReplayedCommit(Struct, frozen=True):
    """One commit against its first parent. `models` are the ML models that it reaches, worst first.

    The findings come without their impacts. An `error` is given as its one gap.
    """

    id: str
    date: str
    subject: str
    outcome: Literal["passed", "failed", "incomplete", "error"]
    models: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    gaps: tuple[Gap, ...] = ()


class Remedy(Struct, frozen=True, kw_only=True):
    """The step that removes one kind of gap, the `commits` that had it, and those that nothing else stopped."""

    hint: str
    example: Gap
    subjects: tuple[str, ...]
    commits: tuple[str, ...]
    frees: tuple[str, ...]


class Replay(Struct, frozen=True, kw_only=True):
    """The newest commit comes first, and so does the remedy that frees the most."""

    schema_version: int = 1
    fail_on: str
    commits: tuple[ReplayedCommit, ...]
    remedies: tuple[Remedy, ...]
    notes: tuple[str, ...] = ()
