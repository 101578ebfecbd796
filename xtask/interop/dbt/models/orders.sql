{{ config(materialized='view') }}
select * from {{ ref('raw_orders') }} where id <= {{ var('last_id', 4) }}
