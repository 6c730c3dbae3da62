// Every use of the store's keys is a Lua script, which Redis runs with nothing else in between.
//
// A server can go back in time, when a replica that is behind takes over, or when it restarts without its last writes.
// It would then give the same versions and offsets to other data. So each call names the latest commit that its handle
// knows of, and fails unless the store still has it. The version alone would not tell, since others may have committed
// since. So each connection's first commit begins an epoch with a random name, and the store keeps where each ended.

import { FORMAT } from "../format.ts";

/** A handle that sleeps through more epochs than this is given the benefit of the doubt. */
export const EPOCHS_KEPT = 1000;

/** `ARGV` begins with the epoch and version that the handle knows of, and a script's reply with the present ones. */
export const COMMON = `
local HEAD, ENTRIES, INDEX, BOUNDS, EPOCHS, PROBE = unpack(KEYS, 1, 6)
-- unpack fails at some thousands of values.
local CHUNK = 1000
local call = redis.call

local function whole(number) return string.format("%.0f", number) end
local function fail(code, detail) return redis.error_reply("SOHARA " .. code .. " " .. (detail or "")) end

-- This write changes nothing, but shows whether the server would take one.
local refusal = redis.pcall("SET", PROBE, "", "XX")
refusal = refusal and refusal.err or ""
if refusal:find("READONLY") then return fail("replica") end
local isFull = refusal:find("OOM") ~= nil

-- Once a script has written, Redis no longer stops it for lack of memory. A deletion counts, and is always let through.
local function beginWriting() call("HDEL", PROBE, "") end

local function boundsOf(log)
  local start, stop = (call("HGET", BOUNDS, log) or "0 0"):match("(%d+) (%d+)")
  return tonumber(start), tonumber(stop)
end

local function rowsOf(ids, first)
  local rows = {}
  for from = first, #ids, CHUNK do
    for _, row in ipairs(call("HMGET", ENTRIES, unpack(ids, from, math.min(from + CHUNK - 1, #ids)))) do
      rows[#rows + 1] = row
    end
  end
  return rows
end
`;

/** Goes before all but `OPEN`. */
export const CHECK_HEAD = `
local format, epoch, version = unpack(call("HMGET", HEAD, "format", "epoch", "version"))
if not format then return fail("gone") end
if tonumber(format) > ${FORMAT} then return fail("format", format) end
version = tonumber(version)

local function hasKnownCommit()
  local known = tonumber(ARGV[2])
  if ARGV[1] == epoch then return known <= version end
  local ended = call("ZSCORE", EPOCHS, ARGV[1])
  if ended then return known <= tonumber(ended) end
  return call("ZCARD", EPOCHS) >= ${EPOCHS_KEPT} and known <= tonumber(call("ZRANGE", EPOCHS, 0, 0, "WITHSCORES")[2])
end
if not hasKnownCommit() then return fail("behind") end

if call("ZCARD", INDEX) ~= call("HLEN", ENTRIES) + 1 then return fail("lacks", "some of its entries") end
if call("HEXISTS", BOUNDS, "-") == 0 then return fail("lacks", "the bounds of its logs") end
`;

/**
 * Takes a name for the first epoch, or "" if the store must be there, and the start of the channels' names. It tries each
 * command that a commit writes with, since a commit that was forbidden one of them would be left half done.
 */
export const OPEN = `${COMMON}
local format, epoch, version = unpack(call("HMGET", HEAD, "format", "epoch", "version"))
if format and tonumber(format) > ${FORMAT} then return fail("format", format) end
if not format then
  if call("EXISTS", HEAD, ENTRIES, INDEX, BOUNDS, EPOCHS) > 0 then return fail("foreign") end
  if ARGV[3] == "" then return fail("vanished") end
  if isFull then return fail("full") end
elseif refusal ~= "" and not isFull then
  return { epoch, tonumber(version) }
end
call("DEL", PROBE)
for _, commands in ipairs({
  { { "HSET", PROBE, "", "" }, { "HDEL", PROBE, "" } },
  { { "ZADD", PROBE, 0, "" }, { "ZREM", PROBE, "" }, { "ZREMRANGEBYRANK", PROBE, 0, 0 } },
  { { "XADD", PROBE, "1-0", "s", "" }, { "XTRIM", PROBE, "MINID", "2" } },
  { { "PUBLISH", ARGV[4], "" } },
}) do
  for _, command in ipairs(commands) do
    local reply = redis.pcall(unpack(command))
    if type(reply) == "table" and reply.err then
      call("DEL", PROBE)
      return fail("forbids", command[1] .. " (" .. reply.err .. ")")
    end
  end
  call("DEL", PROBE)
end
if format then return { epoch, tonumber(version) } end
call("ZADD", INDEX, 0, "")
call("HSET", BOUNDS, "-", "")
call("HSET", HEAD, "format", ${FORMAT}, "epoch", ARGV[3], "version", 0)
return { ARGV[3], 0 }`;

/** Takes ids, and gives their rows. */
export const GET = `${COMMON}${CHECK_HEAD}
return { epoch, version, rowsOf(ARGV, 3) }`;

/** Takes a range's two ends in the order of the scan, its limit and its direction. It gives the ids and their rows. */
export const SCAN = `${COMMON}${CHECK_HEAD}
local ids = call(ARGV[6] == "reverse" and "ZREVRANGEBYLEX" or "ZRANGEBYLEX", INDEX, ARGV[3], ARGV[4], "LIMIT", 0, ARGV[5])
return { epoch, version, { ids, rowsOf(ids, 1) } }`;

/** Takes logs' ids, and gives the start and end of each. */
export const BOUNDS = `${COMMON}${CHECK_HEAD}
local all = {}
for i = 3, #ARGV do all[i - 2] = { boundsOf(ARGV[i]) } end
return { epoch, version, all }`;

/**
 * Takes a log's stream as a key, and its id, an offset and the most entries and bytes wanted. It gives the page's offset,
 * and the segments that hold its entries, each with its end.
 */
export const PAGE = `${COMMON}${CHECK_HEAD}
local start, stop = boundsOf(ARGV[3])
local offset = math.max(tonumber(ARGV[4]), start)
local last, room = math.min(offset + tonumber(ARGV[5]), stop), tonumber(ARGV[6])
local segments, reached, count, largest = {}, offset, 1, 1
while reached < last and room > 0 do
  local items = call("XRANGE", KEYS[7], whole(reached + 1), "+", "COUNT", count)
  if #items == 0 then return fail("lacks", "the entries of a log") end
  for _, item in ipairs(items) do
    if reached >= last or room <= 0 then break end
    local segment = item[2][2]
    reached, room, largest = tonumber(item[1]:match("%d+")), room - #segment, math.max(largest, #segment)
    segments[#segments + 1] = { reached, segment }
  end
  -- Segments are fetched a few more at a time, as their sizes are not known before.
  count = math.min(4 * count, 256, last - reached, math.ceil(room / largest))
end
return { epoch, version, { offset, segments } }`;

/** Takes a session's key, and how many milliseconds it is to last. With 0 it ends. */
export const ANNOUNCE = `${COMMON}${CHECK_HEAD}
beginWriting()
if ARGV[3] == "0" then call("DEL", KEYS[7]) else call("SET", KEYS[7], "", "PX", ARGV[3]) end
return { epoch, version }`;

/** Takes a session's key, and gives 1 if it is alive. */
export const IS_ALIVE = `${COMMON}${CHECK_HEAD}
return { epoch, version, call("EXISTS", KEYS[7]) }`;
