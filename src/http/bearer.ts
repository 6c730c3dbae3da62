import { hash, timingSafeEqual } from "node:crypto";
import { SoharaError } from "../util/errors.ts";
import { Rejection } from "./rejection.ts";

/** The token in an `Authorization` header. */
export function bearerIn(header: string | null | undefined): string | undefined {
  return /^Bearer +(.+)$/i.exec(header ?? "")?.[1];
}

/** Digests all have one length, so comparing them reveals nothing about a token's length. */
export function digestOf(token: string): Uint8Array {
  return hash("sha256", token, "buffer");
}

/** Compares in constant time. */
export function isAmong(given: Uint8Array, digests: readonly Uint8Array[]): boolean {
  return digests.some((digest) => given.length === digest.length && timingSafeEqual(given, digest));
}

/** The function throws a `Rejection` unless the request has one of the tokens. */
export function bearerCheck(tokens: string[]): (headers: Headers) => void {
  const digests = requireSecrets(tokens).map(digestOf);
  return (headers) => {
    const token = bearerIn(headers.get("authorization"));
    if (token !== undefined && isAmong(digestOf(token), digests)) return;
    const problem = token === undefined ? "send the header `Authorization: Bearer TOKEN`" : "the bearer token is wrong";
    throw new Rejection(401, problem, { "www-authenticate": "Bearer" });
  };
}

/** It is called only when a route is bound, so that a flow can be checked and tested where its secret is not set. */
export function requireSecrets(secrets: string[]): string[] {
  const given = secrets.map((secret) => secret.trim()).filter(Boolean);
  if (given.length > 0) return given;
  throw new SoharaError('the secret under "auth" is empty; set it, or the environment variable that it comes from');
}
