import type { Change } from "../backend.ts";
import { packFrames } from "../frames.ts";
import { segmentsOf } from "../logs.ts";
import { CHECK_HEAD, COMMON, EPOCHS_KEPT } from "./scripts.ts";

/** The script puts the version before the rest of a row. */
const VERSION_BYTES = 8;
/** A server past its memory limit still takes changes up to this size, so that leases last and work can be finished. */
const SMALL_BYTES = 64 * 1024;
const FENCE_TIME = 3_600_000;

/** What the script gives for a change: its version and offsets, the index of a failed check, or nothing if full. */
export type ScriptResult = [version: number, offsets: number[]] | number | null;

/** Logs are numbered from 1, in the order of their streams among the keys. Each flag or end stands for one frame. */
interface ChangeHeader {
  isSmall: boolean;
  /** An absent entry has version 0. */
  checks: [id: string, version: number][];
  writes: [id: string, hasRow: boolean][];
  appends: [log: number, segmentEnds: number[]][];
  offsetWrites: [id: string, index: number][];
  trims: [log: number, before: number][];
}

export interface EncodedGroup {
  logs: string[];
  /** JSON: the logs' ids, and a `ChangeHeader` for each change. */
  header: string;
  frames: Uint8Array;
}

export function encodeGroup(group: Change[]): EncodedGroup {
  const numbers = new Map<string, number>(), frames: Uint8Array[] = [];
  const numberOf = (log: string) => numbers.getOrInsert(log, numbers.size + 1);
  const changes = group.map((change): ChangeHeader => {
    let size = 0;
    const add = (id: string, frame: Uint8Array) => {
      frames.push(frame);
      size += id.length + frame.length;
    };
    return {
      checks: change.checks.map(([id, version]) => [id, version ?? 0]),
      writes: change.writes.map(([id, row]) => (row && add(id, row.subarray(VERSION_BYTES)), [id, !!row])),
      appends: change.appends.map(([log, entries]) => [
        numberOf(log),
        Array.from(segmentsOf(entries), ([end, segment]) => (add(log, segment), end)),
      ]),
      offsetWrites: change.offsetWrites.map(([id, row, index]) => (add(id, row.subarray(VERSION_BYTES)), [id, index])),
      trims: change.trims.map(([log, before]) => [numberOf(log), before]),
      isSmall: !change.isIntake && size <= SMALL_BYTES,
    };
  });
  const logs = [...numbers.keys()];
  return { logs, header: JSON.stringify([logs, changes]), frames: packFrames(frames) };
}

/**
 * Does what `planCommit` does. Its keys are the handle's `writer` key and the logs' streams. It takes the commit's
 * number, the name of an epoch to begin or "", the start of the logs' channels, and the group's header and frames.
 *
 * Redis does not undo a script that fails. So this one lists its writes and checks all that could stop one, and only
 * then makes them.
 */
export const COMMIT = `${COMMON}${CHECK_HEAD}
local WRITER, serial, newEpoch, channels, frames = KEYS[7], ARGV[3], ARGV[4], ARGV[5], ARGV[7]
if tonumber(call("GET", WRITER) or 0) > tonumber(serial) then return fail("late") end
if refusal ~= "" and not isFull then return redis.error_reply(refusal) end
local logIds, changes = unpack(cjson.decode(ARGV[6]))

local function typeOf(key) return call("TYPE", key).ok end

local logs = {}
for i, id in ipairs(logIds) do
  local key, start, stop = KEYS[7 + i], boundsOf(id)
  if typeOf(key) ~= (start < stop and "stream" or "none") then return fail("lacks", "the entries or bounds of a log") end
  logs[i] = { id = id, key = key, start = start, stop = stop, oldStart = start, oldStop = stop, segments = {} }
end

local position = 1
local function nextFrame()
  local frame
  frame, position = struct.unpack("<I4c0", frames, position)
  return frame
end

-- The rows that the group writes, with false for a deletion.
local rows, ids = {}, {}
local function put(id, row)
  if rows[id] == nil then ids[#ids + 1] = id end
  rows[id] = row
end

local function firstFailedCheck(change)
  for i, check in ipairs(change.checks) do
    local row = rows[check[1]]
    if row == nil then row = call("HGET", ENTRIES, check[1]) end
    if (row and struct.unpack("<d", row) or 0) ~= check[2] then return i - 1 end
  end
end

local function apply(change, newVersion)
  local stamp, offsets = struct.pack("<d", newVersion), {}
  for _, write in ipairs(change.writes) do put(write[1], write[2] and stamp .. nextFrame()) end
  for i, append in ipairs(change.appends) do
    local log = logs[append[1]]
    offsets[i] = log.stop
    for _, stop in ipairs(append[2]) do
      log.stop = offsets[i] + stop
      log.segments[#log.segments + 1] = { log.stop, nextFrame() }
    end
  end
  for _, write in ipairs(change.offsetWrites) do put(write[1], stamp .. nextFrame() .. whole(offsets[1] + write[2])) end
  for _, trim in ipairs(change.trims) do
    local log = logs[trim[1]]
    log.start = math.max(log.start, math.min(trim[2], log.stop))
  end
  return { newVersion, offsets }
end

local function skip(change)
  for _, write in ipairs(change.writes) do if write[2] then nextFrame() end end
  for _, append in ipairs(change.appends) do for _ in ipairs(append[2]) do nextFrame() end end
  for _ in ipairs(change.offsetWrites) do nextFrame() end
end

local results, newVersion = {}, version
for i, change in ipairs(changes) do
  local failedCheck = firstFailedCheck(change)
  if failedCheck or (isFull and not change.isSmall) then
    skip(change)
    results[i] = failedCheck or false
  else
    newVersion = newVersion + 1
    results[i] = apply(change, newVersion)
  end
end

local commands = {}
local function plan(...) commands[#commands + 1] = { ... } end
for from = 1, #ids, CHUNK do
  local set, listed = { "HSET", ENTRIES }, { "ZADD", INDEX }
  local deleted = {}
  for i = from, math.min(from + CHUNK - 1, #ids) do
    local id, at = ids[i], #set
    if rows[id] then
      set[at + 1], set[at + 2], listed[at + 1], listed[at + 2] = id, rows[id], "0", id
    else
      deleted[#deleted + 1] = id
    end
  end
  if #set > 2 then
    commands[#commands + 1] = set
    commands[#commands + 1] = listed
  end
  if #deleted > 0 then
    plan("HDEL", ENTRIES, unpack(deleted))
    plan("ZREM", INDEX, unpack(deleted))
  end
end
for _, log in ipairs(logs) do
  if log.start > log.oldStart then
    if log.start >= log.oldStop then plan("DEL", log.key) else plan("XTRIM", log.key, "MINID", whole(log.start + 1)) end
  end
  for _, segment in ipairs(log.segments) do
    if segment[1] > log.start then plan("XADD", log.key, whole(segment[1]) .. "-0", "s", segment[2]) end
  end
  if log.start > log.oldStart or log.stop > log.oldStop then
    plan("HSET", BOUNDS, log.id, whole(log.start) .. " " .. whole(log.stop))
  end
end
if #commands == 0 then newVersion = version end
if newEpoch ~= "" then
  plan("ZADD", EPOCHS, whole(version), epoch)
  plan("ZREMRANGEBYRANK", EPOCHS, 0, ${-EPOCHS_KEPT - 1})
  if serial ~= "1" then plan("SET", WRITER, serial, "PX", ${FENCE_TIME}) end
  if typeOf(EPOCHS) ~= "zset" and typeOf(EPOCHS) ~= "none" then return fail("lacks", "its epochs") end
  epoch = newEpoch
end
if #commands > 0 then plan("HSET", HEAD, "epoch", epoch, "version", whole(newVersion)) end

-- Rights may have changed since the connection was opened. Redis 6 has no way to ask.
if rawget(redis, "acl_check_cmd") then
  for _, command in ipairs(commands) do
    if not redis.acl_check_cmd(unpack(command, 1, math.min(#command, 5))) then return fail("forbids", command[1]) end
  end
end
if isFull then beginWriting() end
for _, command in ipairs(commands) do call(unpack(command)) end
for _, log in ipairs(logs) do
  if log.stop > log.oldStop then redis.pcall("PUBLISH", channels .. log.id, whole(log.stop)) end
end
return { epoch, newVersion, results }`;
