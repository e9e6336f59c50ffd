"""A pull request that edits dbt's semantic layer, or the models beneath it."""

import json

import pytest

import downwind
from downwind.render import render
from tests.support.repos import pull_request, two_folders
from tests.support.semantic import CURRENT, MODELS, OLDER, osi, shop

PAID = "\"{{ Dimension('sale__state') }} = 'paid'\""


def review(tmp_path, changes, layer=OLDER):
    base, head = two_folders(tmp_path, shop(layer), changes)
    return downwind.review(head, base=base)


def edited(tmp_path, old, new, layer=OLDER):
    assert old in layer
    return review(tmp_path, {"models/layer.yml": layer.replace(old, new)}, layer)


def reached(report):
    return {impact.name for impact in report.impacts}


def test_moving_to_the_current_yaml_changes_no_metric(tmp_path):
    report = review(tmp_path, {"models/layer.yml": CURRENT})
    assert (report.findings, report.gaps) == ((), ())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("takings", "gross"),
        ("name: orders\n", "name: order_facts\n"),
        ("label: a,", "label: Revenue,"),
        ("revenue - due, metrics: [revenue, {name: taxes, alias: due}]", "revenue - taxes, metrics: [taxes, revenue]"),
        ("{measure: priced}, filter: *paid", "{measure: {name: priced, filter: *paid}}"),
        ("window: 7 days, period_agg", "window: 1 week, period_agg"),
        ("      - {name: page,", "      - {name: device, type: categorical, expr: page}\n      - {name: page,"),
        ("saved_queries:", "  - {name: new, label: z, type: simple, type_params: {measure: big}}\nsaved_queries:"),
        ("metrics: [net], group_by", "metrics: [net, revenue], group_by"),
    ],
)
def test_a_restructured_layer_is_silent(tmp_path, old, new):
    report = edited(tmp_path, old, new)
    assert (report.findings, report.gaps) == ((), ())


def test_a_filter_that_moves_into_the_measure_is_silent(tmp_path):
    filtered = CURRENT.replace("agg: sum, expr: tax}", "agg: sum, expr: tax, filter: " + PAID + "}")
    inside = CURRENT.replace("agg: sum, expr: tax}", "agg: sum, expr: \"case when state = 'paid' then tax end\"}")
    assert review(tmp_path, {"models/layer.yml": inside}, filtered).status == "clean"


@pytest.mark.parametrize(
    ("old", "new", "subject", "before", "after"),
    [
        ("takings, agg: sum", "takings, agg: average", "metric:revenue", "sum(price)", "average(price)"),
        ("= 'north'", "= 'south'", "metric:northern", "'north'", "'south'"),
        ("7 days, period_agg", "8 days, period_agg", "metric:weekly", "7 days", "8 days"),
        ("period_agg: last", "period_agg: first", "metric:weekly", "last of", "first of"),
        ("sales, window: 7 days", "sales, window: 30 days", "metric:bought", "within 7 days", "within 30 days"),
        ("1 month", "1 year", "metric:growth", "1 month earlier", "1 year earlier"),
        ("revenue - due", "revenue + due", "metric:net", "revenue - due", "revenue + due"),
        ("window_choice: max", "window_choice: min", "metric:balance", "the max of", "the min of"),
        ("percentile: 0.9", "percentile: 0.95", "metric:high_price", "0.9)", "0.95)"),
        ("fill_nulls_with: 0", "fill_nulls_with: 1", "metric:filled", "0 if null", "1 if null"),
        (
            "region, type: categorical",
            "region, type: categorical, expr: upper(region)",
            "metric:northern",
            "region",
            "upper(",
        ),
        ("[\"Dimension('sale__state')\"]", "[]", "saved_query:by_state", "sale__state", "net"),
    ],
)
def test_one_edit_is_one_finding_with_both_versions(tmp_path, old, new, subject, before, after):
    report = edited(tmp_path, old, new)
    (finding,) = report.findings
    assert (finding.rule, finding.subject, report.gaps) == ("metric-redefined", subject, ())
    assert before in finding.before
    assert after in finding.after


def test_a_measure_reaches_derived_metrics_saved_queries_and_exposures(tmp_path):
    report = edited(tmp_path, "agg: sum, expr: tax}", "agg: max, expr: tax}", CURRENT)
    assert reached(report) == {"metric:taxes", "metric:net", "metric:growth", "saved_query:by_state", "board"}
    (finding,) = report.findings
    assert (finding.severity, finding.after) == ("high", "metric taxes: max(tax) of orders by placed_on")
    assert "3 metrics and 1 saved query" in " ".join(render(report, "text").split())


def test_a_column_reaches_only_the_metrics_that_read_it(tmp_path):
    report = review(tmp_path, {"models/orders.sql": MODELS["models/orders.sql"].replace("n % 5", "n % 6")})
    assert [finding.subject for finding in report.findings] == ["orders.tax"]
    assert reached(report) == {"metric:taxes", "metric:net", "metric:growth", "saved_query:by_state", "board"}


def test_a_column_that_is_renamed_with_its_measure_reaches_no_metric(tmp_path):
    changes = {
        "models/orders.sql": MODELS["models/orders.sql"].replace("as tax", "as vat"),
        "models/layer.yml": OLDER.replace("expr: tax,", "expr: vat,"),
    }
    assert not [name for name in reached(review(tmp_path, changes)) if name.startswith("metric:")]


def test_a_deleted_metric(tmp_path):
    report = edited(tmp_path, "  - {name: big, label: g, type: simple, type_params: {measure: big}}\n", "")
    assert [finding.title for finding in report.findings] == ["The metric big is deleted"]


@pytest.mark.parametrize(
    "metric",
    [
        "{name: odd, label: z, type: forecast, type_params: {measure: big, horizon: 7}}",
        "{name: odd, type: simple, type_params: {measure: big}, filter: \"{{ Metric('sales', ['customer']) }} > 7\"}",
        "{name: odd, type: derived, type_params: {expr: odd + 7, metrics: [odd, big]}}",
        "{name: odd, model: ref('orders'), calculation_method: sum, expression: price * 7}",
    ],
)
def test_a_metric_with_no_query_is_compared_as_written(tmp_path, metric):
    layer = OLDER.replace("saved_queries:", f"  - {metric}\nsaved_queries:")
    (finding,) = edited(tmp_path / "own", metric, metric.replace("7", "8"), layer).findings
    assert finding.subject == "metric:odd"
    assert "compared as written" in finding.details[0]
    beneath = {"models/orders.sql": MODELS["models/orders.sql"].replace("n * 13", "n * 14")}
    assert "metric:odd" in reached(review(tmp_path / "beneath", beneath, layer))


def test_an_unknown_key_of_a_measure_is_still_a_gap(tmp_path):
    report = edited(tmp_path, "takings, agg: sum", "takings, weighted_by: tax, agg: sum")
    assert "weighted_by" in report.gaps[0].reason


def test_manifests_are_reviewed_alike(tmp_path):
    def manifest(agg):
        model = {"resource_type": "model", "name": "orders", "unique_id": "model.shop.orders", "schema": "analytics"}
        facts = {
            "name": "orders",
            "model": "ref('orders')",
            "depends_on": {"nodes": ["model.shop.orders"]},
            "dimensions": [{"name": "placed_on", "type": "time"}],
            "measures": [{"name": "price", "agg": agg, "agg_time_dimension": "placed_on"}],
        }
        records = {
            "nodes": model | {"compiled_code": "select placed_on, price from raw.orders"},
            "semantic_models": facts,
            "metrics": {"name": "revenue", "type": "simple", "type_params": {"measure": {"name": "price"}}},
            "exposures": {"name": "board", "type": "dashboard", "depends_on": {"nodes": ["metric.shop.revenue"]}},
        }
        metadata = {"dbt_schema_version": "/manifest/v12.json", "project_name": "shop", "adapter_type": "duckdb"}
        (path := tmp_path / f"{agg}.json").write_text(
            json.dumps({"metadata": metadata} | {key: {key: record} for key, record in records.items()})
        )
        return path

    report = downwind.review(tmp_path, base=tmp_path, base_manifest=manifest("sum"), manifest=manifest("max"))
    assert ([each.subject for each in report.findings], reached(report)) == (
        ["metric:revenue"],
        {"metric:revenue", "board"},
    )


def test_a_sibling_project_names_its_metrics_by_its_label(tmp_path):
    files = {f"shop/{path}": text for path, text in shop().items()}
    files |= {"other/dbt_project.yml": "name: other", "other/models/one.sql": "select 1 as one"}
    pull_request(tmp_path, files, {"shop/models/layer.yml": OLDER.replace("revenue - due", "revenue + due")})
    report = downwind.review(tmp_path, base="main")
    assert [finding.subject for finding in report.findings] == ["shop.metric:net"]
    assert {"board", "shop.saved_query:by_state"} <= reached(report)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [("models/days.sql", "n // 50", "n // 40"), ("models/days.yml", "column_name: term_number", "column_name: day")],
)
def test_a_custom_calendar_reaches_the_metrics_that_filter_on_it(tmp_path, path, old, new):
    report = review(tmp_path, {path: MODELS[path].replace(old, new)})
    assert {name for name in reached(report) if name.startswith("metric:")} == {"metric:in_term"}


@pytest.mark.parametrize(("metric", "found"), [("label: x,", ["metric:lately"]), ("label: z,", ["metric:later_sales"])])
def test_a_filter_with_no_grain_takes_its_metrics(tmp_path, metric, found):
    line = next(line for line in OLDER.splitlines() if metric in line)
    assert [each.subject for each in edited(tmp_path, line, line.replace("month", "week")).findings] == found


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        ("SUM(sold.price)", "sum(price)", []),
        ("SUM(sold.price)", "SUM(sold.tax)", ["metric:income"]),
        ("SUM(price) / COUNT(order_id)", "(SUM(price)) / (COUNT(tax))", ["metric:income_denominator"]),
        ("SUM(price) - SUM(tax)", "SUM(price) + SUM(tax)", ["metric:income"]),
        ("SUM(sold.price * other.rate)", "SUM(sold.tax * other.rate)", ["metric:income"]),
    ],
)
def test_metrics_in_open_semantic_interchange(tmp_path, before, after, found):
    base, head = two_folders(tmp_path, shop() | {"osi/m.json": osi(income=before)}, {"osi/m.json": osi(income=after)})
    report = downwind.review(head, base=base)
    assert ([each.subject for each in report.findings], report.gaps) == (found, ())


def test_a_column_reaches_only_the_osi_metrics_that_read_it(tmp_path):
    files = shop() | {"osi/m.json": osi(income="SUM(price)", duty="SUM(tax)")}
    base, head = two_folders(tmp_path, files, {"models/orders.sql": MODELS["models/orders.sql"].replace("n % 5", "0")})
    assert reached(downwind.review(head, base=base)) & {"metric:income", "metric:duty"} == {"metric:duty"}
