"""Which columns of its training data a model used. A signature leaves out the label, and MLflow does not store it.

downwind takes the label from a declaration, from a tag or parameter such as `label` or `target_col`, or from the name
of the signature's output.

Failing those, it looks among the columns outside the signature. It leaves out keys, the inputs of the model's other
versions, and columns whose type does not fit the prediction. If several are left, each may count. A label that was
converted to another type before training can be missed in this way.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from downwind.catalog.facts import LoggedColumn
from downwind.lineage.ml.profiles import Profile
from downwind.lineage.ml.readings import lowered
from downwind.support.column_types import family_of
from downwind.support.regexes import regex

_LABEL_KEY = regex(r"(?:.*[._/-])?(?:label|target)s?(?:[._-]?(?:col|column|field|name|var|variable)s?)?")
_KEY = regex(r"(?:.*_)?(?:id|key|uuid)|_.*")
# What a label can be, by the kind of the prediction. A number may be the probability of a class of any kind.
_LABEL_KINDS = {"boolean": {"boolean"}, "text": {"text"}, "integer": {"integer", "boolean"}}
_NUMERIC = {"float", "decimal", "integer", "boolean"}


class Used(NamedTuple):
    """`perhaps` are the columns of which one is the label, when it cannot be told which."""

    surely: frozenset[str]
    perhaps: frozenset[str] = frozenset()


def label_of(profile: Profile, columns: Sequence[LoggedColumn], in_tables: frozenset[str]) -> Used:
    """A stated label, else those of the training data's `columns` outside the signature that could be it."""
    spare = {c.name.lower(): family_of(c.type) for c in columns if c.name.lower() not in profile.signature}
    if stated := _stated(profile, spare.keys() | in_tables - profile.signature):
        return Used(stated)
    if not profile.signature:
        return Used(frozenset())
    spare = {name: kind for name, kind in spare.items() if not _KEY.fullmatch(name)}
    if len(profile.outputs) == 1 and (predicted := family_of(profile.outputs[0].type)):
        possible = _LABEL_KINDS.get(predicted, _NUMERIC) | {None}
        spare = {name: kind for name, kind in spare.items() if kind in possible} or spare
    # What another version of the model takes as an input is not what it predicts.
    inputs = frozenset[str]().union(*(version.signature for version in profile.family))
    candidates = frozenset(spare.keys() - inputs or spare)
    return Used(candidates) if len(candidates) == 1 else Used(frozenset(), candidates)


def _stated(profile: Profile, among: Collection[str]) -> frozenset[str]:
    """A declared label, or one that a tag, a parameter or the signature's output names."""
    if profile.declared.label:
        return lowered([profile.declared.label])
    values = (value for key, value in profile.hints.items() if _LABEL_KEY.fullmatch(key.lower()))
    named = lowered(part.strip(" []'\"") for value in values for part in value.split(","))
    return (named | lowered(column.name for column in profile.outputs)).intersection(among)
