// A bookmark is right only for the rows that it was made from. Used on others, it would silently hide the older ones.

import type { StepContext } from "../../contracts/context.ts";
import { isCredentialInRequest } from "../../data/credentials.ts";
import { toText } from "../../data/json_write.ts";
import { MASK, masker } from "../../data/secrets.ts";
import { sha256 } from "../../util/hash.ts";
import type { Incremental } from "./options.ts";

/** What decides which rows a step reads, by a name for messages. Each is as it may be shown, and a digest. */
export type Origin = Record<string, [shown: string, digest: string]>;

/** What a step reads, without any credential. */
export interface Subject {
  /** Such as a URL without its query. */
  place: string;
  /** The rest of the request, as texts in which a var or the environment may stand. */
  details: string[];
}

/** The name of the parameter, header or field in whose value a text ends. */
const LABEL = /([\w.-]+)"?\s*[=:][^=:&,\n]*$/;

/** With a `key`, the user says what the bookmark is of. */
export function originOf(options: Incremental, { place, details }: Subject, { step, plan }: StepContext): Origin {
  const mask = masker(plan.env.values()), parts = [["the field", options.field.source]];
  if (!options.key) {
    parts.push(["the source", place]);
    const request = details.join("\n"), own = [options.start, options.backfill].map((value) => toText(value ?? null));
    for (const [name, value] of step.vars) {
      const text = toText(value), spellings = [text, `\${${name}}`, `var("${name}")`, `var('${name}')`];
      // A secret changes when it is renewed, and a date from which to read is no other source.
      if (text === "" || mask(text) !== text || own.includes(text)) continue;
      if (spellings.some((each) => request.includes(each))) parts.push([`the var "${name}"`, text]);
    }
    for (const [name, text] of plan.env) {
      const isRead = [text, `env:${name}`, `env("${name}")`, `env('${name}')`].some((each) =>
        hasPlainly(request, each)
      );
      if (!isRead || isCredentialInRequest(name) || own.includes(text)) continue;
      parts.push([`the environment variable ${name}`, text, MASK]);
    }
  }
  return Object.fromEntries(
    parts.map(([name, text, shown]) => [name, [shown ?? mask(text), sha256(text).slice(0, 16)]]),
  );
}

/** Whether the request has the text as a word of its own, other than as the value of a credential. */
function hasPlainly(request: string, text: string): boolean {
  const places = text === ""
    ? []
    : request.matchAll(new RegExp(`(?<![a-z\\d])${RegExp.escape(text)}(?![a-z\\d])`, "gi"));
  return [...places].some(({ 0: found, index }) =>
    found === text && !isCredentialInRequest(LABEL.exec(request.slice(Math.max(0, index - 200), index))?.[1] ?? "")
  );
}

/** What only one of the two has is an edit of the flow, and no difference. */
export function differenceOf(before: Origin, now: Origin): string | undefined {
  const name = Object.keys(now).find((name) => name in before && before[name][1] !== now[name][1]);
  if (name === undefined) return undefined;
  const [[was], [is]] = [before[name], now[name]];
  return was === is ? `${name} has changed` : `${name} was ${was}, and is now ${is}`;
}
