# Each night, fetches the orders that have changed since the last sync, page by page, and adds them to a file.
#   API_TOKEN=… sohara serve sync.yaml --var api=https://shop.example.com/v1
vars:
  api: https://example.com/v1

triggers:
  - { id: nightly, cron: "0 3 * * *", timezone: Europe/Berlin }

steps:
  - { id: watermark, type: lookup, scope: watermarks, key: orders, as: since }

  # The oldest come first, so the watermark never passes an order that a failed page kept back.
  - id: fetch
    http: "${api}/orders?sort=updated_at&updated_after=${since ?? '1970-01-01T00:00:00Z'}"
    headers: { Authorization: "Bearer ${env:API_TOKEN:-}" }
    items: orders
    paginate: { cursor: next_cursor, param: cursor }
    retry: { max: 5, backoff: 10s 2x }

  - { id: orders, kind: sink, file: out/orders.jsonl, append: true }

  # The new watermark is committed together with the lines in the file. A night without changes leaves it as it is.
  - aggregate: { reduce: { newest: max(updated_at) } }
  - { id: advance, kind: sink, type: state, scope: watermarks, key: orders, value: newest, when: newest != null }

tests:
  - name: the watermark moves to the newest change
    input: [{}]
    mocks:
      watermark: ["2026-03-01T00:00:00Z"]
      fetch: [[{ id: 7, updated_at: "2026-03-01T09:30:00Z" }, { id: 3, updated_at: "2026-03-01T18:00:00Z" }]]
    expect:
      orders: [{ id: 7, updated_at: "2026-03-01T09:30:00Z" }, { id: 3, updated_at: "2026-03-01T18:00:00Z" }]
      advance: [{ newest: "2026-03-01T18:00:00Z" }]

  - name: a night without changes leaves the watermark alone
    input: [{}]
    mocks: { watermark: ["2026-03-01T18:00:00Z"], fetch: [[]] }
    expect: { orders: [], advance: [] }
