import { hash, timingSafeEqual } from "node:crypto";

/** The token in an `Authorization` header. */
export function bearerIn(header: string | null | undefined): string | undefined {
  return /^Bearer +(.+)$/i.exec(header ?? "")?.[1];
}

/** Digests have one length, so comparing them tells nothing of a token's. */
export function digestOf(token: string): Uint8Array {
  return hash("sha256", token, "buffer");
}

/** In constant time. */
export function isAmong(given: Uint8Array, digests: readonly Uint8Array[]): boolean {
  return digests.some((digest) => given.length === digest.length && timingSafeEqual(given, digest));
}
