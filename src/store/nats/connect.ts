import type { NatsConnection } from "@nats-io/transport-node";
import { UsageError } from "../../util/errors.ts";
import { StoreUnavailableError } from "../../contracts/store.ts";
import { connectToNats } from "../../nats/connect.ts";
import { hostsOf } from "../../nats/options.ts";
import type { NatsOptions } from "./options.ts";

/** `where` names the servers without the credentials that their addresses may hold. */
export async function connectTo(options: NatsOptions): Promise<{ connection: NatsConnection; where: string }> {
  if (options.servers.length === 0) throw new UsageError("the nats adapter needs an address in `servers`");
  const where = hostsOf(options);
  const { ca, cert, key } = typeof options.tls === "object" ? options.tls : {};
  const connection = await connectToNats(
    options,
    options.tls ? { caFile: ca, certFile: cert, keyFile: key } : undefined,
    {
      timeout: 3000,
      // A server that hangs is left after about three seconds, and one that is down is tried for ever.
      pingInterval: 1000,
      maxPingOut: 2,
      maxReconnectAttempts: -1,
      reconnectTimeWait: 250,
      ignoreAuthErrorAbort: true,
    },
  ).catch(({ message, cause }: Error) => {
    throw new StoreUnavailableError(message, { cause });
  });
  return { connection, where };
}
