"""Loads of 10,000 and 100,000 datasets with column lineage, and `impact` on the same neighbourhood in each.

A catalog is made of neighbourhoods of 100 datasets of 10 columns, in five layers. Either way it has 20 deployed
models. Every model is linked on each run, so `impact` is timed once more with 200 of them in the larger catalog.
"""

import json
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import DOWNWIND, Measure, compare, forget, once, ratio
from downwind.catalog import Proposal
from downwind.support.urns import dataset_urn
from tests.support.catalogs import Builder, record

COLUMNS = [f"column_{n}" for n in range(10)]
WIDTH, LAYERS = 20, 5


def name(number: int, layer: int, n: int) -> str:
    return f"lake.area{number}.t{number}_{layer}_{n}"


def models(count: int) -> Builder:
    built = Builder()
    for number in range(0, count * 5, 5):
        tables = [dataset_urn("snowflake", name(number, LAYERS - 1, n)) for n in (0, 1)]
        built.model(f"model{number}", trained_on=tables, deployed=True)
    return built


def neighbourhood(number: int) -> list[Proposal]:
    built = Builder()

    def table(layer: int, n: int, parents: list[str]) -> str:
        lineage = {column: [(parents[at % 2], column)] for at, column in enumerate(COLUMNS)} if parents else None
        return built.table(name(number, layer, n), " ".join(COLUMNS), lineage=lineage)

    tables = [table(0, n, []) for n in range(WIDTH)]
    for layer in range(1, LAYERS):
        tables = [table(layer, n, [tables[n // 2], tables[(n + 1) % WIDTH]]) for n in range(WIDTH)]
    return built.proposals


def lines(datasets: int) -> Iterator[str]:
    for number in range(datasets // (WIDTH * LAYERS)):
        for at, proposal in enumerate(neighbourhood(number)):
            yield (",\n" if number or at else "[") + json.dumps(record(proposal.urn, proposal.aspect, proposal.value))
    yield "]\n"


def load(source: Path) -> Measure:
    source.with_suffix(".db").unlink(missing_ok=True)
    forget(source)
    return once([DOWNWIND, "catalog", "load", source, "--catalog", source.with_suffix(".db")], source.parent)


def impact(catalog: Path) -> Measure:
    forget(catalog)
    question = ["impact", "area0.t0_0_0", "--column", COLUMNS[0], "--format", "json"]
    return once([DOWNWIND, *question, "--catalog", catalog], catalog.parent)


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        sources = {size: Path(work, f"{size}.json") for size in (10_000, 100_000)}
        for size, source in sources.items():
            with source.open("w", encoding="utf-8") as file:
                file.writelines(lines(size))
            print(f"{size} datasets: {source.stat().st_size / 2**20:.0f} MB of JSON")
        loads = compare({f"load, {size}": partial(load, source) for size, source in sources.items()}, repeats=1)
        ratio(loads, "load, 100000", "load, 10000")
        catalogs = {f"impact, {size}": models(20).save(source.with_suffix(".db")) for size, source in sources.items()}
        crowded = shutil.copyfile(catalogs["impact, 100000"], Path(work, "crowded.db"))
        catalogs["impact, 100000 with 200 models"] = models(200).save(crowded)
        asked = compare({label: partial(impact, catalog) for label, catalog in catalogs.items()}, repeats=15)
        ratio(asked, "impact, 100000", "impact, 10000")
        ratio(asked, "impact, 100000 with 200 models", "impact, 10000")


if __name__ == "__main__":
    main()
