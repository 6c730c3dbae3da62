import type { Host, StepContext } from "../contracts/context.ts";
import type { CallerContext } from "../contracts/functions.ts";
import type { Plan } from "../contracts/plan.ts";
import { masker } from "../data/secrets.ts";
import { traceHeadersOf } from "../messaging/trace_context.ts";
import { unlessAborted } from "../util/abort.ts";
import { formatDuration } from "../util/duration.ts";
import { messageOf, RecordError, type RecordErrorOptions, SoharaError } from "../util/errors.ts";
import { addressedTo, type Call, encodeBody, webUrl } from "./call.ts";
import { acceptEncoding, decodedBody, IDENTITY } from "./content_encoding.ts";
import type { Token, Tokens } from "./oauth/tokens.ts";
import type { RateLimit } from "./rate_limit.ts";
import { describe, maskerOf } from "./secrets.ts";
import { isPastLastPage, verdictOn } from "./status.ts";
import type { Watchdog } from "./watchdog.ts";

const REDIRECTS = [301, 302, 303, 307, 308], MAX_REDIRECTS = 10;
/** How many new tokens one call may be sent again with. Other calls may use one up before this call arrives. */
const MAX_RENEWALS = 5;
/** How much of a reply an error shows, and how much is read for that, so that no secret is cut before it is masked. */
const SHOWN = 300, READ_TO_SHOW = 16_384;
const SMALL_BODY = 65_536, FLEETING_BYTES = 2 ** 19;

/** What an exchange needs of the step or the storage that makes it. */
export type Surroundings = Pick<StepContext, "signal" | "log"> & { plan: Pick<Plan, "env">; host: Pick<Host, "clock"> };

/** What the exchanges of one step or one remote file share. */
export interface ExchangeContext<Context extends Surroundings = CallerContext> {
  context: Context;
  client?: Deno.HttpClient;
  watchdog: Watchdog;
  /** The exchanges that are not yet closed. */
  exchanges: Set<Exchange>;
  /** If records choose their servers, one server being down says nothing about the others, and so is no outage. */
  hasFixedHost: boolean;
  /** Statuses that are no failure, besides those of 2xx. */
  allowed: readonly number[];
  /** No status is a failure, though redirects are still followed. */
  takesAnyStatus?: boolean;
  /** Pages are asked for until one is empty, so a page that is not there is no failure unless it is the first. */
  probesPages?: boolean;
  rateLimit?: RateLimit;
  tokens?: Tokens;
  /** What the body holds that messages must not show. With these, the body goes to no other origin. */
  secrets?: readonly string[];
  /** For messages: the name of the time limit, and the advice for a certificate that is not trusted. */
  wording: { timeout: string; untrusted: string };
}

/** One try at a call: the request, its redirects and the reply's body, all under the step's `timeout`. */
export class Exchange {
  response!: Response;
  /** The URL of the last request, which differs from the call's after a redirect. */
  url: URL;
  readonly #controller = new AbortController();
  readonly #expire = () => {
    const problem = `did not ${
      this.response ? "finish its reply" : "answer"
    } within the \`${this.link.wording.timeout}\` of`;
    this.#controller.abort(this.error(`${problem} ${formatDuration(this.link.watchdog.limit)}`, { class: "timeout" }));
  };
  #reader?: ReadableStreamDefaultReader<Uint8Array>;
  #inPlaceReader?: ReadableStreamBYOBReader;
  #room?: ArrayBuffer;
  /** The start of the body, if it was read to judge the status. */
  #unread?: Uint8Array[];
  #hasEnded = false;
  /** That of the last request. */
  #token?: Token;
  readonly #sentTokens: string[] = [];

  constructor(readonly call: Call, readonly link: ExchangeContext<Surroundings>) {
    link.context.signal.throwIfAborted();
    link.exchanges.add(this);
    this.url = call.url;
    this.startTimer();
  }

  get label(): string {
    const redirected = this.url.origin === this.call.url.origin ? "" : `, redirected to ${this.url.origin},`;
    return describe(this.call, this.link.context.plan.env) + redirected;
  }

  /** Restarts the `timeout`. */
  startTimer(): void {
    this.link.watchdog.watch(this.#expire);
  }

  stopTimer(): void {
    this.link.watchdog.release(this.#expire);
  }

  /**
   * Resolves once the headers of a successful reply have arrived. `interrupted` ends a wait for a turn or a token, as
   * long as no request has had an effect.
   */
  async send(interrupted?: AbortSignal): Promise<void> {
    let { call } = this;
    for (let redirects = 0, renewals = 0;;) {
      const response = await this.#request(call, redirects === 0 ? interrupted : undefined);
      if (this.#token && this.link.tokens!.shouldRetry(this.#token, response.status) && renewals++ < MAX_RENEWALS) {
        await response.body?.cancel();
        continue;
      }
      const location = REDIRECTS.includes(response.status) ? response.headers.get("location") : null;
      if (location === null || this.link.allowed.includes(response.status)) return await this.#accept(response);
      await response.body?.cancel();
      if (redirects++ === MAX_REDIRECTS) throw this.error(`was redirected more than ${MAX_REDIRECTS} times`);
      // Only a 303 becomes a GET. Doing so for 301 and 302, as browsers do, would report an unsent record as sent.
      if (response.status === 303 && call.method !== "HEAD") call = { ...call, method: "GET", body: undefined };
      call = this.movedTo(call, location);
      this.url = call.url;
    }
  }

  /** The call at an address that the server gave. Another origin gets no secret. */
  movedTo(call: Call, address: string): Call {
    const url = webUrl(address, this.url);
    if (!url) throw this.error(`leads to "${this.excerpt(address)}", which is not an http or https URL`);
    const body = url.origin !== call.url.origin && encodeBody(call);
    if (body && (this.link.secrets || this.#mask(call, body.text) !== body.text)) {
      throw this.error(`leads to ${url.origin}, which must not get the secret in \`body\`; call that address directly`);
    }
    return addressedTo(call, url);
  }

  /**
   * The next bytes of the body, or `undefined` at its end. With `isFleeting`, in every call or in none, they come in
   * fewer and larger chunks, each of which lasts only until the next call, and are not decoded.
   */
  async read(isFleeting = false): Promise<Uint8Array | undefined> {
    if (this.#unread?.length) return this.#unread.shift();
    if (this.#hasEnded) return undefined;
    try {
      // A small body is read at once, since a stream adds half the cost of a call. An encoded one may unpack to any size.
      const { headers } = this.response;
      if (
        !this.#reader && Number(headers.get("content-length") ?? NaN) <= SMALL_BODY && !headers.has("content-encoding")
      ) {
        const bytes = await this.response.bytes();
        this.#hasEnded = true;
        return bytes;
      }
      const chunk = isFleeting ? await this.#readInPlace() : await (this.#reader ??= this.#body?.getReader())?.read();
      this.#hasEnded = !chunk || chunk.done;
      return this.#hasEnded ? undefined : chunk!.value;
    } catch (error) {
      this.#controller.signal.throwIfAborted();
      throw this.error(`broke off its reply: ${this.#reasonOf(error)}`, { class: "io" });
    }
  }

  /** Reads a short body to its end, which frees the connection for the next call, and the start of a long one. */
  async readStart(): Promise<Uint8Array[]> {
    const chunks: Uint8Array[] = [];
    // The status decides the outcome, so an error in reading the body is ignored.
    for (let length = 0, chunk; length < READ_TO_SHOW && (chunk = await this.read().catch(() => undefined));) {
      chunks.push(chunk);
      length += chunk.length;
    }
    return chunks;
  }

  /** The start of a text from the server, fit for a message. */
  excerpt(text: string): string {
    const masked = this.#mask(this.call, text.slice(0, READ_TO_SHOW));
    const start = masked.slice(0, SHOWN).toWellFormed().replace(/[\s\p{Cc}]+/gu, " ").trim();
    return masked.length > SHOWN ? `${start}…` : start;
  }

  error(problem: string, options?: RecordErrorOptions): RecordError {
    return new RecordError(`${this.label} ${problem}`, options);
  }

  close(): void {
    this.stopTimer();
    this.link.exchanges.delete(this);
    if (!this.#hasEnded) this.#controller.abort(new SoharaError("the reply is no longer wanted"));
  }

  /** A call that asks for no encoding gets the bytes as they are sent, whatever the reply says of them. */
  get #body(): ReadableStream<Uint8Array> | null {
    return this.call.headers["accept-encoding"] === IDENTITY ? this.response.body : decodedBody(this.response);
  }

  async #readInPlace(): Promise<ReadableStreamReadResult<Uint8Array> | undefined> {
    this.#inPlaceReader ??= this.response.body?.getReader({ mode: "byob" });
    const chunk = await this.#inPlaceReader?.read(new Uint8Array(this.#room ?? new ArrayBuffer(FLEETING_BYTES)));
    this.#room = chunk?.value?.buffer;
    return chunk;
  }

  #mask(call: Call, text: string): string {
    const { secrets = [], context } = this.link;
    return maskerOf(call, context.plan.env)(masker([...secrets, ...this.#sentTokens])(text));
  }

  /** The token is taken after the turn, since it might expire in the wait for that. */
  async #request(call: Call, interrupted?: AbortSignal): Promise<Response> {
    const { rateLimit, tokens } = this.link, turn = rateLimit?.turnAt(call.url.host);
    try {
      if (turn?.ready) await this.#untimed(turn.ready, interrupted);
      const isAuthorized = tokens && tokens.origin === call.url.origin;
      this.#token = isAuthorized ? tokens.current ?? await this.#untimed(tokens.renew(), interrupted) : undefined;
      turn?.begin();
      return await this.#fetch(call);
    } finally {
      turn?.end();
    }
  }

  /** Waits for something that is not the server's to answer for. The `timeout` starts again after it. */
  async #untimed<T>(wait: Promise<T>, interrupted?: AbortSignal): Promise<T> {
    this.stopTimer();
    const result = await unlessAborted(wait, [this.#controller.signal, this.link.context.signal, interrupted]);
    this.startTimer();
    return result;
  }

  async #fetch(call: Call): Promise<Response> {
    const { signal } = this.#controller, { method, url } = call, body = encodeBody(call);
    const { "accept-encoding": encodings, ...headers }: Call["headers"] = { "user-agent": "sohara", ...call.headers };
    // The event's `tracestate` belongs to its trace, and not to one that the flow names itself.
    if (call.trace && !headers.traceparent) {
      for (const [name, value] of Object.entries(traceHeadersOf(call.trace))) if (value) headers[name] ??= value;
    }
    // Each page needs its own key, or a receiver would answer the request for a later page with the first.
    if (call.idempotencyKey) {
      headers["idempotency-key"] ??= call.idempotencyKey + (call.page > 1 ? `-${call.page}` : "");
    }
    if (body) headers["content-type"] = body.type;
    if (this.#token) {
      this.#sentTokens.push(this.#token.value);
      headers.authorization = `Bearer ${this.#token.value}`;
    }
    try {
      return await fetch(url.href, {
        method,
        headers: [...Object.entries(headers), ...acceptEncoding(encodings)],
        body: body?.text ?? call.bytes as BodyInit | undefined,
        signal,
        redirect: "manual",
        client: this.link.client,
      });
    } catch (error) {
      signal.throwIfAborted();
      // Only a failure to connect affects all records. A connection that breaks later may be caused by this record,
      // which must not block a server for ever.
      const hasNoConnection = messageOf((error as Error).cause).includes("client error (Connect)");
      const reason = this.#reasonOf(error);
      const hint = /UnknownIssuer/.test(reason) ? `; to trust a private authority, ${this.link.wording.untrusted}` : "";
      throw this.error(`failed: ${reason}${hint}`, {
        class: "io",
        outage: hasNoConnection && this.#isAtHome,
        affectsAll: true,
      });
    }
  }

  get #isAtHome(): boolean {
    return this.link.hasFixedHost && this.url.origin === new URL(this.call.spelling).origin;
  }

  async #accept(response: Response): Promise<void> {
    const { ok, status } = this.response = response, { allowed, takesAnyStatus, probesPages, context } = this.link;
    // A 403 that is allowed may yet be a rate limit, which says nothing of what was asked for.
    if (ok || takesAnyStatus || (allowed.includes(status) && status !== 403)) return;
    const chunks = await this.readStart(), text = await new Blob(chunks as BlobPart[]).text();
    const { isRateLimit, ...verdict } = verdictOn(response, text, context.host.clock.now());
    if (allowed.includes(status) && !isRateLimit) return void (this.#unread = chunks);
    if (probesPages && this.call.page > 1 && isPastLastPage(status, text)) return;
    const start = this.excerpt(text), refusesToken = status === 401 && !!this.#token;
    const problem = `answered ${`${status} ${response.statusText}`.trim()}${refusesToken ? " to a new token" : ""}`;
    throw this.error(`${problem}${start && `: ${start}`}`, {
      ...verdict,
      outage: (verdict.outage || refusesToken) && this.#isAtHome,
    });
  }

  /** The reason for a failed request, without the URL with which Deno's message begins. */
  #reasonOf(error: unknown): string {
    const reason = messageOf((error as Error).cause ?? error).replace(/^.*\(https?:\S*\)(?: \(.*?\))?: /, "");
    return this.excerpt(reason.replace(/^client error \(\w+\): (tcp connect error: )?| \(os error \d+\)/g, ""));
  }
}

/** A whole body from its chunks, or `undefined` as soon as it has more than `limit` bytes. */
export async function readUpTo(
  limit: number,
  next: () => Promise<Uint8Array | undefined>,
): Promise<Uint8Array | undefined> {
  const chunks: Uint8Array[] = [];
  for (let size = 0, chunk; (chunk = await next());) {
    if ((size += chunk.length) > limit) return undefined;
    // A small chunk may be a view of a far larger buffer.
    chunks.push(chunk.length < chunk.buffer.byteLength ? chunk.slice() : chunk);
  }
  return chunks.length === 1 ? chunks[0] : await new Blob(chunks as BlobPart[]).bytes();
}
