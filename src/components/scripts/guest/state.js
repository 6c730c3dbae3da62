// `ctx.state`, behind proxies that note each write. A failed call is undone from those notes, and one that succeeds
// reports just what it wrote, so neither costs more when the state is large.

import { setup } from "sohara:host";
import { stringify } from "sohara:json";
import { RECORD } from "sohara:record";

const MISSING = Symbol();
const PLAIN = new Set([Object.prototype, Array.prototype, RECORD, null]);

/** By object and by its proxy: `{ target, proxy, parent, key }`, with the place where it was last reached. */
const nodes = new WeakMap();
const root = nodeOf(setup.state);

/** By node and key, the value before the call in progress. */
export const journal = new Map();

export const state = root.proxy;

function nodeOf(value) {
  let node = nodes.get(value);
  if (node) return node;
  checkPlain(value);
  node = { target: value, get, set, deleteProperty, defineProperty };
  node.proxy = new Proxy(value, node);
  nodes.set(value, node).set(node.proxy, node);
  return node;
}

const unwrapped = (value) => nodes.get(value)?.target ?? value;

function get(target, key) {
  const value = target[key];
  if (typeof value !== "object" || value === null || key === "__proto__") return value;
  const node = nodeOf(value);
  node.parent = this;
  node.key = key;
  return node.proxy;
}

function set(target, key, value) {
  if (Array.isArray(target)) {
    note(this, "length");
    if (key === "length") { for (let index = value; index < target.length; index++) note(this, String(index)); }
  }
  note(this, key);
  target[key] = unwrapped(value);
  return true;
}

function deleteProperty(target, key) {
  note(this, key);
  return delete target[key];
}

function defineProperty(target, key, descriptor) {
  note(this, key);
  return Reflect.defineProperty(target, key, descriptor);
}

function note(node, key) {
  let before = journal.get(node);
  if (!before) journal.set(node, before = new Map());
  if (!before.has(key)) before.set(key, Object.hasOwn(node.target, key) ? node.target[key] : MISSING);
}

export function replaceState(fields) {
  if (typeof fields !== "object" || !fields || Array.isArray(fields)) {
    throw new TypeError("ctx.state must be an object");
  }
  const copy = { ...fields };
  for (const key of Object.keys(state)) delete state[key];
  Object.assign(state, copy);
}

export function undoChanges() {
  for (const [{ target }, before] of journal) {
    for (const [key, value] of before) {
      if (value === MISSING) delete target[key];
      else target[key] = value;
    }
  }
  journal.clear();
}

/** What the call wrote, each as the JSON of `[path, value]`, or of `[path]` where a key was removed. */
export function takeChanges() {
  const changes = [];
  for (const [node, before] of journal) {
    const path = pathOf(node);
    if (!path) continue;
    for (const key of before.keys()) {
      const value = Object.hasOwn(node.target, key) ? node.target[key] : undefined;
      const place = stringify([...path, key]);
      changes.push(value === undefined ? `[${place}]` : `[${place},${storedForm(value)}]`);
    }
  }
  journal.clear();
  return changes;
}

/** An object that has left its place is either gone, or part of the value that was written to its new one. */
function pathOf(node) {
  if (node === root) return [];
  const path = unwrapped(node.parent.target[node.key]) === node.target ? pathOf(node.parent) : undefined;
  path?.push(node.key);
  return path;
}

export function takeWholeState() {
  journal.clear();
  return storedForm(root.target);
}

function storedForm(value) {
  if (Object(value) !== value) return stringify(value);
  return stringify(value, function (key, item) {
    checkPlain(this[key]);
    return item;
  });
}

/**
 * Refuses values that JSON can't hold. A `Set`, for example, would work until the first restart and then be an array.
 */
function checkPlain(value) {
  if (Object(value) !== value || PLAIN.has(Object.getPrototypeOf(value))) return;
  const kind = value.constructor?.name;
  throw new TypeError(`ctx.state is stored as JSON and can't hold a ${kind}; use objects, arrays, text and numbers`);
}
