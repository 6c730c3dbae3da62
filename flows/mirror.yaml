# Keeps a copy of PostgreSQL tables in SQLite: first the rows that they have, and then every change. See docs/change-capture.md.
#   psql postgres://localhost/shop -c 'ALTER TABLE orders REPLICA IDENTITY FULL'
#   sohara serve mirror.yaml --var source=postgres://localhost/shop
# For a copy in MySQL or PostgreSQL, write `url: …` in the place of `path`. For more tables, list them in `tables`.
vars:
  source: postgres://localhost/shop

triggers:
  - { id: orders, type: postgres, url: "${source}", tables: [orders], snapshot: true }

steps:
  - id: copy
    kind: sink
    type: db
    path: out/mirror.db
    table: ${table}
    upsert: true
    row: new ?? old
    delete: event == "deleted"
    truncate: event == "truncated"

tests:
  - name: every change goes to the copy
    input:
      - { event: created, table: orders, old: null, new: { id: 1, status: open } }
      - { event: truncated, table: orders, old: null, new: null }
    expect:
      copy:
        - { event: created, table: orders, old: null, new: { id: 1, status: open } }
        - { event: truncated, table: orders, old: null, new: null }
