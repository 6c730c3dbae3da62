import type { CallsOut } from "../../contracts/capabilities.ts";
import type { Batch } from "../../data/batch.ts";
import { sleep } from "../../util/clock.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { CallerContext } from "../../contracts/functions.ts";
import { formatDuration } from "../../util/duration.ts";
import { RecordError } from "../../util/errors.ts";
import { causeOf, isTelemetry } from "../../messaging/event.ts";
import { opt } from "../../contracts/options.ts";
import type { Report } from "../../contracts/output.ts";
import type { Call } from "../../http/call.ts";
import { Exchange, type ExchangeContext } from "../../http/exchange.ts";
import { Tokens } from "../../http/oauth/tokens.ts";
import { RateLimit } from "../../http/rate_limit.ts";
import { Watchdog } from "../../http/watchdog.ts";
import { DEFAULT_TIMEOUT } from "./calls.ts";
import { readCertificates } from "../../util/pem.ts";
import { deliveryIds } from "../../messaging/delivery_id.ts";
import type { Paging } from "./paging.ts";
import { type RequestOptions, RequestTemplate } from "./request.ts";
import { fixedOriginOf } from "./url_template.ts";

/** The longest `Retry-After` that a step waits out by itself, in milliseconds. */
const LONGEST_PAUSE = 120_000;

/** A run follows `Retry-After` for this many tries. A server makes one, because it schedules the later ones itself. */
export const RUN_TRIES = 5;

const SAFE_METHODS = ["GET", "HEAD"];

export const allowStatusOption = opt.list(
  opt.integer("", { min: 300, max: 599 }),
  "Statuses that are no failure, such as 404. Their reply counts as `null`.",
).optional();

/** What the three `http` steps have in common. */
export class HttpClient<Context extends CallerContext = StepContext> implements CallsOut {
  readonly calls: CallsOut["calls"];
  readonly request: RequestTemplate;
  readonly #link: ExchangeContext;
  readonly #options: RequestOptions;
  /** A `Retry-After` on one call pauses all the step's calls until this time. */
  #quietUntil = 0;

  constructor(
    options: RequestOptions & { allow_status?: number[]; concurrency?: number; paginate?: Paging },
    readonly context: Context,
    /** How often to try a call that is answered with `Retry-After`, if the step has no `retry` of its own. */
    readonly tries: number,
  ) {
    this.calls = { concurrency: options.concurrency, hasOwnTimeout: true };
    this.request = new RequestTemplate(options, context.scope);
    this.#link = {
      context,
      watchdog: new Watchdog(context.step.timeout ?? DEFAULT_TIMEOUT, context.host.clock),
      exchanges: new Set(),
      hasFixedHost: !!fixedOriginOf(options.url),
      allowed: options.allow_status ?? [],
      // With `while`, the page before has said that there is another.
      probesPages: !!options.paginate?.count && !options.paginate.while,
      wording: { timeout: "timeout", untrusted: "name its certificate in `ca`" },
    };
    this.#options = options;
  }

  open(): void {
    const { url, ca, auth, rate_limit } = this.#options, link = this.#link, home = fixedOriginOf(url);
    if (ca) link.client = Deno.createHttpClient({ caCerts: [readCertificates(ca)] });
    link.rateLimit = new RateLimit(this.context.host.clock, rate_limit, home?.host);
    if (auth) link.tokens = new Tokens(auth.oauth2, home!.origin, link);
  }

  async close(): Promise<void> {
    const { exchanges, watchdog, client, rateLimit, tokens } = this.#link;
    for (const exchange of exchanges) exchange.close();
    watchdog.close();
    rateLimit?.close();
    await tokens?.close();
    client?.close();
  }

  /**
   * Builds the call for each row, with the trace of the row's event. If the records come `from` a step, a call that may
   * change something gets an idempotency key.
   */
  protected callsFor(this: HttpClient, batch: Batch, report: Report, from?: string): (row: number) => Call {
    const { host, step } = this.context, callOf = this.request.bind(batch, report);
    const idOf = from === undefined ? undefined : deliveryIds(batch, from, this.context);
    return (row) => {
      const call = callOf(row), cause = causeOf(batch.lineage(row), host);
      if (!isTelemetry(cause)) call.trace = cause.trace;
      if (step.kind === "sink" || !SAFE_METHODS.includes(call.method)) call.idempotencyKey = idOf?.(row);
      return call;
    };
  }

  /**
   * Sends the call, and gives the exchange once it has a successful status. The caller reads the body and closes it.
   */
  protected async start(call: Call, interrupted?: AbortSignal): Promise<Exchange> {
    const { host: { clock }, step, signal, log } = this.context;
    for (let tries = 1;; tries++) {
      while (this.#quietUntil > clock.now()) await sleep(clock, this.#quietUntil - clock.now(), signal);
      const exchange = new Exchange(call, this.#link);
      try {
        await exchange.send(interrupted);
        return exchange;
      } catch (error) {
        exchange.close();
        if (!(error instanceof RecordError && error.retryAfter > 0)) throw error;
        const wait = error.retryAfter, isShort = wait <= LONGEST_PAUSE;
        error.message += ` (it asks to wait ${formatDuration(wait)})`;
        if (isShort && error.outage) this.#quietUntil = Math.max(this.#quietUntil, clock.now() + wait);
        if (step.retry || error.class !== "io" || !isShort || tries === this.tries) throw error;
        log("debug", error.message);
        await sleep(clock, wait, signal);
      }
    }
  }

  /** Makes one try at a call, and has `read` deal with the reply. */
  protected async exchange<T>(
    call: Call,
    read: (exchange: Exchange) => Promise<T>,
    interrupted?: AbortSignal,
  ): Promise<T> {
    const exchange = await this.start(call, interrupted);
    try {
      return await read(exchange);
    } finally {
      exchange.close();
    }
  }
}
