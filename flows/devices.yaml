# Keeps the last report of each device, and writes an alert when its status changes or it falls silent.
#   sohara serve devices.yaml
#   curl localhost:9527/devices -d '{"id": "pump-1", "status": "ok", "celsius": 41}'
#   curl localhost:9527/devices -d '{"id": "pump-1", "status": "overheated", "celsius": 97}'
#   sohara state devices.yaml devices
vars:
  silence: 10m

triggers:
  - { id: report, http: /devices, to: remember }

  # A report that changes only the temperature fires nothing. An entry that expires fires `deleted`.
  - { id: change, type: state, scope: devices, events: [updated, deleted], fields: [status], to: describe }

steps:
  - { id: remember, kind: sink, type: state, scope: devices, key: "${id}", op: merge, ttl: "${silence}" }

  - id: describe
    map: { device: key, was: old.status, is: 'new.status ?? "silent"' }
    project: [device, was, is]

  - { id: alerts, kind: sink, file: out/alerts.jsonl }

edges: [[describe, alerts]]

tests:
  - name: a change and an expiry each give an alert
    input:
      report: []
      change:
        - { event: updated, key: pump-1, old: { status: ok }, new: { status: overheated } }
        - { event: deleted, key: pump-1, old: { status: overheated }, new: null }
    expect:
      alerts: [{ device: pump-1, was: ok, is: overheated }, { device: pump-1, was: overheated, is: silent }]
