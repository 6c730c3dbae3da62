import assert from "node:assert/strict";
import { toJson } from "../../../src/data/json_write.ts";
import { Project } from "../../checkpoint/support.ts";

export const source = (path, options) => ({ kind: "source", type: "file", path, ...options });
export const sink = (path, options) => ({ kind: "sink", type: "file", path, ...options });

export function run(project, steps, { checkpoint, ...options } = {}) {
  project.write("flow.yaml", JSON.stringify({ checkpoint, steps }));
  return project.run(options);
}

/** Gives the records as JSON `texts` and as plain `records`, or else the `error`'s message. */
export async function read(bytes, { name = "in.xlsx", steps = [], ...options } = {}) {
  using project = new Project("", { [name]: await bytes });
  const { error, collected } = await run(project, [source(name, options), ...steps, { id: "out", type: "collect" }]);
  const texts = collected?.get("out")?.map((record) => toJson(record)) ?? [];
  const logs = project.logs.map((log) => JSON.stringify(log)).join("\n");
  return { texts, records: texts.map((text) => JSON.parse(text)), error: error?.message, logs };
}

export async function recordsOf(bytes, options) {
  const { error, records } = await read(bytes, options);
  assert.equal(error, undefined);
  return records;
}

/** The workbook that a sink makes of some text. */
export async function write(text, { name = "in.jsonl", ...options } = {}) {
  using project = new Project("", { [name]: text });
  const { error } = await run(project, [source(name), sink("out.xlsx", options)]);
  if (error) throw error;
  return Deno.readFileSync(project.path("out.xlsx"));
}

export const lines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
