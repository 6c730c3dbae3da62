import { toJson } from "../../core/json_write.ts";
import { decoderOf, urlEncodedFields } from "./form.ts";

/** The names of headers that let their bearer in, here or elsewhere. */
const CREDENTIAL =
  /authori[sz]ation|authentication|cookie|credential|hmac|jwt|passw|secret|signature|token|(api|access|private|subscription|functions)[-_]?key|(^|[-_])(auth|session)($|[-_])/;

const utf8 = decoderOf();

/** What `meta()` reads of a request, as JSON. It is put together as text, since most flows never ask for it. */
export function metadataOf(
  { method, url, headers }: Pick<Request, "method" | "url" | "headers">,
  path: string,
  params?: Record<string, string>,
): string {
  let kept = "";
  headers.forEach((value, name) => {
    // The name of a header has no character that JSON escapes.
    if (!CREDENTIAL.test(name)) kept += `${kept && ","}"${name}":${JSON.stringify(value)}`;
  });
  const mark = url.indexOf("?"), query = mark < 0 ? "{}" : toJson(urlEncodedFields(url.slice(mark + 1), utf8));
  return `{"method":"${method}","path":${JSON.stringify(path)},"params":${params ? JSON.stringify(params) : "{}"},` +
    `"query":${query},"headers":{${kept}}}`;
}
