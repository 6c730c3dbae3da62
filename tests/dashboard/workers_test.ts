import assert from "node:assert/strict";
import { connect } from "../../src/worker/mod.ts";
import { CHROMIUM, DashboardFixture } from "./support.ts";

const FLOW = `
triggers: [{ id: in, type: http, path: /score }]
steps: [{ call: score }, { type: noop }]
`;

Deno.test({
  name: "a flow shows what it waits for, and a worker its functions with their schemas, rates and errors",
  ignore: !CHROMIUM && Deno.env.get("CI") !== "true",
  sanitizeOps: false,
  sanitizeResources: false,
}, async () => {
  await using fixture = new DashboardFixture();
  fixture.folder.write("scoring.yaml", FLOW);
  await fixture.open();
  for (const amount of [1, 2, -1]) await fixture.order(JSON.stringify({ amount }), "/score");
  const page = await fixture.signedIn(), card = (name) => page.getByRole("region", { name, exact: true });
  await card("Needs attention").getByText(/scoring is pending.*score/).waitFor();
  await page.getByRole("link", { name: "Workers and nodes" }).click();
  await card("Functions").getByText("No worker offers it").waitFor();

  const worker = connect({
    name: "scorer",
    url: fixture.url,
    token: fixture.folder.read(".sohara/server/worker-token"),
    log() {},
  });
  await using _ = { [Symbol.asyncDispose]: () => worker.close() };
  worker.triggerType("acme.ticks", { payload: { required: ["tick"] } }, () => {});
  worker.function("score", { description: "Scores <b>it</b>.", input: { required: ["amount"] } }, (record) => {
    if (record.amount < 0) throw new Error("the amount is <i>negative</i>");
    return record;
  });
  const row = card("Functions").getByRole("row").filter({ hasText: "The amount is <i>negative</i>" });
  await row.locator('[data-label="Records"]', { hasText: "3" }).waitFor();
  assert.match(await row.innerText(), /ready\s+From scorer#1 · scoring[^]*\/s[^]*\s1$/i);
  for (const [name, shown] of [["score", /Scores <b>it<\/b>.[^]*"amount"/], ["acme.ticks", /"tick"/]]) {
    await page.getByRole("button", { name, exact: true }).click();
    await page.getByRole("dialog").filter({ hasText: shown }).waitFor();
    await page.keyboard.press("Escape");
  }
  await worker.close();
  await card("Connected workers").getByText("No worker is connected").waitFor();
  assert.deepEqual(fixture.faults, []);
});
