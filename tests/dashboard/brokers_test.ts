import assert from "node:assert/strict";
import { launch } from "../../src/server/launch.ts";
import { MemoryBroker } from "../brokers/memory_broker.ts";
import { CHROMIUM, DashboardFixture, TOKEN } from "./support.ts";

const FLOW = `
triggers: [{ id: clicks, type: memory, topic: t }]
steps: [{ type: noop }]
`;

/** The server runs in this process, beside its broker. */
class BrokerFixture extends DashboardFixture {
  broker = new MemoryBroker();
  #launched;

  async start() {
    this.folder.write("visits.yaml", FLOW);
    this.broker.createTopic("t", 2);
    const options = { registry: this.broker.registry(), admin: new URL(this.url).host, adminToken: TOKEN, log() {} };
    this.#launched = await launch([this.folder.path("visits.yaml")], options);
  }

  async kill() {
    await this.#launched?.stop();
  }
}

Deno.test({
  name: "a broker's lag shows in the overview, the graph and the trigger's card, and a dead letter shows its message",
  ignore: !CHROMIUM && Deno.env.get("CI") !== "true",
  sanitizeOps: false,
  sanitizeResources: false,
}, async () => {
  await using fixture = new BrokerFixture();
  await fixture.open();
  await fixture.api("POST", "/pause?flow=visits");
  const broken = { body: "{", key: "ana", headers: { "X-Api-Key": "hunter22" }, partition: 1 };
  fixture.broker.append("t", [...Array(36).fill({ body: "{}", partition: 0 }), broken]);
  const page = await fixture.signedIn(), visit = (place) => page.evaluate((hash) => location.hash = hash, `#/${place}`);
  await page.locator('[data-label="Lag"]', { hasText: "37" }).waitFor();
  await visit("flow?flow=visits&step=clicks");
  await page.getByText("37 behind").waitFor();
  await page.getByText("t/0: 36 · t/1: 1").waitFor();

  await fixture.api("POST", "/resume?flow=visits");
  await page.getByText("Most behind").waitFor({ state: "detached" });
  await visit("dead-letters");
  await page.getByText(/If the bodies are not JSON/).first().click();
  await page.getByText(/"key": "ana"[^]*"X-Api-Key": "\*\*\*"/).waitFor();
  assert.deepEqual(fixture.faults, []);
});
