import assert from "node:assert/strict";
import { holds, serving } from "./support.ts";

for (
  const [name, step] of Object.entries({
    batch: "{ type: batch, within: 150ms }, { type: split, by: items }",
    window: "{ type: aggregate, window: { size: 150ms }, group_by: n }, { type: map, project: [n] }",
  })
) {
  Deno.test(`a ${name} that falls due while the server is stopped takes no line from the file behind it`, async () => {
    await using served = await serving({
      "a.yaml": `triggers: [{ type: manual }]\nsteps: [${step}, { type: file, path: out.jsonl }]`,
    });
    const records = [];
    for (let n = 0; n < 5; n++) {
      await served.send("a", [{ n }]);
      records.push({ n });
      await served.restart(() => new Promise((resolve) => setTimeout(resolve, 200)));
    }
    await holds(served, "out.jsonl", records);
    await served.restart();
    await holds(served, "out.jsonl", records);
    assert.deepEqual(served.logs.filter(({ level }) => level === "error"), []);
  });
}
