# Keeps the adults, and puts their names in capitals.
#   sohara run adults.yaml people.csv
vars:
  min_age: 18

steps:
  - filter: age >= ${min_age}

  - map:
      name: upper(name)

tests:
  - name: keeps adults only
    input:
      - { name: Ada, age: 18 }
      - { name: Ben, age: 17 }
    expect:
      - { name: ADA, age: 18 }
