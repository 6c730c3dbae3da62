import { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { countedLineage } from "../../data/lineage.ts";
import type { Output } from "../../contracts/output.ts";
import type { Piece } from "../../contracts/source.ts";
import type { Value } from "../../data/value.ts";
import type { Call } from "../../http/call.ts";
import type { Exchange } from "../../http/exchange.ts";
import { describe } from "../../http/secrets.ts";
import { HttpClient } from "./client.ts";
import { download, type Portion } from "./download.ts";
import { DONE, pageAt, type PagePosition, positionOf } from "./page_position.ts";
import { type Page, type PageOptions, PageReader, PagingGuard } from "./pages.ts";
import { recordsOf } from "./replies.ts";
import type { RequestOptions } from "./request.ts";

export type PagedOptions = RequestOptions & PageOptions;

type Attempt = Output["attempt"];
export type PagePiece = Piece & { endsPage: boolean };

/** Reads the pages that one request leads to. */
export class PagedClient extends HttpClient {
  readonly #reader: PageReader;

  constructor(readonly options: PagedOptions, context: StepContext, tries: number) {
    super(options, context, tries);
    this.#reader = new PageReader(options, context);
  }

  /** `position` is that of an earlier piece, to go on after it. */
  protected async *pages(first: Call, attempt: Attempt, position?: Value): AsyncGenerator<PagePiece> {
    if (position === DONE) return;
    const { context, options: { paginate } } = this, guard = paginate && new PagingGuard(paginate, context);
    // Only a source has a way to report the rows of a stream that it can't parse.
    const streams = this.#reader.canStream && context.step.kind === "source";
    let at: PagePosition | undefined = typeof position === "string"
      ? pageAt(position, first, context.plan.env)
      : { call: first, base: 0 };
    while (at) at = yield* streams ? this.#streamed(at, attempt, guard) : this.#whole(at, attempt, guard);
  }

  async *#whole(
    { call, base }: PagePosition,
    attempt: Attempt,
    guard?: PagingGuard,
  ): AsyncGenerator<PagePiece, PagePosition | undefined> {
    const { step, host, plan } = this.context;
    const page: Page = await attempt((_, interrupted) =>
      this.exchange(call, (exchange) => this.#reader.read(exchange), interrupted)
    );
    const records = recordsOf(page.value), next = guard?.follow(call, page.next, records);
    const after = next && { call: next, base: base + records.length };
    yield {
      batch: Batch.of(records, countedLineage(step.id, base, host.clock.now())),
      position: positionOf(after, plan.env),
      endsPage: true,
    };
    return after;
  }

  /** If a reply breaks off, a retry requests it again and skips the records that were already given. */
  async *#streamed(
    at: PagePosition,
    attempt: Attempt,
    guard?: PagingGuard,
  ): AsyncGenerator<PagePiece, PagePosition | undefined> {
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
        const portion = await attempt(take);
        place = portion.place;
        const records = place.isEmpty ? [] : undefined;
        const next = portion.isLast ? guard?.follow(call, this.#reader.linked(exchange!), records) : call;
        const after = portion.isLast ? next && { call: next, base: base + place.cursor.offset } : { call, base, place };
        yield { ...portion.piece, position: positionOf(after, plan.env), endsPage: portion.isLast };
        if (portion.isLast) return after;
      }
    } finally {
      await portions?.return();
    }
  }
}
