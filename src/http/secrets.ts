import { isCredentialInRequest } from "../data/credentials.ts";
import { masker } from "../data/secrets.ts";
import type { Call } from "./call.ts";

/** Masks a call's credentials, and the environment's values even where a server repeats only a part of one. */
export function maskerOf({ headers, url }: Call, env: ReadonlyMap<string, string>): (text: string) => string {
  // Services name their keys after themselves, and a reply that is only quoted loses nothing by one mask too many.
  const credentials = [...Object.entries(headers), ...url.searchParams]
    .filter(([name]) => isCredentialInRequest(name) || /key$/i.test(name));
  return masker([
    ...credentials.flatMap(([, value]) => [value, value.slice(value.lastIndexOf(" ") + 1)]),
    ...env.values().flatMap((value) => [value, value.trim(), ...privatePartsOf(value)]),
  ]);
}

function privatePartsOf(value: string): string[] {
  const url = URL.parse(value);
  return url?.host ? [url.password, url.pathname, ...url.searchParams.values()] : [];
}

/** A call for messages, without the user and the query of its URL. */
export function describe(call: Call, env: ReadonlyMap<string, string>): string {
  const address = masker(env.values())(call.spelling).replace(/[?#].*/s, "").replace(/\/\/[^/]*@/, "//");
  return `${call.method} ${address}${call.page > 1 ? ` (page ${call.page})` : ""}`;
}
