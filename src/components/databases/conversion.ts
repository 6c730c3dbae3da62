import type { Batch } from "../../data/batch.ts";
import { type Column, DerivedColumn } from "../../data/column.ts";
import { RecordError } from "../../util/errors.ts";
import { fittingMeaning, notATime } from "../../data/meaning.ts";
import { isOfNumbers, Notated } from "../../data/notation.ts";
import type { Value } from "../../data/value.ts";

export interface Conversion {
  column: Column;
  /** By row, why a value has no meaning to write. */
  errors: Map<number, RecordError>;
}

const TIME_TYPE = /^(date|datetime|timestamp)\b/i;
const NUMBER_TYPE = /^((tiny|small|medium|big)?int(eger)?|numeric|decimal|real|double|float)\b/i;

/**
 * A database would read `03/04/2026` and `$5` by its own rules. So a column that users have declared for times or
 * numbers gets what such cells mean. This gives nothing where there are none.
 */
export function convertFor(type: string, batch: Batch, column: Column): Conversion | undefined {
  const wantsNumbers = NUMBER_TYPE.test(type);
  if (!column.mayHaveNotation || !(wantsNumbers || TIME_TYPE.test(type))) return undefined;
  const numbers = batch.numbers(column), meant = new Map<number, Value>(), errors = new Map<number, RecordError>();
  for (const row of batch.rows) {
    const value = Number.isNaN(numbers[row]) ? column.value(row) : null;
    if (!(value instanceof Notated) || isOfNumbers(value.notation) !== wantsNumbers) continue;
    try {
      const meaning = fittingMeaning(value);
      if (meaning) meant.set(row, "number" in meaning ? meaning.number : meaning.text);
      else if (!wantsNumbers && /\d/.test(value.text)) throw notATime(value);
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      errors.set(row, error);
    }
  }
  if (meant.size + errors.size === 0) return undefined;
  return { column: new DerivedColumn((row) => meant.get(row) ?? column.value(row)), errors };
}
