import { fromBytes, toBytes } from "../../data/codec.ts";
import { ConflictError, type Key, type Store } from "../../contracts/store.ts";

/** What a signed link allows: one owner's decision on one approval. */
export interface Grant {
  flow: string;
  id: string;
  owner: string;
  /** The version that the notice with this link showed, if the record had been edited. */
  version?: number;
}

const SECRET: Key = ["secret", "approval-links"];
const BASE64 = { alphabet: "base64url", omitPadding: true } as const;
const TOKEN = /^([\w-]+)\.([\w-]{43})$/;
const encoder = new TextEncoder();

/**
 * Signs and verifies the tokens in links. The secret is in the store, so tokens survive restarts and work on every
 * node.
 */
export class LinkSigner {
  private constructor(private readonly key: CryptoKey) {}

  static async open(store: Store): Promise<LinkSigner> {
    return await LinkSigner.#of(await secretOf(store));
  }

  /** Gives the signer without creating a secret. If there is none yet, no link has been signed. */
  static async existing(store: Store): Promise<LinkSigner | undefined> {
    const entry = await store.get(SECRET);
    return entry && await LinkSigner.#of(entry.value);
  }

  static async #of(secret: Uint8Array): Promise<LinkSigner> {
    const algorithm = { name: "HMAC", hash: "SHA-256" };
    return new LinkSigner(
      await crypto.subtle.importKey("raw", new Uint8Array(secret), algorithm, false, ["sign", "verify"]),
    );
  }

  async sign({ flow, id, owner, version }: Grant): Promise<string> {
    const claim = toBytes([flow, id, owner, ...version ? [version] : []]).toBase64(BASE64);
    const signature = await crypto.subtle.sign("HMAC", this.key, encoder.encode(claim));
    return `${claim}.${new Uint8Array(signature).toBase64(BASE64)}`;
  }

  /** `undefined` for anything that `sign` did not make. Web Crypto compares in constant time. */
  async check(token: string): Promise<Grant | undefined> {
    const [, claim, signature] = TOKEN.exec(token) ?? [];
    if (!claim) return undefined;
    if (
      !await crypto.subtle.verify("HMAC", this.key, Uint8Array.fromBase64(signature, BASE64), encoder.encode(claim))
    ) {
      return undefined;
    }
    const [flow, id, owner, version] = fromBytes<[string, string, string, number?]>(
      Uint8Array.fromBase64(claim, BASE64),
    );
    return { flow, id, owner, ...version && { version } };
  }
}

/** Reads the secret, or creates it. If several processes do so at once, the first commit wins. */
async function secretOf(store: Store): Promise<Uint8Array> {
  const entry = await store.get(SECRET);
  if (entry) return entry.value;
  const value = crypto.getRandomValues(new Uint8Array(32));
  await store.commit({ checks: [{ key: SECRET, version: null }], writes: [{ key: SECRET, value }] }).catch((error) => {
    if (!(error instanceof ConflictError)) throw error;
  });
  return await secretOf(store);
}
