import assert from "node:assert/strict";
import { eventually } from "../support.ts";
import { OUT, serve } from "../admin/support.ts";

/** Serves the flow `a`, whose step `call` calls the function `f` and writes `out.jsonl`. */
export const serveCall = (options = {}, more = {}) =>
  serve([{ id: "call", type: "call", function: "f", ...options }, OUT], more);

export const numbered = (count, first = 0) => Array.from({ length: count }, (_, at) => ({ n: first + at }));

/** Opens a socket that says nothing by itself. */
export async function socketTo({ admin }, token) {
  const url = `${admin.url.replace("http", "ws")}/worker`;
  const socket = new WebSocket(url, { headers: { Authorization: `Bearer ${token}` } });
  const closed = new Promise((resolve) => socket.onclose = ({ code, reason }) => resolve({ code, reason }));
  await new Promise((resolve, reject) => [socket.onopen, socket.onerror] = [resolve, reject]);
  return { socket, closed };
}

/** A worker that has said hello. `onCall` gets each call and the worker. */
export async function connect(served, onCall = () => {}, hello = {}) {
  const token = served.read(".sohara/server/worker-token");
  const { socket, closed } = await socketTo(served, token), answers = new Map();
  const send = (message) => socket.send(typeof message === "string" ? message : JSON.stringify(message));
  const worker = {
    socket,
    closed,
    send,
    calls: [],
    cancelled: [],
    request(message) {
      const id = answers.size + 1, { promise, resolve } = Promise.withResolvers();
      answers.set(id, resolve);
      send({ ...message, id });
      return promise;
    },
    answer: ({ id }, results) => send({ type: "ok", id, results }),
    hasCalls: (count) => eventually(() => assert.equal(worker.calls.length, count)),
    async [Symbol.asyncDispose]() {
      socket.close();
      await closed;
    },
  };
  socket.onmessage = ({ data }) => {
    const message = { ...JSON.parse(data), text: data };
    if (message.type === "ping") send({ type: "pong" });
    else if (message.type === "cancel") worker.cancelled.push(message.id);
    else if (message.type === "call") worker.calls.push(message), onCall(message, worker);
    else answers.get(message.id)?.(message);
  };
  send({ type: "hello", version: 1, name: "w", ...hello });
  return worker;
}

/** A worker that offers `f`, or the function that `registration` names. */
export async function offering(served, onCall, registration = {}) {
  const worker = await connect(served, onCall);
  const answer = await worker.request({ type: "register_function", name: "f", ...registration });
  assert.equal(answer.type, "ok", answer.message);
  return worker;
}

/** Answers each call at once, with what the function gives for each record. */
export const mapping = (map) => (call, worker) => worker.answer(call, call.records.map(map));

export const echo = mapping((record) => record);
