import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import fc from "fast-check";
import { Flow, FlowError, opt, RecordError, recordStep, RunError } from "../../src/mod.ts";
import { scratch } from "../support/cli.ts";

const flowOf = (...steps) => Flow.from({ steps });
const double = await flowOf({ type: "map", expr: { n: "n * 2" } });

function* counting(state = {}) {
  for (state.count = 0;; state.count++) yield { n: state.count };
}

Deno.test("records come out as they went in, whatever their shapes", async () => {
  const flow = await flowOf({ type: "filter", where: "true" });
  const json = fc.jsonValue({ maxDepth: 2 });
  const alike = fc.array(fc.record({ a: json, ["__proto__"]: json }));
  const property = fc.asyncProperty(fc.oneof(fc.array(json), alike), async (values) => {
    const records = JSON.parse(JSON.stringify(values));
    assert.deepEqual((await flow.run(records)).records, records);
  });
  await fc.assert(property, { seed: 1 });
  const odd = [{ id: 8202522731445525542n, at: new Date(0), gone: undefined, run() {}, tags: new Set([new Array(1)]) }];
  assert.deepEqual((await flow.run(odd)).records, [{
    id: 8202522731445525542n,
    at: "1970-01-01T00:00:00.000Z",
    tags: [[null]],
  }]);
});

Deno.test("a record is read when it is given, so its object may be used again", async () => {
  const record = { n: 0 }, input = counting().take(3).map(({ n }) => Object.assign(record, { n }));
  assert.deepEqual((await double.run(input)).records, [{ n: 0 }, { n: 2 }, { n: 4 }]);
  record.self = record;
  await assert.rejects(double.run([record]), /nested deeper/);
});

Deno.test("runs of one flow share no state, and span many batches", async () => {
  const flow = await flowOf({ type: "aggregate", reduce: { sum: "sum(n)" } });
  const inputs = [counting().take(10_000), ReadableStream.from(counting().take(5000))];
  const results = await Promise.all(inputs.map((input) => flow.run(input)));
  assert.deepEqual(results.map(({ records, read }) => [records[0].sum, read]), [[49_995_000, 10_000], [
    12_497_500,
    5000,
  ]]);
});

Deno.test("a flow reads and writes its own files, and collects", async () => {
  using folder = scratch({ "in.csv": "n\n1\n" });
  const steps = [{ kind: "source", type: "file", path: "in.csv" }, { kind: "sink", type: "file", path: "out.csv" }, {
    type: "collect",
  }];
  const flow = await Flow.from({ steps }, { folder: folder.cwd });
  assert.deepEqual((await flow.run()).collected.get("collect"), [{ n: 1 }]);
  await flow.run([{ n: 7 }]);
  assert.equal(folder.read("out.csv"), "n\n7\n");
});

Deno.test("mistakes and failures are thrown with their cause", async () => {
  await assert.rejects(flowOf({ type: "mpa" }), FlowError);
  await assert.rejects(double.run(), /needs records/);
  await assert.rejects(double.run({ n: 1 }), /write \[record\] for one/);
  const error = await double.run([{ n: 1 }, { n: "x" }]).catch((error) => error);
  assert.ok(error instanceof RunError);
  assert.match(error.message, /failed at input:2/);
  assert.equal(error.outcome.failed, 1);
  const cause = new Error("the cursor broke");
  await assert.rejects(double.run(new ReadableStream({ pull: () => Promise.reject(cause) })), { cause });
});

Deno.test("a limit or a signal ends an endless input", async () => {
  const limited = await flowOf({ type: "limit", count: 2 });
  assert.deepEqual((await limited.run(counting())).records, [{ n: 0 }, { n: 1 }]);
  const none = await flowOf({ type: "noop" });
  await assert.rejects(none.run(counting(), { signal: AbortSignal.timeout(30) }), { name: "TimeoutError" });
});

Deno.test("a stream answers a lone record at once", async () => {
  const { readable, writable, summary } = double.stream();
  const writer = writable.getWriter(), reader = readable.getReader();
  for (const n of [1, 2, 3]) {
    await writer.write({ n });
    assert.deepEqual((await reader.read()).value, { n: 2 * n });
  }
  await writer.close();
  assert.ok((await reader.read()).done);
  assert.equal((await summary).written, 3);
});

Deno.test("a stream that is not read holds back its writer, and cancelling it stops the run", async () => {
  const state = {}, stream = double.stream();
  const piped = ReadableStream.from(counting(state)).pipeTo(stream.writable);
  await pause(300);
  const { count } = state;
  await pause(50);
  assert.ok(count === state.count && count < 30_000, `${state.count} records were taken`);
  await stream.readable.cancel("enough");
  await Promise.all([piped, stream.summary].map((each) => assert.rejects(each, (reason) => reason === "enough")));
});

Deno.test("a stream passes on failures from the flow and from before it, and ends at a limit", async () => {
  const through = (input, flow = double) => Array.fromAsync(ReadableStream.from(input).pipeThrough(flow.stream()));
  await assert.rejects(through([{ n: "x" }]), RunError);
  await assert.rejects(through(counting().map(({ n }) => n < 5000 ? { n } : assert.fail("upstream"))), /upstream/);
  assert.deepEqual(await through(counting(), await flowOf({ type: "limit", count: 1 })), [{ n: 0 }]);
});

Deno.test("a record step filters, fails and retries single records", async () => {
  let outages = 2;
  const step = recordStep({
    type: "scale",
    options: { by: opt.number() },
    async each({ n }, { by }) {
      await pause(1);
      if (n === 2) throw new Error("no twos");
      if (n === 3 && outages-- > 0) throw new RecordError("busy", { class: "io" });
      return n === 1 ? undefined : { n: n * by };
    },
  });
  const steps = [{ type: "scale", by: 10, errors_to: "collect", retry: { backoff: "1ms" } }, { type: "collect" }];
  const result = await (await Flow.from({ steps }, { steps: [step] })).run(counting().take(4));
  assert.deepEqual(result.records, [{ n: 0 }, { n: 30 }]);
  assert.deepEqual(result.collected.get("collect").map(({ error, line }) => [error, line]), [["no twos", 3]]);
  assert.equal(result.steps.get("scale").filtered, 1);
  await assert.rejects(Flow.from("steps: [{type: scale, by: x}]", { steps: [step] }), /must be a number/);
});

Deno.test("a record step leaves untouched values and their order as they were read", async () => {
  using folder = scratch({
    "in.jsonl": '{"k":1.10,"2024":[2.50],"id":8202522731445525542,"big":10000000000000000000000,"n":1.0}\n',
  });
  const step = recordStep({ type: "add", each: (record) => ({ ...record, n: record.n + 1, was: { k: record.k } }) });
  const options = { steps: [step], files: [folder.path("in.jsonl")] };
  await (await Flow.from(
    { steps: [{ type: "add" }, { kind: "sink", type: "file", path: folder.path("out.jsonl") }] },
    options,
  )).run();
  assert.equal(
    folder.read("out.jsonl"),
    '{"k":1.10,"2024":[2.50],"id":8202522731445525542,"big":10000000000000000000000,"n":2,"was":{"k":1.10}}\n',
  );
});
