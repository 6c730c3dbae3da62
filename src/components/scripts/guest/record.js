// The members that a record has beside its fields. They live on its prototype, so a field of the same name wins.

import { askQuietly } from "sohara:host";

/** The record of the call in progress, and its place in the slice. */
export const current = { record: undefined, index: -1, provenances: undefined, isWriting: false, hasQueried: false };

/** Few scripts ask, so provenance is fetched when one does, and then for the whole slice. */
export function provenance() {
  return current.index < 0 ? undefined : (current.provenances ??= askQuietly("provenances"))[current.index];
}

const isObject = (value) => typeof value === "object" && value !== null;
const owns = (value, key) => isObject(value) && Object.hasOwn(value, key);

function define(object, key, value) {
  Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
}

/** `user.name`, `items[0].sku` or `items.0.sku`, unless the record has a field of just that name. */
function keysOf(record, path) {
  return owns(record, path) ? [path] : String(path).replace(/\[(\d+)\]/g, ".$1").split(".");
}

/** The object that holds the path's last key, if there is one, and that key. */
function locate(record, path) {
  const keys = keysOf(record, path), last = keys.pop();
  return [keys.reduce((value, key) => owns(value, key) ? value[key] : undefined, record), last];
}

const methods = {
  get(path, fallback) {
    const [parent, key] = locate(this, path);
    return owns(parent, key) ? parent[key] : fallback;
  },
  has(path) {
    return owns(...locate(this, path));
  },
  set(path, value) {
    const keys = keysOf(this, path), last = keys.pop();
    const parent = keys.reduce((parent, key) => {
      if (!owns(parent, key) || parent[key] === null) define(parent, key, {});
      if (isObject(parent[key])) return parent[key];
      throw new TypeError(`can't set "${path}", as "${key}" is a ${typeof parent[key]} and not an object`);
    }, this);
    define(parent, last, value);
    return this;
  },
  unset(path) {
    const [parent, key] = locate(this, path);
    if (!owns(parent, key)) return this;
    if (Array.isArray(parent)) parent.splice(Number(key), 1);
    else delete parent[key];
    return this;
  },
  toJSON() {
    return current.isWriting ? this : { ...this };
  },
};

export const RECORD = {};

for (const [name, value] of Object.entries(methods)) Object.defineProperty(RECORD, name, { value, writable: true });

for (const name of ["id", "timestamp", "metadata"]) {
  Object.defineProperty(RECORD, name, {
    get() {
      return this === current.record ? provenance()[name] : undefined;
    },
    set(value) {
      define(this, name, value);
    },
  });
}

export function makeRecord(data = {}) {
  if (!isObject(data) || Array.isArray(data)) throw new TypeError("sohara.record takes an object");
  return Object.setPrototypeOf({ ...data }, RECORD);
}
