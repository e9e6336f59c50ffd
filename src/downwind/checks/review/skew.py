"""Features that a model's code now prepares in one way for training, and in another for scoring.

It is seen only where both sides hand the model a traced frame.
"""

from typing import NamedTuple

from downwind.mlcode import CodeModel
from downwind.mlcode.records import Role

ANY_OTHER = "*"


class Skew(NamedTuple):
    """The features that are edited, and the one side on which they are."""

    role: Role
    features: list[str]


def one_sided_edit(old: CodeModel, new: CodeModel) -> Skew | None:
    """An edit to both sides is left alone, since scoring often spells the same step in another way."""
    names = {name for role, steps in (*old.prepared, *new.prepared) if role == "training" for name in steps}
    found: dict[Role, list[str]] = {"training": [], "serving": []}
    for name in sorted(names - {"", (new.label or "").lower()}):
        was_trained, was_served, trained, served = (
            _steps(model, role, name) for model in (old, new) for role in ("training", "serving")
        )
        if not (was_trained and was_served and trained and served) or trained == served:
            continue
        # Where only one side had a step, the edit may well be the one that mends that.
        were_alike = was_trained == was_served or "" not in was_trained | was_served
        if were_alike and (trained == was_trained) != (served == was_served):
            found["serving" if trained == was_trained else "training"].append(name)
    return next((Skew(role, features) for role, features in found.items() if features), None)


def _steps(model: CodeModel, role: Role, feature: str) -> set[str]:
    """Each way in which it is prepared. There is none if that side does not take it."""
    ways = (steps.get(feature, steps.get(ANY_OTHER)) for own, steps in model.prepared if own == role)
    return {each for each in ways if each is not None}
