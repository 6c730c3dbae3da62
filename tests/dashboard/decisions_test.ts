import assert from "node:assert/strict";
import { eventually, recordsOf } from "../server/support.ts";
import { CHROMIUM, DashboardFixture } from "./support.ts";

const FLOW = `
triggers: [{ id: in, type: http, path: /pay }]
steps:
  - { type: approve, title: "Pay \${amount}", owners: [ana, ben], quorum: 2, allow_edit: amount, notify_to: tell }
  - { id: paid, kind: sink, type: file, path: paid.jsonl }
  - { id: tell, kind: sink, type: file, path: tell.jsonl }
`;

Deno.test({
  name: "an open page can't approve an edit until its owner has read it, and shows what is queued",
  ignore: !CHROMIUM && Deno.env.get("CI") !== "true",
  sanitizeOps: false,
  sanitizeResources: false,
}, async () => {
  await using fixture = new DashboardFixture();
  fixture.folder.write("pay.yaml", FLOW);
  await fixture.open();
  await fixture.order(`{"amount": 480.00, "deep": ${"[".repeat(255)}${"]".repeat(255)}}`, "/pay");
  const { id, link } = await eventually(() => recordsOf(fixture.folder, "tell.jsonl")[1] ?? assert.fail());
  await eventually(async () => assert.equal(JSON.parse(await fixture.api("GET", "/approvals")).items.length, 1));
  const page = await fixture.tab(new URL(link).pathname);
  const button = (name) => page.getByRole("button", { name, exact: true });
  await page.getByText("Pay 480.00").waitFor();

  await fixture.api("POST", `/approvals/${id}/approve`, '{"by": "ana", "edits": {"amount": 4800.00}}');
  await page.getByText("changed while this page was open: ana changed amount").waitFor();
  assert.ok(await button("Approve").isDisabled());
  await fixture.api("POST", "/pause");
  await button("I have read the change").click();
  await button("Approve").click();
  await page.getByText("Approval by ben").waitFor();
  await fixture.api("POST", "/resume");
  await eventually(() => assert.deepEqual(recordsOf(fixture.folder, "paid.jsonl").map(({ amount }) => amount), [4800]));
  assert.deepEqual(fixture.faults, []);
});
