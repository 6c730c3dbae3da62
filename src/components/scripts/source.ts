import { defineStep } from "../../contracts/step_type.ts";
import { ScriptGenerator } from "./generator.ts";
import { checkScript, scriptOptions } from "./script.ts";

export default defineStep({
  kind: "source",
  type: "script",
  main: "script",
  summary: "Gives the records that the JavaScript function `generate(ctx)` emits, yields or returns.",
  details: "The script waits while the flow is busy, and is stopped once no more records are wanted.",
  example: `{ kind: source, type: script, inline: "function generate(ctx) { ctx.emit({ n: 1 }) }" }`,
  options: scriptOptions("generate"),
  check: checkScript,
  create: (options, context) => new ScriptGenerator(options, context),
});
