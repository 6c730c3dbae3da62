// WebSockets between simulated processes. A message and a hanging up arrive at once, so both sides agree on their order.
import type { Socket } from "../machine.ts";
import { current, type SimulatedProcess, substitute } from "./scheduler.ts";

/** One end, with as much of a `WebSocket` as either side uses. */
class End implements Socket {
  readyState: number = WebSocket.OPEN;
  peer!: End;
  onopen?: () => void;
  onmessage: Socket["onmessage"] = null;
  onclose: Socket["onclose"] = null;
  readonly #hangUp = () => this.close();

  constructor(readonly process: SimulatedProcess) {
    process.onExit.add(this.#hangUp);
  }

  send(data: string): void {
    try {
      this.process.beforeEffect();
    } catch {
      // The process has ended, which has closed the socket.
      return;
    }
    if (this.readyState === WebSocket.OPEN) this.peer.notify(() => this.peer.onmessage?.({ data } as MessageEvent));
  }

  close(): void {
    if (this.readyState !== WebSocket.OPEN) return;
    for (const end of [this, this.peer]) {
      end.readyState = WebSocket.CLOSED;
      end.process.onExit.delete(end.#hangUp);
      end.notify(() => end.onclose?.({} as CloseEvent));
    }
  }

  notify(handler: () => void): void {
    this.process.run(() => Promise.resolve().then(() => this.process.isAlive && handler()));
  }
}

/** By the key of its handshake, each client that is connecting, and then its end. */
const connecting = new Map<string, { client: SimulatedProcess; end?: End }>();

export function substituteSockets(): void {
  substitute(Deno, "upgradeWebSocket", (server, _, request: Request) => {
    const handshake = connecting.get(request.headers.get("sec-websocket-key")!)!;
    const socket = new End(server), end = handshake.end = new End(handshake.client);
    [socket.peer, end.peer] = [end, socket];
    socket.notify(() => socket.onopen?.());
    return { socket, response: new Response() };
  });
}

export async function connect(url: string, headers: Record<string, string>): Promise<Socket | undefined> {
  const key = crypto.randomUUID(), handshake = connecting.getOrInsert(key, { client: current()! });
  await fetch(url.replace("ws", "http"), { headers: { ...headers, "sec-websocket-key": key } }).catch(() => {});
  connecting.delete(key);
  return handshake.end?.readyState === WebSocket.OPEN ? handshake.end : undefined;
}
