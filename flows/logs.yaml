# Finds the paths that fail most often in a web server's access log. Compressed logs work too.
#   sohara run logs.yaml data/access.log --to table
steps:
  - id: parse
    type: map
    expr:
      path: extract(line, '"[A-Z]+ ([^ ?]+)')
      status: int(extract(line, '" ([0-9]{3}) '))

  - { type: filter, where: status >= 500 }
  - { type: aggregate, group_by: [path], reduce: { failures: count } }
  - { type: sort, by: [-failures] }
  - { type: limit, count: 10 }

tests:
  - name: counts server errors by path, whatever the query
    input: data/access.log
    expect:
      - { path: /checkout, failures: 2 }
      - { path: /search, failures: 1 }
