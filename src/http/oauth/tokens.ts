import { type Clock, rest } from "../../util/clock.ts";
import { formatDuration } from "../../util/duration.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { Watchdog } from "../watchdog.ts";
import { type AccessToken, type Caller, TokenEndpoint } from "./endpoint.ts";
import type { OAuthOptions } from "./options.ts";
import { RefreshGrant } from "./refresh.ts";

/** A refusal is repeated for this long without asking again, as a request for each record could lock the client out. */
const REFUSAL_LASTS = 1000;
/** If two new tokens in a row get nothing but 401, a third is no cure, and is not asked for while the last is this young. */
const YOUNG = 5000;
/** The answer to a refresh may hold the only copy of the next refresh token. It gets this long, and this long at closing. */
const REFRESH_TIMEOUT = 30_000, GRACE = 1500;

export interface Token extends AccessToken {
  /** When it was issued, until it has worked. */
  untriedSince?: number;
}

/** One step's hold on the tokens that it shares with the steps of its process that have the same options. */
export class Tokens {
  static readonly #byOptions = new Map<string, TokenCache>();
  readonly #name: string;
  readonly #cache: TokenCache;

  /** Only `origin` gets the tokens. */
  constructor(options: OAuthOptions, readonly origin: string, readonly step: Caller) {
    this.#name = JSON.stringify({ ...options, params: [...options.params ?? []] });
    const create = () => new TokenCache(options, step.context.host.clock);
    this.#cache = Tokens.#byOptions.getOrInsertComputed(this.#name, create);
    this.#cache.users.add(this);
  }

  /** The token to send, unless `renew` must get one. */
  get current(): Token | undefined {
    return this.#cache.current;
  }

  /** No record is to blame for a missing token, so whatever the cause, it rejects with an outage. */
  async renew(): Promise<Token> {
    try {
      return await this.#cache.renew(this.step);
    } catch (cause) {
      if (!(cause instanceof SoharaError)) throw cause;
      const { class: kind = "io", retryAfter } = cause as Partial<RecordError>;
      const options = { class: kind, retryAfter, outage: true, affectsAll: true };
      throw new RecordError(`can't get an OAuth token: ${cause.message}`, options);
    }
  }

  /** Notes how a request with this token was answered, and tells whether to send it again with another. */
  shouldRetry(token: Token, status: number): boolean {
    if (status === 401) return this.#cache.discard(token);
    this.#cache.confirm(token);
    return false;
  }

  async close(): Promise<void> {
    const { users } = this.#cache;
    if (!users.delete(this) || users.size > 0) return;
    Tokens.#byOptions.delete(this.#name);
    await this.#cache.close();
  }
}

/** Keeps one access token, and makes one request for the next however many calls want it. */
class TokenCache {
  readonly users = new Set<Tokens>();
  readonly #endpoint: TokenEndpoint;
  readonly #refresh?: RefreshGrant;
  readonly #closed = new AbortController();
  #token?: Token;
  #isRejected = false;
  /** A token that never worked was discarded, and none has worked since. */
  #wasInVain = false;
  #renewal?: Promise<Token>;
  #refusal?: { error: RecordError; until: number };

  constructor(options: OAuthOptions, readonly clock: Clock) {
    this.#endpoint = new TokenEndpoint(options);
    if (options.refresh_token !== undefined) this.#refresh = new RefreshGrant(this.#endpoint, this.#closed.signal);
  }

  get current(): Token | undefined {
    return !this.#isRejected && (this.#token?.renewAt ?? Infinity) > this.clock.now() ? this.#token : undefined;
  }

  /** A refresh outlasts a short `timeout`, at which only the call that waits for it fails. */
  async renew(step: Caller): Promise<Token> {
    if (this.#refusal && this.#refusal.until > this.clock.now()) throw this.#refusal.error;
    const renewal = this.#renewal ??= this.#next(step).finally(() => this.#renewal = undefined), { watchdog } = step;
    if (!this.#refresh) return await renewal;
    const { promise: late, reject } = Promise.withResolvers<never>();
    const problem = `the refresh has not ended within the \`timeout\` of ${formatDuration(watchdog.limit)}`;
    const expire = () => reject(new RecordError(problem, { class: "timeout" }));
    watchdog.watch(expire);
    return await Promise.race([renewal, late]).finally(() => watchdog.release(expire));
  }

  /** Tells whether another token might do better. */
  discard(token: Token): boolean {
    if (token !== this.#token || this.#isRejected) return true;
    if (token.untriedSince !== undefined) {
      if (this.#wasInVain && this.clock.now() < token.untriedSince + YOUNG) return false;
      this.#wasInVain = true;
    }
    return this.#isRejected = true;
  }

  confirm(token: Token): void {
    token.untriedSince = undefined;
    this.#wasInVain = false;
  }

  /** A refresh that takes longer than `GRACE` goes on, and is stored if the process lives. */
  async close(): Promise<void> {
    this.#closed.abort(new SoharaError("the token is no longer wanted"));
    if (!this.#refresh) return this.#endpoint.abort();
    if (!this.#renewal) return;
    const ended = new AbortController();
    this.#renewal.catch(() => {}).then(() => ended.abort());
    await rest(this.clock, GRACE, ended.signal);
  }

  async #next(step: Caller): Promise<Token> {
    // Other steps may wait for this request, so it does not end with the run of the one that began it.
    const context = { ...step.context, signal: this.#closed.signal };
    const watchdog = new Watchdog(Math.max(step.watchdog.limit, this.#refresh ? REFRESH_TIMEOUT : 0), this.clock);
    const caller = { context, watchdog, client: step.client, wording: step.wording };
    try {
      const { access, isNew } = this.#refresh
        ? await this.#refresh.next(caller, this.#token?.value)
        : { access: (await this.#endpoint.request(caller)).access, isNew: true };
      this.#token = { ...access, untriedSince: isNew ? this.clock.now() : undefined };
      this.#isRejected = false;
      return this.#token;
    } catch (error) {
      const isRefusal = error instanceof RecordError && error.class === "data";
      if (isRefusal) this.#refusal = { error, until: this.clock.now() + REFUSAL_LASTS };
      throw error;
    } finally {
      watchdog.close();
    }
  }
}
