import { messageOf, UsageError } from "../util/errors.ts";
import { parseJson } from "../data/json_read.ts";
import type { Value } from "../data/value.ts";

export function jsonFlag(flag: string, text: string | undefined): Value | undefined {
  try {
    return text === undefined ? undefined : parseJson(text);
  } catch (error) {
    throw new UsageError(`${flag} takes JSON (${messageOf(error)}); text needs its quotes, as in ${flag} '"on"'`);
  }
}
