# Keeps the adults, and puts their names in capitals.
#   sohara run adults.yaml people.csv
vars:
  min_age: 18

steps:
  - type: filter
    where: age >= ${min_age}

  - type: map
    expr:
      name: upper(name)

tests:
  - name: keeps adults only
    input:
      - { name: Ada, age: 18 }
      - { name: Ben, age: 17 }
    expect:
      - { name: ADA, age: 18 }
