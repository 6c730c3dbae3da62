// A one-line script step against bare QuickJS that is fed batches of JSON text: file to file, as whole processes.
//
//   deno run -A bench/scripts.ts [RECORDS]

import variant from "@jitl/quickjs-singlefile-browser-release-sync";
import { newQuickJSWASMModuleFromVariant } from "quickjs-emscripten-core";

const SCRIPT = "function transform(record) { record.total = record.qty * record.price; return record; }";
const BATCH_LINES = 1000, ROUNDS = 3;

/** The least that a program must do: no limits, no state, no exact numbers, no thread. */
async function bare(input: string, output: string): Promise<void> {
  const context = (await newQuickJSWASMModuleFromVariant(variant)).newContext();
  const loop = `(json) => JSON.parse(json).map((record) => JSON.stringify(transform(record))).join("\\n") + "\\n"`;
  const each = context.evalCode(`${SCRIPT}; ${loop}`).unwrap();
  const lines = (await Deno.readTextFile(input)).trimEnd().split("\n");
  const results = [];
  for (let first = 0; first < lines.length; first += BATCH_LINES) {
    using json = context.newString(`[${lines.slice(first, first + BATCH_LINES).join()}]`);
    using result = context.callFunction(each, context.undefined, json).unwrap();
    results.push(context.getString(result));
  }
  await Deno.writeTextFile(output, results.join(""));
}

function order(id: number): string {
  const customer = `Customer ${id * 7919 % 20_000}`, email = `user${id * 104_729 % 20_000}@example.com`;
  const ts = new Date(Date.UTC(2026, 0, 1) + id * 61_000).toISOString(), country = ["DE", "FR", "GB"][id % 3];
  return JSON.stringify({ id, ts, customer, email, country, qty: 1 + id % 20, price: id * 37 % 50_000 / 100 }) + "\n";
}

async function seconds(...args: string[]): Promise<number> {
  const start = performance.now();
  const command = new Deno.Command(Deno.execPath(), { args: ["run", "-A", "-q", ...args], stderr: "inherit" });
  if (!(await command.output()).success) throw new Error(`deno run ${args.join(" ")} failed`);
  return (performance.now() - start) / 1000;
}

async function compare(count: number): Promise<void> {
  const folder = await Deno.makeTempDir(), main = `${import.meta.dirname}/../main.ts`;
  const [flow, input, ours, theirs] = ["flow.yaml", "in.jsonl", "a.jsonl", "b.jsonl"].map((name) =>
    `${folder}/${name}`
  );
  try {
    await Deno.writeTextFile(flow, JSON.stringify({ steps: [{ kind: "transform", type: "script", inline: SCRIPT }] }));
    await Deno.writeTextFile(input, Array.from({ length: count }, (_, id) => order(id)).join(""));
    let step = Infinity, peer = Infinity;
    for (let round = 0; round < ROUNDS; round++) {
      step = Math.min(step, await seconds(main, "run", flow, input, "-o", ours, "--quiet"));
      peer = Math.min(peer, await seconds(import.meta.filename!, "bare", input, theirs));
    }
    if (await Deno.readTextFile(ours) !== await Deno.readTextFile(theirs)) throw new Error("the outputs differ");
    const times = `script step ${step.toFixed(2)} s, bare QuickJS ${peer.toFixed(2)} s`;
    console.log(`${count} records: ${times}, ratio ${(step / peer).toFixed(2)}`);
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}

const [first = "500000", input, output] = Deno.args;
await (first === "bare" ? bare(input, output) : compare(Number(first)));
