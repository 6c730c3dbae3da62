import assert from "node:assert/strict";
import { LinkSigner } from "../../../src/components/waiting/links.ts";
import { toPlain } from "../../../src/data/value.ts";
import { execute } from "../../../src/runtime/execute.ts";
import { checkFlow } from "../../../src/flow/mod.ts";
import { NoCheckpoints } from "../../../src/checkpoint/no_checkpoints.ts";
import { builtInRegistry } from "../../../src/runtime/registry.ts";
import { sessionOf } from "../../../src/runtime/session.ts";
import { openMemoryStore } from "../../../src/store/memory.ts";
import { chain, DAY, ServiceProject } from "../../stored/support.ts";

const REFUND = "amount,requester\n480.00,Ana\n";
const NOTICES = "  - { id: tell, kind: sink, type: file, path: notices.jsonl }\n";

for (const exclude of ["requester", '"${requester}"']) {
  Deno.test(`a quorum takes different owners, and not the one in exclude: ${exclude}`, async () => {
    await using project = await ServiceProject.ran(
      chain(
        `{ type: approve, owners: [ana, ben, cy], quorum: 2, exclude: ${exclude} }`,
        `{ type: map, expr: { by: 'join(meta("approval.approvers"), "+")', why: meta("approval.reason") } }`,
      ),
      REFUND,
    );
    assert.match(await project.decide("approve", " ANA "), /is excluded/);
    assert.match(await project.decide("reject", "zed"), /not one of its owners \(ben, cy\)/);
    assert.deepEqual(await project.decide("approve", "Ben"), { counted: 1 });
    assert.match(await project.decide("approve", "ben"), /approved it already/);
    assert.deepEqual([await project.approvals({ decider: "ben" }), project.read("out.csv")], [
      [],
      "amount,requester,by,why\n",
    ]);
    assert.deepEqual(await project.decide("approve", "cy", { reason: "fine" }), { approved: 1 });
    assert.equal(project.read("out.csv"), "amount,requester,by,why\n480.00,Ana,ben+cy,fine\n");
    assert.deepEqual((await project.trail()).map(({ by, status, at }) => [by, status, at]), [
      ["ben", "counted", "2030-01-01T00:00:00.000Z"],
      ["cy", "approved", "2030-01-01T00:00:00.000Z"],
    ]);
  });
}

Deno.test("a record fails if its requester is unknown or too few owners are left", async () => {
  const step = "{ type: approve, owners: [ana, ben], quorum: 2, exclude: requester, on_error: continue }";
  await using project = await ServiceProject.ran(chain(step), "amount,requester\n1,\n2,ana\n3,dee\n");
  const [unknown, few] = await project.deadLetters();
  assert.match(unknown.error, /`exclude` is empty/);
  assert.match(few.error, /quorum of 2 can't be met by the owners without ana/);
  assert.equal((await project.approvals()).length, 1);
});

Deno.test("an edit keeps the field's type, renews the title, and voids earlier approvals", async () => {
  const step = '{ type: approve, title: "Pay ${amount}", quorum: 2, allow_edit: [amount] }';
  await using project = await ServiceProject.ran(chain(step), REFUND);
  await project.decide("approve", "ben");
  assert.match(await project.decide("approve", "cy", { edits: { requester: "x" } }), /can't be edited, only amount/);
  assert.match(await project.decide("approve", "cy", { edits: { amount: "lots" } }), /not a number/);
  assert.deepEqual(await project.decide("approve", "cy", { edits: { amount: "900.10" } }), { counted: 1 });
  const [{ title, approvers }] = await project.approvals();
  assert.deepEqual([title, approvers], ["Pay 900.10", ["cy"]]);
  assert.deepEqual(await project.decide("approve", "ben", { edits: { amount: "900.10" } }), { approved: 1 });
  assert.equal(project.read("out.csv"), "amount,requester\n900.10,Ana\n");
  assert.deepEqual(toPlain((await project.trail())[1].edits), { amount: { from: 480, to: 900.1 } });
});

Deno.test("an edit reaches nested fields, but none that is misspelt or not allowed", async () => {
  const nest = '{ type: map, expr: { to: "{ibans: [requester]}" } }';
  await using project = await ServiceProject.ran(
    chain(nest, "{ type: approve, allow_edit: true }", "{ type: approve }"),
    REFUND,
  );
  assert.match(await project.decide("approve", "ben", { edits: { amuont: "1" } }), /Did you mean "amount"/);
  assert.match(await project.decide("approve", "ben", { edits: { to: "1" } }), /not a JSON object/);
  await project.decide("approve", "ben", { edits: { "to.ibans[0]": "007" } });
  assert.deepEqual(toPlain((await project.approvals())[0].record).to, { ibans: ["007"] });
  assert.match(await project.decide("approve", "ben", { edits: { amount: "1" } }), /no `allow_edit`/);
});

for (const [on_timeout, status, out] of [["reject", "rejected", ""], ["approve", "approved", "480.00,Ana\n"]]) {
  Deno.test(`a timeout of 30 days stays idle, and then does ${on_timeout}`, async () => {
    await using project = await ServiceProject.ran(
      chain(`{ type: approve, timeout: 30d, on_timeout: ${on_timeout} }`),
      REFUND,
    );
    const [{ id }] = await project.approvals();
    await project.after(30 * DAY - 1);
    assert.equal((await project.approvals()).length, 1);
    project.time += 1;
    assert.match(await project.decide("approve", "late", { ids: [id] }), /already \w+ by its timeout/);
    await project.after(0);
    assert.equal(project.read("out.csv"), `amount,requester\n${out}`);
    assert.deepEqual((await project.trail()).map((entry) => [entry.status, entry.by]), [[status, null]]);
  });
}

Deno.test("a later run applies the timeouts that are due, though it parks nothing", async () => {
  await using project = await ServiceProject.ran(chain("{ type: approve, timeout: 1d, on_timeout: approve }"), REFUND);
  project.write("in.csv", "amount,requester\n");
  project.time += DAY;
  await project.run();
  assert.equal(project.read("out.csv"), REFUND);
});

Deno.test("reminders go to the owners who have yet to decide", async () => {
  const step = "{ type: approve, owners: [ben, cy], quorum: 2, timeout: 1d, on_timeout: remind, notify_to: tell }";
  await using project = await ServiceProject.ran(chain(step) + NOTICES, REFUND);
  await project.decide("approve", "ben");
  await project.after(5 * DAY);
  await project.after(DAY - 1);
  assert.deepEqual(project.lines("notices.jsonl").map(({ owner, reminder, link }) => [owner, reminder, link]), [
    ["ben", false, null],
    ["cy", false, null],
    ["cy", true, null],
  ]);
  assert.deepEqual(await project.decide("approve", "cy"), { approved: 1 });
});

Deno.test("each owner gets a link that names them and that one approval", async () => {
  await using project = await ServiceProject.open(
    chain("{ type: approve, owners: [ben, 李], notify_to: tell }") + NOTICES,
    REFUND,
  );
  const plan = await project.plan(), { settings, runId, data } = sessionOf(plan, project.options());
  const checkpoints = new NoCheckpoints(plan, runId, settings.clock, () => data.open());
  await execute(plan, { ...settings, mode: "run", host: { baseUrl: "https://a.test" }, checkpoints });
  const [{ id }] = await project.approvals(), signer = await LinkSigner.open(project.store);
  const tokens = project.lines("notices.jsonl").map(({ link }) => link.replace("https://a.test/approve/", ""));
  assert.deepEqual(await Promise.all(tokens.map((token) => signer.check(token))), [
    { flow: "flow", id, owner: "ben" },
    { flow: "flow", id, owner: "李" },
  ]);
  const [[claim], [, signature]] = tokens.map((token) => token.split("."));
  for (const bad of ["", claim, `${claim}.`, `${claim}.${signature}`, tokens[0].slice(0, -1), `x${tokens[0]}`]) {
    assert.equal(await signer.check(bad), undefined);
  }
  const elsewhere = await openMemoryStore();
  const [first, second] = await Promise.all([LinkSigner.open(elsewhere), LinkSigner.open(elsewhere)]);
  assert.equal(await first.check(tokens[0]), undefined);
  assert.ok(await second.check(await first.sign({ flow: "a", id: "b", owner: "c" })));
  await elsewhere.close();
});

Deno.test("in a diamond, the other branch waits for the approval and is freed by a rejection", async () => {
  await using project = await ServiceProject.ran(
    chain(
      "{ id: review, type: approve, inputs: [in] }",
      '{ id: note, type: map, expr: { by: meta("approval.by") } }',
      "{ id: tax, type: map, expr: { tax: n * 10 }, inputs: [in] }",
      "{ kind: control, type: join, inputs: [tax, note] }",
    ),
    "n\n1\n2\n",
  );
  // A second run has records at the same positions.
  project.write("in.csv", "n\n3\n4\n");
  await project.run();
  const ids = (await project.approvals()).map(({ id }) => id);
  await project.decide("reject", "ben", { ids: [ids[0]] });
  await project.decide("approve", "ben", { ids: [ids[3]] });
  await project.decide("approve", "cy");
  assert.deepEqual(project.read("out.csv").trim().split("\n").sort(), ["2,20,cy", "3,30,cy", "4,40,ben", "n,tax,by"]);
  assert.deepEqual(await project.store.list(["flow", "flow", "state"]), []);
});

Deno.test("in a loop, a rejected record is reworked and asked for again, up to the cap", async () => {
  const flow = chain(
    `{ id: again, type: loop, while: 'meta("approval.status") != "approved"', step: review, max_iterations: 3 }`,
  ) +
    "  - { id: review, type: approve, rejected_to: halve }\n  - { id: halve, type: map, expr: { n: n / 2 } }\n";
  await using project = await ServiceProject.ran(flow, "n\n80\n8\n");
  await project.decide("reject", "ben");
  const [first] = await project.approvals();
  await project.decide("approve", "ben", { ids: [first.id] });
  assert.equal(project.read("out.csv"), "n\n40\n");
  await project.decide("reject", "ben");
  await project.decide("reject", "ben");
  assert.deepEqual(await project.approvals(), []);
  assert.match((await project.deadLetters())[0].error, /still holds after 3 rounds/);
});

Deno.test("waiting records are redriven through the flow as edited, and find columns in any letter case", async () => {
  await using project = await ServiceProject.ran(chain("{ type: approve, owners: [ben] }"), "Amount\n4\n");
  project.write("flow.yaml", chain("{ type: approve, owners: [cy] }", "{ type: map, expr: { amount: amount * 2 } }"));
  assert.match(await project.decide("approve", "cy"), /not one of its owners/);
  await project.decide("approve", "ben");
  assert.equal(project.read("out.csv"), "Amount\n8\n");
});

Deno.test("a record whose step was removed or replaced is a dead letter, which can ask again", async () => {
  for (const edited of [chain(), chain("{ id: review, type: wait, signal: go }")]) {
    const flow = chain("{ id: review, type: approve }");
    await using project = await ServiceProject.ran(flow, REFUND);
    project.write("flow.yaml", edited);
    assert.equal(await project.decide("approve", "ben"), "no such approval waits");
    assert.match((await project.deadLetters())[0].error, /was waiting/);
    project.write("flow.yaml", flow);
    await project.service.resolveDeadLetters({}, "retry");
    await project.decide("approve", "ben");
    assert.equal(project.read("out.csv"), REFUND);
  }
});

Deno.test("options that can't work together fail the check", async () => {
  const cases = {
    "type: approve, owners: [a], quorum: 2": /quorum of 2 can't be met/,
    "type: approve, on_timeout: approve": /needs a "timeout"/,
    "type: approve, timeout: 1d, on_timeout: remind": /needs "notify_to"/,
    "type: wait": /"until" or "signal"/,
    "type: wait, until: at, key: id": /only with "signal"/,
  };
  for (const [step, message] of Object.entries(cases)) {
    await assert.rejects(checkFlow(`steps: [{ ${step} }]`, { registry: builtInRegistry() }), message);
  }
});

Deno.test("a join keeps only the partners of parked records, and hands on the decision", async () => {
  const flow = chain(
    "{ id: large, type: filter, where: n % 100 == 0, inputs: [in] }",
    "{ id: review, type: approve }",
    "{ id: tax, type: map, expr: { tax: n * 10 }, inputs: [in] }",
    "{ kind: control, type: join, inputs: [review, tax], max_keys: 3 }",
    '{ type: map, expr: { by: meta("approval.by") } }',
  );
  await using project = await ServiceProject.ran(flow, `n\n${Array.from({ length: 300 }, (_, n) => n).join("\n")}\n`);
  const ids = (await project.approvals()).map(({ id }) => id);
  await project.decide("reject", "ben", { ids: [ids[0]] });
  const stored = await project.store.list(["flow", "flow", "state"]);
  assert.equal(stored.filter(({ key }) => key.at(-1).startsWith("b")).length, 2);
  await project.decide("approve", "cy");
  assert.equal(project.read("out.csv"), "n,tax,by\n100,1000,cy\n200,2000,cy\n");
});
