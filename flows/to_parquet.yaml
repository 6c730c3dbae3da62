# Turns a CSV file of orders into Parquet, with exact prices and a total for each order.
#   sohara run to_parquet.yaml data/orders.csv -o orders.parquet
steps:
  # Without this, `price` would be a column of doubles.
  - schema:
      - { name: qty, type: int }
      - { name: price, type: decimal }

  - map: { total: qty * price }

tests:
  - name: multiplies prices exactly
    input:
      - { qty: "3", price: "1.10" }
    expect:
      - { qty: 3, price: 1.10, total: 3.30 }
