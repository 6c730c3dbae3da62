import type { Socket } from "node:net";
import { NodeTransport } from "@nats-io/transport-node/lib/node_transport.js";

// The client removes every listener from a socket before a TLS handshake, and before it closes the socket. A reset that
// arrives then is an uncaught error, which ends the process. The client has no option that takes or gives a socket, so
// its transport is patched to keep one listener on. Remove this file once nats_reset_test.ts passes without it.

type Opener = (...args: unknown[]) => Promise<Socket>;
const transport = NodeTransport.prototype as unknown as Record<"dial" | "startTLS", Opener>;

for (const name of ["dial", "startTLS"] as const) {
  const open = transport[name];
  transport[name] = async function (this: unknown, ...args) {
    const socket = await open.apply(this, args), removeAll = socket.removeAllListeners.bind(socket);
    socket.removeAllListeners = (...event: [(string | symbol)?]) => removeAll(...event).on("error", () => {});
    return socket.on("error", () => {});
  };
}
