import { UsageError } from "../util/errors.ts";
import type { Awaitable } from "../contracts/step.ts";
import { didYouMean } from "../util/suggest.ts";
import { flowFile } from "./flow_argument.ts";

// A command declares its arguments and flags once. Parsing, the types of its input, `--help`, shell completions and
// docs/commands.md are all derived from that.

export const EXIT = { success: 0, failure: 1, misuse: 2, interrupted: 130 } as const;

/** What a shell offers for a value. */
export type Completion = "file" | "folder" | readonly string[];

/** An argument or a flag, whose parsed value is a `T`. */
export interface Parameter<T = unknown> {
  help: string;
  /** Stands for the value in help, as `FILE` does. A flag without one takes no value. */
  placeholder?: string;
  /** The letter of a flag's short form. */
  short?: string;
  completes?: Completion;
  isRequired?: boolean;
  isRepeated?: boolean;
  /** The long name of a flag. Where that is given, this argument is left out. */
  replacedBy?: string;
  /** `words` holds the value of each use; `label` names the parameter in errors. */
  read(words: string[], label: string): T;
}

export type Parameters = Record<string, Parameter>;
type Extras = Pick<Parameter, "short" | "completes">;

function choose<C extends string>(choices: readonly C[], word: string | undefined, label: string): C | undefined {
  const choice = choices.find((each) => each === word?.toLowerCase());
  if (word === undefined || choice) return choice;
  throw new UsageError(`${label} must be one of ${choices.join(", ")}, not "${word}".${didYouMean(word, choices)}`);
}

function readInteger(word: string | undefined, min: number, label: string): number | undefined {
  if (word === undefined) return undefined;
  if (/^\d{1,15}$/.test(word) && Number(word) >= min) return Number(word);
  throw new UsageError(`${label} must be a whole number of ${min} or more, not "${word}".`);
}

function readPair(word: string, placeholder: string, label: string): [string, string] {
  const at = word.indexOf("=");
  if (at < 1) throw new UsageError(`${label} takes ${placeholder}, not "${word}".`);
  return [word.slice(0, at), word.slice(at + 1)];
}

/** The kinds of parameter. Each is optional unless wrapped in `required`. */
export const param = {
  toggle: (help: string, extras: Extras = {}): Parameter<boolean> => (
    { help, ...extras, read: (words) => words.length > 0 }
  ),
  text: (placeholder: string, help: string, extras: Extras = {}): Parameter<string | undefined> => (
    { placeholder, help, ...extras, read: ([word]) => word }
  ),
  list: (placeholder: string, help: string, extras: Extras = {}): Parameter<string[]> => (
    { placeholder, help, ...extras, isRepeated: true, read: (words) => words }
  ),
  integer: (placeholder: string, help: string, min = 0): Parameter<number | undefined> => (
    { placeholder, help, read: ([word], label) => readInteger(word, min, label) }
  ),
  choice: <const C extends string>(
    placeholder: string,
    choices: readonly C[],
    help: string,
  ): Parameter<C | undefined> => ({
    placeholder,
    help: `${help}: ${choices.join(", ")}`,
    completes: choices,
    read: ([word], label) => choose(choices, word, label),
  }),
  /** `name=value`, any number of times. */
  pairs: (placeholder: string, help: string): Parameter<Map<string, string>> => ({
    placeholder,
    help,
    isRepeated: true,
    read: (words, label) => new Map(words.map((word) => readPair(word, placeholder, label))),
  }),
};

export function required<T>(parameter: Parameter<T>): Parameter<NonNullable<T>> {
  return { ...parameter, isRequired: true } as Parameter<NonNullable<T>>;
}

export interface Declaration {
  name: string;
  /** One line, without a full stop. */
  summary: string;
  /** Paragraphs of Markdown that also read well as plain text. */
  details?: string;
  /** In order. Only the last may be repeated. */
  arguments?: Parameters;
  /** By their long names. */
  flags?: Parameters;
  /** Command lines, without the leading `sohara`. */
  examples?: string[];
}

/** The flags that every command takes. */
export const COMMON_FLAGS = {
  debug: param.toggle("Show stack traces and debug messages"),
  help: param.toggle("Show this help", { short: "h" }),
};

export const FLOW: Parameter<string> = {
  ...required(param.text("FLOW", "Name a flow file, such as flow.yaml", { completes: "file" })),
  read: ([path]) => flowFile(path),
};
export const FLOWS = required(param.list("FLOW", "Name flow files, or folders of them", { completes: "file" }));
export const FLOW_OR_FOLDER = required(
  param.text("FLOW", "Name a flow file or, to list, a folder of them", { completes: "file" }),
);
export const VAR = param.pairs("NAME=VALUE", "Override one of the flow's vars");
export const SET = param.list(
  "STEP.OPTION=VALUE",
  "Override an option; the standard streams are the steps stdin and stdout",
);
export const TOKEN_FLAG = param.text(
  "TOKEN",
  "The admin token that a running server was given; by default, SOHARA_ADMIN_TOKEN",
);
export const DATA_FLAG = param.text("DIR", "The data folder; by default SOHARA_DATA, or .sohara beside the flow", {
  completes: "folder",
});
export const QUIET_FLAG = param.toggle("Print errors only", { short: "q" });
export const JSON_FLAG = param.toggle("Print JSON instead of text");

type Values<P> = { [K in keyof P]: P[K] extends Parameter<infer T> ? T : never };

/** A command's parsed arguments and flags, by name. */
export type Input<D extends Declaration> = Values<D["arguments"]> & Values<D["flags"]> & Values<typeof COMMON_FLAGS>;

/** Gives the exit status, or nothing for success. A `SoharaError` that it throws is reported for it. */
type Handler<I> = (input: I) => Awaitable<number | void>;

export interface Command extends Declaration {
  load(): Promise<{ default: Handler<Record<string, unknown>> }>;
}

export interface CommandGroup {
  title: string;
  commands: Command[];
}

/** Pairs a declaration with the module that carries it out, which loads only when the command is used. */
export function command<D extends Declaration>(
  declaration: D,
  load: () => Promise<{ default: Handler<Input<D>> }>,
): Command {
  return { ...declaration, load: load as unknown as Command["load"] };
}

export function flagsOf(declaration: Declaration): [name: string, flag: Parameter][] {
  return Object.entries({ ...declaration.flags, ...COMMON_FLAGS });
}

export function argumentsOf(declaration: Declaration): [name: string, argument: Parameter][] {
  return Object.entries(declaration.arguments ?? {});
}
