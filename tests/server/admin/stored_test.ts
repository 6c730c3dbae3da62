import assert from "node:assert/strict";
import { sohara } from "../../support/cli.ts";
import { eventually, holds, recordsOf } from "../support.ts";
import { administered, assertRefused, CHECKED, REVIEW } from "./support.ts";

async function allPages({ ok }, path) {
  const items = [];
  for (let after = "";;) {
    const page = await ok(`GET /admin/${path}&after=${encodeURIComponent(after)}`);
    items.push(...page.items);
    if (!(after = page.next)) return items;
  }
}

Deno.test("dead letters are paged across flows, counted, retried and dropped", async () => {
  await using served = await administered({ "a.yaml": CHECKED, "b:c.yaml": CHECKED });
  const { ok, call } = served, records = [11, 12, 13, 14, 15].map((n) => ({ n }));
  const sizes = async () => (await ok("GET /admin/metrics")).flows.map(({ steps }) => steps.check.dead);
  await Promise.all(["a", "b:c"].map((flow) => served.send(flow, records)));
  const expected = ["a", "b:c"].flatMap((flow) => records.map(({ n }) => `${flow} ${n}`));
  for (const limit of [1, 3, 5, 10]) {
    const items = await allPages(served, `dead-letters?limit=${limit}`);
    assert.deepEqual(items.map(({ flow, record }) => `${flow} ${record.n}`), expected);
  }
  const [first, second] = await allPages(served, "dead-letters?limit=2&flow=b:c");
  assert.equal((await ok(`DELETE /admin/dead-letters/${first.id}`)).status, "dropped");
  await assertRefused(call(`DELETE /admin/dead-letters/${first.id}`), 404, /no dead letter/);
  assert.equal((await ok(`POST /admin/dead-letters/${second.id}/retry`)).status, "retried");
  assert.deepEqual(await sizes(), [5, 4]);

  await ok("PUT /admin/vars/a/most", "14");
  assert.deepEqual((await ok("POST /admin/dead-letters/retry?flow=a")).counts, { retried: 5 });
  assert.deepEqual((await ok("DELETE /admin/dead-letters?flow=b:c")).counts, { dropped: 4 });
  await served.restart();
  assert.deepEqual(await sizes(), [2, 0]);
  await assertRefused(call("DELETE /admin/dead-letters"), 400, /name the flow/);
  await assertRefused(call("GET /admin/dead-letters?after=x"), 400, /no page/);
  await assertRefused(call("GET /admin/dead-letters?limit=0"), 400, /limit/);
});

Deno.test("approvals and other waiting records are listed apart, decided and signalled", async () => {
  const forked = `
triggers: [{ id: in, type: manual }]
steps:
  - { id: first, type: approve, owners: ana, allow_edit: n }
  - { id: hold, type: wait, signal: go }
  - { id: last, type: approve }
  - { id: out, kind: sink, type: file, path: out.jsonl }
edges: [{ from: in, to: [first, hold, last] }, { from: [first, hold, last], to: out }]
`;
  await using served = await administered({ "a.yaml": forked });
  const { ok, call } = served;
  await served.submit("a", [{ n: 1 }, { n: 2 }]);
  await served.listed("waiting", 2);
  const approvals = await allPages(served, "approvals?limit=1"), [{ id }] = approvals;
  assert.deepEqual(approvals.map(({ step }) => step), ["first", "first", "last", "last"]);
  assert.equal((await ok("GET /admin/metrics")).flows[0].approvals, 4);

  const route = `POST /admin/approvals/${id}/approve`;
  await assertRefused(call(route, { by: "zoe" }), 409, /zoe/);
  await assertRefused(call(route, { by: "ana", edit: {} }), 400, /Did you mean "edits"/);
  assert.deepEqual(await ok(route, { by: "ana", edits: { n: 7 } }), { id, status: "approved" });
  await assertRefused(call(route, { by: "ana" }), 409, /already approved by ana/);
  await assertRefused(call("POST /admin/approvals/first-x-1/approve"), 404, /no approval/);
  assert.deepEqual((await ok("POST /admin/approvals/reject?flow=a&step=last")).counts, { rejected: 2 });
  assert.deepEqual((await ok("POST /admin/signals/go?flow=a")).counts, { woken: 2 });
  await holds(served, "out.jsonl", [{ n: 7 }, { n: 1 }, { n: 2 }]);
  assert.deepEqual((await ok("GET /admin/decisions?flow=a")).items.map(({ by }) => by), ["ana", "admin", "admin"]);
});

Deno.test("a signed link can be previewed without effect, decides once, and opens nothing else", async () => {
  await using served = await administered({ "a.yaml": REVIEW }, { publicUrl: "https://flows.example/base/" });
  const open = (route, body) => served.call(route, body, {});
  await served.submit("a", [{ n: 1 }, { n: 2 }]);
  // A notice is in its file a moment before the commit that stores its approval.
  await served.listed("approvals", 2);
  const [ana, ben, other] = await eventually(() => {
    const links = recordsOf(served, "tell.jsonl").map(({ link }) => link);
    assert.equal(links.length, 4);
    return links.map((link) => /^https:\/\/flows\.example\/base(\/approve\/.+)$/.exec(link)[1]);
  });
  for (const end of ["", "/approval", "/approve", "/reject"]) {
    for (const method of ["GET", "HEAD"]) await open(`${method} ${ana}${end}`);
  }
  const { body } = await open(`GET ${ana}/approval`);
  assert.deepEqual([body.owner, body.state, body.approval.record], ["ana", "pending", { n: 1 }]);

  await assertRefused(open(`POST ${ana}/approve`, { by: "ben" }), 400, /"by"/);
  await assertRefused(open(`POST ${other.split(".")[0]}.${ana.split(".")[1]}/approve`), 401, /not valid/);
  const asToken = await served.call("GET /admin/approvals", undefined, {
    Authorization: `Bearer ${ana.split("/")[2]}`,
  });
  assert.equal(asToken.status, 401);

  const replies = await Promise.all([1, 2].map(() => open(`POST ${ana}/approve`, { edits: { n: "5" } })));
  assert.deepEqual(replies.map(({ status }) => status).sort(), [200, 409]);
  await holds(served, "out.jsonl", [{ n: 5 }]);
  const after = (await open(`GET ${ben}/approval`)).body;
  assert.deepEqual([after.state, after.decision.by, after.approval], ["approved", "ana", undefined]);
  assert.equal((await open(`GET ${other}/approval`)).body.state, "pending");
});

const QUORUM = REVIEW.replace("allow_edit", "quorum: 2, allow_edit");

Deno.test("a link decides the version that its notice showed, unless the request names another", async () => {
  await using served = await administered({ "a.yaml": QUORUM });
  const open = (route, body) => served.call(route, body, {});
  const links = (count) =>
    eventually(() => {
      const notices = recordsOf(served, "tell.jsonl");
      assert.equal(notices.length, count);
      return notices.map(({ link }) => new URL(link).pathname);
    });
  await served.submit("a", [{ n: 480 }]);
  await served.listed("approvals", 1);
  const [ana, ben] = await links(2);
  assert.equal((await open(`POST ${ana}/approve`, { edits: { n: 4800 } })).body.status, "counted");
  await assertRefused(open(`POST ${ben}/approve`), 409, /ana changed "n"/);
  await assertRefused(open(`POST ${ben}/approve`, { version: "new" }), 400, /whole number/);
  const second = (await links(3))[2];
  await open(`POST ${ana}/approve`, { version: 2, edits: { n: 48 } });
  await assertRefused(open(`POST ${second}/approve`), 409, /version 3, but the decision is for version 2/);
  assert.equal((await open(`GET ${ben}/approval`)).body.approval.version, 3);
  assert.equal((await open(`POST ${(await links(4))[3]}/approve`)).body.status, "approved");
  await holds(served, "out.jsonl", [{ n: 48 }]);
});

Deno.test("on a paused flow, queued requests are listed and those that conflict with them are refused", async () => {
  await using served = await administered({ "a.yaml": REVIEW });
  const { ok, call } = served;
  await served.submit("a", [{ n: 1 }, { n: -1 }]);
  const [{ id }] = await served.listed("approvals", 1), [letter] = await served.listed("dead-letters", 1);
  await ok("POST /admin/pause");
  await assertRefused(call(`POST /admin/approvals/${id}/reject`, { by: "zoe" }), 409, /not one of its owners/);
  assert.equal((await ok(`POST /admin/approvals/${id}/approve`, { by: "ana" })).status, "queued");
  assert.equal((await ok(`DELETE /admin/dead-letters/${letter.id}`)).status, "queued");
  await served.restart();
  const [{ queued }] = await served.listed("approvals", 1);
  assert.deepEqual(queued.map(({ by, status }) => [by, status]), [["ana", "approved"]]);
  assert.equal((await served.listed("dead-letters", 1))[0].queued, "drop");
  await assertRefused(call(`POST /admin/approvals/${id}/reject`, { by: "ben" }), 409, /already approved by ana/);
  await assertRefused(call(`POST /admin/dead-letters/${letter.id}/retry`), 409, /a drop of it is queued/);
  await ok("POST /admin/resume");
  await holds(served, "out.jsonl", [{ n: 1 }]);
});

Deno.test("a retry that fails again says so, and the command exits 1", async () => {
  await using served = await administered({ "a.yaml": CHECKED });
  const retry = () => sohara(["dead-letters", "a.yaml", "retry", "--all"], { cwd: served.cwd });
  await served.send("a", [{ n: 11 }, { n: 12 }]);
  const [{ id }] = await served.listed("dead-letters", 2);
  assert.deepEqual(await served.ok(`POST /admin/dead-letters/${id}/retry`), { id, status: "retried", failed: 1 });
  await served.ok("PUT /admin/vars/a/most", "12");
  const { code, stderr } = await retry();
  assert.deepEqual([code, stderr], [1, "2 retried; 1 failed (sohara dead-letters a.yaml)\n"]);
  await served.ok("PUT /admin/vars/a/most", "13");
  assert.equal((await retry()).code, 0);
});
