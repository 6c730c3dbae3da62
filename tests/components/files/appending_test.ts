import assert from "node:assert/strict";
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
