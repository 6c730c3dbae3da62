import assert from "node:assert/strict";
import fc from "fast-check";
import { toPlain } from "../../../src/data/value.ts";
import { StoredRecords } from "../../../src/stored/records.ts";
import { encodeEnvelope } from "../../../src/stored/stored_form.ts";
import { chain, ServiceProject } from "../../stored/support.ts";

const REFUND = "amount,requester\n480.00,dee\n";
const REVIEW = "{ type: approve, owners: [ana, ben, cy], quorum: 2, allow_edit: true, notify_to: tell }";
const FLOW = chain(REVIEW) + "  - { id: tell, kind: sink, type: file, path: notices.jsonl }\n";
const TENFOLD = { edits: { amount: "4800.00" } };

Deno.test("an approval counts only for the version that its maker saw", async () => {
  await using project = await ServiceProject.ran(FLOW, REFUND);
  await project.decide("approve", "ana", TENFOLD);
  assert.match(await project.decide("approve", "ben"), /ana changed "amount".* version 2, .* names no version/);
  assert.match(await project.decide("approve", "ben", { edits: { requester: "eve" } }), /names no version/);
  assert.match(await project.decide("approve", "ben", { version: 1 }), /is for version 1/);
  assert.match(await project.decide("reject", "ben", { version: 1 }), /is for version 1/);
  assert.match(await project.decide("approve", "ben", { version: 3 }), /no version 3/);
  assert.equal(project.read("out.csv"), "amount,requester\n");
  assert.deepEqual(await project.decide("approve", "ben", { version: 2 }), { approved: 1 });
  assert.equal(project.read("out.csv"), "amount,requester\n4800.00,dee\n");
  assert.deepEqual((await project.trail()).map(({ by, version }) => [by, version]), [["ana", 1], ["ben", 2]]);
});

Deno.test("an edit asks every other owner again, with the record as it now is", async () => {
  await using project = await ServiceProject.ran(FLOW, REFUND);
  await project.decide("approve", "ben");
  await project.decide("approve", "ana", TENFOLD);
  const notices = project.lines("notices.jsonl").slice(3);
  assert.deepEqual(notices.map(({ owner, version, record }) => [owner, version, record.amount]), [
    ["ben", 2, 4800],
    ["cy", 2, 4800],
  ]);
  assert.deepEqual(await project.decide("reject", "ben"), { rejected: 1 });
});

Deno.test("an approval that was stored without a version has that of its edits in the audit trail", async () => {
  await using project = await ServiceProject.ran(FLOW, REFUND + "5.00,dee\n");
  const ids = (await project.approvals()).map(({ id }) => id), storedRecords = new StoredRecords(project.store, "flow");
  await project.decide("approve", "ana", { ids: [ids[0]], ...TENFOLD });
  await project.decide("approve", "ana", { ids: [ids[1]] });
  for (const stored of await storedRecords.find("parked", ids)) {
    for (const name of ["version", "edited"]) stored.data.delete(name);
    await project.store.commit({
      writes: [{ key: storedRecords.keys.envelope("parked", stored.id), value: encodeEnvelope(stored) }],
    });
  }
  assert.deepEqual((await project.approvals()).map(({ version }) => version), [2, 1]);
  assert.match(await project.decide("approve", "ben"), /names no version/);
  assert.equal(project.read("out.csv"), "amount,requester\n5.00,dee\n");
});

Deno.test("no name, a blank one or a disguised one gets past exclude", async () => {
  await using project = await ServiceProject.ran(
    chain(`{ type: map, expr: { who: '[requester]' } }`, "{ type: approve, exclude: who, on_error: continue }"),
    'amount,requester\n1,Dee Roe\n2," "\n3,\u200b\n',
  );
  assert.deepEqual((await project.deadLetters()).map(({ error }) => /`exclude` is empty/.test(error)), [true, true]);
  assert.match(await project.decide("approve", undefined), /needs a name/);
  for (const name of ["", " ", "\u200b\u00a0"]) await assert.rejects(project.decide("approve", name), /needs the name/);
  for (const name of ["dee  roe", "Dee\u00a0Roe\u200b", "Ｄee Roe"]) {
    assert.match(await project.decide("approve", name), /is excluded/);
  }
});

Deno.test("on a paused flow, decisions are refused and end just as on one that runs", async () => {
  const decision = fc.record({
    verdict: fc.constantFrom("approve", "approve", "approve", "reject"),
    by: fc.constantFrom("ana", "ben", "cy", "zed"),
    version: fc.constantFrom(undefined, 1, 2, 3),
    edits: fc.constantFrom({}, { amount: "1.00" }, { amount: "2.00" }, { requester: "eve" }),
  });
  const play = async (decisions, isPaused) => {
    await using project = await ServiceProject.ran(FLOW, REFUND);
    if (isPaused) project.ensureOwner = () => false;
    const ids = (await project.approvals()).map(({ id }) => id), refused = [];
    for (const { verdict, by, ...rest } of decisions) {
      refused.push(typeof await project.decide(verdict, by, { ids, ...rest }) === "string");
    }
    const shown = isPaused ? (await project.approvals())[0].queued : await project.trail();
    await project.after(0);
    const brief = (entries) => entries.map(({ by, status, edits }) => [by, status, toPlain(edits)]);
    return { refused, shown: brief(shown), trail: brief(await project.trail()), out: project.read("out.csv") };
  };
  await fc.assert(
    fc.asyncProperty(fc.array(decision, { minLength: 3, maxLength: 8 }), async (decisions) => {
      assert.deepEqual(await play(decisions, true), await play(decisions, false));
    }),
    { seed: 9, numRuns: 25 },
  );
});

Deno.test("of conflicting decisions that two processes queue at once, one is refused", async () => {
  await using project = await ServiceProject.ran(chain("{ type: approve }"), REFUND);
  project.ensureOwner = () => false;
  // Another handle on the store has a view of its own, as another process would.
  const handle = new Proxy(project.store, { get: (store, name) => store[name].bind(store) });
  const other = Object.create(project, { store: { value: handle } }), plan = await project.plan();
  project.plan = () => plan;
  const answers = await Promise.all([project.decide("approve", "ana"), other.decide("reject", "ben")]);
  assert.deepEqual(answers[0], { queued: 1 });
  assert.match(answers[1], /already approved by ana/);
});
