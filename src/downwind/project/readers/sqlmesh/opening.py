"""Finds the SQLMesh projects of a repository, and the tables that may differ between its two revisions."""

import posixpath
from collections.abc import Iterator
from typing import TYPE_CHECKING

from downwind.project.nodes import Revisions
from downwind.project.parts import Part, Reading, Scope
from downwind.project.readers.sqlmesh import FILE_NAMES, MARK
from downwind.report import Gap
from downwind.repository.files import Files, is_within, joined
from downwind.support.regexes import regex

if TYPE_CHECKING:
    from downwind.project.readers.sqlmesh.project import MeshProject

_BY_HAND = "Review it by hand."
_DOUBTFUL = "The code of the macro {} changed, and what that does to its SQL could not be told."
_CLAIMED = ("models", "macros", "audits", "metrics")
_DECLARATION = regex(r"(?im)^\s*MODEL\s*\(|^from sqlmesh\b")


def read(scope: Scope) -> Reading:
    sides = scope.checkout.base, scope.checkout.head
    found = {posixpath.dirname(path): path for files in sides for path in _settings_files(files)}
    paths = sorted(path for folder, path in found.items() if not scope.is_claimed(joined(folder, "models")))
    claimed = tuple(joined(posixpath.dirname(path), each) for path in paths for each in _CLAIMED)
    return Reading([_part(scope, path) for path in paths], claimed)


def _settings_files(files: Files) -> Iterator[str]:
    for path in files.under(""):
        folder, _, name = path.rpartition("/")
        if name in FILE_NAMES and files.under(joined(folder, "models")) and MARK in files.legible(path):
            # Other programs have a `model_defaults` too.
            texts = map(files.legible, files.under(joined(folder, "models")))
            if any(_DECLARATION.search(text) for text in texts):
                yield path


def _part(scope: Scope, path: str) -> Part:
    from downwind.jobs import is_same_logic
    from downwind.project.readers.sqlmesh.project import MeshProject

    checkout, folder = scope.checkout, posixpath.dirname(path)
    name = posixpath.basename(folder) or checkout.root.name
    base, head = (MeshProject(name, files, path) for files in (checkout.base, checkout.head))
    is_shared_edited = (base.settings, base.library) != (head.settings, head.library)
    likely = {
        name
        for side in ((base, head) if scope.is_comparison else ())
        for name, model in side.models.items()
        if is_shared_edited or not checkout.changed.isdisjoint({model.path, side.seed_file(model)})
    }
    edited = frozenset(n for n in likely if (base.table(n), base.node(n)) != (head.table(n), head.node(n)))
    # What cannot be read looks the same on both sides, whatever was done to it.
    unread = ((n, table) for n in sorted(likely - edited) if (table := head.table(n)) and table.problem)
    gaps = [Gap(n, table.problem or "", table.problem_hint) for n, table in unread]
    gaps += [Gap(each.path, _DOUBTFUL.format(each.name), _BY_HAND) for each in head.library.doubtful(base.library)]
    gaps += _other_gateways(base, head, path)
    if any(head.settings.places.get(gateway, place) != place for gateway, place in base.settings.places.items()):
        gaps.append(Gap(path, "A gateway has another engine or database, so every table moves.", _BY_HAND))
    is_unread_edited = base.models and head.models and base.settings.unread != head.settings.unread
    if is_unread_edited and not is_same_logic(path, checkout.base, checkout.head):
        gaps.append(Gap(path, "A setting changed that downwind does not read.", _BY_HAND))
    is_reviewed = scope.is_reviewed(folder) or is_within(scope.after.prefix, folder)
    return Part(f"sqlmesh-{folder}".rstrip("-"), Revisions(base, head, edited, tuple(gaps)), is_reviewed)


def _other_gateways(base: "MeshProject", head: "MeshProject", path: str) -> Iterator[Gap]:
    """A name is spelled with the default gateway's value, and production may run on another gateway."""
    before, after = base.settings.variables, head.settings.variables
    for name in sorted(head.variables_in_names & before.keys()):
        if before[name][1:] != after[name][1:]:
            reason = f"The variable {name} changed for another gateway than the default, which alone was compared."
            yield Gap(path, reason, _BY_HAND)
