import type { Context } from "hono";
import { withUsefulAdvice } from "../../contracts/advice.ts";
import { SoharaError } from "../../util/errors.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import { defineTrigger, type Receipt, Refusal, type TriggerContext, type WorkerType } from "../../contracts/trigger.ts";
import { valueOptions } from "../../formats/options.ts";
import { bearerCheck } from "../../http/bearer.ts";
import { authOption, signatureCheck } from "./auth.ts";
import { BodyReader } from "./body.ts";
import type { Listeners } from "../../http/listeners.ts";
import { metadataOf } from "../../http/metadata.ts";
import { recordsOf } from "./records.ts";
import { accepted, responseToResult } from "./replies.ts";
import { Rejection, responseToError } from "../../http/rejection.ts";
import { bindAddressOf, shapeOf } from "../../http/routes.ts";

const DEFAULT_TIMEOUT = 30_000;
const LONGEST_KEY = 255;

const worker: WorkerType<Listeners> = {
  name: "http",
  summary: "Listens for HTTP requests.",
  start: async (context) => new (await import("../../http/listeners.ts")).Listeners(context),
  stop: (listeners) => listeners.close(),
};

const options = {
  method: opt.list(opt.choice(["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]), "The methods that it takes.")
    .default("POST"),
  path: opt.text("Such as `/orders/:id`, where `meta('params.id')` reads the parameter. The default is `/` and the id.")
    .optional().refine(checkPath),
  host: opt.text("The address to listen on. The default is `--host`, or 127.0.0.1.").optional(),
  port: opt.integer("The default is `--port`, or 9527. With 0, a free one is picked.", { min: 0, max: 65_535 })
    .optional(),
  auth: authOption,
  keep: opt.list(opt.text(), "Headers and query parameters to store for `meta()`, though they look like credentials.")
    .default([]).refine((names) => names.map((name) => name.toLowerCase())),
  max_body: opt.size("The largest body, both as sent and once unpacked.").default("10MiB").refine((size) => {
    if (size >= 1 && size <= MAX_RECORD_BYTES) return size;
    throw new SoharaError(`max_body must be from 1 byte to ${MAX_RECORD_BYTES / 2 ** 20}MiB`);
  }),
  ...valueOptions,
};

export default defineTrigger({
  type: "http",
  main: "path",
  worker,
  summary: "Fires on an HTTP request, and answers 202 once that is on disk.",
  details: "`meta()` reads the request's `method`, `path`, `params`, `query` and `headers`, without credentials. " +
    "If the trigger leads to a `respond` sink, the caller waits for that, for the trigger's `timeout` (30s by default).",
  example: "{ id: orders, type: http, method: POST, path: /shops/:shop/orders }",
  options,
  payload: { description: "The body: a JSON value, the fields of a form, or each row of NDJSON or CSV." },
  reply: {
    description: "Unless a `respond` sink answers.",
    type: "object",
    properties: { id: { type: "string", description: "The event's id." } },
    required: ["id"],
  },
  spreads: true,
  claims(checked, { step, listen }) {
    const path = checked.path ?? `/${step.id}`, { address } = bindAddressOf(checked, listen);
    return new Map(
      checked.method.map((method) => [`${method} ${shapeOf(path)} ${address}`, `${method} ${path} on ${address}`]),
    );
  },
  bind(checked, context) {
    const { flow, step, worker, signal } = context, { method: methods, path = checkPath(`/${step.id}`) } = checked;
    const bodies = new BodyReader(checked.max_body, context.clock);
    const handle = handlerOf(checked, bodies, context);
    const url = worker.add({ methods, path, owner: `${flow}/${step.id}`, handle }, checked, signal);
    return { describe: () => `${methods.join(", ")} ${url}`, unbind: () => bodies.close() };
  },
});

function handlerOf(
  { path, auth, keep, max_body, ...reading }: Checked<typeof options>,
  bodies: BodyReader,
  context: TriggerContext,
) {
  const checkToken = auth?.bearer && bearerCheck(auth.bearer);
  const checkSignature = auth?.hmac && signatureCheck(auth.hmac, context.clock);
  const waitFor = context.reaches.has("respond") ? context.step.timeout ?? DEFAULT_TIMEOUT : undefined;
  const hasParams = path?.includes("/:");
  let loggedStoreError: string | undefined;

  /** A function of its own, so that the body can be freed while the caller waits for a reply. */
  async function store(req: Context["req"]): Promise<Receipt> {
    const request = req.raw, { headers, method } = request;
    checkToken?.(headers);
    try {
      const sent = await bodies.read(request), encoding = headers.get("content-encoding");
      checkSignature?.(headers, sent);
      const body = encoding ? await bodies.unpack(request, sent, encoding) : sent;
      // Some clients name a type on every request, also where the method has no use for a body.
      const isBodiless = body.length === 0 && method !== "POST" && method !== "PUT" && method !== "PATCH";
      const type = isBodiless ? "" : headers.get("content-type") ?? "";
      const records = recordsOf(body, type, max_body, (message) => context.log("info", message), reading);
      return await context.submit({
        records: records instanceof Promise ? await records : records,
        metadata: metadataOf(request, req.path, hasParams ? req.param() : undefined, keep),
        traceparent: headers.get("traceparent") ?? undefined,
        tracestate: headers.get("tracestate") ?? undefined,
        idempotencyKey: idempotencyKeyOf(headers, req.path),
        waitFor,
      });
    } finally {
      bodies.release(request);
    }
  }

  return async ({ req }: Context): Promise<Response> => {
    try {
      const { id, ending } = await store(req);
      loggedStoreError = undefined;
      return ending ? responseToResult(id, await ending) : accepted(id);
    } catch (error) {
      if (error instanceof Refusal && error.reason === "store" && error.message !== loggedStoreError) {
        context.log("error", `requests get 503: ${loggedStoreError = error.message}`);
      }
      if (error instanceof Rejection) error.message = withUsefulAdvice(error.message, context.step, [context.step]);
      return responseToError(error);
    }
  };
}

/** A key counts for one path, as callers of `/devices/1` and `/devices/2` know nothing of each other's keys. */
function idempotencyKeyOf(headers: Headers, path: string): string | undefined {
  const key = headers.get("idempotency-key");
  if (!key) return undefined;
  if (key.length > LONGEST_KEY) {
    throw new Rejection(400, `the Idempotency-Key is longer than ${LONGEST_KEY} characters`);
  }
  return JSON.stringify([key, path]);
}

function checkPath(written: string): string {
  const segments = written.split("/").filter(Boolean);
  const odd = segments.find((segment) => !/^:\w+$|^[^:*?#{}%\s][^*?#{}%\s]*$/.test(segment));
  if (odd !== undefined) {
    throw new SoharaError(`a path can't have "${odd}"; it is made of words and parameters, as in /orders/:id`);
  }
  const twice = segments.find((segment, index) => segment.startsWith(":") && segments.indexOf(segment) < index);
  if (twice) throw new SoharaError(`the path has the parameter ${twice} twice; rename one`);
  return `/${segments.join("/")}`;
}
