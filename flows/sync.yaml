# Each night, fetches the orders that have changed since the last sync, page by page, and adds them to a file.
#   CLIENT_ID=… CLIENT_SECRET=… sohara serve sync.yaml --var api=https://shop.example.com/v1
# To fetch the orders from some time on once more, add: --var since=2026-01-01T00:00:00Z
vars:
  api: https://example.com/v1
  since: null

triggers:
  - { id: nightly, cron: "0 3 * * *", timezone: Europe/Berlin }

steps:
  - id: fetch
    http: ${api}/orders?sort=updated_at
    auth:
      oauth2:
        token_url: ${api}/token
        client_id: ${env:CLIENT_ID:-}
        client_secret: ${env:CLIENT_SECRET:-}
    rate_limit: 100/1m
    max_outage: 6h
    items: orders
    paginate: { cursor: next_cursor, param: cursor }
    incremental: { field: updated_at, param: updated_after, backfill: "${since}" }

  - { id: orders, file: out/orders.jsonl, append: true }

tests:
  - name: each order that is fetched goes into the file
    input: [{}]
    mocks:
      fetch: [[{ id: 7, updated_at: "2026-03-01T09:30:00Z" }, { id: 3, updated_at: "2026-03-01T18:00:00Z" }]]
    expect:
      orders: [{ id: 7, updated_at: "2026-03-01T09:30:00Z" }, { id: 3, updated_at: "2026-03-01T18:00:00Z" }]
