import { isIP } from "node:net";
import { checkServerIdentity, type ConnectionOptions } from "node:tls";
import { Redis } from "ioredis";
import { uncheckedChainError } from "../../util/certificates.ts";
import { messageOf, SoharaError } from "../../util/errors.ts";
import { StoreUnavailableError } from "../../contracts/store.ts";
import type { Address } from "./address.ts";

/** How long the server may be silent while it owes an answer, in milliseconds. */
export const TIMEOUT = 5000;
const CONNECT_TIMEOUT = 3000;
/** After an attempt to connect has failed, calls fail with its error for this long. */
const RETRY_DELAY = 250;

/** Plainer words for some of the server's refusals, by the word that they begin with. */
const CAUSES: Record<string, string> = {
  LOADING: "the server is still loading its data",
  BUSY: "the server is busy with a long script",
  NOAUTH: "the server wants a login; give `password`, and `user` for an ACL user",
  WRONGPASS: "the server refused the user or the password",
};

/** The server can't be used yet, but will be without anyone's help. */
export class ServerLoadingError extends StoreUnavailableError {}

/**
 * One connection to the server, made when a call needs it. The client's own reconnecting is off, since it would send
 * unanswered commands again, and to a server that `prepare` has not seen.
 */
export class RedisConnection {
  readonly #address: Address;
  readonly #label: string;
  readonly #prepare: (client: Redis) => Promise<unknown>;
  #client: Promise<Redis> | undefined;
  #retryAt = Infinity;
  /** Why the socket was closed. The client tells its commands only that it was. */
  #socketError: unknown;
  #isClosed = false;

  /** `prepare` runs on each new connection before any call does. */
  constructor(address: Address, label: string, prepare: (client: Redis) => Promise<unknown> = () => Promise.resolve()) {
    this.#address = address;
    this.#label = label;
    this.#prepare = prepare;
  }

  /** Runs a request once, and turns its failure into one of the store's errors. */
  async use<T>(request: (client: Redis) => Promise<T>): Promise<T> {
    if (this.#isClosed) throw this.#explain("it has been closed");
    if (!this.#client || performance.now() >= this.#retryAt) this.#client = this.#connect();
    try {
      return await request(await this.#client);
    } catch (error) {
      throw this.#explain(error);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const client = await this.#client?.catch(() => undefined);
    if (client) await end(client);
  }

  async #connect(): Promise<Redis> {
    this.#retryAt = Infinity;
    this.#socketError = undefined;
    let client: Redis | undefined;
    try {
      await this.#logIn(client = newClient(this.#address));
      await this.#prepare(client);
      if (client.status === "end") throw new Error("Connection is closed.");
      return client.once("end", () => this.#client = undefined);
    } catch (error) {
      const explained = this.#explain(error);
      if (client) await end(client);
      this.#retryAt = performance.now() + RETRY_DELAY;
      throw explained;
    }
  }

  /** Left to itself, the client would go on without a login, or in another database, if the server refused these. */
  async #logIn(client: Redis): Promise<void> {
    const { database, user, password } = this.#address;
    client.on("error", (error) => this.#socketError = error);
    await client.connect();
    if (user || password) await client.call("AUTH", ...user ? [user] : [], password ?? "");
    if (database) await client.call("SELECT", database);
  }

  /** The client's error is not kept as the cause, since it holds the command's arguments. */
  #explain(error: unknown): Error {
    if (error instanceof SoharaError) return error;
    const { password, tls } = this.#address;
    let cause = messageOf(error);
    const [code] = cause.split(" ");
    if (/^Connection is closed|^Stream isn't writeable/.test(cause)) {
      cause = this.#socketError ? messageOf(this.#socketError) : "the server closed the connection";
      cause = cause.startsWith("Socket timeout")
        ? "the server does not answer"
        : `${cause}. Check that it runs, its address, and ${
          tls ? "its certificate and `tls`" : "whether it wants TLS"
        }`;
    }
    cause = CAUSES[code] ?? (password ? cause.replaceAll(password, "***") : cause);
    return new (code === "LOADING" ? ServerLoadingError : StoreUnavailableError)(`can't use ${this.#label}: ${cause}`);
  }
}

function newClient(address: Address): Redis {
  return new Redis({
    host: address.host,
    port: address.port,
    tls: tlsOptionsOf(address),
    protocol: 2,
    lazyConnect: true,
    retryStrategy: null,
    enableOfflineQueue: false,
    enableReadyCheck: false,
    disableClientInfo: true,
    connectTimeout: CONNECT_TIMEOUT,
    socketTimeout: TIMEOUT,
  });
}

/** A frozen server would never answer a polite goodbye. */
async function end(client: Redis): Promise<void> {
  if (client.status === "end" || !client.stream) return;
  const ended = new Promise((resolve) => client.once("end", resolve));
  client.stream.destroy();
  await ended;
}

/** The files are read for each connection, so that renewed certificates are taken up. */
function tlsOptionsOf({ host, tls }: Address): ConnectionOptions | undefined {
  return tls && {
    ca: readPem(tls.ca),
    cert: readPem(tls.cert),
    key: readPem(tls.key),
    servername: isIP(host) ? undefined : host,
    rejectUnauthorized: true,
    checkServerIdentity: (_, certificate) => uncheckedChainError(certificate) ?? checkServerIdentity(host, certificate),
  };
}

function readPem(path: string | undefined): string | undefined {
  try {
    return path && Deno.readTextFileSync(path);
  } catch (error) {
    throw new Error(`can't read ${path}, which \`tls\` names: ${messageOf(error)}`);
  }
}
