import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { toText } from "../../data/json_write.ts";
import { RecordError } from "../../util/errors.ts";
import type { Reply } from "./round_trip.ts";

const SAMPLE_ROWS = 8, SAMPLE_FIELDS = 32;

/**
 * Decides whether answers may be paired with records by their count. That is wrong if a child answers out of order, or
 * writes a line too many and a line too few. Most programs copy a key, a field that tells records apart, which shows both.
 */
export class Pairing {
  /** The key by which answers were out of place. */
  #misplacedBy?: string;
  #hasHadKey = false;
  #lacksKey = false;
  readonly #altered = new Set<string>();

  /** With `isEssential`, later steps go by which record a result is of, so an unproven order won't do. */
  constructor(readonly isEssential: boolean) {}

  /** Why a child may have only one record at a time, if that is so. */
  get doubt(): string | undefined {
    if (this.#misplacedBy !== undefined) return "gave answers in another order than that of their records";
    return this.#lacksKey ? "copies no field, such as an id, that shows its answers to be in order" : undefined;
  }

  /** Whether a reply with the right count stands. If not, its records must be sent one at a time. */
  accepts(records: Batch, { answers, isSequential }: Reply): boolean {
    if (records.size === 1) {
      this.#learnFrom(records, answers.all);
      return true;
    }
    if (this.doubt) return false;
    for (const name of records.shape(records.rows[0]).names.slice(0, SAMPLE_FIELDS)) {
      if (!answers.all.has(name) || this.#altered.has(name)) continue;
      const verdict = compare(records, name, answers.all.column(name));
      if (verdict === "in place") return this.#hasHadKey = true;
      if (verdict === "misplaced") {
        this.#misplacedBy = name;
        return false;
      }
    }
    // An error must be that of its own record, whatever follows the step.
    if (isSequential || (!this.isEssential && answers.errors.size === 0)) return true;
    this.#lacksKey = !this.#hasHadKey && answers.errors.size < records.size;
    return false;
  }

  /** A lone record's answer is its own. If that has another key, then the program changes the field, and kept the order. */
  #learnFrom(record: Batch, answer: Batch): void {
    const name = this.#misplacedBy;
    if (name === undefined) return;
    const key = keyAt(answer.column(name), 0);
    if (key === null || key === keyAt(record.column(name), record.rows[0])) return;
    this.#altered.add(name);
    this.#misplacedBy = undefined;
  }
}

/** It gives nothing if the field is no key, or if the answers have values that no record had. */
function compare(records: Batch, name: string, answered: Column): "in place" | "misplaced" | undefined {
  const { rows } = records, sent = records.column(name);
  const keysOf = (rows: Int32Array) => new Set(Array.from(rows, (row) => keyAt(sent, row)));
  if (keysOf(rows.subarray(0, SAMPLE_ROWS)).size < Math.min(rows.length, SAMPLE_ROWS)) return;
  let hasOwn = false, all: Set<unknown> | undefined;
  for (let index = 0; index < rows.length; index++) {
    const key = keyAt(answered, index);
    if (key === null) continue;
    if (key === keyAt(sent, rows[index])) hasOwn = true;
    else if (!(all ??= keysOf(rows)).has(key)) return;
  }
  return all ? "misplaced" : hasOwn ? "in place" : undefined;
}

function keyAt(column: Column, row: number): unknown {
  try {
    const value = column.value(row);
    return typeof value === "object" && value !== null ? toText(value) : value;
  } catch (error) {
    // A value that can't be read fails its record where it is needed.
    if (error instanceof RecordError) return null;
    throw error;
  }
}
