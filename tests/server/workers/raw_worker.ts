import assert from "node:assert/strict";
import { eventually } from "../support.ts";

/**
 * A worker on a real socket, which speaks the protocol itself. It takes each `bind` unless `onBind` gives an error, and
 * answers calls with the `functions`, which get a record and the call.
 */
export async function rawWorker({ url, token }, { name = "acme", functions = {}, onBind = (_bind) => {} } = {}) {
  const socket = new WebSocket(url, { headers: { Authorization: `Bearer ${token}` } });
  const answers = new Map(), bindings = new Map(), texts = [], closed = Promise.withResolvers();
  const send = (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
  let requests = 0;
  socket.onmessage = async ({ data }) => {
    const message = JSON.parse(data), { type, id } = message;
    texts.push(data);
    if (type === "ok" || type === "error") answers.get(id)(message);
    else if (type === "ping") send({ type: "pong" });
    else if (type === "unbind") bindings.delete(message.binding);
    else if (type === "bind") {
      const error = onBind(message);
      if (!error) bindings.set(message.binding, message);
      send(error ? { type: "error", id, message: error } : { type: "ok", id });
    } else if (type === "call") {
      const results = message.records.map((record) => functions[message.function](record, message));
      send({ type: "ok", id, results: await Promise.all(results) });
    }
  };
  socket.onclose = (event) => {
    for (const answer of answers.values()) answer({ type: "closed" });
    closed.resolve(event);
  };
  await Promise.race([new Promise((resolve) => socket.onopen = resolve), closed.promise]);
  const request = (type, fields) =>
    new Promise((resolve) => {
      if (socket.readyState !== WebSocket.OPEN) return resolve({ type: "closed" });
      answers.set(++requests, resolve);
      send({ type, id: requests, ...fields });
    });
  const ok = async (type, fields) => {
    const { type: outcome, id: _, ...answer } = await request(type, fields);
    assert.equal(outcome, "ok", answer.message);
    return answer;
  };
  send({ type: "hello", version: 1, name });
  for (const name of Object.keys(functions)) await ok("register_function", { name });
  const close = () => (socket.close(), closed.promise);
  return {
    /** Every message that it has got, as it was written. */
    texts,
    bindings,
    request,
    ok,
    async refused(type, fields, pattern, retry = false) {
      const answer = await request(type, fields);
      assert.match(answer.message ?? "it was taken", pattern);
      assert.equal(answer.retry, retry);
    },
    /** Waits until it has so many bindings, and gives them. */
    bound: (count = 1) =>
      eventually(() => {
        assert.equal(bindings.size, count);
        return [...bindings.values()];
      }),
    closed: closed.promise,
    close,
    [Symbol.asyncDispose]: close,
  };
}

/** Waits until the trigger has this state, and gives all that the server says of it. */
export function triggerIs(server, id, state, detail = /(?:)/) {
  return eventually(() => {
    const trigger = server.triggers().find((each) => each.id === id);
    assert.equal(trigger?.state, state, trigger?.detail);
    assert.match(trigger.detail ?? "", detail);
    return trigger;
  });
}
