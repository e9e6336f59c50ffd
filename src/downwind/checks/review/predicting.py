"""Measuring connects to addresses and runs code. A pull request gets to choose neither."""

from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from downwind.checks.review.request import ReviewRequest
from downwind.config import CONFIG_NAME, Config
from downwind.config.loading import parse_config
from downwind.config.trust import stricter
from downwind.errors import ProjectError
from downwind.project.git import Repository
from downwind.project.nodes import Revisions

# No import and no model's loader runs these.
_NEVER_CODE = (".sql", ".md", ".rst", ".png", ".jpg", ".svg", ".duckdb", ".log")
_PROJECT_DATA = (".yml", ".yaml", ".csv")
_EDITED = f"This change edits {CONFIG_NAME}, so it was measured with the base's. Pass --config to trust another."
_UNKNOWN = f"The base is not in this clone, so {CONFIG_NAME} was not trusted for measuring. Fetch it, or pass --config."


def trusted_for_running(request: ReviewRequest, revisions: Revisions) -> ReviewRequest:
    """Against a commit the settings are the base's already. Against a folder, they were found in the head."""
    checkout, head = revisions.checkout, request.config
    if not request.base or _committed_edits(request) is not None:
        return request
    if not checkout:  # two manifests were compared, and git cannot tell what else the change edits
        return replace(request, config=stricter(Config(folder=head.folder), head, head.folder), notes=(_UNKNOWN,))
    for path in checkout.changed:
        if (checkout.root / path).resolve() == (head.folder / CONFIG_NAME).resolve():
            text = checkout.base.text(path)
            base = Config(folder=head.folder) if text is None else parse_config(text, head.folder / CONFIG_NAME)
            return replace(request, config=stricter(base, head, checkout.root), notes=(_EDITED,))
    return request


def edited_code(request: ReviewRequest, revisions: Revisions) -> list[str]:
    """The files of the change that a `predict` might load: a module, one that shadows another, a pickle.

    What is imported or unpickled cannot be known without running it, so this is every file not known to be inert.
    """
    edited = _committed_edits(request)
    if edited is None:
        edited = set(revisions.checkout.changed if revisions.checkout else ())

    def is_inert(path: PurePosixPath) -> bool:
        is_read = "read" in (revisions.base.role_of(str(path)), revisions.head.role_of(str(path)))
        suffix = path.suffix.lower()
        return suffix in _NEVER_CODE or path.name == CONFIG_NAME or (suffix in _PROJECT_DATA and is_read)

    return sorted(path for path in edited if not is_inert(PurePosixPath(path)))


def _committed_edits(request: ReviewRequest) -> set[str] | None:
    """None unless the base is a commit. What is in no commit is the user's own."""
    with suppress(ProjectError):
        repository, head = Repository(request.folder), request.head or "HEAD"
        return repository.differing(repository.merge_base(request.base, head), repository.commit(head))
    return None
