"""Makes one change of the changes to each part of a repository."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from downwind.project.focus import focus_on_change
from downwind.project.graph import ProjectGraph
from downwind.project.matching import built_tables, likely_table
from downwind.project.nodes import Node, Revisions
from downwind.project.parts import Part
from downwind.report.core import Gap
from downwind.support.graphs import reachable
from downwind.support.words import listing

_NO_SCHEMA = "Name the table with its schema where it is written."


def join(parts: Sequence[Part]) -> Revisions:
    base, head = ProjectGraph(parts, "base"), ProjectGraph(parts, "head")
    focus_on_change(base, head, parts)
    reviewed = [part for part in parts if part.is_reviewed]
    edited = _edited(parts, base, head)
    refusals = [
        replace(refusal, table=head.name_of(part.label, refusal.table))
        for part in parts
        if (own := [name for label, name in map(head.locate, edited) if label == part.label]) or part.is_reviewed
        for refusal in part.refusals(own)
    ]
    gaps = [_named(gap, part, head) for part in reviewed for gap in part.revisions.gaps]
    gaps += [gap for name in sorted(edited) if parts[1:] for gap in _placing_gaps(name, base, head)]
    if old_names := _old_names(edited, base, head):
        head.keep_names(old_names)
        edited = edited.difference(old_names)

    def doubts(name: str) -> Iterator[Gap]:
        label, own = head.locate(name)
        yield from next(part for part in parts if part.label == label).revisions.doubts(own)
        yield from _possible_sources(name, head, is_edited=name in edited)

    return Revisions(
        base,
        head,
        frozenset(edited),
        tuple(gaps),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.revisions.notes)),
        refusals=tuple(refusals),
        folders=frozenset(folder for part in reviewed for folder in part.revisions.folders),
        doubts=doubts,
        rebuild=reviewed[0].revisions.rebuild,
    )


def _edited(parts: Sequence[Part], base: ProjectGraph, head: ProjectGraph) -> set[str]:
    edited, left_out = set[str](), set[str]()
    for part in parts:
        (edited if part.is_reviewed else left_out).update(head.name_of(part.label, n) for n in part.revisions.edited)
    if left_out := left_out - edited:  # they may be what keeps those projects building
        edited |= left_out.intersection(reachable(sorted(edited), head.readers))
    # A reader in another part is read anew when what it refers to is not as it was.
    for name in [name for name in sorted(edited) if parts[1:] and _as_referred(name, base) != _as_referred(name, head)]:
        edited.update(head.foreign_readers(name))
    return edited


def _as_referred(name: str, graph: ProjectGraph) -> object:
    """What its readers' SQL depends on. Another project reads a source through one of its own."""
    node = graph.node(name)
    return node and node.kind != "source" and (node.relation, node.is_latest, node.event_time, node.access)


def _old_names(edited: Collection[str], base: ProjectGraph, head: ProjectGraph) -> dict[str, str]:
    """A table that gets a new name, and is still built in the same place, is the same to all who read it."""
    gone: dict[str, list[Node]] = {}
    for node in filter(None, (base.node(name) for name in sorted(edited) if not head.node(name))):
        gone.setdefault(node.relation.identifier.lower(), []).append(node)
    found: dict[str, str] = {}
    for new in filter(None, (head.node(name) for name in sorted(edited) if gone and not base.node(name))):
        for old in gone.get(new.relation.identifier.lower(), ()):
            if (
                old.built_as
                and new.built_as
                and old.relation.is_same_as(new.relation)
                and old.name not in found.values()
            ):
                found.setdefault(new.name, old.name)
    return found


def _named(gap: Gap, part: Part, head: ProjectGraph) -> Gap:
    is_table = part.revisions.head.node(gap.subject) is not None
    return Gap(head.name_of(part.label, gap.subject), gap.reason, gap.hint) if is_table else gap


def _placing_gaps(name: str, base: ProjectGraph, head: ProjectGraph) -> Iterator[Gap]:
    def is_written(table: str) -> bool:
        """A bare query builds nothing. A job that runs it often gives its table the name of the file."""
        return bool((node := head.node(table)) and not node.is_named_by_file)

    is_built = head.is_placed(name) and is_written(name)
    if is_built and (rivals := set(filter(is_written, head.rivals(name))) - set(base.rivals(name))):
        reason = f"It is built as the same table as {listing(sorted(rivals))}, so each would replace the other."
        yield Gap(name, reason, "Give one of them another alias or schema.")
    before, after = base.node(name), head.node(name)
    if not (before and after) or before.kind == "source" or before.relation == after.relation:
        return
    for label in sorted(head.members.keys() - {head.locate(name)[0]}):
        for source in head.sources_called(before.relation.identifier, label):
            earlier = base.members[label].source(source.name)
            if head.name_of(label, source.name) == name and earlier and earlier.relation == source.relation:
                reason = f"It moves, and the source {source.name} of {label} still names the table that it leaves."
                yield Gap(name, reason, f"Point the source at the new table in {source.path}.")


def _possible_sources(name: str, head: ProjectGraph, *, is_edited: bool) -> Iterator[Gap]:
    """The readers that it may have in other parts. A name from a file is too weak a clue, unless the file is edited."""
    home, own = head.locate(name)
    node = head.node(name) if len(head.members) > 1 else None
    if not node or (node.is_named_by_file and not is_edited):
        return
    if (shadow := head.shadow_of(name)) and (not _is_query(shadow, head) or _readers_of(shadow, head)):
        reason = f"It is built as the same table as {shadow}, whose readers were not followed from here."
        yield Gap(name, reason, "Review it by hand, or give one of them another name.")
    for query in _namesakes(node, head) if node.built_as else ():
        if _is_query(query, head) and (readers := [r for r in _readers_of(query, head) if _may_read(r, node, head)]):
            reason = f"A query has the same name, and what may read either was not followed: {listing(readers)}."
            yield Gap(name, reason, "Name the table with its schema where it is read, or rename the query's file.")
    for label, reader in head.members.items():
        for source in head.sources_called(node.relation.identifier, label) if label != home else ():
            if built_tables(source, reader, head.members[home]).get(own) == "perhaps":
                reason = f"The source {source.name} of {label} may be this table, and was not followed."
                mend = f"Give {home} a production target in profiles.yml." if node.relation.schema else _NO_SCHEMA
                yield Gap(name, reason, mend)


def _may_read(reader: str, node: Node, graph: ProjectGraph) -> bool:
    """One that spells a schema reads this table only if it can be built there."""
    from downwind.project.templates.unknown import WORD
    from downwind.sql.parse.parser import UnreadableSqlError
    from downwind.sql.parse.tables import tables_in

    table, owner = graph.table(reader), graph.members[graph.locate(node.name)[0]]
    try:
        names = [parts for query in table.queries for parts in tables_in(query.sql, table.dialect)] if table else []
    except UnreadableSqlError:
        return True
    alike = [parts for parts in names if parts[-1].lower() == node.relation.identifier.lower()]
    return not alike or any(
        len(parts) == 1 or WORD.search(parts[-2]) or owner.resolve(parts) or likely_table(parts, owner)
        for parts in alike
    )


def _namesakes(node: Node, graph: ProjectGraph) -> list[str]:
    """The tables of later parts, which their own readers find before this one."""
    labels, identifier = list(graph.members), node.relation.identifier.lower()
    later = labels[labels.index(graph.locate(node.name)[0]) + 1 :]
    return [graph.name_of(label, name) for label in later for name in graph.members[label].called(identifier)]


def _is_query(name: str, graph: ProjectGraph) -> bool:
    return bool((node := graph.node(name)) and node.is_named_by_file)


def _readers_of(name: str, graph: ProjectGraph) -> list[str]:
    """Those that do read it, of all that mention its name."""
    return [reader for reader in graph.readers(name) if (table := graph.table(reader)) and name in table.reads]
