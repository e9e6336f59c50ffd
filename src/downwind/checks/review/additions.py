"""Edits that only add to ML code, and so leave every model as it was."""

import ast
import re
from collections.abc import Iterator, Sequence
from posixpath import basename

from downwind.mlcode import CodeModel, Unread
from downwind.mlcode.candidates import CONFIG, PYTHON, SQL, R
from downwind.python.source.triggers import TRIGGERS
from downwind.python.source.writes import spells_a_write
from downwind.repository.checkout import Checkout
from downwind.repository.files import stem
from downwind.support.regexes import regex

_CODE = (*PYTHON, *R)
_KEEPS = regex(r"(?i)(?:\.to_|save|dump|write|upload|export|regist|deploy|system)\w* *[.(]|mlflow|subprocess|%run")


def only_gains_scoring(old: CodeModel, new: CodeModel, checkout: Checkout) -> bool:
    """Whether a model only gains new files that its old code does not use, so that no earlier prediction differs."""
    from downwind.jobs.links import Links

    edited = checkout.changed.intersection((*old.files, *new.files))
    if not edited or any(map(checkout.base.has, edited)) or _drops_code(checkout):
        return False
    if not (old.scoring_digest or any(read.role == "serving" for read in old.reads)):
        return True
    if _is_no_longer_started(old, checkout):
        return False
    links = Links(checkout.head)
    used = {path for file in old.files if file.endswith(_CODE) for path in links.imported(file)}
    may_replace = old.outputs and any(spells_a_write(checkout.head.legible(path)) for path in edited)
    return all(path.endswith(_CODE) for path in edited) and used.isdisjoint(edited) and not may_replace


def may_pass_through(file: Unread, checkout: Checkout) -> bool:
    """Whether the edits to code that could not be read, or to the rest of its job, may alter a model."""
    job = (file.path, *file.files)
    if file.path in checkout.changed:
        return not _stands_alone(file.path, checkout)
    return not all(_gains_only_unused(path, job, checkout) for path in checkout.changed.intersection(job))


def _drops_code(checkout: Checkout) -> bool:
    """Whether a script is deleted, so that a new file may be that script under another name."""
    return any(path.endswith(_CODE) and not checkout.head.has(path) for path in checkout.changed)


def _is_no_longer_started(model: CodeModel, checkout: Checkout) -> bool:
    """Whether an edited file stops naming one of its scripts, whose place a new one may then take."""
    names = [basename(path) for path in model.files if path.endswith(_CODE)]
    texts = ((checkout.base.legible(path), checkout.head.legible(path)) for path in checkout.changed)
    return any(name in before and name not in after for before, after in texts for name in names)


def _stands_alone(path: str, checkout: Checkout) -> bool:
    """A new script that keeps nothing, uses no other, and that no other file names."""
    from downwind.jobs.links import Links

    text = checkout.head.legible(path)
    if checkout.base.has(path) or _drops_code(checkout) or not re.fullmatch(r"[^\W_][\w-]*\.py", path.split("/")[-1]):
        return False
    if not re.search(TRIGGERS, text) or _KEEPS.search(text) or spells_a_write(text):
        return False
    naming = checkout.head.matching((*_CODE, *CONFIG, *SQL, ".sh", "Makefile", "Dockerfile"), stem(path))
    return set(naming) <= {path} and not any(Links(checkout.head).imported(path))


def _gains_only_unused(path: str, job: Sequence[str], checkout: Checkout) -> bool:
    """A module keeps its statements, and gains at most imports and plain functions that its job never names."""
    from downwind.python.source.parsing import tree_of

    if not (path.endswith(".py") and checkout.base.has(path) and checkout.head.has(path)):
        return False
    before, after = (tree_of(side.legible(path)) for side in (checkout.base, checkout.head))
    if not (before and after):
        return False
    spelled = set(re.findall(r"\w+", " ".join(map(checkout.base.legible, job))))
    if not spelled.isdisjoint(("getattr", "globals", "vars", "getmembers", "__dict__")):
        spelled.update(name for node in after.body for name in _defined(node))

    def used(tree: ast.Module) -> list[str]:
        bound = ((node, set(_defined(node))) for node in tree.body)
        return [ast.dump(node) for node, names in bound if not names or names & spelled]

    return used(before) == used(after)


def _defined(node: ast.stmt) -> Iterator[str]:
    """The names that a statement binds, if it does nothing else."""
    match node:
        case ast.FunctionDef(name=name, decorator_list=[]) if not name.startswith("__"):
            yield name
        case ast.Import(names=names) | ast.ImportFrom(names=names) if names[0].name != "*":
            yield from ((each.asname or each.name).partition(".")[0] for each in names)
