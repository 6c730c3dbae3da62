import assert from "node:assert/strict";
import { AdaptiveBatchSize } from "../../src/server/consumer/batch_size.ts";

/** The size that rounds come to, where each takes `fixed` milliseconds and `each` more for an event. */
function settled(fixed, each, pace = new AdaptiveBatchSize(1)) {
  for (let round = 0; round < 100; round++) pace.note(pace.size, fixed + each * pace.size);
  return pace.size;
}

Deno.test("rounds grow where events are quick, however slow a commit is or becomes", () => {
  const pace = new AdaptiveBatchSize(1);
  for (const fixed of [1, 210, 2000]) assert.ok(settled(fixed, 0.1, pace) > 1000, `with commits of ${fixed} ms`);
});

Deno.test("rounds stay small where each event is slow", () => {
  assert.ok(settled(1, 1000) <= 2);
  assert.ok(settled(1, 50) <= 6);
});
