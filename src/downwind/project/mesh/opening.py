"""Opens one or two revisions of several dbt projects."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from downwind.config.settings import ReviewSettings
from downwind.project.dbt.edits import identity
from downwind.project.dbt.opening import open_both, revisions_of, stated_dialect
from downwind.project.dbt.packages import PROJECT_FILE
from downwind.project.dbt.project import DbtProject
from downwind.project.dbt.refusals import new_refusals
from downwind.project.files import Folder, is_within
from downwind.project.mesh.members import Member
from downwind.project.mesh.project import Mesh
from downwind.project.mesh.sources import built_tables
from downwind.project.nodes import Checkout, Revisions, SourceColumns
from downwind.report import Gap
from downwind.support.graphs import reachable
from downwind.support.words import listing


def open_mesh(members: Sequence[Member], root: Path, settings: ReviewSettings) -> Mesh:
    sides, _ = _opened(members, members[0], root, settings, None)
    return Mesh({label: head for label, (_, head) in sides.items()}, None, list(sides))


def compare_mesh(
    members: Sequence[Member],
    chosen: str | None,
    checkout: Checkout,
    settings: ReviewSettings,
    source_columns: SourceColumns | None,
) -> Revisions:
    # A project that the change adds does not get to choose the dialect of those that it edits.
    touched = (
        each
        for each in sorted(members, key=_is_new)
        if any(is_within(path, each.after.prefix) for path in checkout.changed)
    )
    lead = members[0] if chosen else next(touched, members[0])
    sides, notes = _opened(members, lead, checkout.root, settings, source_columns)
    reviewed = [member.label for member in members if member.is_reviewed and member.label in sides]
    base, head = (Mesh({label: pair[at] for label, pair in sides.items()}, chosen, reviewed) for at in (0, 1))
    base.other, head.other = head, base

    parts = {label: revisions_of(*pair) for label, pair in sides.items()}
    edits = {label: {head.name_of(label, name) for name in part.edited} for label, part in parts.items()}
    edited = set[str]().union(*(edits[label] for label in reviewed))
    if others := set[str]().union(*edits.values()) - edited:  # they may be what keeps those projects building
        edited |= others.intersection(reachable(sorted(edited), head.readers))
    # A reader in another project is rendered anew, and checked for access, when what it refers to is not as it was.
    for name in [name for name in sorted(edited) if _facts(base, name) != _facts(head, name)]:
        edited.update(head.foreign_readers(name))
    refusals = [
        replace(refusal, table=head.name_of(label, refusal.table))
        for label, pair in sides.items()
        if (own := [name for home, name in map(head.locate, edited) if home == label]) or label in reviewed
        for refusal in new_refusals(*pair, own)
    ]
    gaps = [_named(gap, label, head) for label in reviewed for gap in parts[label].gaps]
    gaps += [gap for name in sorted(edited) for gap in _placing_gaps(base, head, name)]
    doubts = {head.name_of(label, name): gap for label, part in parts.items() for name, gap in part.doubts.items()}
    doubts.update(_possible_sources(head))
    folders = frozenset(folder for label in reviewed for folder in parts[label].folders)
    return Revisions(
        base, head, frozenset(edited), tuple(gaps), notes, refusals=tuple(refusals), folders=folders, doubts=doubts
    )


def _opened(
    members: Sequence[Member], lead: Member, root: Path, settings: ReviewSettings, source_columns: SourceColumns | None
) -> tuple[dict[str, tuple[DbtProject, DbtProject]], tuple[str, ...]]:
    """Those on the lead's warehouse, as one review reads one dialect. One with no profile is taken to be on it."""
    disks = {member.label: Folder(root / member.after.prefix) for member in members}
    stated = {each.label: stated_dialect(each.before, each.after, disks[each.label], settings) for each in members}
    known = stated[lead.label] or next(
        filter(None, (stated[each.label] for each in members if not _is_new(each))), None
    )
    sides = {}
    notes: tuple[str, ...] = ()
    for member in sorted(members, key=lambda member: member is not lead):
        if stated[member.label] in (None, known) or member is lead:
            own = settings if stated[member.label] else structs.replace(settings, dialect=known)
            base, head, guessed = open_both(member.before, member.after, disks[member.label], own, source_columns)
            sides[member.label], notes, known = (base, head), notes or guessed, known or head.dialect
    if apart := [member.label for member in members if member.label not in sides]:
        notes += (f"Projects on another kind of warehouse were not followed: {listing(apart)}.",)
    return {member.label: sides[member.label] for member in members if member.label in sides}, notes


def _is_new(member: Member) -> bool:
    return not member.before.has(PROJECT_FILE)


def _facts(mesh: Mesh, name: str) -> object:
    label, own = mesh.locate(name)
    node = mesh.members[label].node(own)
    if node and node.kind == "source":  # another project reads it through a source of its own
        return None
    return identity(mesh.members[label], own), node and node.access


def _named(gap: Gap, label: str, mesh: Mesh) -> Gap:
    is_table = gap.subject in mesh.members[label].inventory.by_name
    return replace(gap, subject=mesh.name_of(label, gap.subject)) if is_table else gap


def _placing_gaps(base: Mesh, head: Mesh, name: str) -> Iterator[Gap]:
    before, after = base.node(name), head.node(name)
    if head.is_placed(name) and (rivals := set(head.rivals(name)) - set(base.rivals(name))):
        reason = f"It is built as the same table as {listing(sorted(rivals))}, so each would replace the other."
        yield Gap(name, reason, "Give one of them another alias or schema.")
    if before and after and before.kind != "source" and before.relation != after.relation:
        for label in head.members.keys() - {head.locate(name)[0]}:
            for source in head.sources_on(name, label, [before.relation.identifier]):
                if head.members[label].resolver.relation(source) == _earlier_place(base, label, source.name):
                    reason = f"It moves, and the source {source.name} of {label} still names the table that it leaves."
                    yield Gap(name, reason, f"Point the source at the new table in {source.path}.")


def _earlier_place(base: Mesh, label: str, source: str) -> object:
    node = base.members[label].node(source)
    return node and node.relation


def _possible_sources(mesh: Mesh) -> Iterable[tuple[str, Gap]]:
    for label, reader in mesh.members.items():
        for home, owner in mesh.members.items():
            for source in reader.sources() if home != label else ():
                for table, likeness in built_tables(source, reader, owner).items():
                    name = mesh.name_of(home, table)
                    if likeness == "perhaps":
                        reason = f"The source {source.name} of {label} may be this table, and was not followed."
                        yield name, Gap(name, reason, f"Give {home} a production target in profiles.yml.")
