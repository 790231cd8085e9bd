{{ config(materialized='incremental', file_format='parquet', on_schema_change='append_new_columns') }}
select * from {{ ref('customers') }}
