import type { Batch } from "../../data/batch.ts";
import { ValueColumn } from "../../data/column.ts";
import type { StepContext } from "../../contracts/context.ts";
import { RecordError } from "../../util/errors.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Output } from "../../contracts/output.ts";
import type { Value } from "../../data/value.ts";
import { needObject } from "../../expr/rows.ts";
import type { Call } from "../../http/call.ts";
import { describe } from "../../http/secrets.ts";
import { keepsBookmark } from "../incremental/options.ts";
import { IncrementalTransform } from "../incremental/transform.ts";
import { PageCache } from "./cache.ts";
import { callEach, concurrencyOption } from "./calls.ts";
import { allowStatusOption, HttpClient, RUN_TRIES } from "./client.ts";
import { checkIncrementalTransform, HttpReader, incrementalOption } from "./incremental.ts";
import { type Numbered, ReorderBuffer } from "./reorder_buffer.ts";
import { digestOf, type Page, pageOptions, PageReader, PagingGuard } from "./pages.ts";
import { extended, recordsOf, replaced, type Reply } from "./replies.ts";
import { checkRequest, requestOptions } from "./request.ts";

const DEFAULT_CACHE_LIFETIME = 300_000;
/**
 * The pages of one record are collected up to this many items. Further items are emitted as they come, to bound memory.
 */
const GATHERED_ITEMS = 1000;

const transformOptions = {
  ...requestOptions,
  as: opt.text("The field that gets the reply. Without it the reply replaces the record, one record per item.")
    .optional(),
  concurrency: concurrencyOption,
  cache: opt.either([opt.flag(), opt.duration()], "How long a reply also serves for equal requests. `true` is 5m.")
    .refine((given) => given === true ? DEFAULT_CACHE_LIFETIME : Number(given)).optional(),
  allow_status: allowStatusOption,
  ...pageOptions,
  incremental: incrementalOption,
};

export default defineStep({
  kind: "transform",
  type: "http",
  main: "url",
  summary: "Calls a URL for each record, and passes on the replies in the order of the records.",
  details: "A request that may change something has an `Idempotency-Key`, which is the same whenever it is sent " +
    "again. See [HTTP](connectors.md#http).",
  example: `{ kind: transform, type: http, url: "https://example.com/users/\${id}", as: user, concurrency: 8 }`,
  options: transformOptions,
  check(options, { vars }) {
    checkRequest(options);
    checkIncrementalTransform(options, vars);
  },
  callsOut: true,
  keepsBookmark,
  isStateless: (options) => !keepsBookmark(options),
  create: (options, context) => httpTransform(options, context, false),
  createStreaming: (options, context) => httpTransform(options, context, true),
});

function httpTransform(options: Checked<typeof transformOptions>, context: StepContext, isServed: boolean): Operator {
  const { incremental } = options, tries = isServed ? 1 : RUN_TRIES;
  if (!incremental) return new HttpTransform(options, context, tries);
  return new IncrementalTransform(incremental, new HttpReader(options, context, tries), context, isServed);
}

interface Result extends Numbered, Reply {
  error?: RecordError;
}

class HttpTransform extends HttpClient implements Operator {
  readonly #reader: PageReader;
  readonly #cache?: PageCache;

  constructor(readonly options: Checked<typeof transformOptions>, context: StepContext, tries: number) {
    super(options, context, tries);
    this.calls.batchesAtOnce = options.concurrency;
    this.#reader = new PageReader(options, context);
    if (options.cache) this.#cache = new PageCache(options.cache, context.host.clock);
  }

  async process(batch: Batch, out: Output, from: string): Promise<void> {
    const { as, concurrency } = this.options;
    if (batch.size === 0 && as !== undefined) return await out.emit(batch.with(as, new ValueColumn([])));
    const callOf = this.callsFor(batch, out, from);
    const order = new ReorderBuffer<Result>((results) => this.#deliver(batch, results, out));
    await callEach(
      batch,
      out,
      concurrency,
      (row, index) => {
        if (as !== undefined) needObject(batch, row);
        return this.#call(callOf(row), index, order, out);
      },
      (error, index) => order.add({ index, size: 0, value: null, error }),
    ).finally(() => order.close());
  }

  async #call(first: Call, index: number, order: ReorderBuffer<Result>, out: Output): Promise<void> {
    const { paginate, as, max_size } = this.options;
    if (!paginate) {
      const { value, size } = await this.#page(first, out);
      return await order.add({ index, size, value });
    }
    const guard = new PagingGuard(paginate, this.context);
    let result = { index, size: 0, value: [] as Value[], skipped: 0 };
    for (let call: Call | undefined = first; call;) {
      const { value, size, next }: Page = await this.#page(call, out), records = recordsOf(value);
      call = guard.follow(call, next, records);
      for (const record of records) result.value.push(record);
      result.size += size;
      if (call && as === undefined && (result.value.length >= GATHERED_ITEMS || result.size > max_size)) {
        await order.add({ ...result, isPartial: true });
        result = { index, size: 0, value: [], skipped: result.skipped + result.value.length };
      } else if (as !== undefined && result.size > max_size) {
        const label = describe(first, this.context.plan.env);
        throw new RecordError(`the pages of ${label} are larger than \`max_size\`; without \`as\` they would stream`);
      }
    }
    await order.add(result);
  }

  #page(call: Call, out: Output): Promise<Page> {
    const fetch = () =>
      out.attempt((_, interrupted) => this.exchange(call, (exchange) => this.#reader.read(exchange), interrupted));
    return this.#cache ? this.#cache.get(`${call.page} ${digestOf(call)}`, fetch) : fetch();
  }

  async #deliver(batch: Batch, results: Result[], out: Output): Promise<void> {
    const passed: Result[] = [];
    for (const result of results) {
      if (!result.error) passed.push(result);
      else out.fail(batch, batch.rows[result.index], result.error);
      if (result.error && out.isStrict) break;
    }
    const { as } = this.options;
    await out.emit(as === undefined ? replaced(batch, passed, out) : extended(batch, passed, as));
  }
}
