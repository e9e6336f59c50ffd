"""What the company's catalog knows: its tables, features, models, dashboards and glossary."""

from typing import NamedTuple


class DemoTable(NamedTuple):
    """`lineage` gives each column's inputs as `table.column`. A table that dbt builds has a dbt sibling."""

    name: str
    columns: dict[str, str]
    lineage: dict[str, str] = {}  # noqa: RUF012
    dbt: bool = False


class DemoModel(NamedTuple):
    name: str
    owner: str
    trained_on: tuple[str, ...]
    features: tuple[str, ...]
    deployed: bool


class DemoTerm(NamedTuple):
    name: str
    column: str
    definitions: tuple[str, ...]


def _copied(table: str, columns: str) -> dict[str, str]:
    return {column: f"{table}.{column}" for column in columns.split()}


_TRIP = {"trip_id": "INTEGER", "pickup_datetime": "TIMESTAMP"}
_MONEY = {"fare": "REAL", "tip": "REAL"}

TABLES = (
    DemoTable("raw_trips", {**_TRIP, "zone_id": "INTEGER", "meters": "INTEGER", **_MONEY, "tolls": "REAL"}),
    DemoTable("road_segments", {"segment_id": "INTEGER", "speed_limit": "INTEGER"}),
    DemoTable(
        "staging_trips",
        {**_TRIP, "zone_id": "INTEGER", "distance": "REAL", **_MONEY, "tolls": "REAL"},
        _copied("raw_trips", "trip_id pickup_datetime zone_id fare tip tolls") | {"distance": "raw_trips.meters"},
        dbt=True,
    ),
    DemoTable(
        "mart_daily_summary",
        {"trip_date": "DATE", "trip_count": "INTEGER", "revenue": "REAL"},
        {
            "trip_date": "staging_trips.pickup_datetime",
            "revenue": "staging_trips.fare staging_trips.tip staging_trips.tolls",
        },
        dbt=True,
    ),
    DemoTable(
        "zone_stats",
        {"zone_id": "INTEGER", "last_pickup": "TIMESTAMP", "avg_distance": "REAL"},
        {
            "zone_id": "staging_trips.zone_id",
            "last_pickup": "staging_trips.pickup_datetime",
            "avg_distance": "staging_trips.distance",
        },
        dbt=True,
    ),
    # A diamond: distance arrives both directly and through zone_stats.
    DemoTable(
        "trip_features",
        {**_TRIP, "distance": "REAL", "avg_distance": "REAL", "trip_count": "INTEGER", **_MONEY},
        _copied("staging_trips", "trip_id pickup_datetime distance fare tip")
        | _copied("zone_stats", "avg_distance")
        | _copied("mart_daily_summary", "trip_count"),
        dbt=True,
    ),
    # A cycle: prices draw drivers, and drivers lower prices.
    DemoTable(
        "surge_prices",
        {"zone_id": "INTEGER", "multiplier": "REAL"},
        {"zone_id": "zone_stats.zone_id", "multiplier": "zone_stats.avg_distance driver_supply.drivers"},
    ),
    DemoTable(
        "driver_supply",
        {"zone_id": "INTEGER", "drivers": "INTEGER"},
        {"zone_id": "surge_prices.zone_id", "drivers": "surge_prices.multiplier"},
    ),
)

FEATURES = {
    "distance": "trip_features.distance",
    "trips_that_day": "trip_features.trip_count",
    "zone_avg_distance": "zone_stats.avg_distance",
}

MODELS = (
    DemoModel("fare_model", "pricing", ("trip_features",), ("distance", "trips_that_day"), deployed=True),
    DemoModel("eta_model", "dispatch", ("road_segments",), ("zone_avg_distance",), deployed=True),
    DemoModel("tip_model", "research", ("trip_features",), ("distance",), deployed=False),
)

# Dashboard, its owner, and each chart with the column that it shows.
DASHBOARDS = (
    (
        "Revenue",
        "finance",
        {"Daily revenue": "mart_daily_summary.revenue", "Daily trips": "mart_daily_summary.trip_count"},
    ),
    ("Zones", "operations", {"Average trip by zone": "zone_stats.avg_distance"}),
)

TERMS = (
    DemoTerm(
        "Trip Revenue",
        "mart_daily_summary.revenue",
        (
            "The total amount that riders paid for completed trips, including tips and tolls.",
            "The total amount that riders paid for completed trips, excluding tips and tolls.",
        ),
    ),
    DemoTerm(
        "Trip Count",
        "mart_daily_summary.trip_count",
        ("The number of complted trips in a day.", "The number of completed trips in a day."),
    ),
)
