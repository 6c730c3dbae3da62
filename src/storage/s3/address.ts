import { SoharaError } from "../../util/errors.ts";
import type { Settings } from "./settings.ts";

export interface Address {
  bucket: string;
  /** As it stands in the path, in which `%`, `+`, `?` and `#` mean nothing special. */
  key: string;
}

const MAX_KEY_BYTES = 1024;

/** `s3://bucket/key`. A message about the bucket leaves the path out, as it may hold a password. */
export function addressOf(path: string): Address {
  const [, bucket, key = ""] = /^s3:\/\/([a-z\d][\w.-]{0,254})(?:\/(.*))?$/is.exec(path) ?? [];
  if (bucket) return { bucket, key };
  throw new SoharaError(
    "an s3:// path begins with the name of a bucket, as in s3://bucket/key. Keys and the endpoint go into AWS_* variables",
  );
}

/** Why no request can name this key, if that is so. */
export function problemWith(key: string): string | undefined {
  // `fetch` would resolve those, and so reach another object.
  if (/(^|\/)\.\.?(\/|$)/.test(key)) return 'a key can\'t have "." or ".." as a name';
  if (new TextEncoder().encode(key).length > MAX_KEY_BYTES) return `a key can't be longer than ${MAX_KEY_BYTES} bytes`;
}

/** A bucket, or a key that ends in a slash. */
export function isFolder(path: string): boolean {
  return /(^|\/)$/.test(addressOf(path).key);
}

/** Refuses a path before its records are written, where the store would only once they are sent. */
export function checkWritable(path: string): void {
  const problem = isFolder(path)
    ? "it names no object; add a key, as in s3://bucket/out.csv"
    : problemWith(addressOf(path).key);
  if (problem) throw new SoharaError(`can't write ${path}: ${problem}`);
}

/** Escapes all but what RFC 3986 calls unreserved, as a signature needs it. */
export function escaped(text: string): string {
  return encodeURIComponent(text.toWellFormed())
    .replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
}

export function escapedKey(key: string): string {
  return key.split("/").map(escaped).join("/");
}

export function urlOf(
  { bucket, key }: Address,
  query: Record<string, string | undefined>,
  { endpoint, addressing, service, region }: Pick<Settings, "endpoint" | "addressing" | "service" | "region">,
): URL {
  const { protocol, host, pathname } = endpoint ??
    new URL(`https://${service}.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`);
  // A certificate covers one more name before the host, and an IP address takes none.
  const canBeHost = (protocol === "https:" ? /^[a-z\d-]{1,63}$/ : /^[a-z\d.-]{1,63}$/).test(bucket) &&
    !/^(\[|[\d.]+(:|$))/.test(host);
  const isVirtual = canBeHost && (addressing === "auto" ? !endpoint : addressing === "virtual");
  const root = `${protocol}//${isVirtual ? `${bucket}.` : ""}${host}${pathname.replace(/\/$/, "")}`;
  const search = Object.entries(query).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${escaped(value)}`
  );
  const names = [...isVirtual ? [] : [bucket], ...key ? [escapedKey(key)] : []];
  return new URL(`${root}/${names.join("/")}${search.length > 0 ? "?" : ""}${search.join("&")}`);
}
