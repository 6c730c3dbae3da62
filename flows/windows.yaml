# Sums up each device's readings every five minutes, and writes an alert when a device falls silent.
#   sohara serve windows.yaml --var window=5s --var silence=10s
#   curl localhost:9527/readings --json "{\"device\": \"pump-1\", \"celsius\": 41, \"at\": $(date +%s)}"
vars:
  window: 5m
  silence: 10m

triggers:
  - { id: reading, http: /readings, to: [summary, heard] }

  # A window without readings gives no result, so silence is told by an entry that expires.
  - { id: silent, type: state, scope: heard, events: deleted, to: describe }

steps:
  - id: summary
    aggregate:
      group_by: device
      window: { size: "${window}", time: at, lateness: 5s }
      reduce: { readings: count, mean: avg(celsius), peak: max(celsius) }

  - { id: windows, file: out/windows.csv }

  - { id: heard, kind: sink, type: state, scope: heard, key: "${device}", ttl: "${silence}" }
  - { id: describe, map: { device: key, last_heard: date(old.at) }, project: [device, last_heard] }
  - { id: alerts, file: out/silent.jsonl }

edges: [[summary, windows], [describe, alerts]]

tests:
  - name: readings share a window, and an expiry gives an alert
    input:
      reading:
        - { device: pump-1, celsius: 40, at: "2026-03-04T10:00:00Z" }
        - { device: pump-1, celsius: 43, at: "2026-03-04T10:04:59Z" }
      silent: [{ event: deleted, key: pump-1, old: { at: "2026-03-04T10:04:59Z" } }]
    expect:
      windows:
        - device: pump-1
          window_start: 2026-03-04T10:00:00Z
          window_end: 2026-03-04T10:05:00Z
          readings: 2
          mean: 41.5
          peak: 43
      alerts: [{ device: pump-1, last_heard: "2026-03-04T10:04:59Z" }]
