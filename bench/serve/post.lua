wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.body = '{"id":48213,"event":"order.paid","customer":"Ada Okafor","amount":129.90,"currency":"EUR"}'

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(string.format('{"requests":%d,"failed":%d,"seconds":%f,"p50":%f,"p99":%f}', summary.requests, failed,
    summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
