{# What dbt's own macros mean, in SQL that each dialect parses. Any other becomes an opaque call. #}

{% macro default__generate_schema_name(custom_schema_name, node) -%}
    {{ target.schema }}{% if custom_schema_name is not none %}_{{ custom_schema_name | trim }}{% endif %}
{%- endmacro %}

{% macro generate_schema_name_for_env(custom_schema_name, node) -%}
    {{ custom_schema_name | trim if target.name == 'prod' and custom_schema_name is not none else target.schema }}
{%- endmacro %}

{% macro should_full_refresh() %}{{ return(not is_incremental()) }}{% endmacro %}
{% macro set_sql_header(config) %}{% do config(sql_header=caller()) %}{% endmacro %}

{% macro type_string() -%}
    {{ {'bigquery': 'string', 'databricks': 'string', 'spark': 'string', 'trino': 'varchar', 'athena': 'varchar'}.get(dialect, 'text') }}
{%- endmacro %}
{% macro type_timestamp() %}{{ 'datetime2' if dialect in ('tsql', 'fabric') else 'timestamp' }}{% endmacro %}
{% macro type_float() %}{{ 'float64' if dialect == 'bigquery' else 'float' }}{% endmacro %}
{% macro type_numeric() %}{{ 'numeric' if dialect == 'bigquery' else 'numeric(28, 6)' }}{% endmacro %}
{% macro type_bigint() %}bigint{% endmacro %}
{% macro type_int() %}integer{% endmacro %}
{% macro type_boolean() %}boolean{% endmacro %}

{% macro cast(field, type) %}cast({{ field }} as {{ type }}){% endmacro %}
{% macro safe_cast(field, type) -%}
    {{ {'bigquery': 'safe_cast', 'snowflake': 'try_cast', 'trino': 'try_cast'}.get(dialect, 'cast') }}({{ field }} as {{ type }})
{%- endmacro %}
{% macro cast_bool_to_text(field) %}cast({{ field }} as {{ dbt.type_string() }}){% endmacro %}

{% macro concat(fields) -%}
    {% if dialect in ('tsql', 'fabric', 'mysql') %}concat({{ fields | join(', ') }}){% else %}{{ fields | join(' || ') }}{% endif %}
{%- endmacro %}
{% macro hash(field) %}md5(cast({{ field }} as {{ dbt.type_string() }})){% endmacro %}
{% macro length(expression) %}length({{ expression }}){% endmacro %}
{% macro position(substring_text, string_text) %}position({{ substring_text }} in {{ string_text }}){% endmacro %}
{% macro replace(field, old_chars, new_chars) %}replace({{ field }}, {{ old_chars }}, {{ new_chars }}){% endmacro %}
{% macro right(string_text, length_expression) %}right({{ string_text }}, {{ length_expression }}){% endmacro %}
{% macro split_part(string_text, delimiter_text, part_number) -%}
    split_part({{ string_text }}, {{ delimiter_text }}, {{ part_number }})
{%- endmacro %}
{% macro string_literal(value) %}'{{ value }}'{% endmacro %}
{% macro escape_single_quotes(expression) -%}
    {{ expression | replace("'", "\\'" if dialect in ('bigquery', 'databricks', 'spark') else "''") }}
{%- endmacro %}
{% macro equals(expr1, expr2) %}(({{ expr1 }}) is not distinct from ({{ expr2 }})){% endmacro %}

{% macro any_value(expression) %}any_value({{ expression }}){% endmacro %}
{% macro bool_or(expression) %}bool_or({{ expression }}){% endmacro %}
{% macro listagg(measure, delimiter_text="','", order_by_clause=none, limit_num=none) -%}
    {%- if limit_num -%}
        array_to_string(array_slice(array_agg({{ measure }} {{ order_by_clause or '' }}), 1, {{ limit_num }}), {{ delimiter_text }})
    {%- elif dialect in ('bigquery', 'duckdb', 'postgres') -%}
        string_agg({{ measure }}, {{ delimiter_text }} {{ order_by_clause or '' }})
    {%- else -%}
        listagg({{ measure }}, {{ delimiter_text }}){% if order_by_clause %} within group ({{ order_by_clause }}){% endif %}
    {%- endif -%}
{%- endmacro %}

{% macro array_construct(inputs=[], data_type='integer') -%}
    {%- if dialect in ('databricks', 'redshift', 'spark') %}array({{ inputs | join(', ') }})
    {%- else %}{{ 'array' if dialect in ('athena', 'postgres', 'trino') }}[{{ inputs | join(', ') }}]{% endif -%}
{%- endmacro %}
{% macro array_append(array, new_element) %}array_append({{ array }}, {{ new_element }}){% endmacro %}
{% macro array_concat(array_1, array_2) %}array_concat({{ array_1 }}, {{ array_2 }}){% endmacro %}

{% macro except() %}except{{ ' distinct' if dialect == 'bigquery' }}{% endmacro %}
{% macro intersect() %}intersect{{ ' distinct' if dialect == 'bigquery' }}{% endmacro %}

{% macro current_timestamp() %}current_timestamp{% endmacro %}
{% macro current_timestamp_backcompat() %}cast(current_timestamp as {{ dbt.type_timestamp() }}){% endmacro %}
{% macro date(year, month, day) %}cast('{{ '%04d-%02d-%02d' % (year, month, day) }}' as date){% endmacro %}

{% macro date_trunc(datepart, date) -%}
    {%- if dialect == 'bigquery' %}timestamp_trunc(cast({{ date }} as timestamp), {{ datepart }})
    {%- else %}date_trunc('{{ datepart }}', {{ date }}){% endif -%}
{%- endmacro %}

{% macro dateadd(datepart, interval, from_date_or_timestamp) -%}
    {%- if dialect == 'bigquery' -%}
        datetime_add(cast({{ from_date_or_timestamp }} as datetime), interval {{ interval }} {{ datepart }})
    {%- elif dialect in ('athena', 'trino') -%}
        date_add('{{ datepart }}', {{ interval }}, {{ from_date_or_timestamp }})
    {%- elif dialect in ('databricks', 'fabric', 'redshift', 'snowflake', 'spark', 'tsql') -%}
        dateadd({{ datepart }}, {{ interval }}, {{ from_date_or_timestamp }})
    {%- else -%}
        ({{ from_date_or_timestamp }} + interval '1' {{ datepart }} * ({{ interval }}))
    {%- endif -%}
{%- endmacro %}

{% macro datediff(first_date, second_date, datepart) -%}
    {%- if dialect == 'bigquery' -%}
        datetime_diff(cast({{ second_date }} as datetime), cast({{ first_date }} as datetime), {{ datepart }})
    {%- elif dialect in ('databricks', 'fabric', 'redshift', 'snowflake', 'spark', 'tsql') -%}
        datediff({{ datepart }}, {{ first_date }}, {{ second_date }})
    {%- elif dialect in ('athena', 'duckdb', 'trino') -%}
        date_diff('{{ datepart }}', cast({{ first_date }} as timestamp), cast({{ second_date }} as timestamp))
    {%- else -%}
        macro__datediff({{ first_date }}, {{ second_date }}, '{{ datepart }}')
    {%- endif -%}
{%- endmacro %}

{% macro last_day(date, datepart) -%}
    cast({{ dbt.dateadd('day', -1, dbt.dateadd(datepart, 1, dbt.date_trunc(datepart, date))) }} as date)
{%- endmacro %}
