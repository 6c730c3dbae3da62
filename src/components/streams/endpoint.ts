import type { Context } from "hono";
import { messageOf } from "../../util/errors.ts";
import { StoreUnavailableError } from "../../contracts/store.ts";
import type { WorkerContext } from "../../contracts/trigger.ts";
import { bearerCheck } from "../../http/bearer.ts";
import { metadataOf } from "../../http/metadata.ts";
import { Rejection, responseToError } from "../../http/rejection.ts";
import { EventClient, GOING_AWAY, MessageBatch, SocketClient, type StreamClient } from "./client.ts";
import { JournalReader } from "./journal_reader.ts";
import type { Peer } from "./peers.ts";

/** Who may read a stream, and where. Without `auth` it is public. */
export interface Access {
  stream: string;
  auth?: { bearer: string[] };
  host?: string;
  port?: number;
  max_clients: number;
}

/** Each WebSocket has its own copy of the snapshot until that is sent. Past this many bytes, new clients must wait. */
const MAX_COPIED = 256 * 2 ** 20;
const HEARTBEAT_INTERVAL = 15_000, HEARTBEAT = new MessageBatch([]);

/** A page of any origin may read, since no cookie or other credential that a browser adds by itself counts here. */
const ANY_ORIGIN = { "access-control-allow-origin": "*" };

/** Admits the clients of one stream. */
export class StreamEndpoint {
  readonly clients = new Set<StreamClient>();
  readonly #journalReader: JournalReader;
  readonly #checkToken?: (headers: Headers) => void;
  #heartbeat?: ReturnType<typeof setInterval>;

  /** It closes when `signal` aborts. `peers` gets the events `join` and `leave`. */
  constructor(
    readonly access: Access,
    readonly context: WorkerContext,
    readonly peers: EventTarget,
    readonly signal: AbortSignal,
  ) {
    this.#journalReader = new JournalReader(access.stream, context);
    this.#checkToken = access.auth && bearerCheck(access.auth.bearer);
    signal.addEventListener("abort", () => {
      clearInterval(this.#heartbeat);
      for (const client of this.clients) client.end(GOING_AWAY, "the stream is closing");
    });
  }

  async handle({ req }: Context): Promise<Response> {
    try {
      const { headers } = req.raw, url = new URL(req.url), group = req.param("group")!;
      // A browser's WebSocket and EventSource can't set a header.
      const token = url.searchParams.get("token");
      this.#checkToken?.(token === null ? headers : new Headers({ authorization: `Bearer ${tokenIn(url)}` }));
      const transport = headers.get("upgrade")?.toLowerCase() === "websocket" ? "websocket" : "sse";
      const peer: Peer = {
        record: { stream: this.access.stream, group, peer: crypto.randomUUID(), transport },
        metadata: metadataOf(req.raw, req.path),
      };
      this.#checkCapacity();
      return (await this.#journalReader.join(group, () => this.#connect(req.raw, peer))).response;
    } catch (error) {
      const response = responseToError(
        error instanceof StoreUnavailableError ? busy("the store is out of reach") : error,
      );
      for (const [name, value] of Object.entries(ANY_ORIGIN)) response.headers.set(name, value);
      return response;
    }
  }

  #connect(request: Request, peer: Peer): StreamClient {
    // Other clients may have connected while the group was read.
    this.#checkCapacity();
    const client = peer.record.transport === "sse" ? new EventClient(ANY_ORIGIN) : upgraded(request);
    this.clients.add(client);
    this.#heartbeat ??= setInterval(() => this.clients.forEach((each) => each.send(HEARTBEAT)), HEARTBEAT_INTERVAL);
    this.peers.dispatchEvent(new CustomEvent("join", { detail: peer }));
    client.ended.then(() => {
      this.clients.delete(client);
      this.peers.dispatchEvent(new CustomEvent("leave", { detail: peer }));
    });
    return client;
  }

  #checkCapacity(): void {
    const { max_clients: most } = this.access;
    if (this.signal.aborted) throw busy("the stream is closing");
    if (this.clients.size >= most) throw busy(`the stream has its \`max_clients\` of ${most}`);
    const copied = this.clients.values().reduce((sum, client) => sum + client.copied, 0);
    if (copied > MAX_COPIED) throw busy("too much is still to be sent to other clients");
  }
}

/** A token is not a form's field, so a `+` in it stays one. What a header can't carry makes it a wrong one. */
function tokenIn({ search }: URL): string {
  return new URLSearchParams(search.replaceAll("+", "%2B")).get("token")!.replace(/[^ -~]/g, "\xff");
}

function upgraded(request: Request): StreamClient {
  try {
    return new SocketClient(request);
  } catch (error) {
    throw new Rejection(400, messageOf(error));
  }
}

function busy(reason: string): Rejection {
  return new Rejection(503, `${reason}; try again later`, { "retry-after": "5" });
}
