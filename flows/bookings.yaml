# Writes signed payment webhooks to PostgreSQL. While the database is down they wait on disk, through restarts too.
#   STRIPE_WEBHOOK_SECRET=whsec_… DATABASE_URL=postgres://… sohara serve bookings.yaml
triggers:
  - id: stripe
    http: /stripe
    # The defaults let the tests run without the environment. A server refuses an empty secret.
    auth: { hmac: { scheme: stripe, secret: "${env:STRIPE_WEBHOOK_SECRET:-}" } }
    when: type == "payment_intent.succeeded"

steps:
  - map: { payment: data.object.id, cents: data.object.amount_received, paid_at: date(created) }
    project: [payment, cents, paid_at]

  # With a key, a webhook that is sent again, or replayed after a crash, adds no second row.
  - { type: db, url: "${env:DATABASE_URL:-postgres://localhost/shop}", table: payments, upsert: true, key: payment }

tests:
  - name: a payment becomes a row
    input:
      - { type: payment_intent.succeeded, created: 1772618400, data: { object: { id: pi_1, amount_received: 1999 } } }
    expect: [{ payment: pi_1, cents: 1999, paid_at: "2026-03-04T10:00:00Z" }]
