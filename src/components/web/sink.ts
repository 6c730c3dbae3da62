import type { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Checked } from "../../contracts/options.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Output } from "../../contracts/output.ts";
import { callEach, concurrencyOption } from "./calls.ts";
import { allowStatusOption, HttpClient, RUN_TRIES } from "./client.ts";
import { checkRequest, requestOptions } from "./request.ts";

const sinkOptions = { ...requestOptions, concurrency: concurrencyOption, allow_status: allowStatusOption };

export default defineStep({
  kind: "sink",
  type: "http",
  main: "url",
  summary: "Sends each record to a URL.",
  details: "Each request has an `Idempotency-Key` that is the same whenever it is sent again. " +
    "See [HTTP](connectors.md#http).",
  example: `{ kind: sink, type: http, method: PUT, url: "https://example.com/orders/\${id}", retry: { max: 5 } }`,
  options: sinkOptions,
  check: (options) => checkRequest(options),
  isStateless: true,
  create: (options, context) => new HttpSink(options, context, RUN_TRIES),
  createStreaming: (options, context) => new HttpSink(options, context, 1),
});

class HttpSink extends HttpClient implements Operator {
  constructor(readonly options: Checked<typeof sinkOptions>, context: StepContext, tries: number) {
    super({ ...options, method: options.method ?? "POST" }, context, tries);
  }

  process(batch: Batch, out: Output, from: string): Promise<void> {
    const callOf = this.callsFor(batch, out, from);
    return callEach(batch, out, this.options.concurrency, (row) => {
      const call = callOf(row);
      return out.attempt((_, interrupted) => this.exchange(call, (exchange) => exchange.readStart(), interrupted));
    });
  }
}
