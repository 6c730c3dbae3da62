import { messageOf, RecordError } from "../core/errors.ts";
import { show } from "../core/json_write.ts";
import { memoized } from "./memo.ts";

/** A JavaScript regular expression. It may open with flags, as in `(?i)`. */
export const patternOf: (text: string) => RegExp = memoized((text) => {
  const [opening = "", flags = ""] = /^\(\?([ims]+)\)/.exec(text) ?? [];
  // Unicode mode refuses harmless escapes such as `\-`, so only patterns that need it get it.
  const needsUnicode = /\\[pPu]\{|[\ud800-\udbff]/.test(text);
  try {
    return new RegExp(text.slice(opening.length), needsUnicode ? `${flags}u` : flags);
  } catch (error) {
    throw new RecordError(`${show(text)} is not a regular expression: ${messageOf(error).split(": ").at(-1)}`);
  }
});
