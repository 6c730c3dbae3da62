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
import { type Terms, termsOf } from "./terms.ts";

/** Something of the record, which may be written `order.id` or `"${order.id}"`. */
export function readingOption(description = ""): Option<Expression | Template> {
  return opt.either([opt.expression(), opt.template()], description);
}

export function compileReading(reading: Expression | Template, scope: Scope): Compiled {
  return "parts" in reading ? compileTemplate(reading, scope).typed : compile(reading, scope);
}

/** Fails a record that lacks the value: it would wait for ever, or for the wrong signal or person. */
export function required(reading: Compiled, option: string, batch: Batch, out: Output, isEmpty = isBlank) {
  const read = reading.bind(batch, out);
  return (row: number) => {
    const value = read(row);
    if (isEmpty(value)) throw new RecordError(`\`${option}\` is empty: ${reading.describer(batch, out)(row)}`);
    return value;
  };
}

/**
 * Parks each row as `parkingOf` says, which may throw a `RecordError`, or give nothing to let the row through. The
 * batch goes on even if it is empty, so a misspelt column further on shows now and not days later.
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

/** Fails the records that were parked before an edit of the flow gave their step another type. */
export function ownAmong<T extends Terms["type"]>(returned: readonly Returned[], type: T, out: Output) {
  return returned.flatMap((each) => {
    const terms = termsOf(each.parked, type);
    if (terms) return { ...each, terms };
    out.fail(
      batchOf([each.parked]),
      0,
      new RecordError(`the record was waiting here before this became a ${type} step`),
    );
    return [];
  });
}

/** Tells later steps what happened, as `meta(name)`. */
export function withMetadata(parked: Stored, name: string, facts: object): Stored {
  return { ...parked, provenance: noting(parked.provenance, name, facts) };
}

export function noting(provenance: Provenance, name: string, facts: object): Provenance {
  return { ...provenance, metadata: new Map(provenance.metadata).set(name, wrapperOf(facts)) };
}
