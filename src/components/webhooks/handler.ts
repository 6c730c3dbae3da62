import type { Context } from "hono";
import { withUsefulAdvice } from "../../contracts/advice.ts";
import type { Checked } from "../../contracts/options.ts";
import type { Awaitable } from "../../contracts/step.ts";
import { type Receipt, Refusal, type Submission, type TriggerContext } from "../../contracts/trigger.ts";
import { metadataOf } from "../../http/metadata.ts";
import { packingOf } from "../../formats/blocks/packing.ts";
import { Rejection, responseToError } from "../../http/rejection.ts";
import { authorizationCheck } from "./auth.ts";
import { BodyReader } from "./body.ts";
import type { OPTIONS } from "./options.ts";
import { recordsOf, unparsedRecord } from "./records.ts";
import { accepted, responseToResult } from "./replies.ts";
import { type Scheme, SCHEMES } from "./schemes.ts";
import { signatureCheck } from "./signature.ts";

const DEFAULT_TIMEOUT = 30_000, DEFAULT_MAX_BODY = 10 * 2 ** 20;
const LONGEST_KEY = 255;

/** Checks the requests of one trigger, submits their events, and answers them. */
export class RequestHandler {
  readonly bodies: BodyReader;
  readonly #scheme?: Scheme;
  readonly #checkAuthorization: ReturnType<typeof authorizationCheck>;
  readonly #checkSignature?: ReturnType<typeof signatureCheck>;
  readonly #hasParams: boolean;
  readonly #leadsToReply: boolean;
  readonly #takesRejects: boolean;
  #loggedStoreError?: string;

  constructor(readonly options: Checked<typeof OPTIONS>, readonly context: TriggerContext) {
    const { auth, max_body, path } = options, name = auth?.hmac?.scheme, { clock } = context;
    this.#scheme = name && SCHEMES[name];
    this.#checkAuthorization = auth && authorizationCheck(auth);
    this.#checkSignature = auth?.hmac && signatureCheck(auth.hmac, name ? `HMAC scheme="${name}"` : "HMAC", clock);
    this.#hasParams = !!path?.includes("/:");
    this.#leadsToReply = context.reaches.has("respond");
    // A service can't mend an event that it is told is invalid, so only a dead letter would keep that.
    this.#takesRejects = !name && ["assert", "schema"].some((type) => context.reaches.has(type));
    this.bodies = new BodyReader(max_body ?? this.#scheme?.maxBody ?? DEFAULT_MAX_BODY, clock);
  }

  readonly handle = async ({ req }: Context): Promise<Response> => {
    const { step, log } = this.context;
    try {
      const receipt = await this.#store(req);
      if (receipt instanceof Response) return receipt;
      this.#loggedStoreError = undefined;
      const ending = receipt.ending && await receipt.ending;
      // The event is stored, and a 504 would have such a service count its delivery as failed.
      const isOnlyLate = ending?.is === "timeout" && this.#scheme?.answerWithin !== undefined;
      return ending && !isOnlyLate ? responseToResult(receipt.id, ending) : accepted(receipt.id);
    } catch (error) {
      if (error instanceof Refusal && error.reason === "store" && error.message !== this.#loggedStoreError) {
        log("error", `requests get 503: ${this.#loggedStoreError = error.message}`);
      }
      if (error instanceof Rejection) error.message = withUsefulAdvice(error.message, step, [step]);
      return responseToError(error);
    }
  };

  /** A function of its own, so that the body can be freed while the caller waits for a reply. */
  async #store(req: Context["req"]): Promise<Receipt | Response> {
    const { bodies, context, options: { auth, keep } } = this, request = req.raw, { headers } = request;
    const arrival = context.clock.now(), user = this.#checkAuthorization?.(headers);
    try {
      const sent = await bodies.read(request), encoding = headers.get("content-encoding") ?? this.#compressionOf(sent);
      this.#checkSignature?.(request, sent);
      const body = encoding ? await bodies.unpack(request, sent, encoding) : sent;
      const inBody = this.#scheme?.inspect?.(body), idHeader = auth?.hmac?.id_header;
      if (inBody?.challenge !== undefined) return Response.json({ challenge: inBody.challenge });
      const key = inBody?.id || (idHeader && headers.get(idHeader)) || headers.get("idempotency-key");
      const records = this.#recordsOf(request, body);
      return await context.submit({
        records: records instanceof Promise ? await records : records,
        metadata: metadataOf(request, req.path, this.#hasParams ? req.param() : undefined, keep, auth?.hmac?.header),
        traceparent: headers.get("traceparent") ?? undefined,
        tracestate: headers.get("tracestate") ?? undefined,
        idempotencyKey: key ? scopedKey(key, req.path, user) : undefined,
        isSentOnce: this.#scheme?.sendsOnce,
        ...this.#leadsToReply && this.#callerOf(request, arrival),
      });
    } finally {
      bodies.release(request);
    }
  }

  /** A compressed file is often sent as it is, without a header that says so. */
  #compressionOf(body: Uint8Array): string | undefined {
    const packing = this.options.body === "auto" ? packingOf(body) : undefined;
    return packing === "zip" ? undefined : packing;
  }

  #recordsOf({ method, headers }: Request, body: Uint8Array): Awaitable<Submission["records"]> {
    const { options } = this, type = headers.get("content-type") ?? "";
    if (options.body !== "auto") return [unparsedRecord(body, type, options.body)];
    // Some clients name a type on every request, also where the method has no use for a body.
    const isBodiless = body.length === 0 && method !== "POST" && method !== "PUT" && method !== "PATCH";
    const note = (message: string) => this.context.log("info", message);
    return recordsOf(body, isBodiless ? "" : type, this.bodies.limit, note, options);
  }

  #callerOf(request: Request, arrival: number): Pick<Submission, "waitFor" | "signal" | "takesRejects"> {
    const { step, clock } = this.context, limit = this.#scheme?.answerWithin;
    // A service counts the time that its body took to arrive.
    const waitFor = step.timeout ?? (limit ? Math.max(1, arrival + limit - clock.now()) : DEFAULT_TIMEOUT);
    // Watching for a caller to hang up adds a sixth to the cost of its request.
    return this.#takesRejects ? { waitFor, signal: request.signal, takesRejects: true } : { waitFor };
  }
}

/** A key counts for one path and user, as callers of `/devices/1` and `/devices/2` know nothing of each other's keys. */
function scopedKey(key: string, path: string, user: string | void): string {
  if (key.length > LONGEST_KEY) {
    throw new Rejection(400, `the Idempotency-Key or delivery id is longer than ${LONGEST_KEY} characters`);
  }
  return JSON.stringify(user === undefined ? [key, path] : [key, path, user]);
}
