from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from downwind.cli import options
from downwind.cli.console import say
from downwind.errors import ConfigError
from downwind.support.words import count

if TYPE_CHECKING:
    from downwind.catalog import Catalog, Proposal
    from downwind.config import Config
    from downwind.mlcode import Code

_PATH = click.Path(path_type=Path)


@click.command("load")
@click.argument("sources", metavar="[SOURCE]...", nargs=-1, type=_PATH)
@click.option("--dbt", multiple=True, type=_PATH, help="A dbt project, or its manifest.json.")
@click.option("--mlflow", multiple=True, metavar="URI", help="An MLflow tracking server.")
@click.option("--feast", multiple=True, type=_PATH, help="A Feast repository, registry or registry dump.")
@click.option("--code", multiple=True, type=_PATH, help="A folder of ML code, from another repository.")
@click.option("--write", is_flag=True, help="Let --dbt, --mlflow, --feast and --code write to a DataHub server.")
@options.common
def command(
    sources: tuple[Path, ...],
    dbt: tuple[Path, ...],
    mlflow: tuple[str, ...],
    feast: tuple[Path, ...],
    code: tuple[Path, ...],
    write: bool,
    catalog: str | None,
    config_file: Path | None,
) -> None:
    """Load DataHub metadata files, datapacks or glossary YAML, or read dbt, MLflow, Feast and ML code.

    An embedded catalog is created if need be. Nothing is written unless every source can be read.

    \b
    Examples:
      downwind catalog load --dbt . --mlflow http://localhost:5000 --feast feature_repo
      downwind catalog load warehouse.json dbt.json
      downwind catalog load datapack/ --catalog http://localhost:8080
    """
    from downwind.catalog import open_catalog
    from downwind.catalog.embedded import EmbeddedCatalog
    from downwind.cli.settings import trusted_settings
    from downwind.mlcode.configured import code_beside

    is_direct = bool(dbt or mlflow or feast or code)
    if not (sources or is_direct):
        raise click.UsageError("Give at least one source, or --dbt, --mlflow, --feast or --code.")
    config = trusted_settings(config_file)
    with open_catalog(catalog, config, create=True) as opened:
        if is_direct and not write and not isinstance(opened, EmbeddedCatalog):
            raise ConfigError(
                f"The catalog is the DataHub server at {opened.location}, so nothing was loaded.",
                "Add --write to write to it, or give --catalog a file.",
            )
        read = _read_directly(dbt, mlflow, feast, config, opened) if is_direct else []
        found = {folder: code_beside(folder.resolve(), config) for folder in code}
        if sources:
            _load_files(sources, opened)
        for source, proposals in read:
            _load_import(source, proposals, opened)
        for folder, its_code in found.items():  # last, so that what it mentions can be held against the tables
            _load_code(folder, its_code, opened)


def _read_directly(
    dbt: Sequence[Path], mlflow: Sequence[str], feast: Sequence[Path], config: "Config", catalog: "Catalog"
) -> list[tuple[str, Sequence["Proposal"]]]:
    from downwind.importers.dbt import read_dbt
    from downwind.importers.feast import read_feast
    from downwind.importers.mlflow import read_mlflow

    return [
        *((f"dbt at {path}", read_dbt(path, config, catalog)) for path in dbt),
        *((f"Feast at {path}", read_feast(path, config)) for path in feast),
        *((f"MLflow at {uri}", read_mlflow(uri, config)) for uri in mlflow),
    ]


def _load_files(sources: Sequence[Path], catalog: "Catalog") -> None:
    from downwind.importers.metadata import read_metadata

    loaded = 0

    def counted(proposals: Iterable["Proposal"]) -> Iterator["Proposal"]:
        nonlocal loaded
        for proposal in proposals:
            loaded += 1
            yield proposal

    catalog.write(counted(read_metadata(sources)))
    say(f"Loaded {count(loaded, 'record')} into {catalog.location}.")


def _load_import(source: str, proposals: Sequence["Proposal"], catalog: "Catalog") -> None:
    from downwind.importers.reconcile import census, reconcile

    changes = reconcile(catalog, proposals)
    catalog.write(changes.proposals)
    written = count(len(changes.proposals), "change") if changes.proposals else "no change"
    say(f"Read {census(proposals)} from {source}: {written} to {catalog.location}.")
    if changes.kept:
        say(f"  {len(changes.kept):,} of them came from a connector or another project, and were only added to.")
    if changes.removed:
        say(f"  {len(changes.removed):,} that the source no longer has were marked as removed.")


def _load_code(folder: Path, code: "Code", catalog: "Catalog") -> None:
    from downwind.importers.code import code_proposals

    proposals = code_proposals(catalog, folder.resolve().name, code)
    catalog.write(proposals)
    written = "1 change" if proposals else "no change"
    say(f"Read {count(len(code.models), 'ML model')} from the code at {folder}: {written} to {catalog.location}.")
