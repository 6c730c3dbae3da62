import manifest from "../../package.json" with { type: "json" };
import { UsageError } from "../util/errors.ts";
import { didYouMean } from "../util/suggest.ts";
import { type Command, EXIT } from "./command.ts";
import { COMMANDS, GROUPS } from "./commands.ts";
import { parseInput } from "./parse.ts";
import { reportError } from "./report.ts";
import { stderr, stdout } from "./terminal.ts";

const HELP = ["help", "--help", "-h"];

/** Carries out a command line, and gives the exit status. */
export async function main(words: string[]): Promise<number> {
  if (Deno.env.get("OTEL_DENO")) (await import("./telemetry.ts")).prepareTelemetry();
  try {
    const [first, second, ...rest] = words;
    return await dispatch(first === "--debug" && second ? [second, first, ...rest] : words) ?? EXIT.success;
  } catch (error) {
    return reportError(error, words.includes("--debug"));
  }
}

async function dispatch([name, ...words]: string[]): Promise<number | void> {
  if (["--version", "-V", "version"].includes(name)) return stdout.print(`sohara ${manifest.version}`);
  if (name === undefined || HELP.includes(name)) return await help(HELP.includes(words[0]) ? undefined : words[0]);
  const command = commandNamed(name);
  let input;
  try {
    input = parseInput(command, words);
  } catch (error) {
    const status = reportError(error, false);
    stderr.print(`Usage: ${(await import("./help.ts")).usage(command)}\nSee "sohara ${name} --help".`);
    return status;
  }
  return input.help ? await help(name) : await (await command.load()).default(input);
}

async function help(name: string | undefined): Promise<void> {
  const { commandHelp, overview } = await import("./help.ts");
  stdout.print(name === undefined ? overview(GROUPS) : commandHelp(commandNamed(name)));
}

function commandNamed(name: string): Command {
  const command = COMMANDS.find((each) => each.name === name);
  if (command) return command;
  const hint = /\.ya?ml$/i.test(name)
    ? ` Did you mean "sohara run ${name}"?`
    : didYouMean(name, [...COMMANDS.map((each) => each.name), "--help", "--version"]);
  const advice = name.startsWith("-") ? " Flags come after the command." : ` "sohara --help" lists them.`;
  throw new UsageError(`there is no command "${name}".${hint || advice}`);
}
