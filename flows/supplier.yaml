# Cleans a supplier's price list, looks up each category, and keeps bad rows in out/rejects.jsonl with their line
# numbers and reasons.
#   sohara run supplier.yaml data/supplier.csv --to table
max_errors: 50%

steps:
  - id: tidy
    map:
      sku: upper(trim(SKU))
      product: trim(Product)
      code: upper(trim(Category))
      price: $["Unit price"]
      stock: Stock
    project: [sku, product, code, price, stock]
    errors_to: rejects

  - id: convert
    schema:
      - { name: price, type: decimal, nullable: false }
      - { name: stock, type: int }
    errors_to: rejects

  - id: categorise
    join: data/categories.csv
    on: code

  - id: verify
    assert:
      - { field: price, op: gt, value: 0, message: the price must be above zero }
      - { field: category, op: not_null, message: the category code is unknown }
    errors_to: rejects

  - id: first_of_each
    dedup: [sku]

  - { id: rejects, kind: sink, file: out/rejects.jsonl }

tests:
  - name: tidies names and looks up the category
    input:
      - { SKU: " hm-1 ", Product: "Claw hammer ", Category: ht, Unit price: "12.50", Stock: 4 }
    expect:
      - { sku: HM-1, product: Claw hammer, code: HT, price: 12.50, stock: 4, category: Hand tools }

  - name: keeps the first good row of a product
    input:
      - { SKU: HM-1, Product: Hammer, Category: HT, Unit price: 0, Stock: 1 }
      - { SKU: HM-1, Product: Hammer, Category: HT, Unit price: 12, Stock: 2 }
      - { SKU: hm-1, Product: Hammer, Category: HT, Unit price: 13, Stock: 3 }
    expect:
      - { sku: HM-1, product: Hammer, code: HT, price: 12, stock: 2, category: Hand tools }

  - name: refuses a list that is mostly bad
    input:
      - { SKU: HM-1, Product: Hammer, Category: XX, Unit price: 12, Stock: 1 }
    expect: { error: max_errors }
