"""Measuring connects to addresses and runs code. A pull request gets to choose neither."""

from dataclasses import replace
from pathlib import PurePosixPath

from downwind.checks.review.authorship import Authorship
from downwind.checks.review.request import ReviewRequest
from downwind.config import CONFIG_NAME, Config
from downwind.config.trust import stricter
from downwind.errors import InputError
from downwind.project.nodes import Revisions
from downwind.support.words import listing
from downwind.warehouse.trust import Trust

# No import and no model's loader runs these.
_NEVER_CODE = (".sql", ".md", ".rst", ".png", ".jpg", ".svg", ".duckdb", ".log")
_PROJECT_DATA = (".yml", ".yaml", ".csv")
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


def edited_code(request: ReviewRequest, revisions: Revisions) -> list[str]:
    """The files of the change that a `predict` might load: a module, one that shadows another, a pickle.

    What is imported or unpickled cannot be known without running it, so this is every file not known to be inert.
    """
    authorship = Authorship(request, revisions)

    def is_inert(path: PurePosixPath) -> bool:
        is_read = "read" in (revisions.base.role_of(str(path)), revisions.head.role_of(str(path)))
        suffix = path.suffix.lower()
        return suffix in _NEVER_CODE or path.name == CONFIG_NAME or (suffix in _PROJECT_DATA and is_read)

    code = sorted(path for path in authorship.suspects if not is_inert(PurePosixPath(path)))
    if not authorship.has_base_commit and (unseen := [p for p in code if not authorship.in_base(authorship.root / p)]):
        raise InputError(
            f"The base does not show whether this change edits {listing(unseen, 3)}, which that code could load.",
            "Give --base a commit of this clone, or a copy of the whole repository.",
        )
    return code
