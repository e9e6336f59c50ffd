"""A bicycle shop with a metric of every kind, in dbt's older YAML and in the current one."""
# ruff: noqa: E501

import json

import yaml

from tests.support.repos import dbt_files

MODELS = {
    "models/orders.sql": """select n as order_id, n % 7 as customer_id, date '2024-01-01' + (n * 37 % 120)::int as placed_on,
        nullif(n * 13 % 50, 0) as price, n % 5 as tax, ['open', 'paid', 'void'][n % 3 + 1] as state
        from range(150) as numbers(n)""",
    "models/customers.sql": "select n as customer_id, n % 2 as region_id, n < 3 as is_member from range(6) as numbers(n)",
    "models/regions.sql": "select 0 as region_id, 'north' as region union all select 1, 'south'",
    "models/visits.sql": """select n as visit_id, n % 9 as customer_id, date '2023-12-20' + (n * 11 % 150)::int as seen_on,
        ['open', 'paid'][n % 2 + 1] as page from range(90) as numbers(n)""",
    "models/days.sql": "select date '2023-12-01' + n::int as day, n // 50 as term_number from range(213) as numbers(n)",
    "models/days.yml": """models:
  - name: days
    time_spine: {standard_granularity_column: day, custom_granularities: [{name: term, column_name: term_number}]}
    columns: [{name: day, granularity: day}, {name: term_number}]
""",
}

OLDER = """
semantic_models:
  - name: orders
    model: ref('orders')
    defaults: {agg_time_dimension: placed_on}
    entities:
      - {name: sale, type: primary, expr: order_id}
      - {name: customer, type: foreign, expr: customer_id}
    dimensions:
      - {name: placed_on, type: time, type_params: {time_granularity: day}}
      - {name: state, type: categorical}
    measures:
      - {name: takings, agg: sum, expr: price}
      - {name: taxes, agg: sum, expr: tax, create_metric: true}
      - {name: sales, agg: sum, expr: 1}
      - {name: priced, agg: count, expr: price}
      - {name: buyers, agg: count_distinct, expr: customer_id}
      - {name: mean_price, agg: average, expr: price}
      - {name: middle_price, agg: median, expr: price}
      - {name: big, agg: sum_boolean, expr: price > 30}
      - {name: high_price, agg: percentile, expr: price, agg_params: {percentile: 0.9, use_discrete_percentile: true}}
      - name: balance
        agg: sum
        expr: price
        non_additive_dimension: {name: placed_on, window_choice: max, window_groupings: [customer]}
  - name: customers
    model: ref('customers')
    entities:
      - {name: customer, type: primary, expr: customer_id}
      - {name: area, type: foreign, expr: region_id}
    dimensions: [{name: is_member, type: categorical}]
  - name: regions
    model: ref('regions')
    entities: [{name: area, type: primary, expr: region_id}]
    dimensions: [{name: region, type: categorical}]
  - name: visits
    model: ref('visits')
    defaults: {agg_time_dimension: seen_on}
    entities:
      - {name: visit, type: primary, expr: visit_id}
      - {name: customer, type: foreign, expr: customer_id}
    dimensions:
      - {name: seen_on, type: time, type_params: {time_granularity: day}}
      - {name: page, type: categorical}
    measures: [{name: views, agg: count, expr: visit_id}]
metrics:
  - {name: revenue, label: a, type: simple, type_params: {measure: takings}, description: "Takings, including tax."}
  - {name: sales, label: b, type: simple, type_params: {measure: sales}}
  - {name: views, label: c, type: simple, type_params: {measure: views}}
  - {name: mean_price, label: d, type: simple, type_params: {measure: mean_price}}
  - {name: middle_price, label: e, type: simple, type_params: {measure: middle_price}}
  - {name: high_price, label: f, type: simple, type_params: {measure: high_price}}
  - {name: big, label: g, type: simple, type_params: {measure: big}}
  - {name: balance, label: h, type: simple, type_params: {measure: balance}, filter: &paid "{{ Dimension('sale__state') }} = 'paid'"}
  - {name: paid, label: i, type: simple, type_params: {measure: priced}, filter: *paid}
  - {name: members, label: j, type: simple, type_params: {measure: buyers}, filter: "{{ Dimension('customer__is_member') }}"}
  - name: northern
    label: k
    type: simple
    type_params: {measure: takings}
    filter:
      - "{{ Dimension('area__region', entity_path=['customer']) }} = 'north'"
      - "{{ TimeDimension('metric_time', 'month') }} > '2024-01-15' or {{ Entity('customer') }} = 2"
  - {name: filled, label: l, type: simple, type_params: {measure: {name: takings, fill_nulls_with: 0, join_to_timespine: true}}}
  - {name: paid_share, label: m, type: ratio, type_params: {numerator: {name: revenue, alias: settled, filter: *paid}, denominator: revenue}}
  - {name: sales_per_view, label: n, type: ratio, type_params: {numerator: sales, denominator: views}}
  - {name: net, label: o, type: derived, type_params: {expr: revenue - due, metrics: [revenue, {name: taxes, alias: due}]}}
  - name: growth
    label: p
    type: derived
    type_params: {expr: net - before, metrics: [net, {name: net, alias: before, offset_window: 1 month}]}
  - name: since_first
    label: q
    type: derived
    type_params: {expr: revenue - at_first, metrics: [revenue, {name: revenue, alias: at_first, offset_to_grain: month}]}
  - {name: in_term, label: w, type: simple, type_params: {measure: takings}, filter: "{{ TimeDimension('metric_time', 'term') }} = 1 or {{ TimeDimension('sale__placed_on', 'term') }} = 2"}
  - {name: lately, label: x, type: simple, time_granularity: month, type_params: {measure: takings}, filter: &late "{{ TimeDimension('metric_time') }} >= '2024-02-15'"}
  - {name: late_sales, label: y, type: derived, time_granularity: month, type_params: {expr: sales, metrics: [{name: sales, filter: *late}]}}
  - {name: later_sales, label: z, type: derived, time_granularity: month, type_params: {expr: sales, metrics: [sales]}, filter: *late}
  - {name: ever, label: r, type: cumulative, type_params: {measure: takings}}
  - {name: weekly, label: s, type: cumulative, type_params: {measure: buyers, cumulative_type_params: {window: 7 days, period_agg: last}}}
  - name: to_date
    label: t
    type: cumulative
    filter: *paid
    type_params: {measure: takings, cumulative_type_params: {grain_to_date: month, period_agg: average}}
  - name: bought
    label: u
    type: conversion
    filter: &member "{{ Dimension('customer__is_member') }}"
    type_params:
      conversion_type_params: {entity: customer, base_measure: views, conversion_measure: sales, window: 7 days}
  - name: bought_alike
    label: v
    type: conversion
    type_params:
      conversion_type_params:
        entity: customer
        calculation: conversions
        base_measure: views
        conversion_measure: sales
        constant_properties: [{base_property: page, conversion_property: state}]
saved_queries:
  - name: by_state
    query_params: {metrics: [net], group_by: ["Dimension('sale__state')"]}
"""

CURRENT = """
models:
  - name: orders
    semantic_model: {enabled: true}
    agg_time_dimension: placed_on
    columns:
      - {name: order_id, entity: {name: sale, type: primary}}
      - {name: customer_id, entity: {name: customer, type: foreign}}
      - {name: placed_on, granularity: day, dimension: {type: time}}
      - {name: state, dimension: categorical}
    metrics:
      - {name: revenue, type: simple, agg: sum, expr: price, description: "Takings, including tax."}
      - {name: taxes, type: simple, agg: sum, expr: tax}
      - {name: sales, type: simple, agg: count, expr: 1}
      - {name: buyers, type: simple, agg: count_distinct, expr: customer_id, hidden: true}
      - {name: mean_price, type: simple, agg: average, expr: price}
      - {name: middle_price, type: simple, agg: median, expr: price}
      - {name: high_price, type: simple, agg: percentile, expr: price, percentile: 0.9, percentile_type: discrete}
      - {name: big, type: simple, agg: sum_boolean, expr: 30 < price}
      - name: balance
        type: simple
        agg: sum
        expr: price
        filter: &paid "{{ Dimension('sale__state') }} = 'paid'"
        non_additive_dimension: {name: placed_on, window_agg: max, group_by: [customer]}
      - {name: paid, type: simple, agg: count, expr: price, filter: *paid}
      - {name: members, type: simple, agg: count_distinct, expr: customer_id, filter: &member "{{ Dimension('customer__is_member') }}"}
      - name: northern
        type: simple
        agg: sum
        expr: price
        filter: >
          ({{ Entity('customer') }} = 2 or {{ TimeDimension('metric_time', 'month') }} > '2024-01-15')
          and {{ Dimension('area__region', entity_path=['customer']) }} = 'north'
      - {name: filled, type: simple, agg: sum, expr: price, fill_nulls_with: 0, join_to_timespine: true}
      - {name: paid_share, type: ratio, numerator: {name: revenue, alias: settled, filter: *paid}, denominator: revenue}
      - {name: net, type: derived, expr: revenue - taxes, input_metrics: [revenue, taxes]}
      - {name: growth, type: derived, expr: net - was, input_metrics: [net, {name: net, alias: was, offset_window: 1 month}]}
      - name: since_first
        type: derived
        expr: revenue - at_first
        input_metrics: [revenue, {name: revenue, alias: at_first, offset_to_grain: month}]
      - {name: in_term, type: simple, agg: sum, expr: price, filter: "{{ TimeDimension('metric_time', 'term') }} = 1 or {{ TimeDimension('sale__placed_on', 'term') }} = 2"}
      - {name: lately, type: simple, time_granularity: month, agg: sum, expr: price, filter: &late "{{ TimeDimension('metric_time') }} >= '2024-02-15'"}
      - {name: late_sales, type: derived, time_granularity: month, expr: sales, input_metrics: [{name: sales, filter: *late}]}
      - {name: later_sales, type: derived, time_granularity: month, expr: sales, input_metrics: [sales], filter: *late}
      - {name: ever, type: cumulative, input_metric: revenue}
      - {name: weekly, type: cumulative, input_metric: buyers, window: 7 days, period_agg: last}
      - {name: to_date, type: cumulative, input_metric: revenue, filter: *paid, grain_to_date: month, period_agg: average}
  - name: customers
    semantic_model: true
    columns:
      - {name: customer_id, entity: {name: customer, type: primary}}
      - {name: is_member, dimension: categorical}
    derived_semantics:
      entities: [{name: area, type: foreign, expr: region_id}]
  - name: regions
    semantic_model: true
    columns:
      - {name: region_id, entity: {name: area, type: primary}}
      - {name: region, dimension: categorical}
  - name: visits
    semantic_model: true
    agg_time_dimension: seen_on
    columns:
      - {name: visit_id, entity: {name: visit, type: primary}}
      - {name: customer_id, entity: {name: customer, type: foreign}}
      - {name: seen_on, granularity: day, dimension: {type: time}}
      - {name: page, dimension: categorical}
    metrics: [{name: views, type: simple, agg: count, expr: visit_id}]
metrics:
  - {name: sales_per_view, type: ratio, numerator: sales, denominator: views}
  - {name: bought, type: conversion, filter: *member, entity: customer, base_metric: views, conversion_metric: sales, calculation: conversion_rate, window: 7 days}
  - name: bought_alike
    type: conversion
    entity: customer
    calculation: conversions
    base_metric: views
    conversion_metric: sales
    constant_properties: [{base_property: page, conversion_property: state}]
saved_queries:
  - name: by_state
    query_params: {metrics: [net], group_by: ["Dimension('sale__state')"]}
"""

BOARD = yaml.safe_dump(
    {"exposures": [{"name": "board", "type": "dashboard", "owner": {"name": "bi"}, "depends_on": ["metric('net')"]}]}
)


def shop(layer=OLDER):
    # Without the flag, dbt 1.12.0 refuses a `window` in the current YAML.
    settings = "flags: {require_nested_cumulative_type_params: false}"
    return dbt_files(MODELS | {"models/layer.yml": layer, "models/board.yml": BOARD}, settings=settings)


def osi(**metrics):
    """The orders as a dataset of Open Semantic Interchange, with these metrics."""

    def stated(name, sql, **more):
        return {"name": name, "expression": {"dialects": [{"dialect": "ANSI_SQL", "expression": sql}]}, **more}

    fields = [
        *(stated(name, name) for name in ("order_id", "price", "tax")),
        stated("placed_on", "placed_on", dimension={"is_time": True}),
    ]
    dataset = {"name": "sold", "source": "warehouse.analytics.orders", "primary_key": ["order_id"], "fields": fields}
    model = {"name": "shop", "datasets": [dataset], "metrics": [stated(*each) for each in metrics.items()]}
    return json.dumps({"version": "0.1.1", "semantic_model": [model]})
