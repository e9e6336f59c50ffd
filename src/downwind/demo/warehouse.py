"""The company's SQLite warehouse, built by its own dbt models, with a stall, an empty load and a dead feature."""

import random
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from downwind.demo.company import TABLES
from downwind.demo.repository import PROJECT

_DAYS = 60
_TRIPS_A_DAY = 96
_STALLED = timedelta(days=9)
_DEAD = timedelta(days=12)
_ZEROED = timedelta(days=14)
_REFERENCE = re.compile(r"\{\{.*?'(\w+)'\) \}\}")


def write_warehouse(path: Path, now: datetime) -> None:
    with closing(sqlite3.connect(path)) as db, db:
        for table in TABLES:
            db.execute(f"CREATE TABLE {table.name} ({', '.join(map(' '.join, table.columns.items()))})")
        db.executemany("INSERT INTO raw_trips VALUES (?, ?, ?, ?, ?, ?, ?)", _trips(now))
        db.executemany("INSERT INTO road_segments VALUES (?, ?)", [(n, 30 + 10 * (n % 4)) for n in range(200)])

        _build(db, "staging_trips")
        db.execute("DELETE FROM staging_trips WHERE pickup_datetime > ?", [f"{now - _STALLED:%Y-%m-%d %H:%M:%S}"])
        _build(db, "mart_daily_summary")
        zeroed = f"{now - _ZEROED:%Y-%m-%d}"
        db.execute("UPDATE mart_daily_summary SET trip_count = 0, revenue = 0 WHERE trip_date = ?", [zeroed])
        _build(db, "zone_stats")
        _build(db, "trip_features")
        db.execute("UPDATE trip_features SET distance = NULL WHERE pickup_datetime >= ?", [f"{now - _DEAD:%Y-%m-%d}"])


def _build(db: sqlite3.Connection, model: str) -> None:
    template = (PROJECT / "models" / f"{model}.sql").read_text(encoding="utf-8")
    db.execute(f"INSERT INTO {model} " + _REFERENCE.sub(r"\1", template))


def _trips(now: datetime) -> Iterator[tuple[object, ...]]:
    chance = random.Random(0)
    for number in range(_DAYS * _TRIPS_A_DAY):
        age = timedelta(days=_DAYS) - timedelta(days=number + 1) / _TRIPS_A_DAY
        meters = round(chance.lognormvariate(8.2, 0.6))
        # Prices went up after the stall, so a model that saw only the older rows quotes too little.
        per_kilometre = 2.1 if age < _STALLED else 1.8
        fare = round(3 + per_kilometre * meters / 1000 + chance.random(), 2)
        tip, tolls = round(fare * chance.choice((0, 0.1, 0.2)), 2), chance.choice((0, 0, 0, 6.5))
        yield number, f"{now - age:%Y-%m-%d %H:%M:%S}", chance.randrange(12), meters, fare, tip, tolls
