{# Stand-ins for when the package is not installed, or its macro asks the warehouse. Each keeps the columns
   that the real macro reads and names; the rest of the package becomes opaque calls. #}

{% macro generate_surrogate_key(field_list) -%}
    macro__dbt_utils__generate_surrogate_key({{ field_list | join(', ') }}
        {{- ", 'nulls as empty strings'" if var('surrogate_key_treat_nulls_as_empty_strings', false) }})
{%- endmacro %}
{% macro surrogate_key(field_list) -%}
    macro__dbt_utils__surrogate_key({{ ([field_list] + varargs | list if field_list is string else field_list) | join(', ') }})
{%- endmacro %}

{% macro group_by(n) %}group by {{ range(1, n + 1) | join(', ') }}{% endmacro %}
{% macro safe_divide(numerator, denominator) %}({{ numerator }}) / nullif(({{ denominator }}), 0){% endmacro %}
{% macro safe_add(field_list) %}coalesce({{ field_list | join(', 0) + coalesce(') }}, 0){% endmacro %}
{% macro safe_subtract(field_list) %}coalesce({{ field_list | join(', 0) - coalesce(') }}, 0){% endmacro %}

{% macro slugify(string) -%}
    {%- set slug = modules.re.sub('[^a-z0-9_]', '', modules.re.sub('[ -]+', '_', string | lower)) -%}
    {{ return('_' ~ slug if slug[:1].isdigit() else slug) }}
{%- endmacro %}

{# A bare star stands for this relation only where the model joins no other. #}
{% macro star(from, relation_alias=false, except=[], prefix='', suffix='', quote_identifiers=true) -%}
    {%- if prefix or suffix or (not relation_alias and 'join' in model.raw_code | lower) -%}
        {#- Only the warehouse can answer, so the call becomes an opaque one. -#}
        {%- for column in adapter.get_columns_in_relation(from) %}{% endfor -%}
    {%- endif -%}
    {{ relation_alias ~ '.' if relation_alias }}*{% if except %} except ({{ except | join(' /* if present */, ') }} /* if present */){% endif %}
{%- endmacro %}

{% macro pivot(column, values, alias=true, agg='sum', cmp='=', prefix='', suffix='', then_value=1, else_value=0,
               quote_identifiers=true, distinct=false) -%}
    {%- for value in values -%}
        {%- set name = prefix ~ value ~ suffix -%}
        {{ agg }}({{ 'distinct ' if distinct }}case when {{ column }} {{ cmp }} '{{ dbt.escape_single_quotes(value) }}'
            then {{ then_value }} else {{ else_value }} end)
        {%- if alias %} as {{ adapter.quote(name) if quote_identifiers else dbt_utils.slugify(name) }}{% endif %}
        {{- ', ' if not loop.last -}}
    {%- endfor -%}
{%- endmacro %}

{% macro deduplicate(relation, partition_by, order_by) -%}
    select * from {{ relation }} qualify row_number() over (partition by {{ partition_by }} order by {{ order_by }}) = 1
{%- endmacro %}

{# The package had its own cross-database macros until they moved into dbt. #}
{% macro type_string() %}{{ dbt.type_string() }}{% endmacro %}
{% macro type_timestamp() %}{{ dbt.type_timestamp() }}{% endmacro %}
{% macro string_literal(value) %}{{ dbt.string_literal(value) }}{% endmacro %}
