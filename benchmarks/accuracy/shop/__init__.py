"""Pull requests to a small dbt project. `review` is held against their labels, and `--measure` against real builds."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from math import isclose
from pathlib import Path
from statistics import fmean

import duckdb
import jinja2
import yaml

from benchmarks.accuracy import Figure
from benchmarks.accuracy.shop.project.churn import WEIGHTS, predict
from downwind import review
from downwind.report.measure import Measurement
from tests.sql import warehouse
from tests.support.repos import write

HERE = Path(__file__).parent
PROJECT = HERE / "project"
BASE = {
    path.relative_to(PROJECT).as_posix(): path.read_text(encoding="utf-8")
    for path in sorted(PROJECT.rglob("*"))
    if path.suffix in (".sql", ".yml", ".toml", ".py")
}
FEATURES = "feat_customer_churn"

Rows = list[dict[str, object]]


@dataclass
class PullRequest:
    title: str
    files: dict[str, str]
    affected: set[str]
    broken: set[str]
    gone: set[str]


def pull_requests() -> Iterator[PullRequest]:
    for block in (HERE / "pull_requests.txt").read_text(encoding="utf-8").split("\n## ")[1:]:
        files = {name: text.splitlines() for name, text in BASE.items()}
        # The last edit goes first, so that the line numbers of the others still hold.
        for name, line, edit in reversed(re.findall(r"(?m)^@ (.+):(\d+)\n((?:[-+].*\n)+)", block)):
            old, new = ([text[2:] for text in edit.splitlines() if text[0] == sign] for sign in "-+")
            lines, place = files.setdefault(name, []), slice(int(line) - 1, int(line) - 1 + len(old))
            assert lines[place] == old, f"{name}:{line} is not as pull_requests.txt has it"
            lines[place] = new
        labels = dict(re.findall(r"(?m)^(\w+): (.*(?:\n .*)*)", block))
        yield PullRequest(
            block.partition("\n")[0],
            {name: "\n".join(lines) + "\n" for name, lines in files.items() if lines},
            *(set(labels.get(label, "").split()) for label in ("affected", "broken", "gone")),
        )


def render(files: dict[str, str]) -> dict[str, str]:
    """Each model's SQL, by Jinja alone, so that the truth owes nothing to downwind."""
    variables = yaml.safe_load(files["dbt_project.yml"])["vars"]
    macros = "".join(text for name, text in files.items() if name.startswith("macros/"))
    dbt = {"ref": str, "source": lambda _, table: f"main_raw.{table}", "var": variables.get, "config": lambda **_: ""}
    return {
        Path(name).stem: jinja2.Template(macros + text).render(dbt)
        for name, text in files.items()
        if name.startswith("models/") and name.endswith(".sql")
    }


def sources(path: str = ":memory:") -> duckdb.DuckDBPyConnection:
    return duckdb.connect(path, config={"threads": 1}).execute((HERE / "sources.sql").read_text(encoding="utf-8"))


def build(connection: duckdb.DuckDBPyConnection, files: dict[str, str]) -> dict[str, Rows]:
    built = warehouse.build(connection, render(files))
    return {model: [dict(zip(names, row, strict=True)) for row in rows] for model, (names, rows) in built.items()}


def reviewed() -> Iterator[Figure]:
    base = write("base", BASE)
    columns = {f"{model}.{column}" for model, rows in build(sources(), BASE).items() for column in rows[0]}
    breaking, harmless, recall, precision, described = [], [], [], [], []
    for number, request in enumerate(pull_requests()):
        report = review(write(str(number), request.files), base=base)
        named = set(report.affected_columns)
        changed = {name for name in columns if {name, f"{name.partition('.')[0]}.*"} & request.affected}
        (breaking if changed else harmless).append(bool(named))
        recall += [column in named for column in changed]
        precision += [column in changed for column in named]
        changes = {f"{change.model}.{change.column}:{change.kind}" for change in report.changes}
        described.append(request.gone <= changes and request.broken == set(report.broken_models) and not report.gaps)
    yield Figure("Breaking pull requests caught", breaking)
    yield Figure("Harmless pull requests flagged", harmless)
    yield Figure("Changed columns that were named (recall)", recall)
    yield Figure("Named columns that had changed (precision)", precision)
    yield Figure("Reviews with the right drops, renames and failed builds, and no gap", described)


def bag(rows: Rows, *columns: str) -> Counter:
    """Numbers are compared to nine digits, whatever their type."""

    def plain(value: object) -> object:
        return float(f"{value:.9g}") if isinstance(value, float | Decimal) else value

    return Counter(tuple(plain(row[column]) for column in columns) for row in rows)


def is_right(measurement: Measurement | None, before: Rows, after: Rows) -> bool:
    """No difference is missed or invented, and the counts of rows and NULLs are exact."""

    def types(rows: Rows, column: str) -> set[type]:
        return {type(row[column]) for row in rows} - {type(None)}

    shared = [column for column in before[0] if not after or column in after[0]]
    kept = {column for column in shared if types(after, column) <= types(before, column)}
    different = {column for column in kept if bag(before, column) != bag(after, column)}
    if measurement is None:
        return not different
    said = {column.name: column for column in measurement.columns if column.differs and column.name in kept}
    return (
        (measurement.rows_before, measurement.rows_after) == (len(before), len(after))
        and different <= said.keys()
        and (not said or bag(before, *shared) != bag(after, *shared))
        and all(
            (column.nulls_before, column.nulls_after) == (bag(before, name)[None,], bag(after, name)[None,])
            for name, column in said.items()
        )
    )


def measured() -> Iterator[Figure]:
    base, connection = write("base", BASE), sources()
    before, database = build(connection, BASE), Path("shop.duckdb").resolve()
    with sources(str(database)) as stored:
        models = render(BASE)
        for model in before:  # parents come first
            stored.execute(f"create table {model} as {models[model]}")
    tables, predictions = [], []
    for number, request in enumerate(pull_requests()):
        if request.broken or not request.affected:
            continue
        head, after = write(str(number), request.files), build(connection, request.files)
        report = review(head, base=base, measure=True, warehouses={"duckdb": f"duckdb:///{database}"})
        said = {measurement.model: measurement for measurement in report.measurements}
        right = all(is_right(said.get(model), before[model], after[model]) for model in before.keys() & after.keys())
        tables.append(right and not report.gaps)
        if after.get(FEATURES) and WEIGHTS.keys() <= after[FEATURES][0].keys():
            old, new = (fmean(predict(side[FEATURES])) for side in (before, after))
            if not isclose(old, new, abs_tol=1e-4):
                predictions.append(
                    any(
                        effect.method == "model"
                        and isclose(effect.mean_before, old, abs_tol=1e-5)
                        and isclose(effect.mean_after, new, abs_tol=1e-5)
                        for impact in report.impacts
                        if (effect := impact.effect)
                    )
                )
    yield Figure("Pull requests whose every table was measured as a real build has it", tables)
    yield Figure("Shifts in a model's mean prediction that were right", predictions)
