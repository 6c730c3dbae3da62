// The globals of a script: `sohara`, `console` and `require`.

import { ask, askQuietly, host, setup } from "sohara:host";
import { stringify } from "sohara:json";
import { current, makeRecord } from "sohara:record";

const LEVELS = ["debug", "info", "warn", "error"];

function textOf(value) {
  if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
  try {
    return stringify(value);
  } catch {
    return String(value);
  }
}

function write(level, ...parts) {
  ask("log", level, parts.map(textOf).join(" "));
}

function log(...parts) {
  write(parts.length > 1 && LEVELS.includes(parts[0]) ? parts.shift() : "info", ...parts);
}

function fail(message = "the script failed the record", options = {}) {
  throw Object.assign(new Error(textOf(message)), { class: options.class });
}

function reader(values, refusal) {
  return (name, ...fallback) => {
    if (!values) throw new Error("a plugin is loaded before its flow; read `env` and `var` in a handler");
    if (Object.hasOwn(values, name)) return values[name];
    if (fallback.length > 0) return fallback[0];
    throw new Error(refusal(name));
  };
}

/** By kind and type, the handlers that a plugin has registered. */
export const registered = new Map();

function registerStep(kind, type, handler, { options = {} } = {}) {
  if (!["source", "transform", "sink"].includes(kind) || typeof type !== "string" || typeof handler !== "function") {
    throw new TypeError('registerStep takes "source", "transform" or "sink", a name and a function');
  }
  if (registered.has(`${kind} ${type}`)) throw new Error(`the ${kind} "${type}" is registered twice`);
  registered.set(`${kind} ${type}`, { kind, type, handler, options });
}

export const sohara = {
  log,
  fail,
  json: Object.assign((value) => stringify(value), { stringify, parse: (text) => askQuietly("json.parse", text) }),
  env: reader(setup.env, (name) => `a script reads only the variables that its flow declares; add ${name} to \`env\``),
  var: reader(setup.vars, (name) => `there is no var "${name}"; add it to the flow's \`vars\``),
  now: () => new Date().toISOString(),
  uuid: () => host.uuid(),
  record: makeRecord,
  sleep: (duration) => ask("sleep", duration),
  notify: (topic, payload) => ask("notify", topic, payload),
  file: {
    read: (path) => ask("file.read", path),
    write: (path, content) => ask("file.write", path, content),
  },
  http: { request: (options) => ask("http.request", typeof options === "string" ? { url: options } : options) },
  db: {
    query(sql, params) {
      current.hasQueried = true;
      return ask("db.query", sql, params);
    },
  },
  state: {
    get: (scope, key) => ask("state.get", scope, key),
    set: (scope, key, value) => ask("state.set", scope, key, value),
  },
  registerStep,
};

const modules = new Map();

function requirer(folder) {
  const resolved = new Map([["sohara", { exports: sohara }]]);
  return (name) => {
    if (!resolved.has(name)) resolved.set(name, load(askQuietly("require", folder, name)));
    return resolved.get(name).exports;
  };
}

function load({ path, folder, name, code, value }) {
  if (modules.has(path)) return modules.get(path);
  const module = { exports: code === undefined ? value : {} };
  // It is cached before it runs, so that modules may require each other.
  modules.set(path, module);
  try {
    if (code !== undefined) {
      const body = host.evaluate(`(function (exports, require, module) {${code.replace(/^#!/, "//")}\n})`, name);
      body.call(module.exports, module.exports, requirer(folder), module);
    }
  } catch (error) {
    modules.delete(path);
    throw error;
  }
  return module;
}

const console = Object.fromEntries(LEVELS.map((level) => [level, write.bind(null, level)]));
const module = { exports: {} };
Object.assign(globalThis, {
  sohara,
  console: { ...console, log: console.info },
  require: requirer(setup.script.folder),
  module,
  exports: module.exports,
});
