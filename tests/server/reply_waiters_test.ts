import assert from "node:assert/strict";
import { ReplyWaiters } from "../../src/server/reply_waiters.ts";
import { openMemoryStore } from "../../src/store/memory.ts";
import { fakeClock } from "../support/clock.ts";

Deno.test("each caller times out at its own deadline, in whatever order they came and were answered", async () => {
  const store = openMemoryStore(), clock = fakeClock("2026-01-01T00:00:00Z"), start = clock.now();
  const waiters = new ReplyWaiters(store, "flow", clock), deadlines = { a: 500, b: 100, c: 300, d: 300, e: 900 };
  const endings = Object.entries(deadlines).map(([id, milliseconds]) => waiters.wait(id, milliseconds));
  const waitingAt = (milliseconds) => {
    clock.set(start + milliseconds);
    return Object.keys(deadlines).filter((id) => waiters.has(id)).join("");
  };

  waiters.end("b", { is: "filtered" });
  assert.deepEqual([100, 299, 300, 499, 500, 900].map(waitingAt), ["acde", "acde", "ae", "ae", "e", ""]);
  const late = waiters.wait("a", 50);
  assert.deepEqual([949, 950].map(waitingAt), ["a", ""]);

  const outcomes = (await Promise.all([...endings, late])).map(({ is }) => is);
  assert.deepEqual(outcomes, ["timeout", "filtered", "timeout", "timeout", "timeout", "timeout"]);
  waiters.close();
  await store.close();
});
