// The option `fields`, which the triggers that fire on changes share.

import type { Value } from "../data/value.ts";
import { opt } from "../contracts/options.ts";
import { SoharaError } from "../util/errors.ts";
import { isSame } from "./shared_state.ts";

export const fieldsOption = opt.list(opt.text(), "An update fires only if one of these fields or dotted paths changed.")
  .optional();

export function checkFields({ events, fields }: { events: readonly string[]; fields?: string[] }): void {
  if (!fields || events.includes("updated")) return;
  throw new SoharaError(
    '"fields" would do nothing, as it picks among updates. Remove it, or add "updated" to "events"',
  );
}

export function differsIn(paths: readonly string[], old: Value, now: Value): boolean {
  return paths.some((path) => !isSame(valueAt(old, path), valueAt(now, path)));
}

function valueAt(value: Value, path: string): Value | undefined {
  if (value instanceof Map && value.has(path)) return value.get(path);
  return path.split(".").reduce<Value | undefined>((at, name) => at instanceof Map ? at.get(name) : undefined, value);
}
