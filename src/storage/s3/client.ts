import { readUpTo } from "../../http/exchange.ts";
import { verdictOn } from "../../http/status.ts";
import { unlessAborted } from "../../util/abort.ts";
import { messageOf, RecordError } from "../../util/errors.ts";
import { Semaphore } from "../../util/semaphore.ts";
import { Retries } from "../remote/retries.ts";
import { send } from "../remote/send.ts";
import { addressOf, problemWith, urlOf } from "./address.ts";
import { Credentials, secretsOf } from "./credentials.ts";
import { adviceOn, ErrorReply, mayHaveActed, S3Error } from "./errors.ts";
import { isRegion, readSettings, type Settings, type Variables } from "./settings.ts";
import { signed } from "./signature.ts";
import { parseXml, type XmlElement } from "./xml.ts";

/** What the requests of one piece of work share. */
export interface Task {
  /** Completes "can't …" in a message, as `read s3://bucket/key` does. */
  purpose: string;
  signal?: AbortSignal;
  tries?: number;
}

export interface S3Request extends Task {
  method: "GET" | "HEAD" | "PUT" | "POST" | "DELETE";
  path: string;
  query?: Record<string, string | undefined>;
  headers?: Record<string, string>;
  body?: Uint8Array;
  /** A try has failed, and yet the store may have carried it out. */
  onDoubt?(): void;
}

type Sent = Awaited<ReturnType<typeof send>>;

/** A mistyped endpoint should fail within seconds. A store that has answered before is worth half a minute. */
const TRIES_TO_REACH = 4, TRIES = 9;
/** How often one request is sent again at once, with another region, time, key or set of headers. */
const MAX_CORRECTIONS = 4;
/** In milliseconds. A body is given time for 256 kB a second on top, and each timeout doubles the next. */
const TIMEOUT = 30_000, BYTES_PER_MILLISECOND = 256;
const MAX_XML_BYTES = 2 ** 24;
const PARTS_AT_ONCE = 8;
/** A redirect is never followed, as its address would get a signed request. A region that it names is taken up. */
const REDIRECTS = [301, 302, 303, 307, 308];
const CONDITIONS = ["if-match", "if-none-match"];

/** Signs requests, and tries them again as S3's documentation says. It learns each bucket's region and the store's time. */
export class S3Client {
  /** Bounds the memory of all uploads together. */
  readonly parts: Semaphore = new Semaphore(PARTS_AT_ONCE);
  readonly #credentials: Credentials;
  readonly #http?: Deno.HttpClient;
  readonly #regions = new Map<string, string>();
  /** The methods for which the store has said that it has no conditions. */
  readonly #unconditional = new Set<string>();
  #clockOffset = 0;
  #hasAnswered = false;

  static async create(variables: Variables): Promise<S3Client> {
    return new S3Client(await readSettings(variables));
  }

  private constructor(readonly settings: Settings) {
    this.#credentials = new Credentials(settings);
    if (!settings.caBundle) return;
    try {
      this.#http = Deno.createHttpClient({ caCerts: [Deno.readTextFileSync(settings.caBundle)] });
    } catch (cause) {
      throw new Error(`the file of AWS_CA_BUNDLE is of no use: ${messageOf(cause)}`, { cause });
    }
  }

  /** Gives a reply of the status 2xx, or 416 to a range, which the caller reads and closes. */
  open(request: S3Request): Promise<Sent> {
    return this.#run(request, (reply) => reply);
  }

  /** For a reply whose body is small, or does not matter. */
  fetch(request: S3Request, limit = MAX_XML_BYTES): Promise<{ response: Response; body: Uint8Array }> {
    return this.#run(request, async (reply) => ({ response: reply.response, body: await bodyOf(reply, limit) }));
  }

  /** A store that takes long sends 200 first, and then either this document or an error. */
  xml(request: S3Request, name: string): Promise<{ response: Response; root: XmlElement }> {
    return this.#run(request, async (reply) => {
      const root = parseXml(await bodyOf(reply, MAX_XML_BYTES));
      if (root?.name === name) return { response: reply.response, root };
      throw errorIn(reply, root);
    });
  }

  async #run<T>(request: S3Request, take: (reply: Sent) => T | Promise<T>): Promise<T> {
    const { signal = new AbortController().signal, body, purpose } = request, { bucket, key } = addressOf(request.path);
    const retries = new Retries(this.settings.tries ?? request.tries ?? TRIES, signal);
    const isPatient = () => this.#hasAnswered || this.settings.tries !== undefined;
    let timeout = TIMEOUT + (body?.length ?? 0) / BYTES_PER_MILLISECOND;
    try {
      const problem = problemWith(key);
      if (problem) throw new Error(problem);
      for (let corrections = 0, failures = 0;;) {
        const region = this.#regions.get(bucket) ?? this.settings.region;
        try {
          return await take(await this.#send(request, region, timeout, signal));
        } catch (error) {
          if (error instanceof ErrorReply && this.#correct(error, request, region) && corrections++ < MAX_CORRECTIONS) {
            continue;
          }
          if (signal.aborted || mayHaveActed(error)) request.onDoubt?.();
          const kind = error instanceof RecordError && error.class;
          if (kind === "timeout") timeout *= 2;
          if (!isPatient() && (kind === "timeout" || ++failures === TRIES_TO_REACH)) throw error;
          await retries.afterFailure(error);
        }
      }
    } catch (error) {
      signal.throwIfAborted();
      const advice = error instanceof ErrorReply ? adviceOn(error, this.#credentials.source?.name) : "";
      throw new S3Error(`can't ${purpose}: ${messageOf(error)}${advice}`, error);
    }
  }

  async #send(request: S3Request, region: string, timeout: number, signal: AbortSignal): Promise<Sent> {
    const { method, body, query = {} } = request;
    const url = urlOf(addressOf(request.path), query, { ...this.settings, region });
    let headers: Record<string, string> = { ...request.headers };
    if (this.#unconditional.has(method)) { for (const name of CONDITIONS) delete headers[name]; }
    const coming = this.#credentials.get(), keys = coming && await unlessAborted(coming, [signal]);
    if (keys) headers = signed({ method, url, headers, region, time: Date.now() + this.#clockOffset }, keys);
    // It is added unsigned, since proxies rewrite it. With it, `fetch` leaves an object's bytes as they are stored.
    headers["accept-encoding"] = "identity";
    const reply = await send({ method, url, headers, bytes: body, spelling: url.href, page: 1 }, {
      signal,
      timeout,
      client: this.#http,
      allowed: REDIRECTS,
      takesAnyStatus: true,
      secrets: secretsOf(keys),
    });
    this.#hasAnswered = true;
    if (reply.response.ok || reply.response.status === 416 && headers.range) return reply;
    throw errorIn(reply, parseXml(await bodyOf(reply, MAX_XML_BYTES)));
  }

  /** Learns what the refusal has to teach, and tells whether the request can then succeed. */
  #correct({ code, details, response: { status, headers } }: ErrorReply, request: S3Request, region: string): boolean {
    const named = details?.get("Region") ?? headers.get("x-amz-bucket-region");
    if ([301, 307, 400].includes(status) && named && named !== region && isRegion(named)) {
      this.#regions.set(addressOf(request.path).bucket, named);
      return true;
    }
    if (code === "RequestTimeTooSkewed") {
      const time = Date.parse(details?.get("ServerTime") ?? headers.get("date") ?? "");
      if (time) this.#clockOffset = time - Date.now();
      return !!time;
    }
    if (code === "ExpiredToken" || code === "TokenRefreshRequired") return this.#credentials.forget(), true;
    const isConditional = CONDITIONS.some((name) => request.headers?.[name]);
    if (code !== "NotImplemented" || !isConditional) return false;
    this.#unconditional.add(request.method);
    return true;
  }
}

/** Reads the body, and closes the reply. */
async function bodyOf(reply: Sent, limit: number): Promise<Uint8Array> {
  const body = await readUpTo(limit, reply.read).finally(reply.close);
  if (!body) throw new Error("the endpoint's reply is far longer than that of an S3 store; check AWS_ENDPOINT_URL");
  return body;
}

/** Only the code and the message are shown. The rest may repeat the request with its token. */
function errorIn({ response, excerpt }: Sent, root: XmlElement | undefined): ErrorReply {
  const details = root?.name === "Error" ? root : undefined, message = details?.get("Message")?.replace(/\.$/, "");
  const said = details
    ? excerpt(`${response.status} ${details.get("Code")}${message ? ` (${message})` : ""}`)
    : `${response.status}${response.ok ? " with something else than S3 would" : ` ${excerpt(response.statusText)}`}`;
  return new ErrorReply(response, details, said.trim(), verdictOn(response, "", Date.now()).retryAfter);
}
