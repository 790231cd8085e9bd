{{ config(materialized='table') }}
{% set since = "'2023-12-31 12:30:45'" %}
select id,
{% for part in ['second', 'minute', 'hour', 'day', 'week', 'month', 'quarter', 'year'] %}
  {{ dbt.dateadd(part, -1, 'ordered_at') }} as {{ part }}_before,
  {{ dbt.datediff(since, 'ordered_at', part) }} as {{ part }}s_since,
{% endfor %}
  {{ dbt.datediff('ordered_at', since, 'week') }} as weeks_until,
  {{ dbt.date_trunc('month', 'ordered_at') }} as first_of_month,
  {{ dbt.last_day('ordered_at', 'month') }} as last_of_month,
  {{ dbt.date(2024, 2, 29) }} as leap_day,
  {{ dbt.current_timestamp() }} > ordered_at as is_past
from {{ ref('orders') }}
