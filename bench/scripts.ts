// A one-line script step against bare QuickJS that is fed batches of JSON text: file to file, as whole processes.
//
//   deno task bundle && deno run -A bench/scripts.ts [RECORDS]

import variant from "@jitl/quickjs-singlefile-browser-release-sync";
import { newQuickJSWASMModuleFromVariant } from "quickjs-emscripten-core";
import { assertAgree } from "./files/agree.ts";
import type { Result } from "./files/jobs.ts";
import { measure, METERED, quote, shell } from "./measure.ts";
import { ordersFile } from "./orders.ts";
import { denoRun, flowFile, printComparison, SOHARA } from "./report.ts";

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

function compare(count: number): void {
  const flow = flowFile("script", [JSON.stringify({ kind: "transform", type: "script", inline: SCRIPT })]);
  const convert = `${SOHARA} run ${flowFile("copy", ["{ type: filter, where: 'true' }"])} -o in.jsonl --quiet`;
  shell(`head -n ${count + 1} ${quote(ordersFile())} | ${convert}`);
  const commands = [
    `${METERED} ${SOHARA} run ${flow} in.jsonl -o step.jsonl --quiet`,
    `${METERED} ${denoRun(import.meta.filename!)} bare in.jsonl bare.jsonl`,
  ];
  const [step, peer] = measure(commands, ROUNDS, () => {});
  const total: Result[] = [{ name: "total", type: "float" }];
  assertAgree(["step.jsonl", "bare.jsonl"], total, total);
  printComparison(`a script on ${count} records`, step, peer);
}

const [first = "500000", input, output] = Deno.args;
await (first === "bare" ? bare(input, output) : compare(Number(first)));
