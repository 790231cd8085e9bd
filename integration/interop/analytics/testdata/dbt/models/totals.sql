{{ config(materialized='table', persist_docs={'relation': true}) }}
select customer_id, count(*) as orders, sum(amount) as total, cast(max(amount) as int) as largest
from {{ ref('paid_orders') }}
group by customer_id
