import { SoharaError } from "../../util/errors.ts";
import { opt, type Template } from "../../contracts/options.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Piece, Source, SourceRun } from "../../contracts/source.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { keepsBookmark } from "../incremental/options.ts";
import { pollIntervalOption, polls, wholePoll } from "../incremental/polling.ts";
import { IncrementalSource } from "../incremental/source.ts";
import { RUN_TRIES } from "./client.ts";
import { checkIncremental, HttpReader, incrementalOption, type IncrementalOptions } from "./incremental.ts";
import { PagedClient } from "./paged_client.ts";
import { evaluateOn, pageOptions } from "./pages.ts";
import { checkRequest, requestOptions } from "./request.ts";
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
    poll_interval: pollIntervalOption,
    ...pageOptions,
    incremental: incrementalOption,
  },
  check(options, { vars }) {
    checkRequest(options);
    checkIncremental(options, vars);
  },
  keepsBookmark,
  create: (options, context) => httpSource(options, context, false),
  createStreaming: (options, context) => httpSource(options, context, true),
});

type Options = IncrementalOptions & { poll_interval?: number };

function httpSource(options: Options, context: StepContext, isServed: boolean): Source {
  const tries = isServed ? 1 : RUN_TRIES;
  if (!options.incremental) return new HttpSource(options, context, tries);
  return new IncrementalSource(options, new HttpReader(options, context, tries), context, isServed);
}

class HttpSource extends PagedClient implements Source {
  declare readonly options: Options;

  get isEndless(): boolean {
    return this.options.poll_interval !== undefined;
  }

  read({ attempt, position }: SourceRun): AsyncIterable<Piece> {
    const { context, options: { poll_interval } } = this;
    const first = () => evaluateOn(null, context, (batch, report) => this.request.bind(batch, report)(0));
    if (poll_interval === undefined) return this.pages(first(), attempt, position);
    return polls(poll_interval, context, (timestamp) => wholePoll(this.pages(first(), attempt), timestamp));
  }
}

/**
 * Refuses a URL that reads a field. Vars are filled in by now, so a bare name is a field. This also lets the checker
 * tell the `http` transform from the source.
 */
function readsNoField(url: Template): Template {
  const field = url.parts.find((part) => typeof part !== "string" && /^[\p{ID_Continue}$. ]+$/u.test(part.source));
  if (typeof field !== "object") return url;
  throw new SoharaError(`a source has no record to read "${field.source}" from; declare it under "vars"`);
}
