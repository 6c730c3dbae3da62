// Edits of a flow while the store has records of its steps.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { reply, server } from "../components/web/support.ts";
import { chain, ServiceProject } from "../stored/support.ts";
import { administered, OUT } from "./admin/support.ts";
import { eventually, holds } from "./support.ts";

const flowOf = (steps) =>
  `triggers: [{ id: in, type: manual }]\nsteps:\n${steps.map((step) => `  - ${JSON.stringify(step)}\n`).join("")}`;

Deno.test("an edit that would hand a backlog to another step is refused until the step gets its id", async () => {
  let isDown = true;
  await using api = server(({ path }) => reply("", isDown && path === "/charge" ? 503 : 200));
  const [audit, charge, ship] = ["audit", "charge", "ship"].map((name) => {
    return { kind: "sink", type: "http", url: `${api.url}/${name}` };
  });
  await using served = await administered({ "a.yaml": flowOf([audit, charge, ship]) });
  await served.submit("a", [{ n: 1 }]);
  await served.listed("backlog", 1);
  served.write("a.yaml", flowOf([charge, ship]));
  await served.hasLogged(/goes on as it was[^]*Write `id: http-2` on the step in line 3/);
  await served.restart();
  await eventually(async () => assert.match((await served.server.flow("a").status()).detail, /shifts the default ids/));
  isDown = false;
  served.write("a.yaml", flowOf([{ id: "http-2", ...charge }, ship]));
  await eventually(() => assert.deepEqual(api.requests.slice(-2).map(({ path }) => path), ["/charge", "/ship"]));
});

Deno.test("after a run, an approval does not pass to the next step of its type when its own is deleted", async () => {
  const [ana, ben] = ["ana", "ben"].map((owner) => `{ type: approve, owners: [${owner}] }`);
  using project = await ServiceProject.ran(chain(ana, ben), "n\n1\n");
  project.write("flow.yaml", chain(ben));
  await assert.rejects(project.decide("approve", "ana"), /Write `id: approve-2`/);
  assert.equal(project.read("out.csv"), "n\n");
});

for (
  const [name, id, inputs] of [["reordered", "both", ["review", "mark"]], ["renamed", "other", ["mark", "review"]]]
) {
  Deno.test(`a join at which records wait can't be ${name}`, async () => {
    const flow = (id, inputs) =>
      flowOf([
        { id: "mark", type: "map", expr: { marked: "true" }, inputs: "in" },
        { id: "review", type: "approve", inputs: "in" },
        { id, kind: "control", type: "join", inputs },
        { ...OUT, inputs: id },
      ]);
    await using served = await administered({ "a.yaml": flow("both", ["mark", "review"]) });
    await served.submit("a", [{ n: 1 }]);
    const [approval] = await served.listed("approvals", 1);
    served.write("a.yaml", flow(id, inputs));
    await served.hasLogged(/records wait at the join "both"/);
    await served.ok(`POST /admin/approvals/${approval.id}/approve`, {});
    await holds(served, "out.jsonl", [{ n: 1, marked: true }]);
  });
}

Deno.test("the records of a join that is removed are dead letters, and pair again once it is back", async () => {
  const flow = (id) =>
    flowOf([
      { id: "orders", type: "filter", where: "order", inputs: "in" },
      { id: "payments", type: "filter", where: "paid", inputs: "in" },
      { id, kind: "control", type: "join", on: "k", inputs: ["orders", "payments"] },
      { ...OUT, inputs: id },
    ]);
  await using served = await administered({ "a.yaml": flow("pair") });
  await served.send("a", [{ k: 1, paid: true }]);
  await served.restart(() => served.write("a.yaml", flow("other")));
  await served.listed("dead-letters", 1);
  await served.restart(() => served.write("a.yaml", flow("pair")));
  await served.ok("POST /admin/dead-letters/retry?flow=a");
  await served.send("a", [{ k: 1, order: true }]);
  await holds(served, "out.jsonl", [{ k: 1, order: true, paid: true }]);
});

Deno.test("the records of a batch that is removed are dead letters, and fill it again once it is back", async () => {
  const batch = (size) => flowOf([{ id: "gather", type: "batch", size }, OUT]);
  await using served = await administered({ "a.yaml": batch(10) });
  await served.send("a", [1, 2]);
  served.write("a.yaml", flowOf([OUT]));
  assert.deepEqual((await served.listed("dead-letters", 2)).map(({ record }) => record), [1, 2]);
  await served.restart(() => served.write("a.yaml", batch(2)));
  await served.ok("POST /admin/dead-letters/retry?flow=a");
  await holds(served, "out.jsonl", [{ items: [1, 2] }]);
});

Deno.test("an SQLite write that timed out waiting for a lock is not applied when the lock is free", async () => {
  const query = "update balance set n = n + 1", retry = { max: 1000, backoff: "1ms" };
  await using served = await administered({
    "a.yaml": flowOf([{ id: "add", kind: "transform", type: "db", path: "shop.db", query, timeout: "1s", retry }, OUT]),
  });
  using db = new DatabaseSync(`${served.cwd}/shop.db`);
  db.exec("pragma journal_mode = wal; create table balance (n); insert into balance values (0); begin immediate");
  await served.submit("a", [{}]);
  await served.listed("errors", 2);
  db.exec("commit");
  await holds(served, "out.jsonl", [{}]);
  await served.restart();
  assert.equal(db.prepare("select n from balance").get().n, 1);
});

Deno.test("removing a queue trigger says how many messages it had not read", async () => {
  await using served = await administered({
    "a.yaml": `triggers: [{ id: in, type: queue, topic: t, enabled: false }, { type: manual }]\nsteps: [${
      JSON.stringify(OUT)
    }]`,
    "b.yaml": flowOf([{ type: "queue", topic: "t" }]),
  });
  await served.send("b", [1, 2, 3]);
  await served.ok("DELETE /admin/triggers/a/in");
  await served.hasLogged(/"t" no longer keeps the 3 messages/);
});
