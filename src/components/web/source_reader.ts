import { Batch } from "../../data/batch.ts";
import { sleep } from "../../util/clock.ts";
import type { StepContext } from "../../contracts/context.ts";
import { RecordError } from "../../util/errors.ts";
import { countedLineage } from "../../data/lineage.ts";
import type { Piece, Source, SourceRun } from "../../contracts/source.ts";
import type { Value } from "../../data/value.ts";
import type { Exchange } from "../../http/exchange.ts";
import { describe } from "../../http/secrets.ts";
import { type Bookmark, bookmarkOf, DONE, positionOf } from "./bookmark.ts";
import { HttpClient } from "./client.ts";
import { download, type Portion } from "./download.ts";
import { evaluateOn, type Page, type PageOptions, PageReader, PagingGuard, recordsOf } from "./pages.ts";
import type { RequestOptions } from "./request.ts";

export class HttpSource extends HttpClient implements Source {
  readonly isEndless: boolean;
  readonly #reader: PageReader;

  constructor(
    readonly options: RequestOptions & PageOptions & { poll_interval?: number },
    context: StepContext,
    tries: number,
  ) {
    super(options, context, tries);
    this.isEndless = options.poll_interval !== undefined;
    this.#reader = new PageReader(options, context);
  }

  async *read(run: SourceRun): AsyncGenerator<Piece> {
    const { host: { clock }, signal } = this.context, { poll_interval } = this.options;
    if (poll_interval === undefined) return run.position === DONE ? undefined : yield* this.#pages(run, run.position);
    while (true) {
      const startedAt = clock.now();
      yield* this.#poll(run, startedAt);
      await sleep(clock, Math.max(startedAt + poll_interval - clock.now(), 1), signal);
    }
  }

  /** A poll is never replayed, so its time is part of its records' ids. A poll that fails counts as one bad record. */
  async *#poll(run: SourceRun, timestamp: number): AsyncGenerator<Piece> {
    const source = this.context.step.id;
    try {
      for await (const { batch, rejects } of this.#pages(run)) {
        const lineage = (row: number) => {
          const provenance = batch.lineage(row);
          return { ...provenance, position: `${timestamp}-${provenance.position}` };
        };
        yield { batch: batch.withLineage(lineage), rejects, position: DONE };
      }
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      const provenance = { source, position: timestamp, timestamp };
      yield {
        batch: Batch.of([], () => provenance),
        rejects: [{ error, raw: "", provenance, beforeRow: 0 }],
        position: DONE,
      };
    }
  }

  async *#pages(run: SourceRun, position?: Value): AsyncGenerator<Piece> {
    const { context, options: { paginate } } = this;
    const first = evaluateOn(null, context, (batch, report) => this.request.bind(batch, report)(0));
    const guard = paginate && new PagingGuard(paginate, context);
    let at: Bookmark | undefined = position === undefined
      ? { call: first, base: 0 }
      : bookmarkOf(position, first, context.plan.env);
    while (at) at = yield* this.#reader.canStream ? this.#streamed(at, run, guard) : this.#whole(at, run, guard);
  }

  async *#whole(
    { call, base }: Bookmark,
    run: SourceRun,
    guard?: PagingGuard,
  ): AsyncGenerator<Piece, Bookmark | undefined> {
    const { step, host, plan } = this.context;
    const page: Page = await run.attempt(() => this.exchange(call, (exchange) => this.#reader.read(exchange)));
    const records = recordsOf(page.value), next = guard?.follow(call, page.next, records);
    const after = next && { call: next, base: base + records.length };
    yield {
      batch: Batch.of(records, countedLineage(step.id, base, host.clock.now())),
      position: positionOf(after, plan.env),
    };
    return after;
  }

  /** If a reply breaks off, a retry requests it again and skips the records that were already given. */
  async *#streamed(at: Bookmark, run: SourceRun, guard?: PagingGuard): AsyncGenerator<Piece, Bookmark | undefined> {
    const { step, host, plan } = this.context, { call, base } = at;
    const file = describe(call, plan.env).replace(/^\w+ /, "");
    const origin = { source: step.id, position: base, timestamp: host.clock.now(), file };
    let { place } = at, portions: AsyncGenerator<Portion, void> | undefined, exchange: Exchange;
    const take = async () => {
      try {
        portions ??= download(exchange = await this.start(call), this.options, origin, place);
        return (await portions.next()).value!;
      } catch (error) {
        portions = undefined;
        throw error;
      }
    };
    try {
      while (true) {
        const portion = await run.attempt(take);
        place = portion.place;
        const records = place.isEmpty ? [] : undefined;
        const next = portion.isLast ? guard?.follow(call, this.#reader.linked(exchange!), records) : call;
        const after = portion.isLast ? next && { call: next, base: base + place.cursor.offset } : { call, base, place };
        yield { ...portion.piece, position: positionOf(after, plan.env) };
        if (portion.isLast) return after;
      }
    } finally {
      await portions?.return();
    }
  }
}
