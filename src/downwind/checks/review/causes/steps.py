"""The steps of a review's walk: what the analysis found inside the project, and the graph beyond."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from downwind.lineage import Asset, Graph, Position, Step
from downwind.lineage.links import Link
from downwind.lineage.project import ProjectLinks
from downwind.lineage.walk import Stepper, Steps, Untraced
from downwind.mlcode import Read, Site
from downwind.sql.results import Analysis, Place
from downwind.support import urns

Onward = dict[Position, list[Step | Untraced]]


class ReviewSteps:
    def __init__(
        self,
        places: Collection[Place],
        analysis: Analysis,
        tables: ProjectLinks,
        graph: Graph,
        queries: Mapping[Place, Sequence[Site]],
    ) -> None:
        """`places` are all that the analysis accounts for: where edits are, and where their effects lead.

        `queries` are those in the repository's code that name each column that is gone.
        """
        self._tables, self._graph = tables, graph
        self._inside: dict[Position, list[Step]] = {self.position(place): [] for place in places}
        for effect in analysis.effects:
            step = Step(self.position(effect.target), effect.by, effect.expression)
            self._inside[self.position(effect.source)].append(step)
        self._gone = {self.position(place) for place in analysis.gone.intersection(places)}
        self._queries = {self.position(place): sites for place, sites in queries.items() if place in places}
        self._jobs: dict[str, Asset] = {}
        names = {place.table for place in places}
        shown = tables.dashboards(names)
        self._dashboards = {tables[name]: shown.get(name, []) for name in names}
        # One batch now, or each level of the project would be a round of requests.
        spelled = [each for position in self._inside for each in self._spellings(position)]
        self._out_of_project = Stepper(graph, spelled, without=tables)(spelled)
        self._elsewhere = Stepper(graph)

    def position(self, place: Place) -> Position:
        asset = self._tables[place.table]
        return Position(asset, asset.column(place.column) if place.column else None)

    def __call__(self, positions: Collection[Position]) -> Onward:
        return {at: [*self._inside.get(at, ()), *steps] for at, steps in self.outward(positions).items()}

    def as_one(self, whole: Position, columns: Collection[Position]) -> Steps:
        """For a table that is deleted: its paths start at the table, and not at each of its columns."""

        def steps(positions: Collection[Position]) -> Onward:
            onward = self(positions)
            if whole in onward:
                found = [step for steps in self([whole, *columns]).values() for step in steps]
                distinct = {(*_route(step), step.by) if isinstance(step, Step) else step: step for step in found}
                onward[whole] = list(distinct.values())
            return onward

        return steps

    def outward(self, positions: Collection[Position]) -> Onward:
        """Without the steps that the analysis found, from one of the project's tables to another."""
        elsewhere = self._elsewhere([at for at in positions if at not in self._inside])
        return {at: self._leaving(at) if at in self._inside else elsewhere[at] for at in positions}

    def _spellings(self, at: Position) -> list[Position]:
        tables = self._tables.unpaired(at.asset)
        return [at, *(Position(table, at.column and table.column(at.column)) for table in tables)]

    def _leaving(self, at: Position) -> list[Step | Untraced]:
        failing = self._failing(at)
        failed = set(map(_route, failing))
        beyond = [
            step
            for each in self._spellings(at)
            for step in self._out_of_project[each]
            if not self._is_inside(step.target.asset if isinstance(step, Step) else step.table, each.asset)
            and not (isinstance(step, Step) and _route(step) in failed)
        ]
        return [*failing, *beyond, *(Step(Position(dashboard), "table") for dashboard in self._dashboards[at.asset])]

    def _failing(self, at: Position) -> list[Step]:
        """Into each ML model, and each other job, whose code names a column that is no longer there."""
        tables = [each.asset for each in self._spellings(at)] if at in self._gone else []
        failing = [
            (link, site)
            for table, links in self._graph.downstream(tables, without=self._tables).items()
            for link in links
            if (site := link.required.get(table.column(at.column or "")))
        ]
        told = {site.rpartition(":")[0] for _, site in failing}
        others = {site.path: site for site in reversed(self._queries.get(at, ())) if site.path not in told}
        failing += [(Link(at.asset, self._job(path)), str(site)) for path, site in sorted(others.items())]
        return [
            Step(Position(link.downstream), "build", link=replace(link, evidence=f"{site} reads {at.column}"))
            for link, site in failing
        ]

    def _job(self, path: str) -> Asset:
        if path not in self._jobs:
            urn = f"urn:li:dataJob:(urn:li:dataFlow:(downwind,code,PROD),{urns.escape(path)})"
            self._jobs[path] = self._graph.assets.add(urn, {"dataJobInfo": {"name": path}})
        return self._jobs[path]

    def _is_inside(self, reader: Asset, table: Asset) -> bool:
        return reader.type == "dataset" and (reader in self._dashboards or self._tables.is_built_here(reader, table))


def into_models(start: Position, steps: Sequence[Step], graph: Graph) -> Steps:
    """For a change that no reader of a table feels but the ML models at the ends of these steps."""
    beyond = Stepper(graph)

    def onward(positions: Collection[Position]) -> Onward:
        found = dict(beyond([at for at in positions if at != start]))
        return {**found, start: list(steps)} if start in positions else found

    return onward


def reads_of(table: str, graph: Graph) -> Iterator[tuple[Link, Read]]:
    """Each place where the head's ML code reads a table of the project."""
    assert graph.project
    assets = {graph.project[table], *graph.project.unpaired(graph.project[table])}
    links = (link for model in graph.models for link in model.links if link.upstream in assets)
    return ((link, read) for link in links for read in link.reads if read.is_current)


def _route(step: Step) -> tuple[Position, str | None]:
    return step.target, step.link.role if step.link else None
