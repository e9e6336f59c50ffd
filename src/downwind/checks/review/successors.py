"""A model that gets a new name, and is still built as the same table, is the same table to all who read it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from downwind.project.nodes import DataTest, Exposure, FileRole, Metric, Node, Project, Revisions
from downwind.report import Gap
from downwind.sql.revision import Table


def under_old_names(revisions: Revisions) -> Revisions:
    """The revisions, with each such model going by its old name in the head too."""
    base, head = revisions.base, revisions.head
    gone = {built_as(node): name for name in revisions.edited if not head.node(name) and (node := base.node(name))}
    gone.pop(None, None)
    added = (node for name in sorted(revisions.edited) if gone and not base.node(name) and (node := head.node(name)))
    old_names = {node.name: gone.pop(built_as(node)) for node in added if built_as(node) in gone}
    if not old_names:
        return revisions
    return replace(revisions, head=_Renamed(head, old_names), edited=revisions.edited.difference(old_names))


def built_as(node: Node) -> str | None:
    """The table that the project builds for a node, if it builds one."""
    is_built = node.kind != "source" and node.materialized != "ephemeral"
    return ".".join(node.relation.parts).lower() if is_built else None


class _Renamed:
    def __init__(self, project: Project, old_names: dict[str, str]) -> None:
        self._project = project
        self._old = old_names
        self._new = {old: new for new, old in old_names.items()}
        self.name, self.platform, self.dialect = project.name, project.platform, project.dialect
        self.is_dbt = project.is_dbt

    @property
    def exposures(self) -> Sequence[Exposure]:
        return [replace(each, depends_on=self._as_old(each.depends_on)) for each in self._project.exposures]

    @property
    def metrics(self) -> Sequence[Metric]:
        return self._project.metrics

    def names(self) -> Collection[str]:
        return self._as_old(self._project.names())

    def called(self, identifier: str) -> Collection[str]:
        return self._as_old(self._project.called(identifier))

    def role_of(self, path: str) -> FileRole | None:
        return self._project.role_of(path)

    def blind_spots(self) -> Iterable[Gap]:
        return self._project.blind_spots()

    def tests(self, tables: Collection[str], paths: Collection[str]) -> Iterable[DataTest]:
        tests = self._project.tests([self._new.get(name, name) for name in tables], paths)
        return (replace(test, reads=frozenset(self._as_old(test.reads))) for test in tests)

    def node(self, name: str) -> Node | None:
        node = self._project.node(self._new.get(name, name))
        return node and replace(node, name=name)

    def source_text(self, name: str) -> str | None:
        return self._project.source_text(self._new.get(name, name))

    def table(self, name: str) -> Table | None:
        table = self._project.table(self._new.get(name, name))
        return table and replace(table, name=name, reads=frozenset(self._as_old(table.reads)))

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        name = self._project.resolve(parts)
        return name and self._old.get(name, name)

    def readers(self, name: str) -> Collection[str]:
        # A reader that still asks for the old name will not build, and has to be looked at.
        return self._as_old({*self._project.readers(name), *self._project.readers(self._new.get(name, name))})

    def _as_old(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(self._old.get(name, name) for name in names)
