import { SoharaError } from "../../core/errors.ts";
import { opt } from "../../core/options.ts";
import { defineStep } from "../../core/step.ts";
import { pageOptions } from "./pages.ts";
import { checkRequest, requestOptions } from "./request.ts";
import { HttpSource } from "./source_reader.ts";

export default defineStep({
  kind: "source",
  type: "http",
  summary: "Reads records from a URL: once, page by page, or again and again.",
  details: "A reply streams unless `items` or `paginate` has to see all of it. See [HTTP and email](http.md).",
  example: "{ kind: source, type: http, url: https://example.com/orders, items: data, paginate: links.next }",
  options: {
    ...requestOptions,
    body: opt.expression("What to send: text as it is, and the rest as JSON.").optional(),
    poll_interval: opt.duration("Reads again this long after each start, and so never ends.").refine((interval) => {
      if (interval === 0) throw new SoharaError("it must be more than 0; leave it out to read once");
      return interval;
    }).optional(),
    ...pageOptions,
  },
  check: (options) => checkRequest(options),
  create: (options, context) => new HttpSource(options, context),
});
