// Where records each have names of their own, a vector for every name with a place for every row would grow with the
// square of the input. So a frame keeps a rare field only for the rows that have it, with a list of those rows.

import type { Arena } from "../../bytes/arena.ts";
import type { Batch } from "../../data/batch.ts";
import { SoharaError } from "../../util/errors.ts";
import { bytesVector, NO_BYTES, type Vector } from "./vector.ts";

/** A field is rare if fewer than one row in this many has it. */
export const RARE = 16;
/** Up to this many columns, full vectors cost little and are quicker. */
const FEW_COLUMNS = 64;
/** The file itself has a null for each row of each column, so time still grows with their product. */
const MAX_RARE_COLUMNS = 20_000;

export interface Rare {
  /** The rows that have the field, and one that lacks it and stands for all the others. */
  batch: Batch;
  /** In its `offsets`: which of those is the one that lacks it, and then the place of each among all the rows. */
  places: Vector;
}

/** Those of the fields that are rare in the batch. */
export function rareFields(batch: Batch, names: readonly string[]): Map<string, Rare> {
  const rare = new Map<string, Rare>(), { rows } = batch;
  if (names.length <= FEW_COLUMNS || !batch.backing.shapeOf) return rare;
  const placesOf = new Map(names.map((name) => [name, [] as number[]]));
  rows.forEach((row, place) => {
    for (const name of batch.shape(row).names) placesOf.get(name)?.push(place);
  });
  for (const [name, places] of placesOf) {
    if (places.length * RARE >= rows.length) continue;
    let lacking = 0;
    while (places[lacking] === lacking) lacking++;
    const offsets = Int32Array.from([lacking, ...places.toSpliced(lacking, 0, lacking)]);
    rare.set(name, {
      batch: batch.select(offsets.subarray(1).map((place) => rows[place])),
      places: { ...bytesVector(NO_BYTES), offsets },
    });
  }
  checkRareCount(rare.size);
  return rare;
}

export function checkRareCount(count: number): void {
  if (count <= MAX_RARE_COLUMNS) return;
  throw new SoharaError(
    `the records have over ${MAX_RARE_COLUMNS.toLocaleString("en")} fields that few of them share, and each would be ` +
      'a Parquet column. Keep them in one column with `{ type: map, expr: { $: "{data: $}" } }`, or set `columns`',
  );
}

/** For each of the frame's rows, its row in the vector of a rare field. */
export function rowsOfRare({ offsets }: Vector, rowCount: number, arena: Arena): Int32Array {
  const rows = arena.int32(rowCount).fill(offsets[0]);
  for (let index = 1; index < offsets.length; index++) rows[offsets[index]] = index - 1;
  return rows;
}
