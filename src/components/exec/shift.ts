import type { Batch } from "../../data/batch.ts";
import { toText } from "../../data/json_write.ts";
import type { Value } from "../../data/value.ts";
import { RecordError } from "../../util/errors.ts";

const SAMPLE_ROWS = 8, SAMPLE_FIELDS = 8;

/**
 * A line too many and a line too few leave the count right, and the answers between them one place off. Most programs copy
 * some field that tells records apart, and then that shows: some answers have their record's value, and one has its neighbour's.
 */
export function looksShifted(records: Batch, answers: Batch): boolean {
  const { rows, size } = records;
  try {
    const name = records.shape(rows[0]).names.slice(0, SAMPLE_FIELDS).find((name) =>
      answers.has(name) && isKey(records, name)
    );
    if (name === undefined) return false;
    const sent = records.column(name), answered = answers.column(name);
    const sentAt = (index: number) => index >= 0 && index < size ? comparable(sent.value(rows[index])) : null;
    let hasOwn = false, hasNeighbours = false;
    for (let index = 0; index < size; index++) {
      const value = comparable(answered.value(index));
      if (value === null) continue;
      if (value === sentAt(index)) hasOwn = true;
      else hasNeighbours ||= value === sentAt(index - 1) || value === sentAt(index + 1);
    }
    return hasOwn && hasNeighbours;
  } catch (error) {
    // A value that can't be read fails its record where it is needed.
    if (error instanceof RecordError) return false;
    throw error;
  }
}

function isKey(records: Batch, name: string): boolean {
  const sample = Array.from(
    records.rows.subarray(0, SAMPLE_ROWS),
    (row) => comparable(records.column(name).value(row)),
  );
  return new Set(sample).size === sample.length;
}

function comparable(value: Value): unknown {
  return typeof value === "object" && value !== null ? toText(value) : value;
}
