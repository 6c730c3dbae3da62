import type { StepContext } from "../contracts/context.ts";
import { messageOf, RecordError } from "../util/errors.ts";
import type { Checked, OptionFields } from "../contracts/options.ts";
import { isIndex, restorer } from "../data/restore.ts";
import type { Operator } from "../contracts/step.ts";
import { defineStep, type StepType } from "../contracts/step_type.ts";
import { fromPlain, toPlain } from "../data/value.ts";
import { BatchBuilder, plainReader, type PlainRecord } from "./plain.ts";

export interface RecordStep<F extends OptionFields, R> {
  type: string;
  summary?: string;
  options?: F;
  /** The option that the short form gives. */
  main?: NoInfer<keyof F & string>;
  /**
   * Gives the record to pass on, or `null` or `undefined` to filter it; it may be `async`. What it throws fails that
   * record alone. `signal` aborts at the step's `timeout`, or when the run stops.
   */
  each(record: R, options: Checked<F>, signal: AbortSignal): unknown;
}

/** A transform from a function of one plain record. */
export function recordStep<F extends OptionFields, R = PlainRecord>(step: RecordStep<F, R>): StepType {
  const { type, main, summary = "", options = {} as F } = step;
  return defineStep({
    kind: "transform",
    type,
    main,
    summary,
    example: `{ type: ${type} }`,
    options,
    create: (checked, context) => operator((record, signal) => step.each(record as R, checked, signal), context),
  });
}

function operator(each: (record: unknown, signal: AbortSignal) => unknown, { step, signal }: StepContext): Operator {
  const isGuarded = step.timeout !== undefined || step.retry !== undefined;
  return {
    async process(batch, out) {
      const results = new BatchBuilder(), rows: number[] = [];
      // JavaScript may respell a number or move a field. Most records have only texts and doubles, where it does neither.
      const movesNames = batch.backing.shapes.some(({ names }) => names.some(isIndex));
      let mayChange = false;
      const read = plainReader(batch, (value) => {
        mayChange ||= typeof value === "object" && value !== null;
        return toPlain(value);
      });
      for (let i = 0; i < batch.size; i++) {
        const row = batch.rows[i];
        mayChange = movesNames;
        const record = read(row);
        try {
          let result = isGuarded ? out.attempt(async (signal) => await each(record, signal)) : each(record, signal);
          if (result instanceof Promise) result = await result;
          if (result === undefined || result === null) {
            out.filtered(1);
          } else {
            results.add(mayChange ? restorer(batch.record(row))(fromPlain(result)) : result);
            rows.push(row);
          }
        } catch (error) {
          out.fail(
            batch,
            row,
            error instanceof RecordError ? error : new RecordError(messageOf(error), { cause: error }),
          );
        }
        signal.throwIfAborted();
      }
      await out.emit(results.batch((row) => batch.lineage(rows[row])));
    },
  };
}
