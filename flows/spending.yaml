# Reads orders from Kafka, and writes each customer's spending by the hour to another topic. See docs/kafka.md.
#   sohara serve spending.yaml --var brokers=localhost:9092
# The orders are keyed by their customer, so nodes that share a store share the partitions and their windows.
vars:
  brokers: localhost:9092

triggers:
  - { id: orders, type: kafka, brokers: "${brokers}", topic: orders, group: spending, key_field: customer }

steps:
  - filter: status == "paid"
  - aggregate:
      group_by: customer
      window: { size: 1h, time: at, lateness: 1m }
      reduce: { orders: count, spent: sum(amount) }
  - { id: publish, kind: sink, type: kafka, brokers: "${brokers}", topic: spending, key: customer, compression: lz4 }

tests:
  - name: paid orders of one hour are added up
    input:
      - { customer: ada, status: paid, amount: 30, at: "2026-03-04T10:00:00Z" }
      - { customer: ada, status: open, amount: 99, at: "2026-03-04T10:20:00Z" }
      - { customer: ada, status: paid, amount: 12, at: "2026-03-04T10:59:00Z" }
    expect:
      publish:
        - { customer: ada, window_start: 2026-03-04T10:00:00Z, window_end: 2026-03-04T11:00:00Z, orders: 2, spent: 42 }
