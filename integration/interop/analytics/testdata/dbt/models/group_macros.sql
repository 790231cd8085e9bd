{{ config(materialized='table') }}
with kept as (
  select id from {{ ref('orders') }} {{ dbt.intersect() }} select id from {{ ref('orders') }} {{ dbt.except() }} select 5
)
select customer_id,
  {{ dbt.any_value('customer_id') }} as any_customer,
  {{ dbt.bool_or('is_paid') }} as has_paid,
  {{ dbt.listagg("'x'", "', '") }} as marks,
  {{ dbt.listagg("'x'", "', '", limit_num=1) }} as first_mark
from {{ ref('orders') }} join kept using (id)
group by customer_id
