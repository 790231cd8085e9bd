{{ config(materialized='incremental', incremental_strategy='microbatch', file_format='parquet', partition_by='day',
          event_time='ordered_at', batch_size='day', begin='2024-02-28') }}
select id, amount, ordered_at, to_date(ordered_at) as day from {{ ref('orders') }}
