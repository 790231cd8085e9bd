{{ config(materialized='incremental', incremental_strategy='insert_overwrite', file_format='parquet', partition_by='day') }}
-- The partition's column is not the last, so the table's order of columns is not the query's.
select id, to_date(ordered_at) as day, amount from {{ ref('orders') }}
