/** How far a client may fall behind the changes, in characters, before it is dropped. */
export const MAX_LAG = 16 * 2 ** 20;

/** A WebSocket is given more once it has less than this left to send. It does not say when, so it is polled. */
const SOCKET_ROOM = 16_384, SOCKET_POLL = { first: 2, longest: 250 };

/** The close codes of https://www.iana.org/assignments/websocket. */
export const GOING_AWAY = 1001, TRY_AGAIN = 1013;

const encoder = new TextEncoder();

/** Some messages that are encoded once for all the clients of a group. */
export class MessageBatch {
  readonly size: number;
  #events?: Uint8Array;

  constructor(readonly messages: readonly string[]) {
    this.size = messages.reduce((sum, { length }) => sum + length, 0);
  }

  /** As server-sent events. An empty batch is a comment, which keeps a quiet connection open. */
  get events(): Uint8Array {
    return this.#events ??= encoder.encode(this.messages.map((text) => `data: ${text}\n\n`).join("") || ":\n\n");
  }
}

/** One connection. Messages wait here until it has room for them. */
export abstract class StreamClient {
  abstract readonly response: Response;
  readonly #waiting: MessageBatch[] = [];
  readonly #ending = Promise.withResolvers<void>();
  #lag = 0;
  #hasEnded = false;

  get ended(): Promise<void> {
    return this.#ending.promise;
  }

  /** The bytes that the connection has copied and not yet sent. */
  get copied(): number {
    return 0;
  }

  send(batch: MessageBatch): void {
    if (this.#hasEnded) return;
    if (this.#lag > MAX_LAG) return this.end(TRY_AGAIN, "the client is too slow");
    this.#waiting.push(batch);
    this.#lag += batch.size;
    this.flush();
  }

  end(code: number = GOING_AWAY, reason = ""): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#waiting.length = 0;
    this.disconnect(code, reason);
    this.#ending.resolve();
  }

  protected flush(): void {
    while (this.#waiting.length > 0 && this.hasRoom()) {
      const batch = this.#waiting.shift()!;
      this.#lag -= batch.size;
      this.write(batch);
    }
  }

  /** If it gives false, it calls `flush` once there may be room. */
  protected abstract hasRoom(): boolean;
  protected abstract write(batch: MessageBatch): void;
  protected abstract disconnect(code: number, reason: string): void;
}

export class SocketClient extends StreamClient {
  readonly response: Response;
  readonly #socket: WebSocket;
  #poll?: ReturnType<typeof setTimeout>;
  #pause = SOCKET_POLL.first;

  constructor(request: Request) {
    super();
    ({ socket: this.#socket, response: this.response } = Deno.upgradeWebSocket(request));
    this.#socket.onopen = () => this.flush();
    this.#socket.onclose = this.#socket.onerror = () => this.end();
  }

  override get copied(): number {
    return this.#socket.bufferedAmount;
  }

  protected write({ messages }: MessageBatch): void {
    for (const message of messages) this.#socket.send(message);
    this.#pause = SOCKET_POLL.first;
  }

  protected hasRoom(): boolean {
    if (this.#socket.readyState !== WebSocket.OPEN) return false;
    if (this.copied < SOCKET_ROOM) return true;
    this.#poll ??= setTimeout(() => {
      this.#poll = undefined;
      this.#pause = Math.min(2 * this.#pause, SOCKET_POLL.longest);
      this.flush();
    }, this.#pause);
    return false;
  }

  protected disconnect(code: number, reason: string): void {
    clearTimeout(this.#poll);
    const close = () => this.#socket.close(code, reason);
    if (this.#socket.readyState === WebSocket.CONNECTING) this.#socket.onopen = close;
    else close();
  }
}

export class EventClient extends StreamClient {
  readonly response: Response;
  #controller?: ReadableStreamDefaultController<Uint8Array>;

  constructor(headers: Record<string, string>) {
    super();
    const body = new ReadableStream<Uint8Array>({
      start: (controller) => void (this.#controller = controller),
      pull: () => this.flush(),
      cancel: () => {
        this.#controller = undefined;
        this.end();
      },
    });
    this.response = new Response(body, {
      headers: {
        ...headers,
        "content-type": "text/event-stream",
        // Without these, proxies hold events back in order to compress or buffer them.
        "cache-control": "no-store, no-transform",
        "x-accel-buffering": "no",
      },
    });
  }

  protected write(batch: MessageBatch): void {
    this.#controller!.enqueue(batch.events);
  }

  protected hasRoom(): boolean {
    return this.#controller!.desiredSize! > 0;
  }

  protected disconnect(): void {
    this.#controller?.close();
  }
}
