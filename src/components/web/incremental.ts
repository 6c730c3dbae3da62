import type { StepContext } from "../../contracts/context.ts";
import { type Checked, opt, type Template } from "../../contracts/options.ts";
import { SILENT_REPORT } from "../../contracts/output.ts";
import type { SourceRun } from "../../contracts/source.ts";
import type { Batch } from "../../data/batch.ts";
import { isCredentialInRequest } from "../../data/credentials.ts";
import type { Fields, Value } from "../../data/value.ts";
import { SoharaError } from "../../util/errors.ts";
import {
  BOOKMARK,
  checkTransform,
  INCREMENTAL_SUMMARY,
  incrementalFields,
  readsBookmark,
} from "../incremental/options.ts";
import type { Subject } from "../incremental/origin.ts";
import { justBefore, type Point } from "../incremental/point.ts";
import type { Portion, Reader } from "../incremental/sync.ts";
import { PagedClient, type PagedOptions } from "./paged_client.ts";
import { paramOf, withParam } from "./paging.ts";
import { METHODS_WITH_BODY } from "./request.ts";

const fields = {
  ...incrementalFields,
  param: opt.text("The parameter that gets the bookmark, such as `updated_since`.").optional(),
  in: opt.choice(["query", "body"], "Where `param` goes.").default("query"),
};

export const incrementalOption = opt.object(fields, INCREMENTAL_SUMMARY).optional();

export type IncrementalOptions = PagedOptions & { incremental?: Checked<typeof fields> };

export function checkIncremental(options: IncrementalOptions, vars: Fields): void {
  const { incremental, paginate, method, url, headers, body } = options;
  if (!incremental && [url, body, ...headers?.values() ?? []].some((each) => each && readsBookmark(each, vars))) {
    throw new SoharaError('without `incremental`, meta("bookmark") is always null; add `incremental: {field: …}`');
  }
  const hasPageParam = paginate && (paginate.cursor || paginate.count) && paginate.in === incremental?.in;
  if (hasPageParam && paramOf(paginate) === incremental.param) {
    throw new SoharaError(
      `"${incremental.param}" can't get both the bookmark and the page; correct the \`param\` of one of them`,
    );
  }
  if (incremental?.in === "body" && !body && !METHODS_WITH_BODY.includes(method!)) {
    throw new SoharaError("a GET request has no body for `incremental.param`; set `method: POST`");
  }
}

export function checkIncrementalTransform(
  options: IncrementalOptions & { as?: string; cache?: number; concurrency: number },
  vars: Fields,
): void {
  const { incremental, url, method, headers, body, cache, concurrency } = options;
  if (incremental && (cache || concurrency > 1)) {
    throw new SoharaError("`incremental` asks afresh for one record at a time, so leave out `cache` and `concurrency`");
  }
  checkIncremental(options, vars);
  const sent = body ?? (METHODS_WITH_BODY.includes(method!) ? { source: "$" } : undefined);
  checkTransform(options, [url, sent, ...headers?.values() ?? []], vars);
}

/** Asks a service for its rows from the bookmark on. */
export class HttpReader extends PagedClient implements Reader {
  readonly hasOwnTimeout = true;
  readonly defaultLookback = 0;
  readonly isPaged: boolean;
  readonly subject: Subject;

  constructor(override readonly options: IncrementalOptions, context: StepContext, tries: number) {
    super(options, context, tries);
    const url = spelt(options.url).replace(/\/\/[^/]*@/, "//");
    const headers = [...options.headers ?? []].filter(([name]) => !isCredentialInRequest(name));
    this.isPaged = !!options.paginate;
    this.subject = {
      place: url.replace(/[?#].*/s, ""),
      details: [url, options.body?.source ?? "", ...headers.map(([, value]) => spelt(value))],
    };
  }

  read(
    input: Batch,
    since: Point | undefined,
    attempt: SourceRun["attempt"],
    position?: Value,
  ): AsyncIterable<Portion> {
    const { param, in: place } = this.options.incremental!, value = since ? justBefore(since) : null;
    const asking = input.withLineage((row) => {
      const provenance = input.lineage(row);
      return { ...provenance, metadata: new Map(provenance.metadata).set(BOOKMARK, value) };
    });
    const call = this.callsFor(asking, SILENT_REPORT)(input.rows[0]);
    return this.pages(param && since ? withParam(call, { param, in: place }, value) : call, attempt, position);
  }
}

function spelt({ parts }: Template): string {
  return parts.map((part) => typeof part === "string" ? part : `\${${part.source}}`).join("");
}
