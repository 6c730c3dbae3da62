# Raises an alert on NATS for each high reading in a JetStream stream. See docs/nats.md.
#   nats stream add SENSORS --subjects 'sensors.>' --defaults
#   sohara serve alerts.yaml --var servers=nats://localhost:4222
vars:
  servers: nats://localhost:4222

triggers:
  - { id: readings, type: nats, servers: "${servers}", subject: sensors.*.celsius, stream: SENSORS }

steps:
  - filter: value > 80
  - { id: alerts, kind: sink, type: nats, servers: "${servers}", subject: "alerts.${sensor}" }

tests:
  - name: a reading above 80 is an alert
    input:
      - { sensor: boiler, value: 93 }
      - { sensor: cellar, value: 12 }
    expect:
      alerts:
        - { sensor: boiler, value: 93 }
