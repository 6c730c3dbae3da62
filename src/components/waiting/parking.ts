import type { Batch } from "../../data/batch.ts";
import type { Scope } from "../../contracts/context.ts";
import { batchOf, type Parking, type Returned, type Stored } from "../../contracts/envelope.ts";
import { RecordError } from "../../util/errors.ts";
import type { Provenance } from "../../data/lineage.ts";
import { type Expression, opt, type Option, type Template } from "../../contracts/options.ts";
import type { Output } from "../../contracts/output.ts";
import { wrapperOf } from "../../data/wrapper.ts";
import { compile, type Compiled } from "../../expr/compile.ts";
import { isBlank } from "../../expr/convert.ts";
import { compileTemplate } from "../../expr/template.ts";
import { type ParkedData, parkedDataOf } from "./parked_data.ts";

/** An option that reads a value from the record, written either as `order.id` or as `"${order.id}"`. */
export function readingOption(description = ""): Option<Expression | Template> {
  return opt.either([opt.expression(), opt.template()], description);
}

export function compileReading(reading: Expression | Template, scope: Scope): Compiled {
  return "parts" in reading ? compileTemplate(reading, scope).typed : compile(reading, scope);
}

/** Fails a record that lacks the value, since it would wait for ever, or for the wrong signal or person. */
export function required(reading: Compiled, option: string, batch: Batch, out: Output, isEmpty = isBlank) {
  const read = reading.bind(batch, out);
  return (row: number) => {
    const value = read(row);
    if (isEmpty(value)) throw new RecordError(`\`${option}\` is empty: ${reading.describer(batch, out)(row)}`);
    return value;
  };
}

/**
 * Parks each row as `parkingOf` says. That may throw a `RecordError`, or give nothing to let the row through. The batch
 * is emitted even if it is empty, so that later steps report a misspelt column now and not when the records return.
 */
export function parkEach(
  batch: Batch,
  out: Output,
  parkingOf: (row: number) => Parking | undefined,
  onParked?: (row: number, id: string) => void,
): Promise<void> {
  return out.emit(batch.where((row) => {
    try {
      const parking = parkingOf(row);
      if (!parking) return true;
      const id = out.park(batch, row, parking);
      onParked?.(row, id);
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      out.fail(batch, row, error);
    }
    return false;
  }));
}

/**
 * Gives the records that a step of this type parked. It fails the others, which were parked before an edit changed the
 * step's type.
 */
export function parkedByType<T extends ParkedData["type"]>(returned: readonly Returned[], type: T, out: Output) {
  return returned.flatMap((each) => {
    const data = parkedDataOf(each.parked, type);
    if (data) return { ...each, data };
    out.fail(
      batchOf([each.parked]),
      0,
      new RecordError(`the record was waiting here before this became a ${type} step`),
    );
    return [];
  });
}

/** Adds metadata about what happened, which later steps read as `meta(name)`. */
export function withMetadata(parked: Stored, name: string, facts: object): Stored {
  return { ...parked, provenance: noting(parked.provenance, name, facts) };
}

export function noting(provenance: Provenance, name: string, facts: object): Provenance {
  return { ...provenance, metadata: new Map(provenance.metadata).set(name, wrapperOf(facts)) };
}
