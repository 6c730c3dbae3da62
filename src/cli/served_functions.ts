import type { CalledMany } from "../api/mod.ts";
import { decodeText } from "../bytes/bytes.ts";
import type { CallControl, FunctionHandle, Functions, Invocation } from "../contracts/functions.ts";
import type { Plan } from "../contracts/plan.ts";
import { toJsonBytes } from "../data/json_write.ts";
import { type Fields, toPlain, type Value } from "../data/value.ts";
import { dataFolderOf } from "../runtime/data.ts";
import { formatDuration } from "../util/duration.ts";
import { RecordError, SoharaError } from "../util/errors.ts";
import { AdminClient } from "./admin_client.ts";

/** A request holds this many records at most, or about this many bytes. The first is small, to fail early. */
const FIRST_RECORDS = 100, MOST_RECORDS = 10_000, MOST_BYTES = 4 * 2 ** 20;

/** The functions of the server that has the data folder of this flow, if one runs. */
export async function servedFunctions(plan: Plan, data: string | undefined): Promise<Functions | undefined> {
  const client = await AdminClient.ofServer(plan.folder, { data: dataFolderOf(plan, data) });
  return client && { open: (name, { step }) => Promise.resolve(new ServedFunction(client, name, step.timeout)) };
}

/** A function that a run calls through a server's admin API. */
class ServedFunction implements FunctionHandle {
  readonly takesBatches = true;
  readonly capacity = 16;
  #most = FIRST_RECORDS;

  constructor(readonly client: AdminClient, readonly name: string, readonly timeout: number | undefined) {}

  async call(invocations: readonly Invocation[], { signal, interrupted, stopsAtFailure }: CallControl): Promise<void> {
    for (let start = 0; start < invocations.length && !interrupted?.aborted;) {
      const records: string[] = [];
      for (let size = 0; size < MOST_BYTES && records.length < this.#most && start < invocations.length;) {
        const { input } = invocations[start++];
        records.push(decodeText(input, 0, input.length));
        size += input.length;
      }
      const hasFailure = await this.#send(invocations.slice(start - records.length, start), records, signal);
      this.#most = Math.min(4 * this.#most, MOST_RECORDS);
      if (hasFailure && stopsAtFailure) return;
    }
  }

  /** Tells whether a record failed. */
  async #send(invocations: Invocation[], records: string[], signal: AbortSignal): Promise<boolean> {
    const body = `{"records":[${records}],"keys":${JSON.stringify(invocations.map(({ key }) => key))}}`;
    const query = { timeout: this.timeout === undefined ? undefined : formatDuration(this.timeout) };
    const reply = await this.client.call("POST", ["functions", this.name, "calls"], { body, query, signal })
      .catch((error) => {
        signal.throwIfAborted();
        throw error instanceof SoharaError ? new RecordError(error.message, { class: "io" }) : error;
      }) as Fields;
    (reply.get("results") as Value[]).forEach((result, index) => invocations[index].result = toJsonBytes(result));
    const failures = toPlain(reply.get("failures")!) as CalledMany["failures"];
    for (const { index, message, class: kind, final } of failures) {
      invocations[index].result = new RecordError(message, { class: kind, isFinal: final });
    }
    return failures.length > 0;
  }
}
