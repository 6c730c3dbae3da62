import { NAME_PATTERN } from "../protocol/session.ts";
import { SoharaError } from "../util/errors.ts";
import { opt, type Option } from "./options.ts";

/** Gives the name of a worker, a function or a trigger type, or throws a `SoharaError` if it can't be one. */
export function checkedName(name: string): string {
  if (NAME_PATTERN.test(name)) return name;
  const shown = JSON.stringify(name.slice(0, 80));
  throw new SoharaError(`${shown} is no name; use up to 128 letters, digits and _.:- and start with a letter`);
}

export function functionNameOption(description: string): Option<string> {
  return opt.text(description).refine(checkedName);
}
