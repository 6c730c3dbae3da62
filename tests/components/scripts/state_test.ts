import fc from "fast-check";
import assert from "node:assert/strict";
import { ScriptRunner } from "../../../src/components/scripts/runner.ts";
import { Batch } from "../../../src/data/batch.ts";
import { countedLineage } from "../../../src/data/lineage.ts";
import { StepState } from "../../../src/contracts/state.ts";
import { fromPlain, toPlain } from "../../../src/data/value.ts";
import { numbered, run, standalone, transform } from "./support.ts";

const EDITS = [
  "ctx.state.n = (ctx.state.n ?? 0) + 1",
  "delete ctx.state.n",
  "(ctx.state.list ??= []).push({ k })",
  "ctx.state.list?.shift()",
  "ctx.state.list?.unshift({ k }, { k: -k })",
  "ctx.state.list?.splice(1, 2)",
  "ctx.state.list?.sort((a, b) => a.k - b.k)",
  "for (const item of ctx.state.list ?? []) item.k += k",
  "if (ctx.state.list) ctx.state.list.length = Math.min(ctx.state.list.length, 1)",
  "ctx.state.list = ctx.state.list?.filter((item) => item.k % 2) ?? []",
  "ctx.state.last = ctx.state.list?.pop() ?? { k }",
  "if (ctx.state.last) ctx.state.last.k++",
  "((ctx.state.by ??= {})['key' + k] ??= { count: 0 }).count++",
  "delete ctx.state.by?.['key' + k]",
  "ctx.state = { ...ctx.state, id: 8202522731445525542n + BigInt(k) }",
];

Deno.test("stored state is what the records that succeeded left, across restarts", async () => {
  const edits = `[${EDITS.map((edit) => `(ctx, k) => { ${edit} }`)}]`;
  const body = `for (const [edit, k] of record.edits) ${edits}[edit](ctx, k); if (record.fails) throw 1`;
  const record = fc.record({
    edits: fc.array(fc.tuple(fc.nat(EDITS.length - 1), fc.integer({ min: 1, max: 5 })), { maxLength: 5 }),
    fails: fc.boolean(),
  });
  const model = { state: {} }, apply = new Function("record", "ctx", body), stored = new Map();
  const out = { fail() {}, filtered() {}, attempt: (work) => work(), interruption() {} };
  for (let seed = 0; seed < 3; seed++) {
    const context = await standalone(transform(body, { on_error: "continue" }), { state: new StepState(true, stored) });
    const runner = new ScriptRunner(context.step.options, context);
    await runner.open();
    for (const records of fc.sample(fc.array(record, { maxLength: 6 }), { seed, numRuns: 100 })) {
      for (const each of records) if (!each.fails) apply(each, model);
      await runner.process(Batch.of(fromPlain(records), countedLineage("in", 0, 0)), out);
      for (const [key, bytes] of context.state.takeChanges()) bytes ? stored.set(key, bytes) : stored.delete(key);
      assert.deepEqual(toPlain(new StepState(true, stored).values), model.state);
    }
    await runner.close();
  }
});

Deno.test("state that JSON can't hold fails the record", async () => {
  const body = "ctx.state.seen = record.n ? [record] : { ids: new Set() }; return ctx.state";
  const { out, warnings } = await run([transform(body, { on_error: "continue" })], { input: numbered(2) });
  assert.deepEqual(out, ['{"seen":[{"n":1}]}']);
  assert.match(warnings[0], /ctx.state is stored as JSON and can't hold a Set/);
});
