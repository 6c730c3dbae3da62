# Sets large orders aside for review, and writes the other paid ones to a file per country, under out/.
#   sohara run route.yaml data/orders.csv
vars:
  review_from: 1000

steps:
  - { id: total, map: { total: "round(qty * price, 2)" } }

  - id: route
    switch:
      - { when: "total >= ${review_from}", to: review }
      - { when: status == "paid", to: ship }

  - { id: review, kind: sink, file: out/review.csv }
  - { id: ship, kind: sink, file: "out/ship/${country}.csv" }

tests:
  - name: a large order is reviewed, a paid one shipped, and any other dropped
    input:
      - { country: JP, status: paid, qty: 10, price: 100 }
      - { country: DE, status: paid, qty: 1, price: 999.99 }
      - { country: DE, status: refunded, qty: 1, price: 5 }
    expect:
      review: [{ country: JP, status: paid, qty: 10, price: 100, total: 1000 }]
      ship: [{ country: DE, status: paid, qty: 1, price: 999.99, total: 999.99 }]
