# Keeps a copy of a PostgreSQL table in SQLite: first the rows that it has, and then every change. See docs/change-capture.md.
#   psql postgres://localhost/shop -c 'ALTER TABLE orders REPLICA IDENTITY FULL'
#   sohara serve mirror.yaml --var source=postgres://localhost/shop
# For a copy in MySQL or PostgreSQL, write `url: …` in the place of each `path`.
vars:
  source: postgres://localhost/shop

triggers:
  - { id: orders, type: postgres, url: "${source}", tables: orders, snapshot: true, to: [copy, empty] }

steps:
  - id: copy
    when: event != "truncated"
    kind: sink
    type: db
    path: out/mirror.db
    table: orders
    key: id
    upsert: true
    row: new ?? old
    delete: event == "deleted"

  # A truncation goes through the flow alone, so no row overtakes it.
  - id: empty
    when: event == "truncated"
    kind: transform
    type: db
    path: out/mirror.db
    query: delete from orders
    as: result

  - { id: emptied, when: event == "truncated", kind: sink, type: log, format: "${table} was emptied" }

edges: [[empty, emptied]]

tests:
  - name: rows go to the copy, and a truncation empties it
    input:
      - { event: created, table: orders, old: null, new: { id: 1, status: open } }
      - { event: deleted, table: orders, old: { id: 1, status: open }, new: null }
      - { event: truncated, table: orders, old: null, new: null }
    mocks:
      empty: [[]]
    expect:
      copy:
        - { event: created, table: orders, old: null, new: { id: 1, status: open } }
        - { event: deleted, table: orders, old: { id: 1, status: open }, new: null }
      emptied:
        - { event: truncated, table: orders, old: null, new: null, result: [] }
