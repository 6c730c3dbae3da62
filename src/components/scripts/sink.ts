import { defineStep } from "../../contracts/step_type.ts";
import { ScriptRunner } from "./runner.ts";
import { checkScript, scriptOptions } from "./script.ts";

export default defineStep({
  kind: "sink",
  type: "script",
  main: "script",
  summary: "Hands each record to the JavaScript function `consume(record, ctx)`.",
  example: `{ kind: sink, type: script, inline: "function consume(record) { console.log(record.name) }" }`,
  options: scriptOptions("consume"),
  check: checkScript,
  create: (options, context) => new ScriptRunner(options, context),
});
