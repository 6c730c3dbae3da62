import type { Hono } from "hono";
import { UsageError } from "../../util/errors.ts";
import { addressOf, listenOn, shutDown, withoutBrackets } from "../../http/listening.ts";

const DEFAULT = { hostname: "127.0.0.1", port: 9528 };
const SHUTDOWN_GRACE = 500;

/** `host:port`, `:port` or `port`. */
export function parseAddress(address: string | undefined): { hostname: string; port: number } {
  if (address === undefined) return DEFAULT;
  const [, host = "", port] = /^(?:(.*):)?(\d{1,5})$/.exec(address) ?? [];
  if (!(Number(port) <= 65535) || host.includes("/")) {
    throw new UsageError(`--admin takes an address such as 127.0.0.1:9528, a port, or off; not "${address}"`);
  }
  return { hostname: withoutBrackets(host) || DEFAULT.hostname, port: Number(port) };
}

/** Gives the URL without a slash at the end. */
export function parsePublicUrl(text: string): string {
  if (/^https?:\/\/[^?#@]+$/i.test(text) && URL.canParse(text)) return text.replace(/\/+$/, "");
  throw new UsageError(`--public-url takes an address such as https://flows.example.com, not "${text}"`);
}

/** The `url` is how this machine reaches it. */
export function listen({ hostname, port }: typeof DEFAULT, app: Hono): { url: string; close(): Promise<void> } {
  const server = listenOn(hostname, port, "give the admin API another address with --admin, or --admin off", app.fetch);
  const host = { "0.0.0.0": "127.0.0.1", "::": "::1" }[hostname] ?? hostname;
  return { url: `http://${addressOf(host, server.addr.port)}`, close: () => shutDown(server, SHUTDOWN_GRACE) };
}
