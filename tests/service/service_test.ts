import assert from "node:assert/strict";
import { numbers } from "../checkpoint/support.ts";
import { chain, ServiceProject } from "../stored/support.ts";

async function pagesOf(list, project, limit) {
  const pages = [];
  let after;
  do {
    const page = await project.service[list]({ after, limit });
    pages.push(page.items.map(({ id }) => id));
    after = page.next;
  } while (after);
  return pages;
}

Deno.test("pages hold each record once, in order, and skip records of other kinds", async () => {
  const sorter = '{ type: switch, cases: [{ when: "n > 6", to: a }], default: b }';
  await using project = await ServiceProject.ran(
    chain(sorter, "{ id: a, type: wait, signal: go }", "{ id: b, type: approve }"),
    numbers(1500),
  );
  const ids = (await project.approvals()).map(({ id }) => id);
  assert.deepEqual(await pagesOf("listApprovals", project, 3), [ids.slice(0, 3), ids.slice(3)]);
  assert.deepEqual(await project.decide("approve", "ben"), { approved: 6 });
  assert.deepEqual(await pagesOf("listDecisions", project, 4), [ids.slice(0, 4), ids.slice(4)]);
  for (const list of ["listApprovals", "listDecisions"]) {
    await assert.rejects(project.service[list]({ after: "x" }), /no page/);
  }
});

Deno.test("retrying all takes each dead letter once, whatever max_errors says", async () => {
  await using project = await ServiceProject.open(
    chain("{ type: trap, on_error: continue }") + "max_errors: 100%\n",
    numbers(2500),
  );
  project.trap = () => "no";
  await project.run();
  project.trap = (record) => record.get("n") > 2400 && "still no";
  assert.deepEqual((await project.service.resolveDeadLetters({}, "retry")).counts, { retried: 2500 });
  assert.equal(project.read("out.csv"), numbers(2400));
  const { items, next } = await project.service.listDeadLetters();
  assert.deepEqual([items.length, items[0].attempts, items[0].error, next], [100, 2, "still no", undefined]);
  const { counts, problems } = await project.service.resolveDeadLetters({ ids: [items[0].id, "nonsense"] }, "drop");
  assert.deepEqual([counts, problems.map(({ id }) => id)], [{ dropped: 1, missing: 1 }, ["nonsense"]]);
});

Deno.test("a decision that no owner has applied is queued, and counts though the timeout then passes", async () => {
  await using project = await ServiceProject.ran(chain("{ type: approve, timeout: 1m }"), numbers(1));
  project.ensureOwner = () => false;
  assert.deepEqual(await project.decide("approve", "ben"), { queued: 1 });
  await project.after(120_000);
  assert.equal(project.read("out.csv"), numbers(1));
});
