import arg from "arg";
import { UsageError } from "../util/errors.ts";
import { didYouMean } from "../util/suggest.ts";
import { argumentsOf, type Declaration, flagsOf } from "./command.ts";

/** The values of a command's arguments and flags, by name. With `--help`, nothing else is read. */
export function parseInput(declaration: Declaration, words: string[]): Record<string, unknown> {
  const given = splitWords(declaration, words);
  if (given["--help"]) return { help: true };

  const input: Record<string, unknown> = {};
  for (const [name, flag] of flagsOf(declaration)) {
    const label = `--${name}`;
    const uses = given[label] ?? [];
    if (flag.isRequired && uses.length === 0) throw new UsageError(`${label} is missing. ${flag.help}.`);
    if (flag.placeholder && !flag.isRepeated && uses.length > 1) {
      throw new UsageError(`${label} can be given only once.`);
    }
    // An unset shell variable must not pass for a path.
    if (typeof flag.completes === "string" && uses.includes("")) {
      throw new UsageError(`${label} is given an empty path.`);
    }
    input[name] = flag.read(uses, label);
  }
  const rest = given._;
  for (const [name, argument] of argumentsOf(declaration)) {
    if (argument.replacedBy && given[`--${argument.replacedBy}`]) continue;
    const taken = rest.splice(0, argument.isRepeated ? rest.length : 1);
    const label = argument.placeholder!;
    if (argument.isRequired && taken.length === 0) throw new UsageError(`${label} is missing. ${argument.help}.`);
    input[name] = argument.read(taken, label);
  }
  if (rest.length > 0) throw new UsageError(`"${rest[0]}" is one argument too many.`);
  return input;
}

/** The uses of each flag by its long spelling, and the arguments under `_`. */
function splitWords(declaration: Declaration, words: string[]): Record<string, string[] | undefined> & { _: string[] } {
  const spec: arg.Spec = {};
  for (const [name, { placeholder, short }] of flagsOf(declaration)) {
    spec[`--${name}`] = [placeholder ? String : Boolean];
    if (short) spec[`-${short}`] = `--${name}`;
  }
  // `arg` would take `--quiet=false` for `--quiet`.
  const toggle = flagsOf(declaration).find(([name, flag]) =>
    !flag.placeholder && words.some((word) => word.startsWith(`--${name}=`))
  );
  if (toggle) throw new UsageError(`--${toggle[0]} takes no value.`);
  try {
    return arg(spec, { argv: words }) as ReturnType<typeof splitWords>;
  } catch (error) {
    if (!(error instanceof arg.ArgError)) throw error;
    const flag = /: (\S+)/.exec(error.message)![1];
    if (error.code !== "ARG_UNKNOWN_OPTION") {
      const name = typeof spec[flag] === "string" ? spec[flag] : flag;
      throw new UsageError(`${flag} needs a value, after a space. One that starts with "-" is written ${name}=VALUE.`);
    }
    const names = Object.keys(spec), begun = names.filter((name) => name.startsWith(flag));
    const hint = flag.startsWith("--") ? didYouMean(begun[0] ?? flag, names) : "";
    throw new UsageError(`"sohara ${declaration.name}" has no flag ${flag}.${hint}`);
  }
}
