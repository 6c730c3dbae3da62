/** As it stands in a URL. */
export function addressOf(hostname: string, port: number): string {
  return `${hostname.includes(":") ? `[${hostname}]` : hostname}:${port}`;
}

/** An IPv6 address may be given as it stands in a URL. */
export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, "$1");
}

/** Replies that are due get some time, but a client that keeps its request open can't hold up the exit. */
export async function shutDown(server: Deno.HttpServer, milliseconds: number): Promise<void> {
  const { promise: timeIsUp, resolve } = Promise.withResolvers(), timer = setTimeout(resolve, milliseconds);
  await Promise.race([server.shutdown().catch(() => {}), timeIsUp]);
  clearTimeout(timer);
  server.unref();
}
