"""Groups a pull request's edits. Each group is one cause, and so at most one finding."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from downwind.project.nodes import Revisions
from downwind.report import Location
from downwind.sql.results import Analysis, Edit, Place
from downwind.sql.revision import OPAQUE_PYTHON

ReviewRule = Literal[
    "column-added",
    "column-dropped",
    "column-redefined",
    "column-renamed",
    "column-retyped",
    "model-broken",
    "model-deleted",
    "rows-changed",
    "shared-code-changed",
    "table-moved",
]

_RULES: dict[str, ReviewRule] = {
    "added": "column-added",
    "dropped": "column-dropped",
    "redefined": "column-redefined",
    "renamed": "column-renamed",
    "retyped": "column-retyped",
    "rows": "rows-changed",
}
# More edits of one kind than this, in one model or from shared code, read better as one finding.
_MOST_SEPARATE = 3


@dataclass(frozen=True)
class EditGroup:
    """`beside` are the edits to the columns of a table whose rows change, which that change may hide."""

    rule: ReviewRule
    edits: tuple[Edit, ...]
    beside: tuple[Edit, ...] = ()

    @property
    def tables(self) -> list[str]:
        return sorted({edit.place.table for edit in self.edits})


def group_edits(analysis: Analysis, revisions: Revisions, apart: Collection[str]) -> list[EditGroup]:
    """The columns in `apart`, as `table.column` in lower case, are each a cause of their own, so they can be waived."""
    sources = {effect.source for effect in analysis.effects}
    # A new column has no readers yet, so it matters only where the analysis found that it upsets one.
    edits = [edit for edit in analysis.edits if edit.kind != "added" or edit.place in sources]
    edits.sort(key=lambda edit: (edit.place.table, edit.kind, edit.place.column or ""))
    alone = [edit for edit in edits if f"{edit.place.table}.{edit.place.column}".lower() in apart]
    edits = [edit for edit in edits if edit not in alone]
    groups = [EditGroup(_RULES[edit.kind], (edit,)) for edit in alone]

    untouched = {table for table in {edit.place.table for edit in edits} if _same_file(table, revisions)}
    if len(untouched) > _MOST_SEPARATE:
        groups.append(EditGroup("shared-code-changed", tuple(edit for edit in edits if edit.place.table in untouched)))
        edits = [edit for edit in edits if edit.place.table not in untouched]
    for table, its_edits in groupby(edits, key=lambda edit: edit.place.table):
        if revisions.head.node(table) is None:
            groups.append(EditGroup("model-deleted", (Edit(Place(table, None), "dropped"), *its_edits)))
        elif table in analysis.broken and revisions.base.node(table) is None:
            groups += _new_and_broken(list(its_edits), analysis)
        else:
            groups += _by_kind(list(its_edits), is_broken=table in analysis.broken, is_code=_is_code(table, revisions))
    return [*groups, *_unexplained_failures(groups, analysis), *_moves(revisions)]


def location_of(table: str, line: int | None, revisions: Revisions) -> Location | None:
    node = revisions.head.node(table) or revisions.base.node(table)
    return Location(node.path, line) if node else None


def _by_kind(edits: list[Edit], *, is_broken: bool, is_code: bool) -> Iterator[EditGroup]:
    """Where code is compared as a whole, one edit changes both the rows and the columns, and is told once."""
    has_other_rows = is_code and not is_broken and any(edit.kind == "rows" for edit in edits)
    for kind, grouped in groupby(edits, key=lambda edit: edit.kind):
        alike = tuple(grouped)
        if kind == "rows":
            beside = tuple(edit for edit in edits if edit.kind not in ("rows", "added"))
            yield EditGroup("model-broken", alike) if is_broken else EditGroup("rows-changed", alike, beside)
        elif kind == "redefined" and has_other_rows:
            continue
        elif len(alike) > _MOST_SEPARATE:
            yield EditGroup(_RULES[kind], alike)
        else:
            yield from (EditGroup(_RULES[kind], (edit,)) for edit in alike)


def _new_and_broken(edits: list[Edit], analysis: Analysis) -> Iterator[EditGroup]:
    """Its columns are no news. If it only fails with another model, it is an impact of that one's finding."""
    table = edits[0].place.table
    if not any(e.by == "build" and e.target.table == table != e.source.table for e in analysis.effects):
        yield EditGroup("model-broken", (Edit(Place(table, None), "rows"),))


def _unexplained_failures(groups: list[EditGroup], analysis: Analysis) -> Iterator[EditGroup]:
    """A model that will not build is a finding even if no edit leads to it, as with a new one."""
    explained = {effect.target.table for effect in analysis.effects}
    explained.update(table for group in groups for table in group.tables)
    for table in sorted(analysis.broken.keys() - explained):
        yield EditGroup("model-broken", (Edit(Place(table, None), "rows"),))


def _is_code(table: str, revisions: Revisions) -> bool:
    found = revisions.head.table(table)
    return bool(found and any(OPAQUE_PYTHON in query.sql for query in found.queries))


def _same_file(table: str, revisions: Revisions) -> bool:
    text = revisions.head.source_text(table)
    return text is not None and text == revisions.base.source_text(table)


def _moves(revisions: Revisions) -> Iterator[EditGroup]:
    """A model that is built under another name leaves its old table behind, and `ref` only moves its own readers."""
    for table in sorted(revisions.edited):
        before, after = revisions.base.node(table), revisions.head.node(table)
        if not (before and after and before.built_as) or after.kind == "source":
            continue
        if not (after.built_as and before.relation.is_same_as(after.relation)):
            edit = Edit(Place(table, None), "rows", before=before.built_as, after=after.built_as)
            yield EditGroup("table-moved", (edit,))
