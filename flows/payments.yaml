# Books each successful Stripe payment once, however often Stripe delivers its webhook.
#   STRIPE_WEBHOOK_SECRET=whsec_… sohara serve payments.yaml
#   stripe listen --forward-to localhost:9527/stripe
triggers:
  - id: stripe
    http: /stripe
    # The tests need no secret, and a server refuses to bind the trigger without one.
    auth: { hmac: { scheme: stripe, secret: "${env:STRIPE_WEBHOOK_SECRET:-}" } }
    when: type == "payment_intent.succeeded"

steps:
  # Stripe sends an event again for up to three days, each time under the same id.
  - { id: once, dedup: [id], within: 7d }

  - id: booking
    map: { payment: data.object.id, cents: data.object.amount_received, currency: upper(data.object.currency) }
    project: [payment, cents, currency]

  - { id: ledger, kind: sink, file: out/payments.csv }

tests:
  - name: a repeat and an event of another type are left out
    input:
      - &paid
        id: evt_1
        type: payment_intent.succeeded
        data: { object: { id: pi_1, amount_received: 1999, currency: eur } }
      - { id: evt_2, type: customer.created }
      - *paid
    expect: [{ payment: pi_1, cents: 1999, currency: EUR }]
