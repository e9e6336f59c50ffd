"""The tag on each model at risk. Each check has its own, and leaves every other tag as it is."""

from typing import NamedTuple

from downwind.catalog import Aspect
from downwind.publish.writeback.steps import WriteStep, replacing
from downwind.support.nested import objects
from downwind.support.urns import name_of

ASPECT = "globalTags"
DEFINITION = "tagProperties"

_OURS = "downwind"  # as a tag's `context`; the same tag without it was put there by a person


class Tag(NamedTuple):
    name: str
    description: str

    @property
    def urn(self) -> str:
        return f"urn:li:tag:{self.name}"


# These names are in users' catalogs. A later check needs no row.
_TAGS = {
    "review": Tag("downwind-pending-change", "A pull request changes data that this model depends on."),
    "freshness": Tag("downwind-stale-data", "A table that this model depends on has stopped receiving data."),
    "drift": Tag("downwind-changed-definition", "The meaning of data that this model depends on has changed."),
}


def tag_of(check: str) -> Tag:
    return _TAGS.get(check) or Tag(f"downwind-{check}", f"`downwind {check}` found a fault in this model's data.")


def defining(tag: Tag, stored: Aspect | None) -> WriteStep | None:
    if stored:
        return None
    return WriteStep(f"Create the tag {tag.name}", replacing(tag.urn, DEFINITION, None, tag._asdict()))


def tagging(model: str, tag: Tag, stored: Aspect | None) -> WriteStep | None:
    old = stored.value if stored else {}
    present = objects(old, "tags")
    if any(one.get("tag") == tag.urn for one in present):
        return None
    value = old | {"tags": [*present, {"tag": tag.urn, "context": _OURS}]}
    return WriteStep(f"Tag {name_of(model)} with {tag.name}", replacing(model, ASPECT, stored, value))


def untagging(model: str, tag: Tag, stored: Aspect | None) -> WriteStep | None:
    old = stored.value if stored else {}
    present = objects(old, "tags")
    kept = [one for one in present if (one.get("tag"), one.get("context")) != (tag.urn, _OURS)]
    if kept == present:
        return None
    return WriteStep(f"Remove {tag.name} from {name_of(model)}", replacing(model, ASPECT, stored, old | {"tags": kept}))
