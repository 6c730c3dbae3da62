import { checkServerIdentity, type PeerCertificate } from "node:tls";
import {
  type API,
  apiVersionsV1,
  Connection as Socket,
  type ConnectionOptions,
  ResponseError,
} from "@platformatic/kafka";
import { uncheckedChainError } from "../../util/certificates.ts";
import { connectionError, KafkaError, refusal, TOKEN_REFUSED } from "./errors.ts";
import { type Address, type Connecting, formatAddress, type Login } from "./options.ts";

const CONNECT_TIMEOUT = 10_000;
export const REQUEST_TIMEOUT = 15_000;

/** One connection to one broker, which is made when it is needed, and made again after it broke. */
export class KafkaConnection {
  #socket?: Socket;
  #opened?: Promise<Socket>;
  #hasAnswered = false;
  #isClosed = false;
  /** Requests that a broken socket fails are told only that it closed. */
  #lastError?: Error;

  /** `place` names the broker in errors. */
  constructor(
    readonly address: Address,
    readonly options: Connecting,
    readonly place = formatAddress(address),
    readonly timeout = REQUEST_TIMEOUT,
  ) {}

  /** Rejects with a `KafkaError` for the first error in the response. `action` is as `refusal` takes it. */
  async call<Args extends unknown[], Response>(action: string, api: API<Args, Response>, ...args: Args) {
    const { response, code } = await this.attempt(api, ...args);
    if (code !== undefined) throw refusal(code, action);
    return response;
  }

  /** Gives the response whatever errors it holds, with the code of the first. */
  async attempt<Args extends unknown[], Response>(
    api: API<Args, Response>,
    ...args: Args
  ): Promise<{ response: Response; code?: string }> {
    if (this.#isClosed) throw new KafkaError(`the connection to Kafka at ${this.place} is closed`, true);
    const opened = this.#opened ??= this.#open();
    let socket: Socket | undefined;
    try {
      const response = await api.async(socket = await opened, ...args);
      // A broker names its versions even before a login.
      this.#hasAnswered ||= api.key !== apiVersionsV1.api.key;
      return { response };
    } catch (error) {
      if (socket && error instanceof ResponseError) return { response: error.response, code: error.errors[0].apiId };
      if (this.#opened === opened) this.#drop();
      throw connectionError(this.#lastError ?? error, this.place, this.options, !!socket && this.#hasAnswered);
    }
  }

  async #open(): Promise<Socket> {
    const socket = this.#socket = new Socket("sohara", this.#socketOptions());
    this.#lastError = undefined;
    socket.on("error", (error) => this.#socket === socket && (this.#lastError = error));
    await socket.connect(this.address.host, this.address.port);
    // Brokers close connections that are idle.
    socket.once("close", () => this.#socket === socket && this.#drop());
    return socket;
  }

  #socketOptions(): ConnectionOptions {
    const { tls, auth } = this.options;
    const checkIdentity = (_: string, certificate: PeerCertificate) =>
      uncheckedChainError(certificate) ?? checkServerIdentity(this.address.host, certificate);
    return {
      connectTimeout: CONNECT_TIMEOUT,
      requestTimeout: this.timeout,
      tls: tls && { ...tls, rejectUnauthorized: true, checkServerIdentity: checkIdentity },
      sasl: auth && {
        ...auth,
        mechanism: auth.mechanism.toUpperCase() as Uppercase<Login["mechanism"]>,
        lazyReauthentication: true,
        // A broker refuses a token with a message in place of an error, and the client would take that for a success.
        authBytesValidator: (reply, done) =>
          "token" in auth && reply.length > 0 ? done(new Error(TOKEN_REFUSED)) : done(null, reply),
      },
    };
  }

  #drop(): void {
    const socket = this.#socket;
    this.#socket = this.#opened = undefined;
    socket?.close(() => {});
    // The client would wait until a broker that hangs has taken what is still unsent.
    socket?.socket?.on("error", () => {}).destroy();
  }

  /** Requests that wait are rejected. */
  close(): void {
    this.#isClosed = true;
    this.#drop();
  }
}
