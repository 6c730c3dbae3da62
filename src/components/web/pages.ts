import { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { RecordError } from "../../util/errors.ts";
import { sha256 } from "../../util/hash.ts";
import { toJson, toText } from "../../data/json_write.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import type { Report } from "../../contracts/output.ts";
import type { Fields, Value } from "../../data/value.ts";
import { compile, type Compiled } from "../../expr/compile.ts";
import type { Call } from "../../http/call.ts";
import type { Exchange } from "../../http/exchange.ts";
import { describe } from "../../http/secrets.ts";
import { counted, nextLink, type Paging, pagingOption, withParam } from "./paging.ts";
import { recordsOf } from "./replies.ts";
import { readWhole, replyOptions } from "./reply.ts";

export const pageOptions = {
  items: opt.expression("Picks the records out of a reply, as in `data.results`.").optional(),
  paginate: pagingOption,
  ...replyOptions,
};

export type PageOptions = Checked<typeof pageOptions>;

export interface Page {
  /** The reply, or what `items` picked from it. */
  value: Value;
  /** The bytes that the reply took. */
  size: number;
  next?: Call;
}

const THROWING: Report = {
  fail(_batch, _row, error) {
    throw error;
  },
  filtered() {},
  read() {},
};

/** Evaluates an expression on one value, such as a reply, that is not a record of the flow. */
export function evaluateOn<T>(
  value: Value,
  { step, host }: StepContext,
  work: (batch: Batch, report: Report) => T,
  metadata?: () => Fields,
): T {
  const lineage = () => ({ source: step.id, position: 0, timestamp: host.clock.now(), metadata: metadata?.() });
  return work(Batch.of([value], lineage), THROWING);
}

/** Finds the records in a reply, and the call for the next page. */
export class PageReader {
  readonly #items?: Compiled;
  readonly #pointer?: Compiled;
  readonly #while?: Compiled;
  #hasWarned = false;

  constructor(readonly options: PageOptions, readonly context: StepContext) {
    const { items, paginate } = options;
    [this.#items, this.#pointer, this.#while] = [items, paginate?.next ?? paginate?.cursor, paginate?.while]
      .map((expression) => expression && compile(expression, context.scope));
  }

  /** Whether replies can be decoded as they arrive, because no option needs the whole reply. */
  get canStream(): boolean {
    return !this.#items && !this.#pointer && !this.#while && !this.options.paginate?.count;
  }

  async read(exchange: Exchange): Promise<Page> {
    const { value: reply, size } = await readWhole(exchange, this.options), { paginate } = this.options;
    if (this.canStream) return { value: reply, size, next: this.linked(exchange) };
    if (typeof reply === "string") {
      throw exchange.error(
        `answered with text that is not JSON; set \`format\`. It begins: ${exchange.excerpt(reply)}`,
      );
    }
    const { status, headers } = exchange.response;
    const metadata = () => new Map<string, Value>([["status", status], ["headers", new Map(headers)]]);
    return evaluateOn(reply, this.context, (batch, report) => {
      const value = this.#items ? this.#items.bind(batch, report)(0) : reply;
      if (value === null && reply !== null && exchange.call.page === 1) this.#warnOfNoItems(reply, exchange);
      const hasMore = paginate && (!this.#while || this.#while.partition(batch, report).matched.size > 0);
      const next = hasMore ? this.#next(exchange, paginate, value, this.#pointer?.bind(batch, report)(0)) : undefined;
      return { value, size, next: next && { ...next, page: exchange.call.page + 1 } };
    }, metadata);
  }

  /** The call that the `Link` header leads to, if the step follows it. */
  linked(exchange: Exchange): Call | undefined {
    const { call, response } = exchange;
    const address = this.options.paginate && nextLink(response.headers.get("link"));
    return address ? { ...exchange.movedTo(call, address), page: call.page + 1 } : undefined;
  }

  #next(exchange: Exchange, paging: Paging, value: Value, pointer: Value | undefined): Call | undefined {
    const { call } = exchange;
    if (paging.count) {
      if (value instanceof Map) throw exchange.error("gave an object, whose records can't be counted; set `items`");
      const { length } = recordsOf(value);
      return length > 0 ? counted(call, paging, length) : undefined;
    }
    if (pointer === undefined) return this.linked(exchange);
    if (pointer === null || pointer === "" || pointer === false) return undefined;
    if (paging.cursor) return withParam(call, paging, pointer);
    if (/^(https?:|[/?.])|[?]/i.test(toText(pointer))) return exchange.movedTo(call, toText(pointer));
    const shown = exchange.excerpt(toJson(pointer));
    throw exchange.error(
      `gave ${shown} for the next page, which is no URL; for a token, use \`paginate: {cursor, param}\``,
    );
  }

  /** Some APIs leave an empty list out, so this is no error. */
  #warnOfNoItems(reply: Value, exchange: Exchange): void {
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    const start = exchange.excerpt(toJson(reply));
    this.context.log("warn", `\`items\` (${this.#items!.source}) finds nothing in the reply, which begins: ${start}`);
  }
}

/** Detects pagination that would never end. */
export class PagingGuard {
  readonly #requests = new Set<string>();
  #lastContents?: string;

  constructor(readonly paging: Paging, readonly context: StepContext) {}

  /** The call to make after `call` has brought this page. `records` is left out if they were streamed. */
  follow(call: Call, next: Call | undefined, records?: Value[]): Call | undefined {
    if (this.paging.count && records?.length) {
      const contents = sha256(toJson(records));
      if (contents === this.#lastContents) {
        throw this.#error(call, "repeats the page before it; check `param`, or say when to stop with `while`");
      }
      this.#lastContents = contents;
    }
    if (!next) return undefined;
    this.#requests.add(digestOf(call));
    if (this.#requests.has(digestOf(next))) {
      // A feed with nothing new answers with no records and the same cursor, which is no error.
      if (records?.length === 0) return undefined;
      throw this.#error(call, "leads back to a page that was already read; check `paginate`, or give it a `while`");
    }
    if (next.page <= this.paging.max_pages) return next;
    throw this.#error(call, `has yet another page after it, and \`paginate.max_pages\` is ${this.paging.max_pages}`);
  }

  #error(call: Call, problem: string): RecordError {
    return new RecordError(`${describe(call, this.context.plan.env)} ${problem}`);
  }
}

/** A hash that is the same for equal requests. */
export function digestOf({ method, url, headers, body = null }: Call): string {
  return sha256(`${method} ${url.href} ${JSON.stringify(headers)} ${toJson(body)}`);
}
