{{ config(materialized='incremental', incremental_strategy='insert_overwrite', file_format='parquet', partition_by='day') }}
select count(*) as orders, {{ var('last_id', 4) }} as as_of, day from {{ ref('orders') }}
{% if is_incremental() %} where day >= (select max(day) from {{ this }}) {% endif %}
group by day
