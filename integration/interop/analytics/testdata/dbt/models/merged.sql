{{ config(materialized='incremental', incremental_strategy='merge', file_format='delta', unique_key='id',
          on_schema_change='sync_all_columns', persist_docs={'columns': true}, tags='merges') }}
-- The second run's new column is the source's second, and the target's last.
select * from {{ ref('customers') }}
