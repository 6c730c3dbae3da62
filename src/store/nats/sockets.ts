import type { Socket } from "node:net";
import { NodeTransport } from "@nats-io/transport-node/lib/node_transport.js";

// The client takes every listener off a socket before it closes it. A reset that is already on its way would then be an
// uncaught error, and end the process. This leaves one listener on, which ignores it.

type Opener = (...args: unknown[]) => Promise<Socket>;
const transport = NodeTransport.prototype as unknown as Record<"dial" | "startTLS", Opener>;

for (const name of ["dial", "startTLS"] as const) {
  const open = transport[name];
  transport[name] = async function (this: unknown, ...args) {
    const socket = await open.apply(this, args), removeAll = socket.removeAllListeners.bind(socket);
    socket.removeAllListeners = (...event) => removeAll(...event).on("error", () => {});
    return socket.on("error", () => {});
  };
}
