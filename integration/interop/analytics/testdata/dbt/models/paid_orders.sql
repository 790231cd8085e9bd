{{ config(materialized='view', persist_docs={'relation': true, 'columns': true}) }}
select id, customer_id, amount, round(amount / 2, 2) as half from {{ ref('orders') }} where is_paid
