// A server that rotates refresh tokens takes each one once, and may revoke the whole grant if it sees one again. So the
// current one is in the store, it is used only under a lease, and its successor is stored before anything else happens.
// The access token is stored with it, so that processes share that too and don't revoke each other's.

import type { CallerContext } from "../../contracts/functions.ts";
import type { Key, Lease, Store } from "../../contracts/store.ts";
import { fromBytes, toBytes } from "../../data/codec.ts";
import { rest, sleep } from "../../util/clock.ts";
import { messageOf, RecordError } from "../../util/errors.ts";
import { sha256 } from "../../util/hash.ts";
import { type AccessToken, type Caller, emptyAdvice, type TokenEndpoint } from "./endpoint.ts";

const LEASE_INTERVAL = 50, STORE_INTERVAL = 1000;
const IV_BYTES = 12;

/** The stored form, as JSON, after an IV and under AES-GCM. */
interface StoredGrant {
  refreshToken: string;
  access?: AccessToken;
  /** The URL, the scope and the parameters that `access` was asked with. */
  askedFor?: string;
}

/**
 * The successors of the refresh token that a flow gives. Their key in the store and the key that encrypts them both derive
 * from that one, so the store alone gives no access, and a flow that is given another starts afresh.
 */
export class RefreshGrant {
  readonly #key: Key;
  readonly #cipherKey: Promise<CryptoKey>;

  /** `closed` aborts once no step wants a token any more. */
  constructor(readonly endpoint: TokenEndpoint, readonly closed: AbortSignal) {
    const { client_id, refresh_token } = endpoint.options;
    const derived = (use: string) => sha256(JSON.stringify([use, client_id, refresh_token]));
    this.#key = ["oauth", derived("name")];
    const bytes = Uint8Array.fromHex(derived("encryption"));
    this.#cipherKey = crypto.subtle.importKey("raw", bytes, "AES-GCM", false, ["encrypt", "decrypt"]);
  }

  /** An access token other than `stale`: the stored one if that is still good, or else a new one. */
  async next(caller: Caller, stale: string | undefined): Promise<{ access: AccessToken; isNew: boolean }> {
    const { context } = caller,
      { host } = context,
      { token_url, refresh_token, scope, params = [] } = this.endpoint.options;
    if (!refresh_token) throw new RecordError(emptyAdvice("refresh_token"));
    const store = await (host.realStore?.() ?? context.store.open()), lease = await this.#lease(store, caller);
    try {
      const entry = await store.get(this.#key), askedFor = JSON.stringify([token_url, scope, ...params]);
      const stored = entry ? await this.#decrypt(entry.value) : { refreshToken: refresh_token }, { access } = stored;
      const isFresh = access && access.value !== stale && (access.renewAt ?? Infinity) > host.clock.now();
      if (isFresh && stored.askedFor === askedFor) return { access, isNew: false };
      // A store that can't be written must fail now, while the refresh token is unspent.
      const value = await this.#encrypt({ refreshToken: stored.refreshToken });
      await store.commit({ lease, writes: [{ key: this.#key, value }] });
      const { access: issued, refreshToken = stored.refreshToken } = await this.endpoint.request(
        caller,
        stored.refreshToken,
      );
      await this.#keep(store, { refreshToken, access: issued, askedFor }, context);
      return { access: issued, isNew: true };
    } finally {
      await lease.release();
    }
  }

  async #lease(store: Store, { watchdog: { clock, limit } }: Caller): Promise<Lease> {
    for (const deadline = clock.now() + limit; clock.now() < deadline;) {
      const lease = await store.acquire(this.#key);
      if (lease) return lease;
      await sleep(clock, LEASE_INTERVAL, this.closed);
    }
    throw new RecordError("another process is still using the refresh token", { class: "timeout" });
  }

  /** This is the only copy of the new refresh token, so it is stored even if the lease was lost, and however long it takes. */
  async #keep(store: Store, grant: StoredGrant, { host, log }: CallerContext): Promise<void> {
    const writes = [{ key: this.#key, value: await this.#encrypt(grant) }];
    for (let tries = 0;; tries++) {
      try {
        return void await store.commit({ writes });
      } catch (error) {
        if (tries === 0) log("warn", `calls wait until the new refresh token can be stored: ${messageOf(error)}`);
        if (!await rest(host.clock, STORE_INTERVAL, this.closed)) throw error;
      }
    }
  }

  async #encrypt(grant: StoredGrant): Promise<Uint8Array> {
    const iv = crypto.getRandomValues(new Uint8Array(IV_BYTES));
    const sealed = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, await this.#cipherKey, toBytes(grant).slice());
    return Uint8Array.from([...iv, ...new Uint8Array(sealed)]);
  }

  async #decrypt(bytes: Uint8Array): Promise<StoredGrant> {
    const algorithm = { name: "AES-GCM", iv: bytes.slice(0, IV_BYTES) };
    const plain = await crypto.subtle.decrypt(algorithm, await this.#cipherKey, bytes.slice(IV_BYTES));
    return fromBytes(new Uint8Array(plain));
  }
}
