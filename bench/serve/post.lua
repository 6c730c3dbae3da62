-- Arguments: the file with the body, and "keyed" to give each request an Idempotency-Key of its own.
function init(args)
  wrk.method = "POST"
  wrk.body = io.open(args[1], "rb"):read("*a")
  if args[2] ~= "keyed" then return end
  math.randomseed(os.time() + os.clock() * 1e6)
  request = function()
    wrk.headers["Idempotency-Key"] = string.format("%08x%08x", math.random(2 ^ 31), math.random(2 ^ 31))
    return wrk.format()
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(string.format('{"requests":%d,"failed":%d,"seconds":%f,"p50":%f,"p99":%f}', summary.requests, failed,
    summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
