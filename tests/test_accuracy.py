"""`make accuracy` is too slow for the tests. These show that its cases load, and that it can tell a wrong answer."""

from dataclasses import replace

from benchmarks.accuracy import pipelines, shop
from benchmarks.accuracy.__main__ import BLOCK, PAGE, SETS
from downwind.report.measure import Measurement


def test_the_page_has_figures_for_every_set():
    (block,) = BLOCK.findall(PAGE.read_text(encoding="utf-8"))
    assert [name for name in SETS if f"| {name} |" not in block] == []


def test_every_pull_request_edits_the_shop():
    assert [request.files != shop.BASE for request in shop.pull_requests()] == [True] * 80


def test_a_measurement_that_misses_a_difference_is_wrong():
    no_difference = Measurement(model="m", rows_before=1, rows_after=1)
    assert shop.is_right(no_difference, [{"a": 1}], [{"a": 1}])
    assert not shop.is_right(no_difference, [{"a": 1}], [{"a": 2}])
    assert not shop.is_right(None, [{"a": 1}], [{"a": 2}])


def test_a_stall_put_at_another_root_is_wrong():
    pipeline = pipelines.stalled(pipelines.chain(pipelines.STALL))
    report = pipelines.check("stalled", pipeline)
    assert pipelines.is_explained(report, pipeline)
    assert not pipelines.is_explained(report, replace(pipeline, roots={pipelines.MART: None}))
