"""How a column is prepared, apart from all else that its frame goes through, so that two scripts can be compared."""

from collections.abc import Iterable
from typing import NamedTuple

from downwind.python.events import NOTHING, FrameOrigins
from downwind.python.values.basic import hashed

# In place of a column's name: what was done to every column of a frame.
EVERY = "*"


class Recipe(NamedTuple):
    """`steps` is a digest, and empty for a column as it was read. `sources` give it their value of the same row.

    After a lag or an aggregate, it `is_moved` to other rows.
    """

    steps: str = ""
    sources: FrameOrigins = NOTHING
    is_moved: bool = False

    def then(self, later: "Recipe") -> "Recipe":
        if not any(later):
            return self
        steps = hashed(self.steps, later.steps) if later.steps else self.steps
        return Recipe(
            steps, NOTHING if later.is_moved else self.sources | later.sources, self.is_moved or later.is_moved
        )


def either(recipes: Iterable[Recipe]) -> Recipe:
    """Of a column that may come from any of several frames."""
    recipes = set(recipes)
    if len(recipes) == 1:
        return recipes.pop()
    steps = sorted({each.steps for each in recipes} - {""})
    return Recipe(
        hashed(*steps) if steps[1:] else "".join(steps),
        NOTHING.union(*(each.sources for each in recipes)),
        any(each.is_moved for each in recipes),
    )
