"""The jobs that a change edits."""

from downwind.jobs.finding import Jobs
from downwind.jobs.sources import embedded_logic, is_same_logic
from downwind.repository.checkout import Checkout
from downwind.repository.files import is_within


class JobChange:
    """A job of either revision counts, since one that stops writing changes its tables too."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self.base, self.head = Jobs(checkout.base), Jobs(checkout.head)

    def edited_by(self, path: str, folder: str = "") -> str | None:
        """The nearest job in `folder` that may write something else now that this file has changed."""
        if not (self.head.may_decide(path) or self.base.may_decide(path)):
            return None
        if is_same_logic(path, self._checkout.base, self._checkout.head):
            return None
        jobs = (job for side in (self.head, self.base) for job in side.decided_by(path))
        return next((job for job in jobs if is_within(job, folder)), None)

    def beside_sql(self, path: str) -> str | None:
        """The same for a file whose SQL is compared. A SQL notebook keeps its other cells in comments."""
        if not path.endswith(".sql"):
            return None
        before, after = (
            embedded_logic(path, side.legible(path)) for side in (self._checkout.base, self._checkout.head)
        )
        return None if before == after else self.edited_by(path)
