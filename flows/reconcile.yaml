# Matches a bank statement with a ledger of invoices, to the cent. The statement is as a German bank exports it:
# semicolons, decimal commas and a title above the header. An invoice may be paid in parts.
#   sohara run reconcile.yaml --to table
#   sohara run reconcile.yaml april.csv -o april-report.csv
vars:
  ledger: data/ledger.csv

steps:
  - id: bank
    kind: source
    file: data/statement.csv
    decimal: ","
    thousands: "."
    types: { Betrag: decimal }

  - id: reference
    map:
      invoice: extract(upper(Verwendungszweck), "INV-[0-9]+") ?? Verwendungszweck

  - id: payments
    aggregate:
      group_by: [invoice]
      reduce: { paid: sum(Betrag) }

  - id: match
    join: { path: "${ledger}", types: { due: decimal } }
    on: invoice
    how: outer

  - id: compare
    map:
      difference: (paid ?? 0) - (due ?? 0)
      status: >-
        due == null ? "not in the ledger" :
        paid == null ? "unpaid" :
        difference == 0 ? "settled" :
        difference < 0 ? "underpaid" : "overpaid"
    project: [invoice, customer, due, paid, difference, status]

  - { id: order, sort: [status, invoice] }

tests:
  - name: reconciles the sample statement
    expect:
      - { invoice: Kontoführung, customer: null, due: null, paid: -7.90, difference: -7.90, status: not in the ledger }
      - { invoice: INV-1001, customer: Alder Bakery, due: 1250.00, paid: 1250.00, difference: 0, status: settled }
      - { invoice: INV-1002, customer: Birch Cycles, due: 300.30, paid: 300.30, difference: 0, status: settled }
      - { invoice: INV-1003, customer: Cedar Print, due: 89.99, paid: 89.98, difference: -0.01, status: underpaid }
      - { invoice: INV-1004, customer: Damson Farm, due: 412.50, paid: null, difference: -412.50, status: unpaid }
