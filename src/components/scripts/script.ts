import type { StepContext } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import { displayPath, reasonOf } from "../../util/paths.ts";
import type { Fields } from "../../data/value.ts";
import { addressOf } from "../../sql/options.ts";
import type { Limits } from "./protocol.ts";

export const GRANTS = ["file.write", "http", "db", "notify", "state"] as const;
export type Grant = typeof GRANTS[number];

const MIB = 2 ** 20;
export const DEFAULT_LIMITS: Limits = { timeout: 30_000, memory: 128 * MIB };

/** What a step that runs JavaScript may do. */
export const SANDBOX_OPTIONS = {
  allow: opt.list(opt.choice([...GRANTS, "all"]), "What the script may do beyond reading the flow's folder.")
    .default([]),
  db: opt.text("The database of `sohara.db.query`: the path of an SQLite file, or a `postgres://` or `mysql://` URL.")
    .optional()
    .refine((text) => (addressOf(text, "/"), text)),
  memory: opt.size("The most memory that the script may use.").default(`${DEFAULT_LIMITS.memory / MIB}MiB`).refine(
    (bytes) => {
      if (bytes < 16 * MIB || bytes > 1024 * MIB) throw new SoharaError("give a size from 16MiB to 1GiB");
      return bytes;
    },
  ),
};

export function scriptOptions(entry: string) {
  return {
    script: opt.path("The JavaScript file.").optional().refine(readScript),
    inline: opt.code("The JavaScript itself, in place of a file.").optional(),
    entry: opt.text("The function to call.").default(entry).refine((name) => {
      if (!/^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u.test(name)) throw new SoharaError("write the name of a function");
      return name;
    }),
    ...SANDBOX_OPTIONS,
  };
}

export type ScriptOptions = Checked<ReturnType<typeof scriptOptions>>;

/** A script, and how it is to be called. */
export interface Script extends Omit<ScriptOptions, "entry"> {
  /** A function of the script, or a type that it registers. Without one, only its top level runs. */
  entry?: string;
  /** For a type from a plugin, the options that it declared, as the step gives them. */
  pluginOptions?: Fields;
  /** Its result says whether the record passes. */
  isCondition?: boolean;
}

const USUAL_ENTRY = /module\.exports(?:\.|\s*=\s*\{\s*(?:async\s+)?)(?:generate|transform|consume)\b/;

/**
 * Looks for the entry function in the text. That is not conclusive, but it is enough to infer the kind of most steps.
 */
export function checkScript({ script, inline, entry }: ScriptOptions): void {
  if ((script === undefined) === (inline === undefined)) {
    throw new SoharaError("give either `script`, the path of a file, or `inline`, the code itself");
  }
  const code = script?.code ?? inline!;
  // What a script exports may come from another file.
  if (code.includes(entry) || (code.includes("module.exports") && !USUAL_ENTRY.test(code))) return;
  throw new SoharaError(
    `the script has no function "${entry}". Declare one, or name another as \`entry\`. ` +
      "A transform calls transform(record, ctx), a source generate(ctx) and a sink consume(record, ctx)",
  );
}

/** The code is part of the plan, so a run is not resumed with another, and a saved edit waits for a reload. */
export function readScript(path: string): { path: string; code: string } {
  try {
    return { path, code: Deno.readTextFileSync(path) };
  } catch (error) {
    throw new SoharaError(`can't read ${displayPath(path)}: ${reasonOf(error)}`);
  }
}

export function limitsOf({ memory }: Script, { step }: Pick<StepContext, "step">): Limits {
  return { memory, timeout: step.timeout ?? DEFAULT_LIMITS.timeout };
}

/** A script with the default options and no grants. */
export function ungranted(script: Script["script"]): Script {
  return { script, inline: undefined, allow: [], db: undefined, memory: DEFAULT_LIMITS.memory };
}
