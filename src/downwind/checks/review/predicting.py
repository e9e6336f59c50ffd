"""Measuring connects to addresses and runs code. A pull request gets to choose neither."""

from dataclasses import replace
from pathlib import PurePosixPath

from downwind.checks.review.authorship import Authorship
from downwind.checks.review.request import ReviewRequest
from downwind.config import CONFIG_NAME, Config
from downwind.config.loading import parse_config
from downwind.config.trust import stricter
from downwind.errors import InputError
from downwind.project.nodes import Revisions
from downwind.support.files import read_text
from downwind.support.words import listing
from downwind.warehouse.trust import Trust

# No import and no model's loader runs these.
_NEVER_CODE = (".sql", ".md", ".rst", ".png", ".jpg", ".svg", ".duckdb", ".log")
_PROJECT_DATA = (".yml", ".yaml", ".csv")
_EDITED = f"This change edits {CONFIG_NAME}, so it was measured with the base's. Pass --config to trust another."
_UNKNOWN = (
    f"The base does not show whether this change edits {CONFIG_NAME}, so that was not trusted for measuring. "
    "Give --base a commit of this clone or a copy of the whole repository, or pass --config."
)


def trusted_for_running(request: ReviewRequest, revisions: Revisions) -> ReviewRequest:
    """Against a commit the settings are the base's already. Against a folder, they were found in the head."""
    authorship, head = Authorship(request, revisions), request.config
    path = head.folder.resolve() / CONFIG_NAME
    if not request.base or authorship.has_base_commit or (revisions.checkout and not authorship.is_suspect(path)):
        return request
    earlier = authorship.in_base(path)
    base = parse_config(read_text(earlier), path) if earlier and earlier.is_file() else Config(folder=head.folder)
    return replace(request, config=stricter(base, head, authorship.root), notes=(_EDITED if earlier else _UNKNOWN,))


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
