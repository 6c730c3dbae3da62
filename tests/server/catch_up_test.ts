import assert from "node:assert/strict";
import { CatchUp } from "../../src/server/consumer/catch_up.ts";

/** A round of stored records, for which the store takes 100 ms. Without a `callTime`, they meet an outage. */
function deliver(catchUp, records, callTime, isEmpty = false) {
  if (callTime !== undefined) catchUp.noteCalls(callTime);
  catchUp.noteRound(records, 100 + (callTime ?? 0), isEmpty);
}

Deno.test("the backlog of a quick destination ends, though each round of input is larger than its own", () => {
  const catchUp = new CatchUp();
  let waiting = 100_000, joined = 0;
  while (waiting > 0) {
    assert.ok(joined <= 40_000, "the backlog does not shrink");
    const records = Math.min(waiting, 1000);
    deliver(catchUp, records, 10, (waiting -= records) === 0);
    if (waiting === 0 || catchUp.holdsInput) continue;
    catchUp.noteJoined(10_000);
    [waiting, joined] = [waiting + 10_000, joined + 10_000];
  }
  assert.ok(joined > 0, "no input was read meanwhile");
  assert.equal(catchUp.holdsInput, false);
});

for (const [name, callTime] of [["slow", 500], ["down", undefined]]) {
  Deno.test(`no input waits for a destination that is ${name}`, () => {
    const catchUp = new CatchUp();
    deliver(catchUp, 10, 10);
    catchUp.noteJoined(1000);
    assert.equal(catchUp.holdsInput, true);
    deliver(catchUp, 10, callTime);
    assert.equal(catchUp.holdsInput, false);
    catchUp.noteJoined(1000);
    assert.equal(catchUp.holdsInput, false);
  });
}
