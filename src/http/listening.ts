import { SoharaError } from "../util/errors.ts";
import { reasonOf } from "../util/paths.ts";

/** `fix` says what to do about a port that is in use. */
export function listenOn(
  hostname: string,
  port: number,
  fix: string,
  handle: (request: Request) => Response | Promise<Response>,
): Deno.HttpServer<Deno.NetAddr> {
  try {
    return Deno.serve({ hostname, port, onListen() {} }, (request) => handle(request));
  } catch (cause) {
    const problem = cause instanceof Deno.errors.AddrInUse ? `the port is in use; ${fix}` : reasonOf(cause);
    throw new SoharaError(`can't listen on ${addressOf(hostname, port)}: ${problem}`, { cause });
  }
}

/** The host and port as they are written in a URL. */
export function addressOf(hostname: string, port: number): string {
  return `${hostname.includes(":") ? `[${hostname}]` : hostname}:${port}`;
}

/** An IPv6 address may be given as it stands in a URL. */
export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, "$1");
}

/** Gives pending replies some time, but does not let a client that keeps its request open hold up the exit. */
export async function shutDown(server: Deno.HttpServer, milliseconds: number): Promise<void> {
  const { promise: timeIsUp, resolve } = Promise.withResolvers(), timer = setTimeout(resolve, milliseconds);
  await Promise.race([server.shutdown().catch(() => {}), timeIsUp]);
  clearTimeout(timer);
  server.unref();
}
