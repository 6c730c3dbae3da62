import assert from "node:assert/strict";
import { reply, server, sleep } from "../../components/web/support.ts";
import { sohara } from "../../support/cli.ts";
import { eventually } from "../support.ts";
import { assertRefused, serve, sink } from "./support.ts";

const command = ({ cwd }, name, ...words) => sohara([name, "a.yaml", ...words], { cwd });

Deno.test("a backlog is listed and counted, and an operator makes dead letters of its records", async () => {
  await using api = server(() => reply("", 503));
  await using served = await serve([sink(api)]);
  for (const n of [1, 2, 3]) await served.submit("a", [{ n }]);
  const [first, second] = await served.listed("backlog", 3);
  assert.deepEqual([first.record, /503/.test(first.error), !!first.down_since], [{ n: 1 }, true, true]);
  assert.equal((await served.ok("GET /admin/metrics")).flows[0].steps.send.backlog, 3);
  assert.match((await served.call("GET /metrics")).text, /sohara_step_backlog_records\{flow="a",step="send"\} 3/);
  assert.match((await command(served, "backlog")).stdout, /send-.*503.*\{"n":1\}/);

  assert.deepEqual(await served.ok(`POST /admin/backlog/${second.id}/fail`), { id: second.id, status: "dead" });
  await assertRefused(served.call(`POST /admin/backlog/${second.id}/fail`), 404, /no backlog has/);
  const retried = await command(served, "dead-letters", "retry");
  assert.deepEqual([retried.code, retried.stderr], [1, "1 retried; 1 not yet through (sohara backlog a.yaml)\n"]);

  assert.equal((await command(served, "backlog", "fail")).code, 2);
  assert.equal((await command(served, "backlog", "fail", "--id", first.id)).stderr, "1 moved to the dead letters\n");
  await served.restart(async () => assert.equal((await command(served, "backlog", "fail", "--all")).code, 0));
  await served.listed("backlog", 0);
  assert.deepEqual((await served.listed("dead-letters", 3)).map(({ record }) => record.n).sort(), [1, 2, 3]);
});

Deno.test("the command waits for a retry whose call is slow, and says how it ended", async () => {
  let delay = 0, status = 400;
  await using api = server(() => sleep(delay).then(() => reply("", status)));
  await using served = await serve([sink(api)]);
  await served.submit("a", [{ n: 1 }]);
  await served.listed("dead-letters", 1);
  delay = 1300;
  const failed = await command(served, "dead-letters", "retry");
  assert.deepEqual([failed.code, failed.stderr], [1, "1 retried; 1 failed (sohara dead-letters a.yaml)\n"]);
  status = 200;
  const passed = await command(served, "dead-letters", "retry");
  assert.deepEqual([passed.code, passed.stderr, api.requests.length], [0, "1 retried\n", 3]);
});

Deno.test("records that wait for the rest of their event are listed with the other waiting ones", async () => {
  await using served = await serve([
    { id: "check", type: "assert", expect: "n > 0" },
    { id: "order", type: "sort", by: "n" },
    { id: "pause", type: "wait", signal: "go" },
    { kind: "sink", type: "noop" },
  ]);
  await served.submit("a", [{ n: 1 }, { n: -1 }, { n: 2 }]);
  await served.submit("a", [{ n: 3 }]);
  await served.listed("waiting", 3);
  const pages = [];
  for (let after = ""; after !== undefined;) {
    const page = await served.ok(`GET /admin/waiting?limit=1&flow=a&after=${after}`);
    pages.push(...page.items.map(({ record, incomplete }) => [record.n, incomplete]));
    after = page.next;
  }
  assert.deepEqual(pages, [[1, true], [2, true], [3, false]]);
  await eventually(async () => assert.equal((await served.ok("GET /admin/metrics")).flows[0].steps.order.waiting, 2));
  await served.restart(async () => {
    assert.match((await command(served, "signal")).stdout, /order-.*event is complete[^]*order-[^]*pause-/);
  });
});
