# Loads orders into an SQLite table, which it makes. Running it again updates the rows that are there.
#   sohara run load.yaml data/orders.csv
steps:
  - assert: ["qty > 0"]
  - { kind: sink, type: db, path: out/shop.db, table: orders, upsert: true, key: id }

tests:
  - name: stops at an order of nothing
    input: [{ id: 1, qty: 0 }]
    expect: { error: qty > 0 }
