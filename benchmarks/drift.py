"""Drift over 500 and 5,000 terms of 20 versions each, every term on a table that a dashboard shows.

Each version differs from the one before, and one term in ten changes its meaning part-way.
"""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import DOWNWIND, Measure, compare, forget, once, ratio
from tests.support.catalogs import STAMP, Builder

VERSIONS = 20


def glossary(terms: int, path: Path) -> Path:
    built = Builder()
    for n in range(terms):
        term = f"urn:li:glossaryTerm:metric{n}"
        for version in range(VERSIONS):
            taxes = "excluding" if n % 10 == 0 and version > n % 17 else "including"
            meaning = f"The total value of orders in region {n} over the last 30 days, {taxes} tax and shipping."
            definition = f"{meaning}\n\nExample: an order of {version + 10} dollars."
            built.add(term, glossaryTermInfo={"name": f"Metric {n}", "definition": definition})
        table = built.add(
            built.table(f"shop.t{n}", "total"), glossaryTerms={"terms": [{"urn": term}], "auditStamp": STAMP}
        )
        built.dashboard(f"board{n}", datasets=[table])
    return built.save(path)


def drift(catalog: Path) -> Measure:
    forget(catalog)
    return once([DOWNWIND, "drift", "--catalog", catalog, "--format", "json"], catalog.parent)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        runs = {f"drift, {size}": partial(drift, glossary(size, Path(work, f"{size}.db"))) for size in (500, 5000)}
        ratio(compare(runs, repeats=3), "drift, 5000", "drift, 500")
