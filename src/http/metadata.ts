import { isCredentialInRequest } from "../data/credentials.ts";
import { MASK } from "../data/secrets.ts";
import { toJson } from "../data/json_write.ts";
import { memoized } from "../util/memo.ts";
import { urlEncodedFields } from "../data/url_encoded.ts";
import { decodeUtf8 } from "./form.ts";

/** Browsers and proxies put a URL in these headers, with whatever its query holds. */
const HAS_URL = /(referer|ur[il]|original-path)$/;

const encoder = new TextEncoder();

/**
 * What `meta()` reads of a request, as JSON. It is put together as text, since most flows never ask for it. `keep` has
 * the names, in lower case, that are stored though they look like credentials. `signatureHeader` is one whatever its name.
 */
export function metadataOf(
  { method, url, headers }: Request,
  path: string,
  params?: Record<string, string>,
  keep: readonly string[] = [],
  signatureHeader?: string,
): string {
  const signature = signatureHeader?.toLowerCase();
  let kept = "";
  headers.forEach((value, name) => {
    const text = keep.includes(name) ? value : name === signature ? undefined : withoutCredentials(name, value);
    // The name of a header has no character that JSON escapes.
    if (text !== undefined) kept += `${kept && ","}"${name}":${JSON.stringify(text)}`;
  });
  return `{"method":"${method}","path":${JSON.stringify(path)},"params":${params ? JSON.stringify(params) : "{}"},` +
    `"query":${queryOf(url, keep)},"headers":{${kept}}}`;
}

const kindOf = memoized((header) =>
  isCredentialInRequest(header) ? "credential" : HAS_URL.test(header) ? "url" : "plain"
);

function withoutCredentials(header: string, value: string): string | undefined {
  const kind = kindOf(header);
  if (kind !== "credential") return kind === "url" ? value.split("?", 1)[0] : value;
}

/** A credential is masked and not left out, so that a user can see why an ordinary value is hidden. */
function queryOf(url: string, keep: readonly string[]): string {
  const queryAt = url.indexOf("?");
  if (queryAt < 0) return "{}";
  const fields = urlEncodedFields(encoder.encode(url.slice(queryAt + 1)), decodeUtf8);
  for (const name of fields.keys()) {
    if (isCredentialInRequest(name) && !keep.includes(name.toLowerCase())) fields.set(name, MASK);
  }
  return toJson(fields);
}
