import type { Handler } from "hono";
import type { Services } from "../services.ts";
import { hasToken, isFromOwnSite } from "./guards.ts";

/** Where outside workers connect. A web page can't set the header with the token, and is refused by its origin too. */
export function workerSocket(services: Services, token: string | undefined): Handler {
  return (c) => {
    if (token === undefined || !hasToken(c, token)) {
      const error = "this needs the worker token, as `Authorization: Bearer TOKEN`";
      return c.json({ error }, 401, { "WWW-Authenticate": "Bearer" });
    }
    if (!isFromOwnSite(c, services)) return c.json({ error: "a page of another site may not connect here" }, 403);
    let upgrade: Deno.WebSocketUpgrade;
    try {
      // The protocol has its own heartbeat, which lets a busy worker be silent.
      upgrade = Deno.upgradeWebSocket(c.req.raw, { idleTimeout: 0 });
    } catch {
      return c.json({ error: "this route takes only a WebSocket" }, 426, { Upgrade: "websocket" });
    }
    const { socket, response } = upgrade;
    socket.onopen = () => {
      const connection = services.hub.accept({
        send: (text) => socket.readyState === WebSocket.OPEN && socket.send(text),
        close: (code, reason) => socket.close(code, reason),
      });
      socket.onmessage = ({ data }) => connection.receive(data);
      socket.onclose = () => connection.onClosed();
      socket.onerror = (event) => connection.onClosed((event as ErrorEvent).message);
    };
    return response;
  };
}
