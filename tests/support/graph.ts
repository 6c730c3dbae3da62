// Runs graphs in this process, with a source whose batch size a test chooses and a step that is slow on purpose.
import assert from "node:assert/strict";
import { Batch } from "../../src/data/batch.ts";
import { opt } from "../../src/contracts/options.ts";
import { defineStep } from "../../src/contracts/step_type.ts";
import { fromPlain, toPlain } from "../../src/data/value.ts";
import { checkFlow } from "../../src/flow/mod.ts";
import { builtInRegistry } from "../../src/runtime/registry.ts";
import { runPlan } from "../../src/runtime/run.ts";
import { scratch } from "./cli.ts";

const rows = defineStep({
  kind: "source",
  type: "rows",
  summary: "Gives its records a few at a time, each on the line of its number.",
  example: "{ type: rows, records: [1] }",
  options: { records: opt.value(), per: opt.integer().default(2) },
  create: ({ records, per }, { step: { id } }) => ({
    *read({ position = 0 }) {
      for (let start = position; start < records.length; start += per) {
        const lineage = (row) => ({ source: id, position: start + row, timestamp: 0, file: id, line: start + row + 1 });
        yield { batch: Batch.of(records.slice(start, start + per), lineage), position: start + per };
      }
    },
  }),
});

const lag = defineStep({
  kind: "control",
  type: "lag",
  summary: "Stays some batches behind. With `rebuild`, they leave with row numbers of their own.",
  example: "{ type: lag }",
  options: { by: opt.integer().default(2), rebuild: opt.flag().default(false) },
  create({ by, rebuild }) {
    const held = [];
    const release = async (kept, out) => {
      while (held.length > kept) await out.emit(held.shift());
    };
    return {
      process(batch, out) {
        held.push(rebuild ? Batch.of(batch.records(), (row) => batch.lineage(batch.rows[row])) : batch);
        return release(by, out);
      },
      isHolding: () => held.length > 0,
      end: (out) => release(0, out),
    };
  },
});

export const testRegistry = () => builtInRegistry().register(rows).register(lag);

/** The outcome, with each `collect` sink's records as plain values in `sinks`, and the files named in `read`. */
export async function tryGraph(flow, { files = {}, read = [], ...options } = {}) {
  using folder = scratch(files);
  const registry = testRegistry(), logged = [];
  const { plan } = await checkFlow(flow, { registry, folder: folder.cwd });
  const outcome = await runPlan(plan, { registry, threads: 1, log: ({ message }) => logged.push(message), ...options });
  const sinks = Object.fromEntries(Array.from(outcome.collected, ([id, records]) => [id, records.map(toPlain)]));
  const written = outcome.error ? {} : Object.fromEntries(read.map((name) => [name, folder.read(name)]));
  return { ...outcome, sinks, out: sinks.out ?? [], written, logged };
}

export async function runGraph(flow, options) {
  const outcome = await tryGraph(flow, options);
  assert.ifError(outcome.error);
  return outcome;
}

/** A chain from `records` through the steps into the sink `out`. */
export function chain(records, steps, per = 2) {
  return {
    steps: [{ id: "in", type: "rows", records: fromPlain(records), per }, ...steps, { id: "out", type: "collect" }],
  };
}

/** The text that comes of taking the file `from` through the steps into the file `to`. */
export async function convertFile(files, steps, { from = "in.csv", to = "out.csv", source = {}, ...options } = {}) {
  const ends = [{ id: "in", kind: "source", type: "file", path: from, ...source }, {
    kind: "sink",
    type: "file",
    path: to,
  }];
  return (await runGraph({ steps: [ends[0], ...steps, ends[1]] }, { files, read: [to], ...options })).written[to];
}
