import { defineStep } from "../../contracts/step_type.ts";
import { ScriptRunner } from "./runner.ts";
import { checkScript, scriptOptions } from "./script.ts";

export default defineStep({
  kind: "transform",
  type: "script",
  main: "script",
  summary: "Calls the JavaScript function `transform(record, ctx)` for each record.",
  details: "What it returns passes on: a record, or an array of them. `null` or nothing filters the record.",
  example: `{ type: script, inline: "const transform = (record) => ({ ...record, seen: true })" }`,
  options: scriptOptions("transform"),
  check: checkScript,
  // Shared state and topics are in the store, and a test has one of its own.
  callsOut: ({ allow }) => allow.some((grant) => grant !== "state" && grant !== "notify"),
  create: (options, context) => new ScriptRunner(options, context),
});
