"""Tells at a glance whether a repository may have jobs, so that one with none does not load their reader."""

from downwind.project.parts import Reading, Scope
from downwind.python.source.triggers import PYTHON, WRITE_TRIGGERS


def read(scope: Scope) -> Reading:
    if not (scope.jobs or _may_have_jobs(scope)):
        return Reading()
    from downwind.project.readers.jobs import opening

    return opening.read(scope)


def _may_have_jobs(scope: Scope) -> bool:
    """Any changed file that is not another reader's may be a job, or decide one."""
    head = scope.checkout.head
    if not all(map(scope.is_taken, scope.checkout.changed)):
        return True
    has_python = any(path.endswith(PYTHON) and not scope.is_taken(path) for path in head.under(""))
    return has_python and not all(map(scope.is_taken, head.matching(PYTHON, WRITE_TRIGGERS)))
