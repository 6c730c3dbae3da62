# Ranks countries by the revenue of their paid orders.
#   sohara run revenue.yaml data/orders.csv --to table
steps:
  - filter: status == "paid"

  - aggregate:
      group_by: [country]
      reduce:
        orders: count
        revenue: sum(qty * price)

  - map: { revenue: "round(revenue, 2)" }
  - sort: [-revenue]

tests:
  - name: counts paid orders only, largest revenue first
    input:
      - { country: FR, status: paid, qty: 1, price: 5 }
      - { country: DE, status: paid, qty: 2, price: 1.1 }
      - { country: FR, status: refunded, qty: 9, price: 5 }
      - { country: DE, status: paid, qty: 3, price: 2.2 }
    expect:
      - { country: DE, orders: 2, revenue: 8.8 }
      - { country: FR, orders: 1, revenue: 5 }
