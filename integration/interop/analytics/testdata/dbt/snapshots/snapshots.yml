snapshots:
  - name: customers_by_time
    relation: ref('customers')
    config: {strategy: timestamp, unique_key: id, updated_at: updated_at, file_format: delta, tags: merges}
  - name: orders_by_check
    relation: ref('orders')
    config:
      strategy: check
      unique_key: id
      check_cols: [amount, tags]
      hard_deletes: invalidate
      file_format: delta
      tags: merges
