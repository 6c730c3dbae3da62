import { type Checked, opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { StepContext } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import { ExecRunner } from "./runner.ts";

const DEFAULT_TIMEOUT = 30_000;
/** They open the server to whoever has them. */
const OWN_TOKEN = /^SOHARA_\w*TOKEN$/i;

const options = {
  command: opt.either(
    [opt.text(), opt.list(opt.text())],
    "The program and its arguments, as a list. There is no shell.",
  )
    .refine(wordsOf),
  concurrency: opt.integer("How many children work at once.", { min: 1, max: 256 }).default(1),
  cwd: opt.path("The folder in which the program runs.").default("."),
  env: opt.mapping(opt.text(), "Environment variables to add to Sohara's own.").optional(),
};

export default defineStep({
  kind: "transform",
  type: "exec",
  main: "command",
  summary: "Writes each record to a program as a line of JSON, and reads a line back.",
  details:
    'An object replaces the record, `null` filters it, an array gives several, and `{"$error": "…"}` fails it. ' +
    "See [Programs as steps](exec.md).",
  example: `{ type: exec, command: [python3, score.py] }`,
  options,
  callsOut: true,
  isStateless: true,
  create: (options, context) => runnerOf(options, context, false),
  createStreaming: (options, context) => runnerOf(options, context, true),
});

function runnerOf(given: Checked<typeof options>, context: StepContext, isServed: boolean): ExecRunner {
  const { command, concurrency, cwd, env = [] } = given;
  const inherited = [...Object.entries(Deno.env.toObject()), ...context.plan.env].filter(([name]) =>
    !OWN_TOKEN.test(name)
  );
  const timeout = context.step.timeout ?? DEFAULT_TIMEOUT;
  const program = { command, cwd, env: Object.fromEntries([...inherited, ...env]), timeout };
  return new ExecRunner(program, concurrency, context, isServed);
}

function wordsOf(command: string | string[]): string[] {
  const words = [command].flat();
  if (!words[0]) throw new SoharaError("name a program, as in [python3, score.py]");
  // In a list, a first word with a space may be a path, and is refused only if no such program is found.
  if (typeof command !== "string" || !/[\s|&;<>'"]/.test(command)) return words;
  const needsShell = /[|&;<>'"$*]/.test(command);
  const listed = needsShell ? `sh, -c, ${JSON.stringify(command.trim())}` : command.trim().split(/\s+/).join(", ");
  throw new SoharaError(`there is no shell to take the command apart; write it as a list: [${listed}]`);
}
