"""Joins the models that were found in code to the registered ones, and to their tables."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import takewhile

from msgspec.structs import replace

from downwind.catalog.facts import DataSource
from downwind.lineage.assets import Asset, Assets
from downwind.lineage.links import ANY_COLUMN, Columns, Flow, Link
from downwind.lineage.ml import statements
from downwind.lineage.ml.linking import Linkage
from downwind.lineage.ml.matching import WEAK, tables_named
from downwind.lineage.ml.profiles import Profile, unregistered
from downwind.lineage.ml.readings import Match, is_table, lowered
from downwind.lineage.names import Names, prefer
from downwind.lineage.sources import Direction, LinkSource
from downwind.mlcode import Code, CodeModel, Read, Site, Unread
from downwind.mlcode.records import Role
from downwind.report import Gap
from downwind.support.dotted_names import tail
from downwind.support.urns import dataset_urn, name_of


class CodeLinks(LinkSource):
    """A name that was traced to a fit is a link. One that the job only mentions is a link that may be.

    The links out of a model, to its predictions, are given here. Those into it go through `inputs` to `Models`, which
    weighs them against what the registry and the settings say.
    """

    def __init__(self, code: Code, assets: Assets, names: Names) -> None:
        self._code, self._assets = code, assets
        outputs = sorted({name.lower() for model in code.models for name in model.outputs})
        if names.project:
            names.project.expect_predictions(outputs)
        mentioned = {name for model in code.models for name in model.mentions}
        known = names.known_tails(set(map(tail, mentioned)))
        wanted = {name for model in code.models for name in _traced_names(model)}
        wanted.update(name for name in mentioned if tail(name) in known)
        found = tables_named(wanted | set(map(tail, wanted)), names)
        self._tables = {name: [table for table in tables if is_table(table, assets)] for name, tables in found.items()}
        self._tables |= names.in_project([last for last in set(map(tail, wanted)) if not self._tables[last]])
        paths = {read.table or "" for model in code.models for read in model.paths}
        self._tables |= names.in_project(paths) if names.project else _catalogued_paths(paths, names)
        files = (table for path in paths for table in self._tables[path])
        self._built = {table for table in files if names.project and names.project.builds(table)}
        self._exports = {model.name: list(_of_exports(model, names)) for model in code.models}
        self._tables |= names.in_project({read.table or "" for reads in self._exports.values() for read in reads})
        self._profiles: list[Profile] = []
        # Predictions may be read by another model though no catalog or project has their table.
        for name in outputs:
            if not self._meant(name):
                table = assets.add(dataset_urn("sql", name), {"datasetProperties": {"name": tail(name)}})
                self._tables[name] = self._tables[tail(name)] = [table]
            if names.project:
                for table in self._meant(name):
                    names.project.holds_predictions(table, name)

    def attach(self, registered: Sequence[Profile]) -> list[Profile]:
        """Give each registered model its code. Returns the models that are known from their code alone."""
        by_name = {model.name.lower(): model for model in self._code.models}
        for profile in registered:
            named = [by_name[name] for name in sorted(profile.names & by_name.keys())]
            run = _started_by(profile.facts.script, self._code.models) if profile.facts and profile.facts.script else []
            profile.code = [*named, *(model for model in run if model not in named)]
        claimed = {model.name for profile in registered for model in profile.code}
        alone = []
        for model in self._code.models:
            if model.name not in claimed:
                alone.append(unregistered(self._assets, "downwind", model.name))
                alone[-1].code = [model]
        self._profiles = [*registered, *alone]
        return alone

    def inputs(self, profile: Profile) -> Linkage:
        side = Linkage()
        for model in profile.code:
            files = (read for read in (*model.paths, *self._exports[model.name]) if self._tables[read.table or ""])
            for read in (*model.reads, *files):
                side.links += self._traced(read, profile.asset, side.problems)
            traced = {link.upstream for link in side.links}
            guesses = () if self._reads_only_outputs(model) else self._mentioned(model, profile.asset)
            mentioned = [link for link in guesses if link.upstream not in traced]
            side.links += mentioned
            if model.unnamed and not mentioned:
                side.problems.append(f"{model.unnamed[0]} reads a table that the code does not name")
        return side

    def _reads_only_outputs(self, model: CodeModel) -> bool:
        """Whether each file that it reads is one that a job builds, whose own lineage says more than a mention."""
        role = "training" if model.fits else "serving"
        if model.unnamed or model.is_partial or not any(read.role == role for read in model.paths):
            return False
        return all(not self._built.isdisjoint(self._tables[read.table or ""]) for read in model.paths)

    def links(self, assets: Collection[Asset], direction: Direction) -> list[Link]:
        wanted = set(assets)
        return [
            link
            for link in self._outputs
            if (link.upstream if direction == "downstream" else link.downstream) in wanted
        ]

    @cached_property
    def _outputs(self) -> list[Link]:
        return [
            Link(profile.asset, table, evidence=f"{site} writes its predictions there", confidence=self._trust(name))
            for profile in self._profiles
            if not profile.declared.ignore
            for model in profile.code
            for name, site in model.outputs.items()
            for table in self._meant(name.lower())
        ]

    def doubts(self, causes: Collection[Asset], reached: Collection[Asset]) -> Iterator[Gap]:
        """For each file that looks like ML code and could not be read, if it may name one of these tables."""
        tables = (asset for asset in reached if asset.type == "dataset") if self._code.unread else ()
        tails = {tail(name) for table in tables for name in (table.name, name_of(table.urn))}
        for file in self._code.unread:
            if tails and (file.mentions is None or not tails.isdisjoint(map(tail, file.mentions))):
                yield unread_gap(file)

    def _traced(self, read: Read, model: Asset, problems: list[str]) -> Iterator[Link]:
        names = _names_in(read)
        if read.query and not names:
            problems.append(f"the query at {read.site} names no table, or does not parse")
        unique = {name: tables[0] for name in names if len(tables := self._meant(name)) == 1}
        query = statements.follow(_source(read), unique) if read.query else None
        for name in sorted(names):
            if not self._meant(name):
                problems.append(f"{read.site} reads {name}, which matches no table")
            for table in self._meant(name):
                match = Match(table, query=query if name in unique else None)
                is_followed = not read.query or (name in unique and query is not None and query.trace is not None)
                yield Link(
                    table,
                    model,
                    columns=_with_sort_keys(_columns(read, match), read, match) if is_followed else None,
                    role=read.role,
                    evidence=f"{read.site} reads it",
                    confidence=self._trust(name),
                    excluded=frozenset(map(table.column, read.excluded)),
                    required=_required(read, match) if is_followed and read.is_current else {},
                    reads=(read,),
                )

    def _mentioned(self, model: CodeModel, asset: Asset) -> Iterator[Link]:
        for name, site in sorted(model.mentions.items()):
            # Under another schema, one plain word is too likely to be another table.
            tables = self._meant(name) if "_" in tail(name) else self._tables.get(name, [])
            for table in tables:
                evidence = f"{site}, in the model's job, mentions it"
                role: Role = "training" if model.fits else "serving"
                yield Link(table, asset, role=role, evidence=evidence, confidence=WEAK, is_mention=True)

    def _meant(self, name: str) -> list[Asset]:
        """Code often runs against another schema than the one that a profile or a catalog shows."""
        tables = self._tables.get(name) or self._tables.get(tail(name), [])
        # A project's model and the source that it is made from often share a name.
        return prefer(tables, lambda table: table.custom_properties.get("node_type") != "source")

    def _trust(self, name: str) -> float | None:
        """A name that the code states and that fits one table is no inference."""
        return None if len(self._meant(name.lower())) == 1 and self._tables.get(name.lower()) else WEAK


def unread_gap(file: Unread) -> Gap:
    return Gap(
        file.path,
        f"It may hold ML code, and could not be read: it {file.reason}.",
        file.hint or "Correct the file, or list it in `exclude` under [code].",
    )


def _of_exports(model: CodeModel, names: Names) -> Iterator[Read]:
    """The model's reads of a query that a SQL script exports, as reads of the exported file."""
    if names.project and (reads := [read for read in model.reads if read.site.path.endswith(".sql")]):
        for path, tables in names.in_project(model.handed_over).items():
            scripts = {node.path for table in tables for node in names.project.nodes_of(table)}
            yield from (replace(read, table=path, query=None) for read in reads if read.site.path in scripts)


def _traced_names(model: CodeModel) -> set[str]:
    return {*(name for read in model.reads for name in _names_in(read)), *map(str.lower, model.outputs)}


def _names_in(read: Read) -> Collection[str]:
    return statements.tables_in(_source(read)) if read.query else lowered([read.table or ""])


def _source(read: Read) -> DataSource:
    return DataSource(read.dialect, query=read.query)


def _started_by(script: str, models: Iterable[CodeModel]) -> list[CodeModel]:
    """The one model whose file is the script. A run records its path on another machine, so the ends are compared."""
    ran = script.replace("\\", "/").split("/")[::-1]

    def likeness(path: str) -> int:
        return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(ran, path.split("/")[::-1], strict=False))))

    alike = [(max(map(likeness, (model.site.path, *model.files))), model) for model in models if model.fits]
    most = max((score for score, _ in alike), default=0)
    best = [model for score, model in alike if score == most]
    return best if most and len(best) == 1 else []


def _catalogued_paths(paths: set[str], names: Names) -> dict[str, list[Asset]]:
    """Only by the whole name, since a file is no warehouse table that happens to end like it."""
    found = names.in_catalog(paths)
    return {path: [table for table in found[path] if name_of(table.urn) == path] for path in paths}


def _columns(read: Read, match: Match) -> Columns | None:
    """The table's columns whose values reach the model."""
    trace = match.query.trace if match.query else None
    if read.columns is not None:
        # After a join in the code, a column is listed for each side that may have it.
        return match.columns(read.columns) if match.query else match.only(read.columns)
    any_column = {ANY_COLUMN: [Flow(None, "column" if read.takes_new else "table")]}
    if match.query is None or trace is None:
        return any_column if read.excluded else None
    listed = match.columns(lowered(output.name for output in trace.outputs) - lowered(read.excluded))
    has_star = any(match.query.tables.get(name) is match.table for name in trace.stars)
    return {**(listed or {}), **(any_column if has_star else {})}


def _with_sort_keys(columns: Columns | None, read: Read, match: Match) -> Columns | None:
    """What a query sorts by matters to code that relies on the order of its rows."""
    if columns is None or not (read.needs_row_order and match.query and match.query.trace):
        return columns
    ours = (key for name, key in match.query.trace.sort_inputs if key and match.query.tables.get(name) is match.table)
    return {**{match.table.column(key): [Flow(None, "rows")] for key in ours}, **columns}


def _required(read: Read, match: Match) -> Mapping[str, str]:
    """Where the job names each of the table's columns, and so fails without it."""
    table, named = match.table, dict[str, Site]()
    if match.query and (trace := match.query.trace):
        ours = (column for name, column in trace.mentioned if column and match.query.tables.get(name) is table)
        named |= dict.fromkeys(ours, read.site)
        # With a `*`, the query runs without the column, and the line that asks for it fails.
        for column, site in read.named.items():
            if match.origins(column) == [table.column(column)]:
                named.setdefault(column, site)
    else:
        named |= read.named
    return {table.column(column): str(site) for column, site in named.items()}
