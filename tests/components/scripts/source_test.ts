import assert from "node:assert/strict";
import { ScriptGenerator } from "../../../src/components/scripts/generator.ts";
import { decodeValue, encodeValue } from "../../../src/data/codec.ts";
import { toJson } from "../../../src/data/json_write.ts";
import { recordId } from "../../../src/data/lineage.ts";
import { numbered, run, source, standalone } from "./support.ts";

const attempt = (work) => work();

Deno.test("a source gives what it emits, returns or yields", async () => {
  assert.deepEqual((await run([source("ctx.emit({ n: 0 }); return [{ n: 1 }, { n: 2 }]")])).out, numbered(3));
  const inline = "async function* generate() { for (let n = 0; n < 2500; n++) yield { n } }";
  assert.deepEqual((await run([source("", { inline })])).out, numbered(2500));
});

Deno.test("limit stops a source that has no end, even while it sleeps", async () => {
  for (const pause of ["", "if (n === 2) sohara.sleep('1h')"]) {
    const { out, status } = await run([source(`for (let n = 0;; n++) { ctx.emit({ n }); ${pause} }`), {
      type: "limit",
      count: 3,
    }]);
    assert.deepEqual([out, status], [numbered(3), "succeeded"]);
  }
});

Deno.test("a source waits for a slow reader, and that time is not held against it", async () => {
  let reached = 0;
  const step = source("for (let n = 0; n < 50000; n++) { ctx.emit({ n }); if (n % 1000 === 0) ctx.log(n) }", {
    timeout: "300ms",
  });
  const context = await standalone(step, { log: (_, message) => reached = Number(message) });
  let count = 0;
  for await (const { batch } of new ScriptGenerator(context.step.options, context).read({ attempt })) {
    if (count === 0) await new Promise((resolve) => setTimeout(resolve, 1500));
    count += batch.size;
    assert.ok(reached <= count + 3000, `it ran ahead to ${reached}`);
  }
  assert.equal(count, 50000);
});

Deno.test("a source that fails or runs away ends the run, behind its records", async () => {
  const thrown = await run([source("ctx.emit({ n: 0 });\nthrow new Error('broken')")]);
  assert.deepEqual([thrown.out, thrown.error], [numbered(1), 'step "js" failed: inline:2: broken']);
  assert.match((await run([source("for (;;);", { timeout: "100ms" })])).error, /inline:1: .* `timeout` of 100ms/);
});

Deno.test("a retry starts at the last checkpoint and repeats no record", async () => {
  const body = `for (let n = ctx.state.next ?? 0; n < 6; n++) {
      console.log(n);
      ctx.emit({ n });
      ctx.state.next = n + 1;
      if (n === 1) ctx.checkpoint();
      if (n === 3 && sohara.file.read("tries") === "0") {
        sohara.file.write("tries", "1");
        ctx.fail("busy", { class: "io" });
      }
    }`;
  const { out, logs } = await run([source(body, { allow: "file.write", retry: { backoff: "1ms" } })], {
    files: { tries: "0" },
  });
  assert.deepEqual([out, logs.join("")], [numbered(6), "01232345"]);
});

Deno.test("reading on from any position gives just the rest, under the same ids", async () => {
  const context = await standalone(source(`for (let n = ctx.state.next ?? 0; n < 3500; n++) {
    ctx.emit({ n });
    ctx.state.next = n + 1;
    if (n % 1300 === 1299) ctx.checkpoint();
  }`));
  const read = (position) =>
    Array.fromAsync(new ScriptGenerator(context.step.options, context).read({ position, attempt }));
  const linesOf = (pieces) =>
    pieces.flatMap(({ batch }) =>
      Array.from(batch.rows, (row) => recordId(batch.lineage(row)) + toJson(batch.record(row)))
    );
  const pieces = await read();
  assert.deepEqual(linesOf(pieces), numbered(3500).map((line, n) => `js:${n}${line}`));
  for (const [index, { position }] of pieces.slice(0, 5).entries()) {
    assert.deepEqual(linesOf(await read(decodeValue(encodeValue(position)))), linesOf(pieces.slice(index + 1)));
  }
});
