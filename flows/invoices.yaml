# Makes an invoice of each paid order in a RabbitMQ queue, and publishes it by country. See docs/rabbitmq.md.
#   sohara serve invoices.yaml --var url=amqp://user:password@localhost
vars:
  url: amqp://localhost

triggers:
  - { id: orders, type: amqp, url: "${url}", queue: orders, declare: quorum, bind: { amq.topic: order.# } }

steps:
  - filter: status == "paid"
  - map: { total: qty * price }
  - { id: invoices, kind: sink, type: amqp, url: "${url}", exchange: amq.topic, routing_key: "invoice.${country}" }

tests:
  - name: only paid orders get an invoice
    input:
      - { id: 1, status: paid, country: de, qty: 2, price: 5 }
      - { id: 2, status: open, country: fr, qty: 1, price: 7 }
    expect:
      invoices:
        - { id: 1, status: paid, country: de, qty: 2, price: 5, total: 10 }
