import type { Batch } from "../../data/batch.ts";
import { RecordError } from "../../util/errors.ts";
import { opt } from "../../contracts/options.ts";
import type { Output } from "../../contracts/output.ts";

export const DEFAULT_TIMEOUT = 30_000;

export const concurrencyOption = opt.integer("How many records are in progress at once.", { min: 1, max: 1024 })
  .default(1);

/**
 * Starts `call` on the rows in order, with limited concurrency. A `RecordError` goes to `fail`, and if that ends the
 * run no later row is started. Without a `fail` of its own, it then waits for the earlier rows, as one may fail too.
 */
export async function callEach(
  batch: Batch,
  out: Output,
  concurrency: number,
  call: (row: number, index: number) => Promise<unknown>,
  fail?: (error: RecordError, index: number) => unknown,
): Promise<void> {
  let next = 0, hasEndedRun = false;
  const work = async () => {
    while (next < batch.size) {
      const index = next++;
      try {
        await call(batch.rows[index], index);
      } catch (error) {
        if (out.isStrict || !(error instanceof RecordError)) next = batch.size;
        if (!(error instanceof RecordError)) {
          if (hasEndedRun) return;
          throw error;
        }
        if (fail) await fail(error, index);
        else {
          hasEndedRun = out.isStrict;
          out.fail(batch, batch.rows[index], error);
        }
      }
    }
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, batch.size) }, work));
}
