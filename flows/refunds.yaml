# Pays small refunds at once. A large one needs two approvers, neither of whom may have asked for it.
#   sohara run refunds.yaml data/refunds.csv
#   sohara approvals refunds.yaml
#   sohara approve refunds.yaml --id ID --as ben
vars:
  limit: 100

steps:
  - id: size
    switch: [{ when: "amount > ${limit}", to: review }]
    default: pay

  - id: review
    type: approve
    title: "Refund ${amount} for order ${order}"
    owners: [ana, ben, cy]
    quorum: 2
    exclude: requester
    allow_edit: [amount]
    timeout: 3d
    rejected_to: explain

  - { id: explain, map: { by: meta("approval.by"), why: meta("approval.reason") } }

  # Each run adds to these files, since what was approved after the last one must stay.
  - { id: pay, kind: sink, file: out/paid.csv, append: true }
  - { id: refuse, kind: sink, file: out/refused.csv, append: true }

edges: [[review, pay], [explain, refuse]]

tests:
  - name: a large refund is paid once it is approved, and so is a small one
    input:
      - { order: 2, amount: 500, requester: ana }
      - { order: 1, amount: 20, requester: ana }
    expect:
      pay: [{ order: 2, amount: 500, requester: ana }, { order: 1, amount: 20, requester: ana }]
      refuse: []
