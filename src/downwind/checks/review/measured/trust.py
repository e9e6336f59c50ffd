"""Measuring connects to addresses and runs code. A pull request gets to choose neither."""

from dataclasses import replace

from downwind.checks.review.authorship import Authorship
from downwind.checks.review.request import ReviewRequest
from downwind.config import CONFIG_NAME, Config
from downwind.config.trust import stricter
from downwind.project.nodes import Revisions
from downwind.warehouse.trust import Trust

_UNKNOWN = (
    f"The base does not show whether this change edits {CONFIG_NAME}, so that was not trusted for measuring. "
    "Give --base a commit of this clone or a copy of the whole repository, or pass --config."
)


def trusted_for_running(request: ReviewRequest, revisions: Revisions) -> ReviewRequest:
    """The settings are the base's already, unless the base does not reach them."""
    authorship, head = Authorship(request, revisions), request.config
    if not request.base or authorship.has_base_commit:
        return request
    path = head.folder.resolve() / CONFIG_NAME
    if revisions.checkout and (authorship.in_base(path) or not authorship.is_suspect(path)):
        return request
    return replace(request, config=stricter(Config(folder=head.folder), head, authorship.root), notes=(_UNKNOWN,))


def warehouse_trust(request: ReviewRequest, revisions: Revisions) -> Trust:
    return Trust(Authorship(request, revisions).is_suspect, request.config.measure.allow_superuser)
