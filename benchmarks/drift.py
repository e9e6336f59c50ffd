"""Drift over 500 and 5,000 terms of 20 versions each, every term on a table that a dashboard shows.

Each version differs from the one before, and one term in ten changes its meaning part-way.

Then drift over a dbt project of 500 models of 10 described columns, with 10 and with 1,000 commits since its baseline.
Each commit edits one description. Both histories edit the same 10 models, and one changes its meaning and its SQL.
A third has 40 commits, each of which edits the SQL of a model too.
"""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import DOWNWIND, Measure, compare, forget, once, ratio
from tests.support.catalogs import STAMP, Builder
from tests.support.repos import dbt_files, git

VERSIONS, MODELS, EDITED_MODELS = 20, 500, 10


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


def model(number: int, version: int, rate: int = 1) -> dict[str, str]:
    is_net = version > 0 and number == 0
    columns = ", ".join(f"price {'-' if is_net and n == 0 else '+'} tax + {n} as total_{n}" for n in range(10))
    meanings = [f"The value of order line {n}, {'ex' if is_net and n == 0 else 'in'}cluding tax." for n in range(10)]
    meanings[0] += f" Example: an order of {version + 10} dollars."
    described = "".join(f"      - name: total_{n}\n        description: '{text}'\n" for n, text in enumerate(meanings))
    described += "      - name: duty\n        description: The duty on it.\n"
    return {
        f"models/m{number}.sql": f"select {columns}, tax * {rate} as duty from raw.orders",
        f"models/m{number}.yml": f"models:\n  - name: m{number}\n    columns:\n{described}",
    }


def checkout(commits: int, folder: Path, *, edits_sql: bool = False) -> Path:
    first = dbt_files({path: text for number in range(MODELS) for path, text in model(number, 0).items()})
    stream = []
    for files in (first, *(model(at % EDITED_MODELS, at + 1, at + 2 if edits_sql else 1) for at in range(commits))):
        stream.append("commit refs/heads/main\ncommitter Test <test@example.com> now\ndata 0\n")
        stream += (f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
    folder.mkdir()
    git(folder, "init", "--quiet", "--initial-branch", "main")
    command = ["git", "fast-import", "--quiet", "--date-format=now"]
    subprocess.run(command, cwd=folder, input="".join(stream).encode(), check=True)
    git(folder, "reset", "--quiet", "--hard")
    return folder


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        runs = {f"drift, {size}": partial(drift, glossary(size, Path(work, f"{size}.db"))) for size in (500, 5000)}
        ratio(compare(runs, repeats=3), "drift, 5000", "drift, 500")
        command = [DOWNWIND, "drift", "--format", "json"]
        runs = {f"drift, {n} commits": partial(once, command, checkout(n, Path(work, str(n)))) for n in (10, 1000)}
        runs["drift, 40 commits of SQL"] = partial(once, command, checkout(40, Path(work, "sql"), edits_sql=True))
        ratio(compare(runs, repeats=3), "drift, 1000 commits", "drift, 10 commits")
