{{ config(materialized='incremental', incremental_strategy='merge', file_format='delta',
          unique_key=['id', 'customer_id'], merge_update_columns=['amount'], tags='merges') }}
select id, customer_id, amount, is_paid from {{ ref('orders') }}
