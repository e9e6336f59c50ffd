import random
import sys

import pytest

from downwind.errors import MissingExtraError
from tests.checks.freshness.pipelines import Pipeline, ago, events, moments

SETTINGS = """
freshness.error_cost.forecast = 2
freshness.currency = "EUR"
models.forecast = {columns = ["km", "zone"], label = "%s"}
"""


def trips(rise, database=None, spell=lambda t: t):
    """Fares rise by this much a kilometre on the day of the stall."""
    chance = random.Random(0)
    raw = events(
        moments(days=40, every=1), spell=spell, km=lambda t: chance.uniform(1, 9), zone=lambda t: "ab"[t.hour % 2]
    )
    raw["fare"] = [
        km * (2 + rise * (t > ago(9))) + chance.gauss(0, 1)
        for km, t in zip(raw["km"], moments(days=40, every=1), strict=True)
    ]
    raw["long"] = [str(fare > 12) for fare in raw["fare"]]
    staging = {name: values[: -9 * 24] for name, values in raw.items()}
    return Pipeline(database).add("raw", raw).add("staging", staging, "raw")


def test_a_stall_that_hides_a_change_is_priced_the_same_each_time(database):
    pipeline = trips(1, database)
    (cost,) = pipeline.check(SETTINGS % "fare", cost=True).report.costs
    assert 0 < cost.low < cost.stale_error - cost.fresh_error < cost.high
    assert cost.per_day == pytest.approx((cost.stale_error - cost.fresh_error) * 2 * 24, abs=0.1)
    assert (cost.metric, cost.rows, cost.currency) == ("mean absolute error", 64, "EUR")
    assert pipeline.report.findings[0].details[-1].startswith("Estimate from a proxy for forecast")
    assert pipeline.check(SETTINGS % "fare", cost=True).report.costs == (cost,)


def test_a_stall_that_hides_nothing_is_within_chance():
    (found,) = trips(0, spell=lambda t: f"{t:%d/%m/%Y %H:%M}").check(SETTINGS % "long", cost=True).report.findings
    assert "error rate" in found.details[-1]
    assert found.details[-1].endswith("That is within chance.")


def test_features_and_label_are_traced_back_through_renames():
    lineage = {"sold_at": "staging.sold_at", "distance": "staging.km", "price": "staging.fare"}
    pipeline = trips(1).add("features", None, "staging", lineage=lineage)
    pipeline.add("staging", None, "raw", lineage={name: f"raw.{name}" for name in ("sold_at", "km", "fare")})
    pipeline.check('models.forecast = {columns = ["distance"], label = "price"}', cost=True)
    (cost,) = pipeline.report.costs
    assert cost.low > 0


def test_a_cost_that_cannot_be_estimated_says_why():
    report = trips(1).check(cost=True).report
    assert report.costs == ()
    assert "Its label is not known" in report.findings[0].details[-1]


def test_it_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(MissingExtraError, match=r"\.\[ml\]"):
        Pipeline().chain().check(cost=True)
