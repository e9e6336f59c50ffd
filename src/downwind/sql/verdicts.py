"""What is found about one table."""

from msgspec import Struct, field

from downwind.report import Gap
from downwind.sql.relations import Relation
from downwind.sql.results import Edit, Effect, Place


class Outcome(Struct):
    """What became of a table, as far as its readers care. Columns go by their keys in the base.

    `affected` are the columns that are gone or differ. Of those, `changed` have other values or none, `widened`
    only a wider type, and the rest only another name. `added` has the edit that each new column goes back to.
    `is_reshaped` says that a reader's SQL may mean something else over it. For proofs of uniqueness, `keys` are the
    declared ones that still hold, and `head_keys` gives each column's key in the head, if that can be read.
    """

    relation: Relation
    rows: bool = False
    affected: dict[str, Place] = field(default_factory=dict)
    changed: set[str] = field(default_factory=set)
    widened: set[str] = field(default_factory=set)
    added: dict[str, Place] = field(default_factory=dict)
    failure: str | None = None
    is_deleted: bool = False
    keys: list[frozenset[str]] = field(default_factory=list)
    head_keys: dict[str, str] | None = None
    is_reshaped: bool = True

    @property
    def gone(self) -> list[Place]:
        return [place for key, place in self.affected.items() if self.is_deleted or not self.relation.named(key)]

    def harm(self, name: str) -> list[Place]:
        """The places that stand for all that is affected. A deleted table is the sum of its dropped columns."""
        is_whole = self.rows and not (self.is_deleted and not self.relation.stars)
        return [Place(name, None)] if is_whole else list(self.affected.values())


class Verdict(Struct):
    """With no outcome, the change stops here."""

    outcome: Outcome | None = None
    edits: list[Edit] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
