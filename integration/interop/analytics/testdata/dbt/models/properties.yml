models:
  - name: paid_orders
    description: What's been paid
    columns:
      - name: id
        description: The order's number
        data_tests: [unique, not_null]
      - name: customer_id
        data_tests:
          - relationships: {arguments: {to: ref('customers'), field: id}}
          # This one finds a row in the second run, and keeps it in a table.
          - accepted_values:
              name: known_customers
              arguments: {values: [1, 2], quote: false}
              config: {severity: warn, store_failures: true}
  - name: totals
    description: One row for each customer
  - name: merged
    columns:
      - name: city
        description: Where they're based

unit_tests:
  - name: totals_add_up
    model: totals
    given:
      - input: ref('paid_orders')
        rows:
          - {customer_id: 7, amount: 1.75}
          - {customer_id: 7, amount: 0.50}
          - {customer_id: 8}
    expect:
      rows:
        - {customer_id: 7, orders: 2, total: 2.25, largest: 1}
        - {customer_id: 8, orders: 1, total: null, largest: null}
