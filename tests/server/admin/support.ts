import assert from "node:assert/strict";
import { eventually, serving } from "../support.ts";

/** Serves flows in this process with the admin API on a free port. */
export async function administered(files, options = {}) {
  const served = await serving(files, { admin: "0", port: 0, ...options });
  /** `route` is such as `GET /admin/status`, and a body that is not text is sent as JSON. */
  const request = (route, body, headers = { Authorization: `Bearer ${served.admin.token}` }) => {
    const [method, path] = route.split(" ");
    return fetch(served.admin.url + path, {
      method,
      headers,
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
  };
  const call = async (route, body, headers) => {
    const response = await request(route, body, headers), text = await response.text();
    const isJson = text && response.headers.get("Content-Type") === "application/json";
    return { status: response.status, text, body: isJson ? JSON.parse(text) : undefined };
  };
  const ok = async (route, body) => {
    const reply = await call(route, body);
    assert.ok(reply.status < 300, `${route}: ${reply.status} ${reply.text}`);
    return reply.body;
  };
  /** Waits until the list has so many items, and gives them. */
  const listed = (path, count) =>
    eventually(async () => {
      const { items } = await ok(`GET /admin/${path}`);
      assert.equal(items.length, count);
      return items;
    });
  return Object.assign(served, { request, call, ok, listed });
}

export const OUT = { id: "out", kind: "sink", type: "file", path: "out.jsonl" };
export const sink = (api, more) => ({ id: "send", kind: "sink", type: "http", url: api.url, ...more });

/** Serves the steps as the flow `a`, behind the manual trigger `in`. */
export function serve(steps, { trigger, ...more } = {}) {
  const flow = { triggers: [{ id: "in", type: "manual", ...trigger }], steps, ...more };
  return administered({ "a.yaml": JSON.stringify(flow) });
}

export async function assertRefused(reply, status, pattern) {
  const { status: actual, text, body } = await reply;
  assert.equal(actual, status, text);
  assert.match(body.error, pattern);
}

/** Sets environment variables for `using`. */
export function environment(variables) {
  for (const [name, value] of Object.entries(variables)) Deno.env.set(name, value);
  return { [Symbol.dispose]: () => Object.keys(variables).forEach((name) => Deno.env.delete(name)) };
}

export const REVIEW = `
triggers: [{ id: in, type: manual, when: "n != 0" }]
steps:
  - { id: check, type: assert, expect: "n > 0" }
  - { id: review, type: approve, owners: [ana, ben], allow_edit: n, notify_to: tell }
  - { id: out, kind: sink, type: file, path: out.jsonl }
  - { id: tell, kind: sink, type: file, path: tell.jsonl }
edges: [[in, check, review, out]]
`;

export const CHECKED = `
vars: { most: 10 }
triggers: [{ id: in, type: manual }]
steps:
  - { id: check, type: assert, expect: "n < \${most}" }
  - { id: out, kind: sink, type: noop }
`;
