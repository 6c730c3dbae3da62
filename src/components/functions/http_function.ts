import type { CallControl, CallerContext, FunctionHandle, Invocation } from "../../contracts/functions.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import { SILENT_REPORT } from "../../contracts/output.ts";
import { Batch } from "../../data/batch.ts";
import { parseJson } from "../../data/json_read.ts";
import { toJsonBytes } from "../../data/json_write.ts";
import { countedLineage } from "../../data/lineage.ts";
import { isTelemetry } from "../../messaging/event.ts";
import { RecordError } from "../../util/errors.ts";
import { concurrencyOption } from "../web/calls.ts";
import { allowStatusOption, HttpClient } from "../web/client.ts";
import { readWhole, replyOptions } from "../web/reply.ts";
import { checkRequest, requestOptions } from "../web/request.ts";
import { resultOf } from "./results.ts";

const fields = {
  ...requestOptions,
  method: requestOptions.method.default("POST"),
  description: opt.text("A sentence for people.").optional(),
  concurrency: concurrencyOption.default(8),
  allow_status: allowStatusOption,
  ...replyOptions,
};

export type HttpFunctionOptions = Checked<typeof fields>;

/** One entry of `functions` in `sohara.yaml`. */
export const httpFunctionOption = opt.object(fields).refine((options) => (checkRequest(options), options));

/** A function that is an HTTP endpoint. Each record is one request, and its reply is the result. */
export class HttpFunction extends HttpClient<CallerContext> implements FunctionHandle {
  readonly takesBatches = false;
  readonly capacity: number;

  /** `env` has what the declaration read from the environment, and `tries` is as for `HttpClient`. */
  constructor(
    readonly name: string,
    readonly options: HttpFunctionOptions,
    env: ReadonlyMap<string, string>,
    { signal, log, step, host, store, plan }: CallerContext,
    tries: number,
  ) {
    const scope = { vars: new Map(), env, clock: host.clock };
    super(options, { signal, log, step, host, store, scope, plan: { env: new Map([...plan.env, ...env]) } }, tries);
    this.capacity = options.concurrency;
  }

  async call([invocation]: readonly Invocation[], { interrupted }: CallControl): Promise<void> {
    const { input, key, cause } = invocation;
    const batch = Batch.of([parseJson(input)], countedLineage(this.name, 0, this.context.host.clock.now()));
    try {
      const call = this.request.bind(batch, SILENT_REPORT)(0);
      call.idempotencyKey = key;
      if (!isTelemetry(cause)) call.trace = cause.trace;
      invocation.result = await this.exchange(call, async (exchange) => {
        const { value } = await readWhole(exchange, this.options);
        return resultOf(this.name, toJsonBytes(value), (text) => exchange.excerpt(text));
      }, interrupted);
    } catch (error) {
      if (!(error instanceof RecordError) || error === interrupted?.reason) throw error;
      invocation.result = error;
    }
  }
}
