import assert from "node:assert/strict";
import { checkFlow } from "../../../src/flow/mod.ts";
import { builtInRegistry } from "../../../src/runtime/registry.ts";
import { eventually, linesOf, serving } from "../../server/support.ts";

export const OUT = "{ kind: sink, type: file, path: out.jsonl }";

/** Serves one flow, whose trigger has these options, on a free port. */
export function hooked(trigger = "", steps = [OUT], options = {}) {
  return listening({ "flow.yaml": `triggers: [{ id: hook, type: http, ${trigger} }]\nsteps: [${steps}]` }, options);
}

export async function listening(files, options = {}) {
  const app = await serving(files, { port: 0, ...options });
  const triggers = async () => (await app.server.status()).triggers;
  // A restart picks another port.
  const address = async () =>
    new URL(/http:\S+/.exec((await triggers()).find(({ state }) => state === "active").detail)[0]);
  let { origin, port } = await address();
  const { restart } = app;
  const call = async (path, init = {}) => {
    const response = await fetch(origin + path, { method: "POST", redirect: "manual", ...init });
    return { status: response.status, headers: response.headers, text: await response.text() };
  };
  return Object.assign(app, {
    triggers,
    async restart(whileStopped) {
      await restart(whileStopped);
      ({ origin, port } = await address());
    },
    call,
    post: (body, type = "application/json", headers = {}) =>
      call("/hook", { body, headers: { "content-type": type, ...headers } }),
    /** Sends the start of a request, and gives a way to send more and to read the status of the reply. */
    async begin(head, body = "") {
      const connection = await Deno.connect({ hostname: "127.0.0.1", port: Number(port) });
      const write = (text) => connection.write(new TextEncoder().encode(text));
      await write(`POST /hook HTTP/1.1\r\nhost: localhost\r\n${head}\r\n\r\n${body}`);
      const status = async () => {
        const bytes = new Uint8Array(4096);
        await connection.read(bytes);
        return Number(new TextDecoder().decode(bytes.subarray(9, 12)));
      };
      return { write, status, hangUp: () => connection.closeWrite(), [Symbol.dispose]: () => connection.close() };
    },
    wrote: (...lines) => eventually(() => assert.deepEqual(linesOf(app, "out.jsonl"), lines)),
    /** How many events the flow has ever stored. */
    stored: async () => (await app.server.services.store.bounds(app.server.flow("flow").keys.events)).end,
  });
}

export function assertRefused({ status, text }, wanted, pattern) {
  assert.equal(status, wanted, text);
  assert.match(JSON.parse(text).error, pattern);
}

export function assertFailsCheck(trigger, pattern, steps = "{ type: noop }") {
  const flow = `triggers: [{ ${trigger} }]\nsteps: [${steps}]`;
  return assert.rejects(checkFlow(flow, { registry: builtInRegistry() }), pattern);
}
