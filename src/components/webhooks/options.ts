import { SoharaError } from "../../util/errors.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import { opt } from "../../contracts/options.ts";
import { namesOf, READABLE_FORMATS } from "../../formats/mod.ts";
import { readOptions } from "../../formats/options.ts";
import { authOption } from "./auth.ts";

/** The headers of a request tell these two. */
const { compression: _, encoding: __, ...formatOptions } = readOptions;

export const OPTIONS = {
  method: opt.list(opt.choice(["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]), "The methods that it takes.")
    .default("POST"),
  path: opt.text("Such as `/orders/:id`, where `meta('params.id')` reads the parameter. The default is `/` and the id.")
    .optional().refine(checkPath),
  host: opt.text("The address to listen on. The default is `--host`, or 127.0.0.1.").optional(),
  port: opt.integer("The default is `--port`, or 9527. With 0, a free one is picked.", { min: 0, max: 65_535 })
    .optional(),
  auth: authOption,
  keep: opt.list(opt.text(), "Headers and query parameters to store for `meta()`, though they look like credentials.")
    .default([]).refine((names) => names.map((name) => name.toLowerCase())),
  max_body: opt.size("The largest body, both as sent and once unpacked. The default is 10MiB, or 25MiB for GitHub.")
    .optional().refine((size) => {
      if (size >= 1 && size <= MAX_RECORD_BYTES) return size;
      throw new SoharaError(`max_body must be from 1 byte to ${MAX_RECORD_BYTES / 2 ** 20}MiB`);
    }),
  body: opt.choice(
    ["auto", "text", "raw"],
    "`auto` reads it by its type. Whatever that is, `text` gives `{text}` and `raw` gives `{type, size, base64}`.",
  ).default("auto"),
  order_by: opt.expression("Records with the same value wait for each other, also while one is retried.").optional(),
  format: opt.choice(namesOf(READABLE_FORMATS), "Read every body as this. By default its `Content-Type` tells.")
    .optional(),
  ...formatOptions,
};

export function checkPath(written: string): string {
  const segments = written.split("/").filter(Boolean);
  const odd = segments.find((segment) => !/^:\w+$|^[^:*?#{}%\s][^*?#{}%\s]*$/.test(segment));
  if (odd !== undefined) {
    throw new SoharaError(`a path can't have "${odd}"; it is made of words and parameters, as in /orders/:id`);
  }
  const twice = segments.find((segment, index) => segment.startsWith(":") && segments.indexOf(segment) < index);
  if (twice) throw new SoharaError(`the path has the parameter ${twice} twice; rename one`);
  return `/${segments.join("/")}`;
}
