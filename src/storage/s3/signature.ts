import aws4 from "aws4";
import type { Keys } from "./credentials.ts";

interface Unsigned {
  method: string;
  url: URL;
  headers: Record<string, string>;
  region: string;
  /** By the store's clock. */
  time: number;
}

/**
 * The headers, by lower-case name, with a signature of version 4. The library signs without waiting, where Web Crypto's
 * hops between threads would cost more than the rest of a small request.
 */
export function signed({ method, url, headers, region, time }: Unsigned, keys: Keys): Record<string, string> {
  const own = {
    "x-amz-date": new Date(time).toISOString().replace(/[:-]|\.\d+/g, ""),
    // Hashing a body would take longer than sending it, so uploads have a checksum instead.
    "x-amz-content-sha256": "UNSIGNED-PAYLOAD",
  };
  const request = { service: "s3", region, method, host: url.host, path: url.pathname + url.search };
  const { Host: _, ...all } = aws4.sign({ ...request, headers: { ...headers, ...own } }, keys).headers;
  return Object.fromEntries(
    Object.entries(all as Record<string, string>).map(([name, value]) => [name.toLowerCase(), value]),
  );
}
