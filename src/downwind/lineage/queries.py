"""What the SQL in the catalog adds to its column lineage, which leaves out filters, joins and grouping."""

import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from downwind.errors import InputError
from downwind.lineage.assets import Asset, Assets
from downwind.lineage.links import Flow, Link, overlap
from downwind.support import dotted_names, urns
from downwind.support.nested import text

if TYPE_CHECKING:
    from downwind.sql.results import Trace


class Queries:
    def __init__(self, assets: Assets) -> None:
        self._assets = assets
        self._traces: dict[tuple[Asset, str], Trace | None] = {}

    def prefetch(self, links: Collection[Link]) -> None:
        self._assets.labels({urn for link in links for urn in _query_urns(link.downstream)})
        written = {link.downstream for link in links if self._texts(link)}
        self._assets.get(urn for asset in written for urn in asset.neighbours("upstream"))

    def flows(self, link: Link, column: str) -> list[Flow] | None:
        """Where the column goes by the downstream table's SQL; None if there is none that reads the upstream one."""
        answers = [self._flows_in(sql, link, column) for sql in self._texts(link)]
        known = [flows for flows in answers if flows is not None]
        return [flow for flows in known for flow in flows] if known else None

    def _texts(self, link: Link) -> list[str]:
        if link.downstream.type != "dataset" or link.upstream.type != "dataset":
            return []
        views = [
            text(view, "formattedViewLogic") or text(view, "viewLogic")
            for view in link.downstream.values("viewProperties")
            if (text(view, "viewLanguage") or "SQL").upper() == "SQL"
        ]
        jobs = [sql for job in link.via for sql in job.texts("dataTransformLogic", "transforms.queryStatement.value")]
        queries = self._assets.labels(_query_urns(link.downstream)).values()
        return sorted({sql for sql in (*views, *jobs, *queries) if sql})

    def _flows_in(self, sql: str, link: Link, column: str) -> list[Flow] | None:
        trace = self._trace(link, sql)
        tables = {table for table in (trace.tables if trace else ()) if _names(table, link.upstream)}
        if not trace or not tables:
            # Unreadable, so a mention is all there is to go by. Column lineage may yet account for it.
            mentioned = re.search(rf"(?<!\w){re.escape(column)}(?!\w)", sql, re.IGNORECASE)
            return [Flow(None, "table")] if mentioned and column not in (link.columns or {}) else None

        def is_ours(table: str, name: str | None) -> bool:
            return table in tables and name is not None and overlap(link.upstream.column(name), column)

        flows = [
            Flow(link.downstream.column(output.name), "column", output.expression)
            for output in trace.outputs
            if any(is_ours(*place) for place in output.inputs)
        ]
        if tables & trace.stars:
            flows.append(Flow(link.downstream.column(column)))
        if any(is_ours(*place) for place in trace.row_inputs):
            flows.append(Flow(None, "rows"))
        return flows

    def _trace(self, link: Link, sql: str) -> "Trace | None":
        if (link.downstream, sql) not in self._traces:
            from downwind.sql.tracing import trace

            inputs = [link.upstream, *self._assets.live(link.downstream.neighbours("upstream"))]

            def columns_of(parts: tuple[str, ...]) -> Sequence[str] | None:
                named = {asset for asset in inputs if _names(".".join(parts), asset)}
                return ([name for name in named.pop().columns if "." not in name] or None) if len(named) == 1 else None

            try:
                traced = None if "{{" in sql or "{%" in sql else trace(sql, _dialect(link), columns_of)
            except InputError:
                traced = None
            self._traces[link.downstream, sql] = traced
        return self._traces[link.downstream, sql]


def _query_urns(asset: Asset) -> list[str]:
    return asset.texts("upstreamLineage", "upstreams.query") + asset.texts(
        "upstreamLineage", "fineGrainedLineages.query"
    )


def _names(written: str, asset: Asset) -> bool:
    """Whether a table name in SQL can be this asset. dbt writes an ephemeral model as a prefixed CTE."""
    name = written.lower().replace("__dbt__cte__", "")
    return any(dotted_names.agree(name, urns.name_of(urn), depth=2) for urn in asset.urns)


def _dialect(link: Link) -> str:
    from downwind.sql.parse.platforms import dialect_of

    return dialect_of(link.downstream.platform or "") or dialect_of(link.upstream.platform or "") or ""
