// Calls from the sandbox to the host. Nothing in here is trusted: the host checks the grants.

import { parse, parseWithLongs, stringify } from "sohara:json";

export const host = globalThis.host;
delete globalThis.host;

export const hooks = { beforeAsking() {} };

/** Calls a service and waits for its answer. What it refuses or fails to do is thrown. */
export function ask(service, ...values) {
  hooks.beforeAsking();
  return askQuietly(service, ...values);
}

/** For services that change nothing. */
export function askQuietly(service, ...values) {
  const { error, json, longs } = parse(host.ask(service, stringify(values)));
  if (error) throw Object.assign(new Error(), error);
  return json === undefined ? undefined : parseWithLongs(json, longs);
}

export const setup = askQuietly("setup");
