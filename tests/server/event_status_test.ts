import assert from "node:assert/strict";
import { OutcomeLog } from "../../src/checkpoint/outcome_log.ts";
import { transact } from "../../src/store/transaction.ts";
import { administered, assertRefused } from "./admin/support.ts";

const FLOW = `triggers: [{ id: in, type: manual, when: n > 0 }, { id: "in:too", type: manual }]
steps:
  - { id: route, type: assert, expect: n != 1, errors_to: errors }
  - { id: check, type: assert, expect: n != 2 }
  - { id: out, kind: sink, type: file, path: out.jsonl }
  - { id: errors, kind: sink, type: file, path: errors.jsonl }`;

const statusOf = (served, id) => served.call(`GET /admin/events/${id}`);

Deno.test("an event's status says what happened to it, also after a restart", async () => {
  await using served = await administered({ "a.yaml": FLOW });
  const expected = { guarded: [0, 0], done: [0, 3, 4], failed: [1, 3], dropped: [2, 3] }, ids = {};
  for (const [state, numbers] of Object.entries(expected)) {
    ids[state] = (await served.send("a", numbers.map((n) => ({ n })))).id;
  }
  assert.equal((await statusOf(served, ids.dropped)).body.state, "dead");
  await served.ok("DELETE /admin/dead-letters?flow=a");
  await served.restart();
  for (const [state, id] of Object.entries(ids)) assert.equal((await statusOf(served, id)).body.state, state);
});

Deno.test("an id with another trigger than its event's is not found, before and after the flow takes the event", async () => {
  await using served = await administered({ "a.yaml": FLOW });
  const triggers = ["in", "in", "in:too", "in"];
  await served.server.controlPlane.setPaused(true);
  for (const trigger of triggers) await served.submit("a", [{ n: 3 }], { trigger });
  for (const state of ["accepted", "done"]) {
    for (const [offset, trigger] of triggers.entries()) {
      assert.equal((await statusOf(served, `a:${trigger}:${offset}`)).body.state, state);
      for (const wrong of ["in", "in:too", "misspelt"].filter((each) => each !== trigger)) {
        await assertRefused(statusOf(served, `a:${wrong}:${offset}`), 404, new RegExp(`is a:${trigger}:${offset}`));
      }
    }
    await served.server.controlPlane.setPaused(false);
    await served.send("a", [{ n: 3 }]);
  }
});

Deno.test("an event that is older than the notes is unknown, and not done", async () => {
  await using served = await administered({ "a.yaml": FLOW });
  const { id } = await served.send("a", [{ n: 1 }]), { store } = served.server.services;
  const log = new OutcomeLog(store, "a"), note = () => log.entryFor([{ event: "in:99", is: "guarded", step: "in" }]);
  await transact(store, undefined, async (transaction) => {
    for (let count = 0; count < 5000; count++) await note().write(transaction);
  });
  await transact(store, undefined, note().write);
  assert.equal((await statusOf(served, id)).body.state, "unknown");
});
