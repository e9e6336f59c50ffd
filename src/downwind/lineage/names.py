"""Finds the table that a name means. It lists the candidates rather than guess between them.

Give a dotted name, the last parts of one, or a URN of any type. Letter case and quotes do not matter, unless two tables
or columns differ only by case. An unknown table or column is an error.

A dbt model and its warehouse table count as one table. So does an entry in the catalog that has no schema and only
spells the table's name all in upper or lower case.

If a name fits two tables, the report has a gap that lists them. Give a longer name, or set `platform`,
`platform_instance` or `environment` under [`[lineage]`](configuration.md#lineage).
"""

from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from downwind.config.settings import LineageSettings
from downwind.errors import InputError
from downwind.importers.code import table_tails
from downwind.lineage.assets import Asset, Assets
from downwind.project.nodes import Node
from downwind.report import Gap
from downwind.support import dotted_names, urns
from downwind.support.words import did_you_mean, listing


class ProjectTables(Protocol):
    """The project's tables, which the catalog may lack."""

    def called(self, tails: Collection[str]) -> dict[str, list[Asset]]: ...

    def table_names(self) -> Collection[str]: ...

    def builds(self, asset: Asset) -> bool: ...

    def nodes_of(self, asset: Asset) -> list[Node]: ...

    def expect_predictions(self, names: Collection[str]) -> None: ...

    def holds_predictions(self, asset: Asset, name: str) -> None: ...


class Names:
    def __init__(self, assets: Assets, settings: LineageSettings) -> None:
        self._assets = assets
        self._settings = settings
        self._added: dict[str, list[Asset]] = {}
        self.project: ProjectTables | None = None

    def add(self, asset: Asset) -> None:
        """Let a table that is not in the catalog be found by name."""
        self._added.setdefault(dotted_names.tail(urns.name_of(asset.urn)), []).append(asset)

    def tables(self, names: Collection[str]) -> dict[str, list[Asset]]:
        """The tables that each URN, dotted name or tail of one may mean, in one batch. Siblings are one table."""
        tails = {name: dotted_names.tail(name) for name in names if not urns.is_urn(name)}
        listed = self._listed(set(tails.values()))
        wanted = {dotted_names.tail(urns.name_of(name) if urns.is_urn(name) else name) for name in names}
        aliased = self.in_project([tail for tail in wanted if not listed.get(tail)])
        found = {urn: self._known(asset) for urn, asset in self._assets.get(filter(urns.is_urn, names)).items()}
        for name, tail in tails.items():
            found[name] = self._meant(name, [*self._added.get(tail, ()), *listed[tail]])
            found[name] = found[name] or [a for a in aliased.get(tail, ()) if a.name.lower() == name.lower()]
        return {name: found[name] for name in names}

    def in_catalog(self, names: Collection[str]) -> dict[str, list[Asset]]:
        listed = self._listed(set(map(dotted_names.tail, names)))
        return {name: self._meant(name, listed[dotted_names.tail(name)]) for name in names}

    def in_project(self, tails: Collection[str]) -> dict[str, list[Asset]]:
        """Also by dbt's name for a table, by which Python models and orchestrators ask for it."""
        return self.project.called(tails) if self.project else {}

    def known_tails(self, tails: Collection[str]) -> set[str]:
        """Those that end the name of some table. They may be anything, so they are never sent to a server."""
        listed = table_tails(self._assets.catalog) if tails and self._assets.catalog else set()
        return listed.intersection(tails) | {tail for tail, tables in self.in_project(tails).items() if tables}

    def _listed(self, tails: set[str]) -> dict[str, list[Asset]]:
        by_tail: dict[str, list[Asset]] = {tail: [] for tail in tails}
        if tails and self._assets.catalog:
            for asset in self._assets.live(self._assets.catalog.search("dataset", "name", sorted(tails))):
                for tail in {dotted_names.tail(urns.name_of(urn)) for urn in asset.urns} & tails:
                    by_tail[tail].append(asset)
        return by_tail

    def narrow(self, candidates: Sequence[Asset]) -> list[Asset]:
        """Those that the settings allow."""
        environment, instance = self._settings.environment, self._settings.platform_instance
        found = list(candidates)
        if environment:
            found = [a for a in found if environment.upper() in (urns.environment_of(urn) for urn in a.urns)]
        if instance:
            found = [a for a in found if instance.lower() in _instances(a) or not _instances(a)]
            found = prefer(
                found, lambda a: any(dotted_names.parts(urns.name_of(urn))[0] == instance.lower() for urn in a.urns)
            )
        if platform := self._settings.platform:
            found = prefer(found, lambda a: platform.lower() in map(urns.platform_of, a.urns))
        return found

    def unknown(self, name: str) -> InputError:
        if self.project and not self._assets.catalog:
            hint = did_you_mean(name, self.project.table_names()) or "Check the name."
            return InputError(f"The project has no table named {name}.", hint)
        known = self._assets.catalog.search("dataset") if self._assets.catalog else []
        depth = len(dotted_names.parts(urns.name_of(name) if urns.is_urn(name) else name))
        alike = known if urns.is_urn(name) else {".".join(urns.name_of(urn).split(".")[-depth:]) for urn in known}
        hint = did_you_mean(name, alike) or "Check the name, and that the table has been loaded or ingested."
        return InputError(f"The catalog has no {'asset' if urns.is_urn(name) else 'table named'} {name}.", hint)

    def _known(self, asset: Asset) -> list[Asset]:
        return [asset] if not asset.removed and (asset.ingested or self._assets.edges_into(asset.urns)) else []

    def _meant(self, name: str, candidates: list[Asset]) -> list[Asset]:
        spellings = {asset: [urns.name_of(urn) for urn in asset.urns] for asset in candidates}
        found = [a for a in candidates if any(dotted_names.ends_with(own, name) for own in spellings[a])]
        # Some connectors leave the database out of a table's name.
        found = found or [
            a for a in candidates if any("." in s and dotted_names.ends_with(name, s) for s in spellings[a])
        ]
        # MLflow's connector makes a dataset of each name that a run logged. It is a reference, not the table.
        found = [a for a in self.narrow(found) if a.platform != "mlflow"]
        found = prefer(found, lambda a: "mlflow.data.context" not in a.custom_properties)
        if len({(a.platform, urns.environment_of(a.urn), urns.name_of(a.urn).lower()) for a in found}) == 1:
            return prefer(found, lambda a: any(own.endswith(dotted_names.unquoted(name)) for own in spellings[a]))
        return found


def prefer(candidates: list[Asset], test: Callable[[Asset], bool]) -> list[Asset]:
    """Those that pass, if any does."""
    return list(filter(test, candidates)) or candidates


def ambiguous(name: str, candidates: Sequence[Asset]) -> Gap:
    return Gap(
        name,
        f"The name fits {len(candidates)} tables: {listing((asset.urn for asset in candidates), 20)}.",
        "Give a longer name or the URN, or set platform, platform_instance or environment under [lineage].",
    )


def _instances(asset: Asset) -> set[str]:
    return {urns.name_of(urn).lower() for urn in asset.texts("dataPlatformInstance", "instance")}
