import { messageOf, SoharaError, UsageError } from "../../core/errors.ts";
import { addressOf, shutDown, withoutBrackets } from "../../http/listening.ts";

const DEFAULT = { hostname: "127.0.0.1", port: 9528 };
const FAREWELL = 500;

/** `host:port`, `:port` or `port`. */
export function parseAddress(address: string | undefined): { hostname: string; port: number } {
  if (address === undefined) return DEFAULT;
  const [, host = "", port] = /^(?:(.*):)?(\d{1,5})$/.exec(address) ?? [];
  if (!(Number(port) <= 65535) || host.includes("/")) {
    throw new UsageError(`--admin takes an address such as 127.0.0.1:9528, a port, or off; not "${address}"`);
  }
  return { hostname: withoutBrackets(host) || DEFAULT.hostname, port: Number(port) };
}

/** Gives it without a slash at the end. */
export function parsePublicUrl(text: string): string {
  if (/^https?:\/\/[^?#@]+$/i.test(text) && URL.canParse(text)) return text.replace(/\/+$/, "");
  throw new UsageError(`--public-url takes an address such as https://flows.example.com, not "${text}"`);
}

export interface Listener {
  /** How this machine reaches it. */
  url: string;
  close(): Promise<void>;
}

export function listen(address: typeof DEFAULT, handler: (request: Request) => Response | Promise<Response>): Listener {
  try {
    const server = Deno.serve({ ...address, onListen() {} }, (request) => handler(request));
    const host = { "0.0.0.0": "127.0.0.1", "::": "::1" }[address.hostname] ?? address.hostname;
    return {
      url: `http://${addressOf(host, server.addr.port)}`,
      close: () => shutDown(server, FAREWELL),
    };
  } catch (cause) {
    const reason = cause instanceof Deno.errors.AddrInUse ? "the port is in use" : messageOf(cause);
    throw new SoharaError(
      `the admin API can't listen on ${address.hostname}:${address.port}: ${reason}. Name another address with --admin, or --admin off`,
      { cause },
    );
  }
}
