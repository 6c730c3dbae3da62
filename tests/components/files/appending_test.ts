import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { Flow } from "../../../src/mod.ts";
import { scratch } from "../../support/cli.ts";
import { decode } from "../../support/formats.ts";
import { tryGraph } from "../../support/graph.ts";

/** What out.csv holds once `input` has gone to the sink, or else the run's error. */
async function written(old, input, sink) {
  const steps = [
    { kind: "source", type: "file", path: "in.csv" },
    { kind: "sink", type: "file", path: "out.csv", append: true, ...sink },
  ];
  const files = { "in.csv": input, "out.csv": old };
  const outcome = await tryGraph({ steps }, { files, read: ["out.csv"], threads: undefined });
  return outcome.error?.message ?? outcome.written["out.csv"];
}

Deno.test("appended numbers get the decimal mark of their column in the file", async () => {
  for (
    const [old, input, added, sink] of [
      ["k;v\na;1,5\n", "k;v\nb;2,125\n", "b;2,125\n"],
      ["k;v\na;1,5\n", "k,v\nv1.2,2.125\n", "v1.2;2,125\n"],
      ["k;v\na;1,5\n", "k,v\nb,2.125\n", "b;2,125\n", { columns: ["k", "v"], delimiter: ";" }],
      ["a;1,5\n", "k,v\nb,2.125\n", "b;2,125\n", { header: false, delimiter: ";" }],
      ["k;v\n1;1,5\n", "k,v\n2.125,1\n", "2,125;1\n"],
      ['k,v\n0.5,"1,5"\n', "k,v\n2.125,2.125\n", '2.125,"2,125"\n'],
      ["k;v\na;1,5 kg\n", "k,v\nb,2.125 kg\n", "b;2,125 kg\n"],
      ["k,v\na,1.5 kg\n", "k;v\nb;2,125 kg\n", "b,2.125 kg\n"],
      ["k;v\na;1.5\n", "k;v\nb;2,125\n", "b;2.125\n"],
      ["k;v\nout;1,5\n", "k,v\nout,2.125\n", "out;2,125\n", { path: "${k}.csv", delimiter: ";", decimal: "," }],
    ]
  ) assert.equal(await written(old, input, sink), old + added);
});

Deno.test("a file that can't be followed is refused", async () => {
  const input = "k,v\nout,2.125\n";
  assert.match(await written("k;v\nout;1,5\n", input, { path: "${k}.csv", delimiter: ";" }), /set `decimal: ","`/);
  assert.match(await written("k;v\nout;1.5\n", input, { decimal: "," }), /"v" has a decimal point/);
});

Deno.test("a fraction that is written beside decimal commas reads back as itself", async () => {
  for (const decimal of [undefined, ","]) {
    const output = await written("", "kg;price\n2,125;1,50 €\n", { append: false, delimiter: ";", decimal });
    assert.equal(Number(String(decode("csv", output).records[0].get("kg"))), 2.125);
  }
});

for (const path of ["out.json", "out.parquet", "out.csv", "out.jsonl"]) {
  Deno.test(`of two runs that append to ${path} at once, the later adds all its records or fails`, async () => {
    using folder = scratch();
    const flow = (step) => Flow.from(`steps: [${step}]`, { folder: folder.cwd });
    const append = async (records) => await (await flow(`{ type: file, path: ${path}, append: true }`)).run(records);
    const slow = append(async function* () {
      yield { n: 2 };
      while (![...Deno.readDirSync(folder.cwd)].some(({ name }) => name.endsWith(".part"))) await setTimeout(5);
      await append([{ n: 1 }]);
    }());
    if (path === "out.jsonl") await slow;
    else {
      await assert.rejects(slow, /another run or program changed it/);
      await append([{ n: 2 }]);
    }
    const { records } = await (await flow(`{ kind: source, type: file, path: ${path} }`)).run();
    assert.deepEqual(records, [{ n: 1 }, { n: 2 }]);
  });
}

Deno.test("two sinks whose paths lead to one file are refused, unless both only add lines", async () => {
  const both = (ending, append) => {
    const sinks = ["${g}", "a"].map((name) => ({ type: "file", path: name + ending, append, inputs: ["in"] }));
    return tryGraph({ steps: [{ id: "in", type: "rows", records: [{ g: "a" }] }, ...sinks] }, { read: ["a.jsonl"] });
  };
  for (const [ending, append] of [[".csv", false], [".csv", true], [".json", true], [".jsonl", false]]) {
    assert.match((await both(ending, append)).error.message, /writes it too/);
  }
  assert.equal((await both(".jsonl", true)).written["a.jsonl"], '{"g":"a"}\n'.repeat(2));
});
