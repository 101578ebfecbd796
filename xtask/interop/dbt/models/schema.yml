version: 2
models:
  - name: customers
    description: Who bought what
    columns:
      - name: customer
        data_tests: [unique, not_null]
  - name: appended
    columns:
      - name: id
        data_tests:
          - unique
          - relationships:
              arguments:
                to: ref('raw_orders')
                field: id
