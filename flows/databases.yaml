# Copies the paid orders from one database to another, with their totals.
#   sohara run load.yaml data/orders.csv && sohara run databases.yaml
# For PostgreSQL, write `url: ${env:DATABASE_URL}` in the place of either `path`.
vars:
  status: paid

steps:
  - kind: source
    type: db
    path: out/shop.db
    query: select id, country, qty, price from orders where status = :status order by id
    params: { status: "${status}" }

  - { map: { total: "round(qty * price, 2)" }, drop: [qty, price] }

  - { kind: sink, type: db, path: out/warehouse.db, table: sales, upsert: true, key: id }

tests:
  - name: keeps long ids and adds the total
    input: [{ id: 8202522731445525542, country: DE, qty: 3, price: 1.1 }]
    expect: [{ id: 8202522731445525542, country: DE, total: 3.3 }]
