"""Small pipelines in SQLite whose freshness is known by construction. None says which column holds its event time."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, timezone

from benchmarks.accuracy import Figure
from downwind import freshness
from tests.support.catalogs import Builder

NOW = datetime(2026, 3, 25, 23, 40, tzinfo=UTC)
RAW, STAGING, MART = "raw_trips", "staging_trips", "mart_daily_summary"
STALL = 9  # days


@dataclass
class Table:
    columns: dict[str, str]
    rows: list[tuple]
    parents: tuple[str, ...] = ()
    copied: dict[str, str] = field(default_factory=dict)  # from a column of the first parent
    exists: bool = True

    def add(self, column: str, value: Callable[[int], object]) -> None:
        self.columns[column] = "TEXT"
        self.rows = [(*row, value(number)) for number, row in enumerate(self.rows)]


@dataclass
class Pipeline:
    """A model is trained on the last table. `roots` are where stalls start, with any plain lag in days."""

    tables: dict[str, Table]
    stale: tuple[str, ...] = ()
    roots: dict[str, int | None] = field(default_factory=dict)
    empty_days: tuple[str, ...] = ()  # of the mart
    options: dict[str, str] = field(default_factory=dict)

    @property
    def status(self) -> str:
        if not all(table.exists for table in self.tables.values()):
            return "incomplete"
        return "findings" if self.stale or self.empty_days else "clean"


def hours(behind: int) -> list[datetime]:
    return [NOW - timedelta(hours=ago) for ago in reversed(range(24 * behind, 24 * 150))]


def plain(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S}"


def events(behind: int = 0, *parents: str, spell: Callable[[datetime], object] = plain) -> Table:
    rows = [(number, spell(time), 5 + number % 40) for number, time in enumerate(hours(behind))]
    kind = "INTEGER" if isinstance(spell(NOW), int) else "TEXT"
    return Table({"id": "INTEGER", "pickup_datetime": kind, "amount": "REAL"}, rows, parents)


def rollup(behind: int, column: str = "trip_date", pattern: str = "%Y-%m-%d") -> Table:
    periods = sorted({time.strftime(pattern) for time in hours(behind)})
    rows = [(period, 20 + number % 7, 500.0 + number) for number, period in enumerate(periods)]
    return Table({column: "TEXT", "trip_count": "INTEGER", "revenue": "REAL"}, rows, (STAGING,))


def chain(behind: int = 0) -> dict[str, Table]:
    return {RAW: events(), STAGING: events(behind, RAW), MART: rollup(behind)}


def stalled(tables: dict[str, Table]) -> Pipeline:
    return Pipeline(tables, (STAGING, MART), {STAGING: STALL})


def stalls() -> Iterator[tuple[str, Pipeline]]:
    yield "in step", Pipeline(chain())
    yield "staging stalled", stalled(chain(STALL))
    yield "only the mart stalled", Pipeline(chain() | {MART: rollup(4)}, (MART,), {MART: 4})
    yield "two stalls", Pipeline(chain(3) | {MART: rollup(12)}, (STAGING, MART), {STAGING: 3, MART: None})
    yield "within the threshold", Pipeline(chain(3), options={"threshold": "5d"})
    yield "a daily table and a tight threshold", Pipeline(chain(), options={"threshold": "2h"})
    yield "a monthly rollup", Pipeline(chain() | {MART: rollup(0, "trip_month", "%Y-%m-01")})
    tables = chain() | {MART: rollup(70, "trip_month", "%Y-%m-01")}
    yield "a monthly rollup stalled", Pipeline(tables, (MART,), {MART: None})
    tables = chain(6) | {RAW: events(6)}
    yield "the source stalled", Pipeline(tables, tuple(tables), {RAW: 6}, options={"max_age": "2d"})

    tables = {"raw_refunds": events(), "stg_refunds": events(STALL, "raw_refunds")} | chain()
    tables[MART].parents += ("stg_refunds",)
    yield "one branch stalled", Pipeline(tables, ("stg_refunds",), {"stg_refunds": STALL})

    tables = {
        "countries": Table({"code": "TEXT", "name": "TEXT"}, [("NO", "Norway"), ("PE", "Peru")]),
        "plans": Table({"plan": "TEXT", "created_at": "TEXT"}, [("basic", "2019-02-01 09:00:00")]),
    } | chain()
    tables[MART].parents += ("countries", "plans")
    yield "static dimensions", Pipeline(tables)


def holes() -> Iterator[tuple[str, Pipeline]]:
    yield "an emptied table", Pipeline(chain() | {MART: replace(rollup(0), rows=[])}, (MART,), {MART: None})
    yield "a missing table", Pipeline(chain() | {STAGING: replace(events(0, RAW), exists=False)})

    tables = chain()
    day = tables[MART].rows[-8][0]
    tables[MART].rows[-8] = (day, 0, 0.0)
    yield "a day of zeros", Pipeline(tables, empty_days=(day,))

    tables = chain()
    yield "a missing day", Pipeline(tables, empty_days=(tables[MART].rows.pop(-5)[0],))

    tables = chain()
    for name, table in tables.items():
        table.rows = [row for row in table.rows if datetime.fromisoformat(row[0 if name == MART else 1]).weekday() < 5]
    yield "closed at weekends", Pipeline(tables)


def misleading_times() -> Iterator[tuple[str, Pipeline]]:
    future, junk = [(-1, "2088-01-24 00:25:39", 7)], [(-1, None, 1), (-2, "", 1), (-3, "n/a", 1)]
    tables = chain()
    tables[RAW].rows += future
    yield "a future row that is filtered out", Pipeline(tables)

    for name, rows in {"a future row": future, "NULLs and junk": junk}.items():
        tables = chain(STALL)
        tables[RAW].rows += rows
        tables[STAGING].rows += rows
        yield f"a stall behind {name}", stalled(tables)

    tables = chain(STALL)
    for table in tables.values():
        table.add("_loaded_at", lambda _: plain(NOW))
    yield "a stall behind a load stamp", stalled(tables)

    tables = chain() | {
        RAW: events(spell=lambda time: time.astimezone(timezone(timedelta(hours=9))).isoformat()),
        STAGING: events(0, RAW, spell=lambda time: f"{time:%Y-%m-%dT%H:%M:%SZ}"),
    }
    yield "offsets from UTC", Pipeline(tables, options={"threshold": "2h"})

    for state, behind, known in (("in step", 0, Pipeline), ("stalled", STALL, stalled)):
        tables = chain(behind) | {RAW: events(spell=lambda time: f"{time:%m/%d/%Y %I:%M:%S %p}")}
        yield f"text with the month first, {state}", known(tables)

        tables = {
            RAW: events(spell=lambda time: int(time.timestamp())),
            STAGING: events(behind, RAW, spell=lambda time: int(time.timestamp() * 1000)),
            MART: rollup(behind, pattern="%Y%m%d"),
        }
        tables[MART].columns["trip_date"] = "INTEGER"
        yield f"epochs and date keys, {state}", known(tables)

        tables = chain(behind)
        tables[STAGING].columns = {"id": "INTEGER", "started": "TEXT", "amount": "REAL"}
        tables[STAGING].copied, tables[MART].copied = {"started": "pickup_datetime"}, {"trip_date": "started"}
        for table in (tables[RAW], tables[STAGING]):
            table.add("birth_date", lambda n: f"{1950 + n % 50}-06-15")
            table.add("invoice_due_date", lambda n: f"{NOW + timedelta(days=n % 90 - 30):%Y-%m-%d}")
        yield f"a renamed time among other dates, {state}", known(tables)


def check(name: str, pipeline: Pipeline):
    catalog, urns = Builder(), {}
    with closing(sqlite3.connect(f"{name}.db")) as database, database:
        for key, table in pipeline.tables.items():
            parents = [urns[parent] for parent in table.parents]
            lineage = {column: [(parents[0], source)] for column, source in table.copied.items()}
            urns[key] = catalog.table(f"main.{key}", table.columns, parents, lineage, platform="sqlite")
            if table.exists:
                database.execute(f"create table {key} ({', '.join(map(' '.join, table.columns.items()))})")
                database.executemany(f"insert into {key} values ({','.join('?' * len(table.columns))})", table.rows)
    catalog.model("forecast", trained_on=[*urns.values()][-1:], deployed=True)
    return freshness(
        catalog=catalog.save(f"{name} catalog.db"),
        warehouses={"sqlite": f"sqlite:///{name}.db"},
        as_of=NOW + timedelta(minutes=10),
        **pipeline.options,
    )


def is_explained(report, pipeline: Pipeline) -> bool:
    tables = {table.name: table for table in report.tables}
    lags = {name: (table.lag_hours or 0) / 24 for name, table in tables.items() if table.root_cause}
    return (
        report.status == pipeline.status
        and tables.keys() == pipeline.tables.keys()
        and {name for name, table in tables.items() if table.state in ("stale", "empty")} == set(pipeline.stale)
        and lags.keys() == pipeline.roots.keys()
        and all(days is None or abs(lags[name] - days) <= 1 for name, days in pipeline.roots.items())
        and all(table.empty_loads == (pipeline.empty_days if name == MART else ()) for name, table in tables.items())
        and any(impact.type == "mlModel" for impact in report.impacts) == (pipeline.status == "findings")
    )


def checked() -> Iterator[Figure]:
    runs = [(check(name, pipeline), pipeline) for name, pipeline in (*stalls(), *holes(), *misleading_times())]
    yield Figure("Faults found", [bool(report.findings) for report, known in runs if known.status == "findings"])
    yield Figure(
        "Healthy pipelines flagged", [bool(report.findings) for report, known in runs if known.status == "clean"]
    )
    yield Figure(
        "Reports with the right status, stale tables, root, lag and model", [is_explained(*run) for run in runs]
    )
