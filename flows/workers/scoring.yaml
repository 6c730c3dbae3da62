# Has the worker in score.mjs score each order, and keeps the risky ones. Orders wait while no worker is connected.
#
#   curl localhost:9527/orders --json '{"id": 1, "amount": 900}'
triggers:
  - { id: orders, type: http, path: /orders }
steps:
  - { id: score, call: score }
  - filter: risk >= 0.5
  - { id: risky, kind: sink, type: file, path: risky.jsonl }

tests:
  - name: keeps the risky order
    input: [{ id: 1, amount: 900 }, { id: 2, amount: 10 }]
    mocks:
      score: [{ id: 1, amount: 900, risk: 0.9 }, { id: 2, amount: 10, risk: 0.01 }]
    expect: [{ id: 1, amount: 900, risk: 0.9 }]
