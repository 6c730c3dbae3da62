import { NAME_PATTERN } from "../protocol/session.ts";
import { SoharaError } from "../util/errors.ts";
import { opt, type Option } from "./options.ts";
import type { PlanStep } from "./plan.ts";

/** Gives the name of a worker, a function or a trigger type, or throws a `SoharaError` if it can't be one. */
export function checkedName(name: string): string {
  if (NAME_PATTERN.test(name)) return name;
  const shown = JSON.stringify(name.slice(0, 80));
  throw new SoharaError(`${shown} is no name; use up to 128 letters, digits and _.:- and start with a letter`);
}

export function functionNameOption(description: string): Option<string> {
  return opt.text(description).refine(checkedName);
}

/** The function that the step calls, or that is its condition if it is a trigger. */
export function functionOfStep({ kind, type, options, trigger }: PlanStep): string | undefined {
  return kind === "transform" && type === "call" ? options.function as string : trigger?.condition?.function;
}
