import assert from "node:assert/strict";
import { cluster, upTo } from "../cluster/support.ts";
import { hooked } from "../components/webhooks/support.ts";
import { natsTest } from "../support/nats.ts";
import { echo, offering } from "./functions/support.ts";
import { eventually } from "./support.ts";

const RESPOND = "{ type: respond, body: $ }";
const waitFor = (signal) => `{ id: ${signal}, type: wait, signal: ${signal} }`;

Deno.test("a caller that waits through a reload gets its reply, though its record is stored again", async () => {
  await using app = await hooked("", [waitFor("first"), waitFor("second"), RESPOND]);
  const reply = app.post('{"n":1}'), service = () => app.server.flow("flow").service;
  const waitsAt = (id) =>
    eventually(async () => assert.deepEqual((await service().listWaiting()).items.map(({ step }) => step), [id]));
  await waitsAt("first");
  app.write("flow.yaml", app.read("flow.yaml").replace("body: $", "body: $, status_code: 201"));
  await app.hasLogged(/reloaded/);
  await service().sendSignal({ name: "first" });
  await waitsAt("second");
  await service().sendSignal({ name: "second" });
  const { status, text } = await reply;
  assert.deepEqual([status, text], [201, '{"n":1}']);
});

natsTest("callers get their replies once their node has taken over the backlog of another", async () => {
  const steps = ["{ id: f, type: call, function: f }", "{ id: g, type: call, function: g }", RESPOND];
  const files = { "a.yaml": `triggers: [{ type: http, timeout: 2m }]\nsteps: [${steps}]` }, numbers = upTo(20);
  await using both = await cluster(files, { size: 2, optionsOf: () => ({ admin: "0" }) });
  const [one, two] = both.nodes, { storedRecords } = one.server.flow("a");
  const allWaitAt = (id) =>
    eventually(async () => assert.equal((await storedRecords.sizes("backlog")).get(id), numbers.length));
  await using silent = await offering(two, () => {});
  await silent.ok("register_function", { name: "g" });
  await both.sharing("a");
  const replies = Promise.allSettled(numbers.map((n) => one.post({ n })));
  await allWaitAt("f");
  await silent.close();
  await two.stop();
  await using worker = await offering(one, echo);
  await allWaitAt("g");
  await worker.ok("register_function", { name: "g" });
  assert.deepEqual((await replies).map(({ value }) => value), numbers.map((n) => ({ status: 200, body: { n } })));
});
