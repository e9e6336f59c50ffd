"""What dbt has to build after a change: `state:modified+`, less the tables that are shown to stay as they are.

Each kind of table is selected for a reason:

- Each edited model, seed and snapshot, and the readers of an edited ephemeral model: Even a refactor has to run once.
- The tables of a test that is new or edited: dbt runs a test with its tables.
- Each table whose rows, values or columns may differ: A new column counts, where a `*` hands it on.
- A reader of one of those that is Python, or calls a macro that could not be expanded, and all below it: It may pick up
  any column.
- Materialized views on a rebuilt table; on PostgreSQL, Redshift or an unknown warehouse, views too: Replacing the table
  drops or invalidates them.
- With any gap, all descendants of the edited models: Nothing is shown to stay the same.
- With a gap in no model, such as an upgraded package, the whole project: The change could start anywhere.
"""

import re
from collections.abc import Collection, Iterable, Iterator

from downwind.project.nodes import Node, Project, Revisions
from downwind.report import Gap
from downwind.report.review import Rebuild
from downwind.sql.results import Analysis
from downwind.sql.revision import OPAQUE_COLUMNS_PREFIX, OPAQUE_PREFIX, Table
from downwind.support.graphs import reachable
from downwind.support.regexes import regex

_BUILT = ("model", "seed", "snapshot")
# An ordinary run keeps their old rows, columns or definition.
_KEPT = ("incremental", "seed", "materialized_view", "dynamic_table", "streaming_table")
# These do not outlive the table that they read. Nor does a view where dbt replaces a table by `drop ... cascade`.
_BOUND = ("materialized_view", "dynamic_table", "streaming_table")
_CASCADING = ("postgres", "redshift", "materialize", "risingwave")
_PLAIN_NAME = regex(r"\w[\w.-]*(?<!\.sql)(?<!\.csv)(?<!\.py)", re.ASCII | re.IGNORECASE)


def rebuild_for(revisions: Revisions, analysis: Analysis, unread: Collection[Gap], has_gaps: bool) -> Rebuild:
    """`unread` are the gaps about what changed, as opposed to those about who reads it."""
    base, head = revisions.base, revisions.head
    changed = {*revisions.edited, *analysis.differing}
    if not has_gaps:
        names: Iterable[str] = _pruned(revisions, analysis)
    elif _are_about_tables(unread, changed, revisions):
        names = reachable([*changed, *(gap.subject for gap in unread)], head.readers)
    else:
        names = head.names()
    nodes = [node for name in {*names, *_newly_tested(revisions)} if (node := head.node(name)) and _is_built(node)]
    stale = (node for node in nodes if node.name in analysis.differing and base.node(node.name))
    return Rebuild(
        select=_selectors(nodes),
        full_refresh=_selectors(node for node in stale if node.materialized in _KEPT),
        pruned=not has_gaps,
    )


def _is_built(node: Node) -> bool:
    """By dbt, and not by a script beside it."""
    return node.kind in _BUILT and bool(node.unique_id)


def _pruned(revisions: Revisions, analysis: Analysis) -> list[str]:
    head = revisions.head
    bound = (*_BOUND, "view") if head.platform is None or head.dialect in _CASCADING else _BOUND

    def is_a(name: str, kinds: Collection[str]) -> bool:
        return bool((node := head.node(name)) and node.materialized in kinds)

    def readers(name: str) -> list[str]:
        return [table.name for table in _readers(name, head)]

    def dependants(name: str) -> Iterator[str]:
        """The readers that go with a table when it is replaced, also through ephemeral models."""
        inlined = reachable([name], lambda parent: (r for r in head.readers(parent) if is_a(r, ["ephemeral"])))
        for parent in inlined if is_a(name, ("table", "view", *_KEPT)) else ():
            yield from (r for r in head.readers(parent) if is_a(r, bound) and _reads(head.table(r), parent))

    # A new column upstream changes no result of a query, but code that is not SQL may well pick it up.
    unknown = [table.name for name in analysis.differing for table in _readers(name, head) if _is_opaque(table)]
    # An ephemeral model's SQL only runs as part of its readers'.
    edited = reachable(revisions.edited, lambda name: readers(name) if is_a(name, ["ephemeral"]) else ())
    return reachable([*edited, *analysis.differing, *reachable(unknown, readers)], dependants)


def _newly_tested(revisions: Revisions) -> set[str]:
    """dbt runs a test when it builds a table that the test reads."""
    paths = revisions.checkout.changed if revisions.checkout else ()
    tests = set(revisions.head.tests((), paths))
    edited = tests.difference(revisions.base.tests((), paths)) if tests else ()
    return {name for test in edited for name in ([test.table] if test.table else test.reads)}


def _readers(name: str, project: Project) -> Iterator[Table]:
    return (table for table in map(project.table, project.readers(name)) if table and _reads(table, name))


def _reads(table: Table | None, name: str) -> bool:
    return table is not None and (name in table.reads or bool(table.problem))


def _is_opaque(table: Table) -> bool:
    marks = (OPAQUE_PREFIX, OPAQUE_COLUMNS_PREFIX)
    texts = [*(query.sql for query in table.queries), *table.settings.values()]
    return not table.queries or any(mark in text for text in texts for mark in marks)


def _are_about_tables(gaps: Collection[Gap], changed: Collection[str], revisions: Revisions) -> bool:
    """If one is not, as with a package that was upgraded, there is no telling where the change starts."""
    paths = {node.path for name in changed if (node := revisions.head.node(name))}
    return all(gap.subject in paths or revisions.head.node(gap.subject) for gap in gaps)


def _selectors(nodes: Iterable[Node]) -> tuple[str, ...]:
    return tuple(sorted({_selector(node) for node in nodes}))


def _selector(node: Node) -> str:
    """A name is a pull request's text. What dbt or a shell could take for syntax is matched by a wildcard."""
    _, package, name = node.unique_id.split(".", 2)
    own = name if _PLAIN_NAME.fullmatch(name) else f"fqn:*.{_as_pattern(name)}"
    # Each project of a repository can then be given the whole list, and picks only its own.
    return f"package:{_as_pattern(package)},{own}" if node.project else own


def _as_pattern(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "?", name)
