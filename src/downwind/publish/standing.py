"""What has become of a pull request, as its forge tells."""

from contextlib import closing
from typing import TYPE_CHECKING

from downwind.errors import ServiceError
from downwind.publish.pull_request import PullRequest

if TYPE_CHECKING:
    from downwind.publish.forges import Standing


def was_merged(request: PullRequest | None) -> bool:
    """For a request that is closed. Raises ServiceError rather than guess, as a wrong "no" resolves its findings."""
    if request is None:
        return False
    if request.merged is not None:
        return request.merged
    return _standing(request).merged


def is_outdated(request: PullRequest | None) -> bool:
    """Whether the request has had another push, or was abandoned, since this job began. False if none can say."""
    if request is None or request.head is None:
        return False
    try:
        now = _standing(request)
    except ServiceError:
        return False
    return now.abandoned or now.head != request.head


def _standing(request: PullRequest) -> "Standing":
    from downwind.publish.forges import connect  # whose HTTP client most reviews need not load

    with closing(connect(request)) as forge:
        return forge.standing()
