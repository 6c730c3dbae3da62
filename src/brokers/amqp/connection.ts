import type { Socket } from "node:net";
import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { type Channel, type ChannelModel, connect, credentials } from "amqplib";
import { uncheckedChainError } from "../../util/certificates.ts";
import { messageOf, SoharaError } from "../../util/errors.ts";
import { keepHeaderBytes } from "./headers.ts";
import { type AmqpQueue, type AmqpServers, serversOf, vhostOf } from "./options.ts";

/** In seconds. Either side gives the other up after two or three of them. */
const HEARTBEAT = 10;
const CONNECT_TIMEOUT = 5000, CLOSE_TIMEOUT = 1000;

export const ReplyCode = { accessRefused: 403, notFound: 404, locked: 405 } as const;

export function hasReplyCode(error: unknown, code: number): boolean {
  return (error as { code?: unknown } | undefined)?.code === code;
}

/** What the server said, without the client's words around it. */
export function reasonOf(error: unknown): string {
  const message = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  return /with message "(.*)"/s.exec(message)?.[1] ?? message;
}

/** One connection, which is not opened again once it is lost. */
export class AmqpConnection {
  readonly model: ChannelModel;
  readonly #socket: Socket;
  readonly #lost = new AbortController();

  private constructor(model: ChannelModel) {
    this.model = model;
    this.#socket = (model.connection as unknown as { stream: Socket }).stream;
    model.on("error", (error) => this.fail(error)).on("close", (error) => this.fail(error));
    joinWrites(this.#socket);
    keepHeaderBytes(model);
  }

  static async open(servers: AmqpServers, signal: AbortSignal): Promise<AmqpConnection> {
    let failure: unknown;
    for (const url of servers.url) {
      signal.throwIfAborted();
      // The signal would also end an open socket, which must be closed in good order instead.
      const dialling = new AbortController(), giveUp = () => dialling.abort(signal.reason);
      signal.addEventListener("abort", giveUp);
      try {
        return new AmqpConnection(await dial(url, servers, dialling.signal));
      } catch (error) {
        failure = error;
      } finally {
        signal.removeEventListener("abort", giveUp);
      }
    }
    throw new SoharaError(`can't connect to ${serversOf(servers)}: ${explain(failure, servers)}`, { cause: failure });
  }

  /** Aborts with the cause once the connection, or a channel that is `needed`, has ended. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  fail(error: unknown): void {
    this.#lost.abort(error ?? new Error("the connection was closed"));
  }

  needed<C extends Channel>(channel: C): C {
    channel.on("error", (error) => this.fail(error));
    return channel;
  }

  /** The server closes the channel of a request that it refuses, so what may be refused gets one of its own. */
  async withChannel<T>(task: (channel: Channel) => Promise<T>): Promise<T> {
    const channel = await this.model.createChannel();
    channel.on("error", () => {});
    try {
      return await task(channel);
    } finally {
      await channel.close().catch(() => {});
    }
  }

  /** Gives the number of messages that are ready. A queue that is there is taken as it is, whatever its arguments. */
  async findQueue({ queue, declare }: AmqpQueue): Promise<number> {
    try {
      return (await this.withChannel((channel) => channel.checkQueue(queue!))).messageCount;
    } catch (error) {
      if (!hasReplyCode(error, ReplyCode.notFound)) throw error;
      if (!declare) {
        throw new Error(`${reasonOf(error)}. Check the name, or set \`declare: quorum\` to have the queue made`);
      }
      const options = { durable: true, arguments: { "x-queue-type": declare } };
      return (await this.withChannel((channel) => channel.assertQueue(queue, options))).messageCount;
    }
  }

  /** A server that blocks or hangs would not answer. */
  async close(): Promise<void> {
    const { promise: late, resolve } = Promise.withResolvers<void>(), timer = setTimeout(resolve, CLOSE_TIMEOUT);
    await Promise.race([this.model.close().catch(() => {}), late]);
    clearTimeout(timer);
    // The error makes the client stop its heartbeats, and reject what still waits.
    this.#socket.destroy(new Error("the connection was closed"));
  }
}

function dial(address: string, { tls }: AmqpServers, signal: AbortSignal): Promise<ChannelModel> {
  const url = new URL(address), host = url.hostname.replace(/^\[|\]$/g, "");
  if (tls) url.protocol = "amqps:";
  if (!url.searchParams.has("heartbeat")) url.searchParams.set("heartbeat", String(HEARTBEAT));
  const isExternal = url.searchParams.get("auth_mechanism")?.toLowerCase() === "external" ||
    (tls?.cert && !url.username);
  const options = {
    ...tls,
    checkServerIdentity: (_: string, certificate: PeerCertificate) =>
      uncheckedChainError(certificate) ?? checkServerIdentity(host, certificate),
    credentials: isExternal ? credentials.external() : undefined,
    clientProperties: { connection_name: "sohara" },
    noDelay: true,
    timeout: CONNECT_TIMEOUT,
    signal,
  };
  return connect(url.href, options);
}

function explain(error: unknown, { url }: AmqpServers): string {
  const reason = reasonOf(error), last = url.at(-1)!;
  if (reason.startsWith("ACCESS_REFUSED")) return "the login was refused. Check the user and the password in `url`";
  if (/ConnectionOpenOk|NOT_ALLOWED/.test(reason)) {
    return `the virtual host "${vhostOf(last)}" is not there, or not open to this user. Check the path of \`url\``;
  }
  if (/cert|issuer|altnames/i.test(reason)) return `${reason}. Check the host's name and \`tls.ca\``;
  return `${reason}. Check that it runs, the port, and whether that takes amqp:// or amqps://`;
}

/** The client writes each message by itself, and that system call costs more than all else that is done for it. */
function joinWrites(socket: Socket): void {
  const write = socket.write.bind(socket) as (bytes: Uint8Array) => boolean;
  socket.write = (bytes: Uint8Array) => {
    if (!socket.writableCorked) {
      socket.cork();
      queueMicrotask(() => socket.uncork());
    }
    return write(bytes);
  };
}
