import assert from "node:assert/strict";
import { eventually } from "../support.ts";

/** Opens a socket that says nothing by itself. */
export async function rawSocket({ url, token }) {
  const socket = new WebSocket(url, { headers: { Authorization: `Bearer ${token}` } });
  const closed = new Promise((resolve) => socket.onclose = ({ code, reason }) => resolve({ code, reason }));
  await Promise.race([new Promise((resolve) => socket.onopen = resolve), closed]);
  return { socket, closed };
}

/**
 * A worker on a real socket, which speaks the protocol itself. It takes each `bind` unless `onBind` gives an error, and
 * answers calls with the `functions`, which get a record and the call. `onCall` gets each call and the worker instead.
 */
export async function rawWorker(access, { name = "acme", functions = {}, onBind = (_bind) => {}, onCall } = {}) {
  const { socket, closed } = await rawSocket(access);
  const answers = new Map(), bindings = new Map(), texts = [], calls = [], cancelled = [];
  const send = (message) =>
    socket.readyState === WebSocket.OPEN &&
    socket.send(typeof message === "string" ? message : JSON.stringify(message));
  const answer = ({ id }, results) => send({ type: "ok", id, results });
  let requests = 0;
  socket.onmessage = async ({ data }) => {
    const message = JSON.parse(data), { type, id } = message;
    texts.push(data);
    if (type === "ok" || type === "error") answers.get(id)?.(message);
    else if (type === "cancel") cancelled.push(id);
    else if (type === "ping") send({ type: "pong" });
    else if (type === "unbind") bindings.delete(message.binding);
    else if (type === "bind") {
      const error = onBind(message);
      if (!error) bindings.set(message.binding, message);
      send(error ? { type: "error", id, message: error } : { type: "ok", id });
    } else if (type === "call") {
      calls.push({ ...message, text: data });
      if (onCall) return onCall(calls.at(-1), worker);
      answer(message, await Promise.all(message.records.map((record) => functions[message.function](record, message))));
    }
  };
  closed.then(() => answers.forEach((settle) => settle({ type: "closed" })));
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
  const close = () => (socket.close(), closed);
  const worker = {
    socket,
    send,
    answer,
    calls,
    cancelled,
    hasCalls: (count) => eventually(() => assert.equal(calls.length, count)),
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
    closed,
    close,
    [Symbol.asyncDispose]: close,
  };
  send({ type: "hello", version: 1, name });
  for (const name of Object.keys(functions)) await ok("register_function", { name });
  return worker;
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
