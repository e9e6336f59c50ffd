"""Pairs each model in the code with its old self, though its name may come from a file that was renamed."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

from downwind.mlcode import CodeModel
from downwind.repository.checkout import Checkout
from downwind.repository.files import Files
from downwind.support.dotted_names import tail

_ALIKE = 0.5  # the share at which git, too, takes a file for renamed


def paired(
    base: Sequence[CodeModel], head: Sequence[CodeModel], checkout: Checkout
) -> Iterator[tuple[CodeModel, CodeModel]]:
    gone, come = ({model.name: model for model in side} for side in (base, head))
    for name in sorted(gone.keys() & come.keys()):
        yield gone.pop(name), come.pop(name)
    for name in sorted({tail(model.name) for model in gone.values() if model.registered}):
        # One revision may show the catalog and the schema that the other leaves to a run.
        old, new = ([each for each in side if side[each].registered and tail(each) == name] for side in (gone, come))
        if len(old) == len(new) == 1:
            yield gone.pop(old[0]), come.pop(new[0])
    words = cache(_words)

    def likeness(old: CodeModel, new: CodeModel) -> float:
        """Either the same data or much the same code is enough. The best fit has both, and the same fit."""
        code = _shared(words(checkout.base, old.site.path), words(checkout.head, new.site.path))
        data = _shared(_data(old), _data(new))
        return code + data + (old.digest == new.digest) if max(code, data) >= _ALIKE else 0

    ranked = [(-likeness(old, new), old.name, new.name) for old in gone.values() for new in come.values()]
    for score, was, now in sorted(ranked):
        if score and was in gone and now in come:
            yield gone.pop(was), come.pop(now)


def _words(files: Files, path: str) -> set[object]:
    """In pairs, since any two scripts share most single words."""
    from downwind.mlcode.literals import without_comments

    words = re.findall(r"\w+", without_comments(path, files.legible(path)))
    return set(pairwise(words))


def _data(model: CodeModel) -> set[object]:
    return {(read.role, read.table or read.query, model.label) for read in model.reads}


def _shared(one: set[object], other: set[object]) -> float:
    return len(one & other) / max(len(one), len(other), 1)
