import assert from "node:assert/strict";
import { chain, numbers, Project } from "./support.ts";

Deno.test("a block of records that all wait is committed in parts, and a resumed run parks each once", async () => {
  const flow = `checkpoint: { interval: 1h }\n${chain("{ type: trap }", "{ type: approve }")}`;
  using project = new Project(flow, { "in.csv": numbers(13_000) });
  project.stopAt(12_900);
  assert.equal((await project.run()).status, "failed");
  assert.ok((await project.ids("parked")).length > 0);
  assert.equal((await project.run({ resume: true })).status, "succeeded");
  const parked = (await project.stored("parked")).map(({ record }) => record.get("n"));
  assert.deepEqual([parked.length, new Set(parked).size], [13_000, 13_000]);
});
