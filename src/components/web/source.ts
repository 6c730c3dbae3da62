import { SoharaError } from "../../util/errors.ts";
import { opt, type Template } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { RUN_TRIES } from "./client.ts";
import { pageOptions } from "./pages.ts";
import { checkRequest, requestOptions } from "./request.ts";
import { HttpSource } from "./source_reader.ts";
import { checkUrl } from "./url_template.ts";

export default defineStep({
  kind: "source",
  type: "http",
  main: "url",
  summary: "Reads records from a URL: once, page by page, or again and again.",
  details: "A reply streams unless `items` or `paginate` has to see all of it. See [HTTP](connectors.md#http).",
  example: "{ kind: source, type: http, url: https://example.com/orders, items: data, paginate: links.next }",
  options: {
    ...requestOptions,
    url: opt.template("Where to call. It may compute a value, such as a date.").refine(checkUrl).refine(readsNoField),
    body: opt.expression("What to send: text as it is, and the rest as JSON.").optional(),
    poll_interval: opt.duration("Reads again this long after each start, and so never ends.").refine((interval) => {
      if (interval === 0) throw new SoharaError("it must be more than 0; leave it out to read once");
      return interval;
    }).optional(),
    ...pageOptions,
  },
  check: (options) => checkRequest(options),
  create: (options, context) => new HttpSource(options, context, RUN_TRIES),
  createStreaming: (options, context) => new HttpSource(options, context, 1),
});

/**
 * Refuses a URL that reads a field. Vars are filled in by now, so a bare name is a field. This also lets the checker
 * tell the `http` transform from the source.
 */
function readsNoField(url: Template): Template {
  const field = url.parts.find((part) => typeof part !== "string" && /^[\p{ID_Continue}$. ]+$/u.test(part.source));
  if (typeof field !== "object") return url;
  throw new SoharaError(`a source has no record to read "${field.source}" from; declare it under "vars"`);
}
