{{ config(materialized='table', persist_docs={'relation': true}) }}
select customer, sum(amount) as total from {{ ref('orders') }} where customer is not null group by customer
