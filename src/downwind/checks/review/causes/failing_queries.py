"""The queries in the repository's code that name a column which a change drops or renames. Each one will fail."""

from collections.abc import Iterator

from downwind.catalog.facts import DataSource
from downwind.config import Config
from downwind.lineage.ml import statements
from downwind.mlcode import Site
from downwind.mlcode.configured import configured_queries
from downwind.project.nodes import Project, Revisions
from downwind.sql.lexing import qualified_names
from downwind.sql.results import Analysis, Place
from downwind.sql.tracing import Tracer
from downwind.support import dotted_names


def failing_queries(analysis: Analysis, revisions: Revisions, config: Config) -> dict[Place, list[Site]]:
    """A query that could not run on the base either is about some other table, or no news."""
    base, checkout = revisions.base, revisions.checkout
    if not (analysis.gone and checkout):
        return {}
    identifiers = {word for table in {place.table for place in analysis.gone} for word in base.identifiers(table)}
    told = {node.path for name in analysis.broken if (node := revisions.head.node(name))}
    tracer, found = Tracer(base), dict[Place, list[Site]]()
    for sql, site in configured_queries(config, checkout.head, checkout.root, identifiers):
        source = DataSource(base.dialect, query=sql)
        links = dict(_tables(source, base)) if site.path not in told else {}
        if any(place.table in links.values() for place in analysis.gone):
            for place in tracer.mentioned(sql, statements.dialect_of(source), links) & analysis.gone:
                found.setdefault(place, []).append(site)
    return found


def _tables(source: DataSource, project: Project) -> Iterator[tuple[tuple[str, ...], str]]:
    for parts in map(dotted_names.parts, statements.tables_in(source)):
        name = project.meant_by(parts)
        if name and (project.resolve(parts) or not _is_made_from(name, parts, project)):
            yield parts, name


def _is_made_from(name: str, parts: tuple[str, ...], project: Project) -> bool:
    """A model often has the name of the raw table that it is made from."""
    table = project.table(name)
    queries = table.queries if table else ()
    return any(dotted_names.parts(each)[-2:] == parts[-2:] for query in queries for each in qualified_names(query.sql))
