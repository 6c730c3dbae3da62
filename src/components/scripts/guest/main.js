// Runs inside QuickJS, and calls the script for each record. The sandbox calls the exports: `start`, `run`, `generate`
// or `list` begins a quantum, and `endQuantum` ends it once the promises have run.

import { registered, sohara } from "sohara:api";
import { ask, askQuietly, hooks, host, setup } from "sohara:host";
import { parse, parseWithLongs, stringify } from "sohara:json";
import { current, provenance, RECORD } from "sohara:record";
import { journal, replaceState, state, takeChanges, takeWholeState, undoChanges } from "sohara:state";

const { now } = Date, { isArray } = Array, { setPrototypeOf } = Object;
const { kind } = setup;
const SOURCE_BATCH = 1000;

let entry;
/** A call takes its record out of `records`, as it may change it. A retry has the slice parsed again. */
let slice, records;
/** The JSON of the records that finished calls gave, and of those that the call in progress has emitted. */
const outputs = [], emitted = [];
let changes = [], checkpoint;
let quantumEnd = 0, quantum;

/** For each finished call, how many records it gave, or -1 for just its own. The sandbox reads the length. */
export const counts = [];

const ctx = {
  step: setup.step,
  flow: setup.flow,
  options: setup.options,
  get state() {
    return state;
  },
  set state(fields) {
    replaceState(fields);
  },
  get correlation_id() {
    return provenance()?.correlation_id ?? setup.run_id;
  },
  emit,
  checkpoint() {
    if (kind === "source") checkpoint = `[${outputs.length},${takeWholeState()}]`;
  },
  log: sohara.log,
  fail: sohara.fail,
  env: sohara.env,
  var: sohara.var,
};

function jsonOf(record) {
  current.isWriting = true;
  const json = stringify(record);
  current.isWriting = false;
  if (json === undefined) throw new TypeError(`a ${typeof record} can't be a record`);
  return json;
}

function emit(record) {
  if (kind === "sink") throw new Error("a sink can't emit; make this step a transform");
  if (record === undefined || record === null) return;
  if (record instanceof Promise) throw new TypeError("a promise can't be a record; await it first");
  if (kind !== "source") emitted.push(jsonOf(record));
  else if (outputs.push(jsonOf(record)) >= SOURCE_BATCH || now() > quantumEnd) handOver();
}

function deliver() {
  if (counts.length === 0 && outputs.length === 0 && !checkpoint) return;
  host.deliver(outputs.join("\n"), counts.join(), `[${changes.join()}]`, checkpoint ?? "null");
  outputs.length = counts.length = 0;
  changes = [];
  checkpoint = undefined;
}

/** Gives a source's records to the flow, and waits until there is room for more. */
function handOver() {
  deliver();
  askQuietly("room");
  quantumEnd = now() + setup.quantum;
}

// If a limit is exceeded, the calls that were not delivered are repeated, so none of them may have had a side effect.
// Before a service is used, the earlier results are therefore delivered, and the quantum ends with this call.
hooks.beforeAsking = () => {
  if (kind === "source") return outputs.length > 0 || checkpoint ? handOver() : undefined;
  deliver();
  quantumEnd = 0;
};

/** Throws if the call has left a transaction open. */
function endQueries() {
  current.hasQueried = false;
  askQuietly("db.endCall");
}

function begin(work) {
  const mine = quantum = { isOver: false };
  quantumEnd = now() + setup.quantum;
  work().then(() => mine.isOver = true, (error) => Object.assign(mine, { isOver: true, failure: { error } }));
}

/** Gives the JSON of what was thrown, if anything was. */
export function endQuantum() {
  const { isOver, failure } = quantum;
  if (isOver && !failure) return deliver();
  emitted.length = 0;
  current.isWriting = false;
  undoChanges();
  deliver();
  if (!isOver) return stringify({ isStuck: true });
  const { error } = failure;
  if (!(error instanceof Error)) return stringify({ message: typeof error === "string" ? error : stringify(error) });
  return stringify({ ...error, name: error.name, message: error.message, stack: error.stack });
}

export function start() {
  const { script, entry: name, options } = setup;
  begin(async () => {
    await host.evaluate(`${script.code}\n;0`, script.name);
    if (current.hasQueried) endQueries();
    if (name === undefined) return;
    entry = options ? registered.get(`${kind} ${name}`)?.handler : exported(name) ?? declared(name);
    if (typeof entry !== "function") throw new Error(`it neither declares nor exports a function "${name}"`);
  });
}

const exported = (name) => typeof module.exports === "function" ? module.exports : module.exports?.[name];

/** A top-level `const` is no property of the global object. */
const declared = (name) => host.evaluate(`typeof ${name} === "undefined" ? undefined : ${name}`, "sohara:entry");

export function list() {
  begin(async () => await ask("registered", ...registered.values()));
}

export function load(json, longs) {
  slice = [json, parse(longs)];
  records = [];
  current.provenances = undefined;
}

/**
 * QuickJS only interprets, so every operation for each record counts. The usual case comes first and makes few calls.
 */
export function run(from, to) {
  begin(async () => {
    const isTransform = kind === "transform";
    for (let index = from; index < to; index++) {
      if (records[index] === undefined) records = parseWithLongs(...slice);
      const record = records[index];
      records[index] = undefined;
      if (typeof record === "object" && record !== null && !isArray(record)) setPrototypeOf(record, RECORD);
      current.record = record;
      current.index = index;
      let result = entry(record, ctx), own;
      if (result !== record && result instanceof Promise) result = await result;
      if (!isTransform) own = kind === "condition" && result ? "true" : undefined;
      else if (result === null || result === undefined) own = undefined;
      else if (result === record || !(isArray(result) || isIterator(result))) own = jsonOf(result);
      else if (isArray(result)) result.forEach(emit);
      else for await (const item of result) emit(item);
      if (current.hasQueried) endQueries();
      if (journal.size > 0) { for (const change of takeChanges()) changes.push(change); }
      if (emitted.length > 0) keepEmitted(own);
      else if (own === undefined) counts.push(0);
      else {
        outputs.push(own);
        counts.push(-1);
      }
      if (now() > quantumEnd) break;
    }
  });
}

function keepEmitted(own) {
  if (own !== undefined) emitted.push(own);
  for (const json of emitted) outputs.push(json);
  counts.push(emitted.length);
  emitted.length = 0;
}

/** What a generator function returns. */
const isIterator = (value) => typeof value?.next === "function";

export function generate() {
  begin(async () => {
    const result = await entry(ctx);
    if (isArray(result)) result.forEach(emit);
    else if (isIterator(result)) { for await (const item of result) emit(item); }
    else emit(result);
    if (current.hasQueried) endQueries();
  });
}
