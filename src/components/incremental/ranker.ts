import { type Report, SILENT_REPORT } from "../../contracts/output.ts";
import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { show } from "../../data/json_write.ts";
import { isoInstants } from "../../data/time/instants.ts";
import type { Compiled } from "../../expr/compile.ts";
import { withScratch } from "../../kernels/memory.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { didYouMean } from "../../util/suggest.ts";
import { A_KIND, FAR_FUTURE, type Point, pointOf, type Rank } from "./point.ts";

/**
 * Reads the field from the rows of one scan. A value that can't be placed fails the whole scan, since the bookmark could
 * neither pass it nor stop at it.
 */
export class Ranker {
  /** Of the rows so far, leaving out times in the far future. */
  highest?: Point;
  #hasMetRows = false;

  /** `sample` is any value that all others must be of a kind with. */
  constructor(readonly field: Compiled, private sample: Point | undefined, readonly startedAt: number) {}

  /** It has met rows, and neither they nor the bookmark had a value. */
  get hasOnlyNulls(): boolean {
    return this.#hasMetRows && !this.sample;
  }

  /** By row, with `null` for one that has no value. */
  ranksOf(batch: Batch): (Rank | null)[] {
    const { rows } = batch, column = this.#columnOf(batch), ranks = new Array<Rank | null>(batch.backing.rowCount);
    const times = this.sample?.kind === "time"
      ? withScratch((scratch) => isoInstants(column.cells(rows, scratch, "text"), scratch).slice())
      : undefined;
    let best = this.highest?.rank, bestRow: number | undefined;
    for (let index = 0; index < rows.length; index++) {
      const row = rows[index], time = times?.[index] ?? NaN;
      const rank = ranks[row] = time === time ? time : this.#rankOf(column, row);
      if (rank === null || (best !== undefined && rank <= best)) continue;
      if (this.sample!.kind === "time" && rank as number > this.startedAt + FAR_FUTURE) continue;
      best = rank;
      bestRow = row;
    }
    if (bestRow !== undefined) this.highest = pointOf(column.value(bestRow));
    this.#hasMetRows ||= rows.length > 0;
    return ranks;
  }

  #rankOf(column: Column, row: number): Rank | null {
    const point = pointOf(column.value(row)), sample = this.sample ??= point;
    if (!point || point.kind === sample!.kind) return point?.rank ?? null;
    const [one, other] = [point, sample!].map(({ value, kind }) => `${show(value)}, which is ${A_KIND[kind]}`);
    throw new RecordError(
      `\`incremental\` can't compare ${one}, with ${other}. Give \`field\` an expression that has one of the two`,
    );
  }

  /** Once there is a bookmark, a service may well leave the field out where it is null. */
  #columnOf(batch: Batch): Column {
    const present = new Map<string, boolean>();
    const column = columnOf(this.field, batch, (name, was) => present.set(name, was || !!present.get(name)));
    const isMissing = present.size > 0 && !present.values().some(Boolean);
    if (!isMissing || this.#hasMetRows || this.sample || batch.size === 0) return column;
    const [name] = present.keys(), hint = didYouMean(name, batch.shape(batch.rows[0]).names);
    throw new RecordError(`\`incremental\` needs the field "${name}", which the first records lack.${hint}`);
  }
}

/** A column that is not there fails the sync, and not the server's flow. */
export function columnOf(expression: Compiled, batch: Batch, read: Report["read"] = SILENT_REPORT.read): Column {
  const fail: Report["fail"] = (_batch, _row, error) => {
    throw error;
  };
  try {
    return expression.column(batch, { ...SILENT_REPORT, read, fail }).column;
  } catch (error) {
    throw error instanceof SoharaError ? new RecordError(`\`incremental\`: ${error.message}`) : error;
  }
}
