# Finds the paths that fail most often in a web server's access log. Compressed logs work too.
#   sohara run logs.yaml data/access.log --to table
steps:
  - id: parse
    map:
      path: extract(line, '"[A-Z]+ ([^ ?]+)')
      status: int(extract(line, '" ([0-9]{3}) '))

  - filter: status >= 500
  - aggregate: { group_by: [path], reduce: { failures: count } }
  - sort: [-failures]
  - limit: 10

tests:
  - name: counts server errors by path, whatever the query
    input: data/access.log
    expect:
      - { path: /checkout, failures: 2 }
      - { path: /search, failures: 1 }
